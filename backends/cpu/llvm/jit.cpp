#include "jit.hpp"

#include <llvm-c/Analysis.h>
#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/OrcEE.h>
#include <llvm-c/Target.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/Config/llvm-config.h>

#include <algorithm>
#include <bit>
#include <map>
#include <type_traits>
#include <utility>

#include "bk/error.hpp"
#include "bk/plugin/fork.hpp"
#include "code_memory.hpp"

namespace bk::cpu {
namespace {

template <class Handle>
auto owned(Handle handle, void (*dispose)(Handle)) {
  return std::unique_ptr<std::remove_pointer_t<Handle>, void (*)(Handle)>(handle, dispose);
}

std::string text_of(char* message) { return owned(message, LLVMDisposeMessage).get(); }

std::string text_of(LLVMErrorRef error) {
  return owned(LLVMGetErrorMessage(error), LLVMDisposeErrorMessage).get();
}

void check(LLVMErrorRef error) {
  if (error != nullptr) throw BackendError("LLVM: " + text_of(error));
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

/// Places the sections of an object one after another in `*room`, a span of bytes. Code and data
/// share pages, since kernels have no variables that outlive a call.
std::uint8_t* place_section(void* room, std::uintptr_t size, unsigned alignment) {
  auto& rest = *static_cast<std::span<std::byte>*>(room);
  void* start = rest.data();
  std::size_t space = rest.size();
  if (std::align(std::max(alignment, 1U), size, start, space) == nullptr) return nullptr;
  rest = rest.last(space - size);
  return static_cast<std::uint8_t*>(start);
}

/// A linker that leaves the memory to us.
LLVMOrcObjectLayerRef make_linker(void* room, LLVMOrcExecutionSessionRef session,
                                  const char* /*triple*/) {
  return LLVMOrcCreateRTDyldObjectLinkingLayerWithMCJITMemoryManagerLikeCallbacks(
      session, room, [](void* context) { return context; }, [](void*) {},
      [](void* context, std::uintptr_t size, unsigned alignment, unsigned, const char*) {
        return place_section(context, size, alignment);
      },
      [](void* context, std::uintptr_t size, unsigned alignment, unsigned, const char*, LLVMBool) {
        return place_section(context, size, alignment);
      },
      [](void*, char**) { return LLVMBool{0}; }, [](void*) {});
}

/// It lasts as long as the process, since compiled functions may too.
struct Engine {
  Engine() {
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
    LLVMOrcLLJITBuilderRef builder = LLVMOrcCreateLLJITBuilder();
    LLVMOrcLLJITBuilderSetObjectLinkingLayerCreator(builder, make_linker, &room);
    check(LLVMOrcCreateLLJIT(&jit, builder));
    LLVMOrcExecutionSessionRef session = LLVMOrcLLJITGetExecutionSession(jit);
    // By default, LLVM prints why a link failed.
    LLVMOrcExecutionSessionSetErrorReporter(
        session,
        [](void* cause, LLVMErrorRef error) { *static_cast<std::string*>(cause) = text_of(error); },
        &link_failure);
    library = LLVMOrcExecutionSessionCreateBareJITDylib(session, "kernel");
    // LLVM calls the C library for what a processor lacks, such as floor before SSE4.
    LLVMOrcDefinitionGeneratorRef process = nullptr;
    check(LLVMOrcCreateDynamicLibrarySearchGeneratorForProcess(
        &process, LLVMOrcLLJITGetGlobalPrefix(jit), nullptr, nullptr));
    LLVMOrcJITDylibAddGenerator(library, process);
  }

  LLVMTargetMachineRef machine_for(const std::string& processor) {
    LLVMTargetMachineRef& machine = machines[processor];
    if (machine != nullptr) return machine;
    const char* triple = LLVMOrcLLJITGetTripleString(jit);
    LLVMTargetRef target = nullptr;
    check_call([&](char** message) { return LLVMGetTargetFromTriple(triple, &target, message); });
    return machine = LLVMCreateTargetMachine(
               target, triple, (processor.empty() ? host : processor).c_str(),
               processor.empty() ? host_features.c_str() : "", LLVMCodeGenLevelDefault,
               LLVMRelocPIC, LLVMCodeModelSmall);
  }

  std::string host = text_of(LLVMGetHostCPUName());
  std::string host_features = text_of(LLVMGetHostCPUFeatures());
  LLVMOrcLLJITRef jit = nullptr;
  std::map<std::string, LLVMTargetMachineRef> machines;
  CodeMemory memory;
  /// These three serve the one object that is being linked.
  LLVMOrcJITDylibRef library = nullptr;
  std::span<std::byte> room;
  std::string link_failure;
};

Engine& engine() {
  static Engine& made = *new Engine;
  return made;
}

std::string compile(const std::string& source, const std::string& processor) {
  const std::lock_guard lock(mutex());
  LLVMTargetMachineRef machine = engine().machine_for(processor);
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
  check(LLVMRunPasses(parsed, "sroa,early-cse,adce,simplifycfg", machine,
                      owned(LLVMCreatePassBuilderOptions(), LLVMDisposePassBuilderOptions).get()));
  LLVMMemoryBufferRef emitted = nullptr;
  check_call([&](char** message) {
    return LLVMTargetMachineEmitToMemoryBuffer(machine, parsed, LLVMObjectFile, message, &emitted);
  });
  const auto object = owned(emitted, LLVMDisposeMemoryBuffer);
  return {LLVMGetBufferStart(emitted), LLVMGetBufferSize(emitted)};
}

/// Writes the object's code into `pages`, and gives the address of `run` there.
void* link(std::string_view object, std::span<std::byte> pages) {
  LLVMOrcLLJITRef jit = engine().jit;
  LLVMOrcJITDylibRef library = engine().library;
  // All objects define `run`, so LLVM forgets each one once it is linked.
  const auto forget = owned<LLVMOrcJITDylibRef>(
      library, [](LLVMOrcJITDylibRef linked) { LLVMConsumeError(LLVMOrcJITDylibClear(linked)); });
  engine().room = pages;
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
  if (found.first != nullptr)
    throw BackendError("LLVM: " + text_of(found.first) + ". " +
                       std::exchange(engine().link_failure, {}));
  return std::bit_cast<void*>(found.second);
}

std::shared_ptr<void> load(std::string_view object) {
  // The file holds every section, and a relocation in it is larger than the stub that it may need.
  constexpr std::size_t for_alignment = 1024;
  std::unique_lock lock(mutex());
  const std::span pages = engine().memory.allocate(object.size() + for_alignment);
  lock.unlock();
  std::shared_ptr<void> owner(pages.data(), [pages](void*) {
    const std::lock_guard again(mutex());
    engine().memory.release(pages);
  });
  const std::lock_guard again(mutex());
  void* entry = link(object, pages);
  CodeMemory::seal(pages);
  return {owner, entry};
}

}  // namespace
}  // namespace bk::cpu

const bk::cpu::Jit* bk_llvm_jit() {
  using namespace bk::cpu;
  const std::lock_guard lock(mutex());
  static const Jit& jit = *new Jit{LLVM_VERSION_STRING " " BK_JIT_DIGEST,
                                   engine().host + " " + engine().host_features, compile, load};
  return &jit;
}
