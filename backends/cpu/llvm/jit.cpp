#include "jit.hpp"

#include <llvm-c/Analysis.h>
#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Target.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/Config/llvm-config.h>

#include <bit>
#include <type_traits>
#include <vector>

#include "bk/error.hpp"
#include "bk/plugin/fork.hpp"

namespace bk::cpu {
namespace {

template <class Handle>
auto owned(Handle handle, void (*dispose)(Handle)) {
  return std::unique_ptr<std::remove_pointer_t<Handle>, void (*)(Handle)>(handle, dispose);
}

std::string text_of(char* message) { return owned(message, LLVMDisposeMessage).get(); }

void check(LLVMErrorRef error) {
  if (error != nullptr)
    throw BackendError(std::string("LLVM: ") +
                       owned(LLVMGetErrorMessage(error), LLVMDisposeErrorMessage).get());
}

/// For the calls that give true and a message on failure.
template <class Call>
void check_call(Call call) {
  char* message = nullptr;
  const bool failed = call(&message) != 0;
  const auto owner = owned(message, LLVMDisposeMessage);
  if (failed) throw BackendError(std::string("LLVM: ") + message);
}

/// One thread at a time is within LLVM, so that a fork never finds its locks held.
std::mutex& mutex() { return plugin::fork_safe_mutex<Jit>(); }

/// It lasts as long as the process, since compiled functions may too.
struct Engine {
  Engine() {
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
    check(LLVMOrcCreateLLJIT(&jit, nullptr));
    const char* triple = LLVMOrcLLJITGetTripleString(jit);
    LLVMTargetRef target = nullptr;
    check_call([&](char** message) { return LLVMGetTargetFromTriple(triple, &target, message); });
    machine = LLVMCreateTargetMachine(target, triple, processor.c_str(), features.c_str(),
                                      LLVMCodeGenLevelDefault, LLVMRelocPIC, LLVMCodeModelSmall);
  }

  std::string processor = text_of(LLVMGetHostCPUName());
  std::string features = text_of(LLVMGetHostCPUFeatures());
  LLVMOrcLLJITRef jit = nullptr;
  LLVMTargetMachineRef machine = nullptr;
  int libraries = 0;
  std::vector<LLVMOrcJITDylibRef> spare;
};

Engine& engine() {
  static Engine& made = *new Engine;
  return made;
}

std::string compile(const std::string& source) {
  const std::lock_guard lock(mutex());
  const auto context = owned(LLVMContextCreate(), LLVMContextDispose);
  LLVMModuleRef parsed = nullptr;
  check_call([&](char** message) {
    return LLVMParseIRInContext(
        context.get(),
        LLVMCreateMemoryBufferWithMemoryRange(source.c_str(), source.size(), "kernel", 1), &parsed,
        message);
  });
  const auto module = owned(parsed, LLVMDisposeModule);
  check_call(
      [&](char** message) { return LLVMVerifyModule(parsed, LLVMReturnStatusAction, message); });
  LLVMSetTarget(parsed, LLVMOrcLLJITGetTripleString(engine().jit));
  LLVMSetDataLayout(parsed, LLVMOrcLLJITGetDataLayoutStr(engine().jit));
  // The source is vectorised and hoisted already. These turn its variables into registers, and fold
  // what unrolling repeats.
  check(LLVMRunPasses(parsed, "sroa,early-cse,adce,simplifycfg", engine().machine,
                      owned(LLVMCreatePassBuilderOptions(), LLVMDisposePassBuilderOptions).get()));
  LLVMMemoryBufferRef emitted = nullptr;
  check_call([&](char** message) {
    return LLVMTargetMachineEmitToMemoryBuffer(engine().machine, parsed, LLVMObjectFile, message,
                                               &emitted);
  });
  const auto object = owned(emitted, LLVMDisposeMemoryBuffer);
  return {LLVMGetBufferStart(emitted), LLVMGetBufferSize(emitted)};
}

/// Each object has a library to itself, since all define `run`.
LLVMOrcJITDylibRef take_library(Engine& state) {
  if (state.spare.empty()) {
    LLVMOrcDefinitionGeneratorRef process = nullptr;
    // LLVM calls the C library for what a processor lacks, such as floor before SSE4.
    check(LLVMOrcCreateDynamicLibrarySearchGeneratorForProcess(
        &process, LLVMOrcLLJITGetGlobalPrefix(state.jit), nullptr, nullptr));
    state.spare.push_back(LLVMOrcExecutionSessionCreateBareJITDylib(
        LLVMOrcLLJITGetExecutionSession(state.jit), std::to_string(++state.libraries).c_str()));
    LLVMOrcJITDylibAddGenerator(state.spare.back(), process);
  }
  LLVMOrcJITDylibRef library = state.spare.back();
  state.spare.pop_back();
  return library;
}

std::shared_ptr<void> load(std::string_view object) {
  std::unique_lock lock(mutex());
  LLVMOrcLLJITRef jit = engine().jit;
  LLVMOrcJITDylibRef library = take_library(engine());
  check(LLVMOrcLLJITAddObjectFile(
      jit, library,
      LLVMCreateMemoryBufferWithMemoryRangeCopy(object.data(), object.size(), "kernel")));

  LLVMOrcCJITDylibSearchOrderElement place{library, LLVMOrcJITDylibLookupFlagsMatchAllSymbols};
  LLVMOrcCLookupSetElement symbol{LLVMOrcLLJITMangleAndIntern(jit, "run"),
                                  LLVMOrcSymbolLookupFlagsRequiredSymbol};
  using Found = std::pair<LLVMErrorRef, std::uintptr_t>;
  Found found{};
  // This JIT has no threads, so the answer comes before the call returns.
  LLVMOrcExecutionSessionLookup(
      LLVMOrcLLJITGetExecutionSession(jit), LLVMOrcLookupKindStatic, &place, 1, &symbol, 1,
      [](LLVMErrorRef error, LLVMOrcCSymbolMapPairs pairs, std::size_t, void* answer) {
        *static_cast<Found*>(answer) = {error, error != nullptr ? 0 : pairs->Sym.Address};
      },
      &found);
  LLVMOrcReleaseSymbolStringPoolEntry(symbol.Name);
  check(found.first);
  lock.unlock();
  return {std::bit_cast<void*>(found.second), [library](void*) {
            const std::lock_guard again(mutex());
            LLVMConsumeError(LLVMOrcJITDylibClear(library));
            engine().spare.push_back(library);
          }};
}

}  // namespace
}  // namespace bk::cpu

const bk::cpu::Jit* bk_llvm_jit() {
  using namespace bk::cpu;
  const std::lock_guard lock(mutex());
  static const Jit& jit = *new Jit{
      LLVM_VERSION_STRING " " BK_JIT_DIGEST " " + engine().processor + " " + engine().features,
      compile, load};
  return &jit;
}
