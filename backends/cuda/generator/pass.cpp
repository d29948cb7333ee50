#include "generator/pass.hpp"

#include <algorithm>

#include "bk/plugin/dump.hpp"

namespace bk::cuda {

Pass::Pass(plugin::Kernel kernel) : nest_(std::move(kernel)) {
  for (const LoopNest::Section& section : nest_.sections)
    reductions_ += std::ssize(section.reductions);
  // Any value may take a word. A space has a count, and two words for each dimension. An access has
  // a pointer, a step and a first index, and a stride for each dimension of its spaces.
  constexpr int settings = 12;
  max_words_ = settings + nest_.value_count + 3 * std::ssize(nest_.accesses[0]);
  for (std::size_t space = 0; space < nest_.spaces.size(); ++space) {
    const int rank = std::max(std::popcount(nest_.spaces[space]), general_rank);
    max_words_ += 1 + (2 + std::ssize(nest_.accesses[space])) * rank;
  }
  // A vector loop's tail runs as a second pass, with parameters of its own.
  if (nest_.spaces.size() == 1) max_words_ *= 2;
}

const Pass::Built& Pass::built(std::span<const Member> members, const Target& target) const {
  const auto fits = [&](const Built& code) {
    return code.device == target.device &&
           std::ranges::equal(code.members, members, [](const auto& had, const Member& member) {
             return had.first == member.pass && had.second == member.schedule.variant;
           });
  };
  const std::lock_guard lock(mutex_);
  if (const auto found = std::ranges::find_if(built_, fits); found != built_.end()) return *found;
  Built code{target.device};
  for (const auto& [pass, schedule] : members) {
    code.members.emplace_back(pass, schedule.variant);
    code.sources.push_back(generate(pass->nest_, schedule.variant));
  }
  const std::string text = kernel_text(code.sources);
  if (plugin::is_dumped("cuda")) plugin::dump("cuda", text);
  code.kernel = load_kernel(text, "run", target);
  for (Source& source : code.sources) source.text = std::string();
  return built_.emplace_back(std::move(code));
}

void Pass::run(Context& context, std::span<const Member> members, void* fault_record) {
  if (members.empty()) return;
  const Built& code = members[0].pass->built(members, context.target());
  std::vector<plugin::Word> words;
  std::vector<Scratch> partials;
  void* arrivals = context.arrivals();
  Grid whole{0, 0};
  for (std::size_t i = 0; i < members.size(); ++i) {
    const auto& [pass, schedule] = members[i];
    const Grid grid = context.grid_for(schedule.threads());
    PassLaunch launch{schedule, fault_record, nullptr, arrivals};
    if (schedule.parts > 1) {
      const std::int64_t accumulators = schedule.count(0) * schedule.parts * pass->reductions_;
      launch.partials = partials.emplace_back(context, accumulators * accumulator_bytes).get();
      arrivals = advanced(arrivals, grid.blocks, uint32);
    }
    for (const auto& word : code.sources[i].words) words.push_back(word(launch));
    words.push_back(grid.blocks * schedule.parts);
    whole = {whole.blocks + grid.blocks * schedule.parts, std::max(whole.threads, grid.threads)};
  }
  void* parameter = words.data();
  context.launch(code.kernel, whole, &parameter);
  if (std::ranges::any_of(code.sources, &Source::checks_indices)) context.expect_fault();
}

void Pass::launch(Context& context, std::span<const Pass* const> passes,
                  const plugin::Arguments& arguments, void* fault_record) {
  std::vector<Member> members;
  std::int64_t words = 0, count = 0;
  for (const Pass* pass : passes) {
    Member member{pass, Schedule(pass->nest_, arguments, context.resident_threads())};
    // Every block of a launch takes the shared memory of all its passes, and tiles need much.
    if (!member.schedule.variant.transposed.empty()) {
      run(context, {&member, 1}, fault_record);
      continue;
    }
    if (count == max_passes_per_launch || words + pass->max_words_ > max_parameter_words) {
      run(context, std::exchange(members, {}), fault_record);
      words = count = 0;
    }
    words += pass->max_words_;
    ++count;
    if (members.emplace_back(std::move(member)).schedule.tail != 0)
      members.emplace_back(Member(members.back())).schedule.take_tail(pass->nest_);
  }
  run(context, members, fault_record);
}

void Pass::launch(Context& context, const plugin::Arguments& arguments) const {
  launch(context, std::array{this}, arguments, context.fault_record());
}

}  // namespace bk::cuda
