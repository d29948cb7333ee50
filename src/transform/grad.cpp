// Reverse-mode differentiation: starts a tape, and runs it backward.

#include "bk/grad.hpp"

#include "bk/ops/creation.hpp"
#include "bk/ops/elementwise.hpp"
#include "bk/ops/shape.hpp"
#include "bk/vmap.hpp"
#include "ops/operands.hpp"
#include "ops/rules.hpp"
#include "src/core/fail.hpp"
#include "src/transform/backward.hpp"

namespace bk::detail {

struct Tape::Record {
  Record(const char* transform, const Tensors& given, const FlatFunction& function,
         const Level& level) {
    if (given.empty())
      fail<TypeError>(
          "{}: there is no tensor or floating scalar to differentiate by. Write 2.0, not 2",
          transform);
    Tensors stand_ins(given.size());
    starts.resize(given.size());
    for (int i = 0; i < std::ssize(given); ++i) {
      const Tensor& x = given[i];
      if (!x.has_value()) continue;
      check_level(transform, x);
      if (!is_differentiable(x.dtype()))
        fail<TypeError>(
            "{}: cannot differentiate by {}. Convert it to a floating dtype, or choose another "
            "argument",
            transform, describe(x));
      stand_ins[i] = wrap_taped(level.id, x, root, i);
      starts[i].emplace(stand_ins[i], VjpRule());
    }
    for (const Tensor& y : function(stand_ins)) {
      check_level(transform, y);
      const bool depends = level_of(y) == level.id;
      results.push_back(depends ? wrapper_of(y).inner : y);
      ends.push_back(depends ? std::optional(TapeNode::Edge(y, {})) : std::nullopt);
    }
  }

  /// The arguments' gradients as users get them: row-major, and zeros where there are none.
  Tensors finished(Tensors gradients) const {
    gradients.resize(starts.size());
    for (std::size_t i = 0; i < gradients.size(); ++i) {
      if (starts[i])
        gradients[i] =
            gradients[i].has_value() ? contiguous(gradients[i]) : zeros_of(starts[i]->type);
    }
    return gradients;
  }

  std::shared_ptr<TapeNode> root = std::make_shared<TapeNode>();
  /// For each argument that is not absent.
  std::vector<std::optional<TapeNode::Edge>> starts;
  std::vector<Tensor> results;
  /// For each result that depends on an argument.
  std::vector<std::optional<TapeNode::Edge>> ends;
};

Tape::Tape(const char* transform, const Tensors& arguments, const FlatFunction& function)
    : record_(std::make_shared<Record>(transform, arguments, function, Level())) {}

Tape::Tape(const char* transform, const Tensors& arguments, const FlatFunction& function,
           ForTangents)
    : record_(std::make_shared<Record>(transform, arguments, function, Level({}, true))) {}

const std::vector<Tensor>& Tape::results() const { return record_->results; }

std::vector<Tensor> Tape::pull(const std::vector<Tensor>& gradients) const {
  return record_->finished(pull_onto(gradients, {}));
}

std::vector<Tensor> Tape::pull_onto(const Tensors& gradients, const Tensors& totals) const {
  const Record& record = *record_;
  if (gradients.size() != record.results.size())
    fail<ValueError>("vjp: {} gradients are given for {} results", gradients.size(),
                     record.results.size());
  BackwardPass pass(false);
  for (std::size_t i = 0; i < totals.size(); ++i) {
    if (record.starts[i]) pass.add(*record.starts[i], totals[i]);
  }
  for (std::size_t i = 0; i < gradients.size(); ++i) {
    const Tensor &g = gradients[i], &y = record.results[i];
    if (!g.has_value() || !y.has_value()) continue;
    if (g.shape() != y.shape() && !data_of(g).weak)
      fail<ValueError>("vjp: the gradient {} has not the shape of the result {}", describe(g),
                       describe(y));
    if (!record.ends[i]) continue;
    check_conversion("vjp", g, y.dtype());
    common_device("vjp", data_of(g).device, data_of(y).device);
    pass.add(*record.ends[i], g.shape() == y.shape() ? g : full_like(y, g));
  }
  Tensors of_arguments = pass.run(*record.root);
  of_arguments.resize(record.starts.size());
  return of_arguments;
}

std::vector<Tensor> Tape::pull_loss() && {
  Record& record = *record_;
  const Tensor loss = record.results.empty() ? Tensor() : record.results[0];
  if (!loss.has_value() || loss.ndim() != 0)
    fail<ValueError>(
        "grad: the function must give a scalar, not {}. Sum it, or use vjp or jacobian",
        describe(loss));
  if (!is_floating(loss.dtype()))
    fail<TypeError>("grad: the function must give a real floating value, not {}", describe(loss));
  BackwardPass pass(true);
  if (record.ends[0]) pass.add(*record.ends[0], 1);
  record.ends.clear();
  return record.finished(pass.run(*record.root));
}

std::vector<std::vector<Tensor>> Tape::jacobians() const {
  std::vector<std::vector<Tensor>> blocks;
  for (const Tensor& y : results()) {
    if (!is_floating(y.dtype()))
      fail<TypeError>(
          "jacobian: the results must be real and floating, not {}. Stack the real and imaginary "
          "parts of a complex one",
          describe(y));
    Shape batch = y.shape();
    batch.insert(0, y.size());
    const Tensor basis = reshape(eye(y.size(), y.dtype(), y.device()), batch);
    std::vector<Tensor> rows = map_over({{basis}}, {}, [&](const std::vector<Tensor>& direction) {
      std::vector<Tensor> gradients(results().size());
      gradients[blocks.size()] = direction[0];
      return pull(gradients);
    });
    for (Tensor& block : rows) {
      if (!block.has_value()) continue;
      Shape shape = y.shape();
      for (int axis = 1; axis < block.ndim(); ++axis) shape.push_back(block.shape(axis));
      block = reshape(block, shape);
    }
    blocks.push_back(std::move(rows));
  }
  return blocks;
}

}  // namespace bk::detail
