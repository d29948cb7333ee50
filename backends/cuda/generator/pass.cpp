#include "generator/pass.hpp"

#include <algorithm>
#include <bit>

#include "compiler.hpp"

namespace bk::cuda {

const Pass::Built& Pass::built(const Variant& variant, const Target& target) const {
  const std::lock_guard lock(mutex_);
  std::map<Variant, Built>& variants = built_[target.device];
  if (const auto found = variants.find(variant); found != variants.end()) return found->second;
  Source source = generate(outline_, variant);
  CUfunction kernel = load_kernel(std::exchange(source.text, {}), "run", target);
  return variants.emplace(variant, Built{std::move(source), kernel}).first->second;
}

void Pass::run(Context& context, const Launch& launch) const {
  const Schedule& schedule = launch.schedule;
  const Built& code = built(schedule.variant, context.target());
  std::vector<plugin::Word> words;
  words.reserve(code.source.words.size());
  for (const auto& word : code.source.words) words.push_back(word(launch));
  void* parameter = words.data();
  context.launch(code.kernel, context.grid_for(schedule.count(0) * schedule.parts * schedule.team),
                 &parameter);
  if (code.source.checks_indices) context.expect_fault();
}

void Pass::launch(Context& context, const plugin::Arguments& arguments) const {
  Schedule schedule(outline_, arguments, context.resident_threads());
  Launch launch{schedule, context.fault_record()};
  std::int64_t reductions = 0;
  for (const Outline::Block& block : outline_.blocks) reductions += std::ssize(block.reductions);
  const Scratch partials(
      context,
      schedule.parts > 1 ? schedule.count(0) * schedule.parts * reductions * total_bytes : 0);
  launch.partials = partials.get();
  run(context, launch);

  if (schedule.parts > 1) {
    launch.merged = std::exchange(schedule.parts, 1);
    schedule.team = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(
        std::min<std::int64_t>(block_threads, ceil_div(launch.merged, 4))));
    run(context, launch);
  } else if (schedule.tail != 0) {
    schedule.take_tail(outline_);
    run(context, launch);
  }
}

}  // namespace bk::cuda
