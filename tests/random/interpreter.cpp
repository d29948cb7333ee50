// Gives a random program's instructions their meaning, as calls of ops.

#include <algorithm>
#include <sstream>

#include "tests/random/control.hpp"

namespace bk::test::random {
namespace {

struct Value {
  Tensor tensor;
  std::string name;
  /// It holds only elements of the arguments, so no way of running rounds it differently.
  bool copied = false;
  bool positive = false;
};

/// One instruction. Its choices depend on its seed and on shapes alone.
class Step {
 public:
  Step(const Program& program, const std::vector<Value>& values, const Instruction& instruction,
       Spelling spelling, int depth = 0)
      : program_(program),
        spelling_(spelling),
        depth_(depth),
        values_(values),
        dice_(instruction.seed),
        own_(values[instruction.operand]),
        x_(own_.tensor.ndim() == 0 && dice_.one_in(2) ? expand_dims(own_.tensor) : own_.tensor),
        dtype_(x_.dtype()),
        axis_(x_.ndim() == 0 ? 0 : static_cast<int>(dice_.next() % 60 % x_.ndim())),
        size_(x_.ndim() == 0 ? 1 : x_.shape(axis_)) {}

  /// The name of the result is the text of the call.
  Value run() {
    constexpr int max_depth = 2;
    const int64_t kind = dice_.below(depth_ < max_depth ? 23 : 21);
    Value result = kind < 6 || x_.ndim() == 0 ? (program_.smooth ? function() : arithmetic())
                   : kind < 9                 ? reduction()
                   : kind < 12                ? view()
                   : kind < 15                ? rearrangement()
                   : kind < 17                ? indexing()
                   : kind < 18                ? (dice_.one_in(4) ? pooling() : correlation())
                   : kind < 19                ? fourier()
                   : kind < 20                ? along_axis()
                   : kind < 21                ? (program_.smooth ? linear_algebra() : search())
                                              : control();
    result.tensor = astype(result.tensor, dtype_);
    return result;
  }

 private:
  template <class... Details>
  Value computed(const Tensor& result, const char* op, const Details&... details) const {
    std::ostringstream text;
    text << op << '(' << own_.name;
    ((text << ", " << details), ...);
    return {result, text.str() + ')'};
  }

  template <class... Details>
  Value moved(const Tensor& result, const char* op, const Details&... details) const {
    Value value = computed(result, op, details...);
    value.copied = own_.copied;
    value.positive = own_.positive;
    return value;
  }

  /// A value that passes `test` and broadcasts to `shape`, or else null.
  const Value* find(const Shape& shape, const std::function<bool(const Value&)>& test) {
    const auto start = static_cast<std::size_t>(dice_.below(std::ssize(values_)));
    for (std::size_t i = 0; i < values_.size(); ++i) {
      const Value& y = values_[(start + i) % values_.size()];
      bool fits = y.tensor.ndim() <= shape.size() && test(y);
      for (int back = 1; fits && back <= y.tensor.ndim(); ++back)
        fits = y.tensor.shape(-back) == 1 || y.tensor.shape(-back) == shape[shape.size() - back];
      if (fits) return &y;
    }
    return nullptr;
  }

  /// The scalar always fits.
  const Value& partner(const Shape& shape) {
    return *find(shape, [](const Value&) { return true; });
  }

  /// Elements of some value, in `shape`.
  Value drawn(const Shape& shape) {
    const Value& source = values_[dice_.below(std::ssize(values_))];
    const Tensor flat = flatten(source.tensor);
    std::ostringstream name;
    name << shape << " from " << source.name;
    return {take(flat, indices(shape, flat.size())), name.str()};
  }

  /// With repeated and negative ones. Half of the lists come in runs, as sorted rows do.
  Tensor indices(const Shape& shape, int64_t bound) {
    Dice dice(dice_.next());
    std::vector<int64_t> list(empty(shape, int8, x_.device()).size());
    const int64_t run = dice.one_of({1, 6});
    int64_t index = 0;
    for (int64_t& element : list)
      element = index = dice.one_in(run) ? dice.below(2 * bound) - bound : index;
    return asarray(list, shape, x_.device());
  }

  /// Arithmetic is not defined on bool.
  static Tensor number(const Tensor& x) { return x.dtype() == bool_ ? astype(x, int8) : x; }

  /// Keeps a result of this many terms in range: about 1, or a small integer.
  Tensor bounded(const Tensor& x, int64_t terms = 1) const {
    if (program_.smooth) return terms == 1 ? x : x / static_cast<double>(terms);
    if (x.dtype() < float16) return x;
    const auto wrapped = [](const Tensor& y) {
      // A long sum may overflow float16.
      return y.dtype() == float16 ? where(isfinite(y), y % 5 - 2, 0) : y - round(y * 0.125) * 8;
    };
    return is_complex(x.dtype()) ? complex(wrapped(real(x)), wrapped(imag(x))) : wrapped(x);
  }

  /// Whether an op may choose between elements by their order. Coarse rounding could change that
  /// order, and with it a derivative.
  bool may_compare(const Value& value) const {
    return !program_.smooth || value.copied || program_.transforms.empty() ||
           real_dtype(program_.dtype) == float64;
  }

  Value arithmetic() {
    const Value& other = partner(x_.shape());
    const Tensor x = number(x_), y = number(other.tensor);
    switch (dice_.below(8)) {
      case 0: return computed(bounded(x + y), "add", other.name);
      case 1: return computed(bounded(x - y), "subtract", other.name);
      case 2: return computed(bounded(x * y), "multiply", other.name);
      case 3: return computed(where(real(x) > real(y), x, -y), "greater_or_negated", other.name);
      case 4: return computed(maximum(real(x), imag(y)), "maximum_with_imag", other.name);
      case 5:
        return computed(floor_divide(real(x), real(y) * real(y) + 1), "floor_divide", other.name);
      case 6: {
        const DType through = dice_.one_of({bool_, int8, int32, int64, float32, float64});
        return computed(astype(real(x), through), "astype", through);
      }
      default:
        return computed(x.dtype() < float16 ? x * 3 + 1 : round(sqrt(abs(real(x))) * 2), "mix");
    }
  }

  Value function() {
    const Value& other = partner(x_.shape());
    const Tensor& y = other.tensor;
    const Value* positive = find(x_.shape(), [](const Value& v) { return v.positive; });
    switch (dice_.below(18)) {
      case 16: return computed(log_sigmoid(real(x_)), "log_sigmoid");
      case 17: return computed(log_ndtr(tanh(real(x_))), "log_ndtr_of_tanh");
      case 0: return computed(x_ + y, "add", other.name);
      case 1: return computed(x_ - y, "subtract", other.name);
      case 2: return computed(sin(real(x_)), "sin");
      case 3: return computed(tanh(real(x_)), "tanh");
      case 4: return computed(exp(-abs_squared(x_)), "gaussian");
      case 5: return computed(logaddexp(real(x_), real(y)), "logaddexp", other.name);
      case 6: return computed(sqrt(1 + abs_squared(x_)) * conj(y), "root_times_conj", other.name);
      case 7:
      case 8: return computed(x_ / positive->tensor, "divide", positive->name);
      case 9: return computed(x_ * log(positive->tensor), "times_log", positive->name);
      case 10:
        return computed(where(real(positive->tensor) > 1, x_, y), "where_above_1", positive->name,
                        other.name);
      case 11: return computed(sigmoid(real(x_)), "sigmoid");
      case 13: {
        const double exponent = static_cast<double>(dice_.below(13) - 6) / 2;
        return computed(x_ * pow(real(positive->tensor), exponent) / 4, "times_power",
                        positive->name, exponent);
      }
      case 12:
        if (may_compare(own_) && may_compare(other))
          return computed(maximum(real(x_), real(y)), "maximum", other.name);
        [[fallthrough]];
      default: return computed(x_ * y, "multiply", other.name);
    }
  }

  Value reduction() {
    std::vector<int> axes;
    Shape listed;
    int64_t terms = 1;
    for (int axis = 0; axis < x_.ndim(); ++axis) {
      if (axis != axis_ && !dice_.one_in(3)) continue;
      axes.push_back(axis);
      listed.push_back(axis);
      terms *= x_.shape(axis);
    }
    const bool keepdims = !dice_.one_in(3);
    const int64_t kind = dice_.below(8);
    if (kind == 0 && may_compare(own_))
      return computed(max(real(x_), axes, {keepdims}), "max", listed);
    if (kind == 1 && !program_.smooth)
      return computed(argmin(real(x_), axes, {keepdims}) % 5, "argmin", listed);
    if (kind == 1) return computed(logsumexp(real(x_), axes, {keepdims}), "logsumexp", listed);
    if (kind == 2 && program_.smooth) return computed(softmax(real(x_), axes), "softmax", listed);
    if (kind == 3 && program_.smooth) return computed(var(x_, axes, {keepdims}), "var", listed);
    if (kind == 4 && program_.smooth)
      return computed(log_softmax(real(x_), axes), "log_softmax", listed);
    return computed(bounded(sum(x_, axes, {keepdims}), terms), "sum", listed);
  }

  Value view() {
    switch (dice_.below(7)) {
      case 5: {
        const int64_t width = 1 + dice_.below(std::min<int64_t>(size_, 4)),
                      step = dice_.one_of({1, 1, 3});
        return moved(sliding_window(x_, width, axis_, {step}), "sliding_window", width, step,
                     axis_);
      }
      case 0: return moved(moveaxis(x_, axis_, axis_ == 0 ? -1 : 0), "move_to_an_end", axis_);
      case 1: return moved(flip(x_, axis_), "flip", axis_);
      case 2: return moved(reshape(x_, {size_, -1}), "reshape");
      case 3: return moved(reshape(x_, {-1, size_}), "reshape");
      case 4:
        return x_.ndim() > 1 ? moved(diagonal(x_), "diagonal")
                             : moved(broadcast_to(x_, {2, size_}), "broadcast_to");
      default: {
        const int64_t start = dice_.below(size_), step = dice_.one_of({1, 1, 2, 5, -2});
        return moved(slice_axis(x_, axis_, {start, {}, step}), "slice_from", start, step, axis_);
      }
    }
  }

  Boundary boundary() { return static_cast<Boundary>(dice_.below(5)); }

  Value rearrangement() {
    const int64_t kind = dice_.below(9);
    if (kind == 8 && x_.ndim() > 1) {
      const int64_t k = dice_.below(5) - 2;
      return dice_.one_in(2) ? computed(tril(x_, k), "tril", k) : computed(triu(x_, k), "triu", k);
    }
    if (kind < 2) {
      std::vector<Padding> widths(x_.ndim());
      widths[dice_.below(x_.ndim())].after = 1;
      widths[axis_] = {dice_.below(4), dice_.below(4)};
      const Boundary beyond = boundary();
      Value padded = moved(pad(x_, widths, beyond), "pad", axis_, widths[axis_].before,
                           "boundary " + std::to_string(static_cast<int>(beyond)));
      padded.positive = padded.positive && beyond != Boundary::zero;
      return padded;
    }
    if (kind < 4) {
      const int64_t shift = dice_.below(2 * size_ + 3) - size_;
      return moved(roll(x_, shift, axis_), "roll", shift, axis_);
    }
    if (kind == 4 && size_ % 2 == 0) return moved(repeat(x_, 2, axis_), "repeat", 2, axis_);
    if (kind == 4) return moved(tile(x_, {2}), "tile", 2);
    if (kind == 5) {
      std::vector<Slice> slices(axis_ + 1);
      slices.back() = {dice_.below(size_), {}, dice_.one_of({1, 2, -1})};
      const Value& update = partner(slice(x_, slices).shape());
      return computed(slice_update(x_, slices, update.tensor), "slice_update", axis_,
                      *slices.back().start, slices.back().step, update.name);
    }
    const Value& other = partner(x_.shape());
    const Tensor y = broadcast_to(other.tensor, x_.shape());
    return kind == 6 ? computed(concat({x_, slice_axis(y, axis_, {dice_.below(size_), {}})}, axis_),
                                "concat_with_end_of", other.name, axis_)
                     : computed(stack({y, x_}, axis_), "stack_after", other.name, axis_);
  }

  Value indexing() {
    const int64_t count = dice_.one_of<int64_t>({1, size_, size_, size_ + 1, 9});
    const Tensor places = indices({count}, size_);
    Shape picked = x_.shape();
    picked[axis_] = count;
    const Value& update = partner(picked);
    const int64_t kind = dice_.below(4);
    if (kind == 0) return moved(take(x_, places, axis_), "take", count, axis_);
    if (kind == 1)
      return computed(scatter(x_, places, update.tensor, axis_), "scatter", count, update.name,
                      axis_);
    const Tensor base = kind == 2 ? number(x_) : zeros_like(number(x_));
    return computed(bounded(scatter_add(base, places, number(update.tensor), axis_), 4),
                    kind == 2 ? "scatter_add" : "scatter_add_to_zeros", count, update.name, axis_);
  }

  // Strides often reach past the end, which leaves an output axis of size 1.
  Value correlation() {
    Tensor x = number(x_);
    while (x.ndim() < 3) x = expand_dims(x, x.ndim() == 1 ? 0 : -1);
    CorrelateOptions options{.boundary = boundary()};
    const int64_t channels = x.shape(-1);
    options.groups = dice_.one_in(2) ? 1 : channels % 2 == 0 && dice_.one_in(2) ? 2 : channels;
    Shape kernel, padding;
    int64_t terms = channels / options.groups;
    for (int axis = 1; axis < x.ndim() - 1; ++axis) {
      options.padding.push_back(dice_.one_in(2) ? Padding{}
                                                : Padding{dice_.below(3), dice_.below(3)});
      padding.push_back(options.padding.back().before + options.padding.back().after);
      const int64_t size = x.shape(axis) + padding.back(), dilation = dice_.one_of({1, 1, 2, 3});
      options.dilation.push_back(dilation);
      options.strides.push_back(dice_.one_of<int64_t>({1, 1, 2, 2, 3, size}));
      kernel.push_back(1 + dice_.below(std::min<int64_t>((size - 1) / dilation + 1, 3)));
      terms *= kernel.back();
    }
    kernel.push_back(channels / options.groups);
    kernel.push_back(options.groups * (options.groups > 2 ? 1 : dice_.one_of({1, 2, 3, 8, 17})));
    if (x.size() / channels * kernel.back() * terms > 30 * program_.max_elements) return view();
    const Value w = drawn(kernel);
    return computed(bounded(correlate(x, number(w.tensor), options), terms), "correlate", w.name,
                    "padding", padding, "strides", options.strides, "dilation", options.dilation,
                    "groups", options.groups);
  }

  // The padding is narrower than the window, so that each window has an element.
  Value pooling() {
    Tensor x = number(x_);
    while (x.ndim() < 3) x = expand_dims(x, x.ndim() == 1 ? 0 : -1);
    PoolOptions options{.ceil_mode = dice_.one_in(2), .count_padding = dice_.one_in(2)};
    Shape window;
    for (int axis = 1; axis < x.ndim() - 1; ++axis) {
      window.push_back(std::min<int64_t>(x.shape(axis), dice_.one_of({1, 2, 2, 3, 9})));
      options.padding.push_back({dice_.below(window.back()), dice_.below(window.back())});
      options.strides.push_back(dice_.one_of({1, 2, 3}));
    }
    if (program_.smooth && (dice_.one_in(2) || !may_compare(own_)))
      return computed(average_pool(x, window, options), "average_pool", window, "strides",
                      options.strides);
    return computed(max_pool(real(x), window, options), "max_pool", window, "strides",
                    options.strides);
  }

  Value fourier() {
    const fft::FftOptions options{
        .length = std::max<int64_t>(1, size_ + dice_.one_of({0, 0, -1, 2})),
        .axis = axis_,
        .norm = dice_.one_of({fft::Norm::backward, fft::Norm::ortho, fft::Norm::forward})};
    const int64_t kind = dice_.below(4), length = *options.length;
    if (!program_.smooth) {
      // There and back gives integers again, to within rounding.
      const Tensor x = real(number(x_)) % 5;
      return computed(round(kind < 2 ? real(fft::ifft(fft::fft(x, options), options))
                                     : fft::irfft(fft::rfft(x, options), options)),
                      kind < 2 ? "fft_and_back" : "rfft_and_back", length, axis_);
    }
    const Tensor result = kind == 0   ? fft::fft(x_, options)
                          : kind == 1 ? fft::rfft(real(x_), options)
                          : kind == 2 ? fft::irfft(x_, options)
                                      : fft::ifftn(x_, {.norm = fft::Norm::ortho});
    return computed(bounded(is_complex(dtype_) ? result : real(result) + imag(result), size_),
                    std::array{"fft", "rfft", "irfft", "ifftn"}[kind], length, axis_);
  }

  Value along_axis() {
    const int64_t kind = dice_.below(9);
    const bool descending = dice_.one_in(2);
    if (kind < 2 && may_compare(own_))
      return computed(sort(real(x_), axis_, {descending}), "sort", axis_, descending);
    if (kind == 2 && (own_.copied || !program_.smooth))
      return moved(take_along_axis(x_, argsort(real(x_), axis_, {descending}), axis_),
                   "take_by_argsort", axis_, descending);
    if (kind == 3)
      return computed(bounded(cumulative_sum(x_, axis_), size_), "cumulative_sum", axis_);
    if (kind == 4 && size_ > 1) return computed(bounded(diff(number(x_), axis_)), "diff", axis_);
    if (kind == 5 && may_compare(own_)) {
      const int64_t k = 1 + dice_.below(size_);
      return computed(top_k(real(x_), k, axis_, {descending}).values, "top_k", k, axis_,
                      descending);
    }
    if (kind == 6) {
      const Value other = drawn({dice_.one_of({1, 3}), size_});
      return computed(bounded(tensordot(number(x_), number(other.tensor), axis_, 1), size_),
                      "tensordot", other.name, axis_);
    }
    const Value right =
        drawn(dice_.one_in(2) ? Shape{x_.shape(-1)} : Shape{x_.shape(-1), dice_.one_of({1, 3, 9})});
    return computed(bounded(matmul(number(x_), number(right.tensor)), x_.shape(-1)), "matmul",
                    right.name);
  }

  /// On well conditioned matrices of some value's elements. The right sides are the rows of x.
  Value linear_algebra() {
    const int64_t n = x_.shape(-1), kind = dice_.below(8);
    if (n > 20) return view();
    const Value source =
        drawn(x_.ndim() > 2 && dice_.one_in(2) ? Shape{x_.shape(-3), n, n} : Shape{n, n});
    const Tensor given = astype(source.tensor, promote_types(dtype_, float32));
    const Tensor a = given / ((1 + abs_squared(given)) * (2 * n)) +
                     diag(linspace(1, 2, n, given.dtype(), x_.device()));
    const Tensor b = x_.ndim() == 1 ? x_ : matrix_transpose(x_);
    const auto solved = [&](const Tensor& x, const char* op) {
      return computed(x_.ndim() == 1 ? x : matrix_transpose(x), op, source.name);
    };
    const auto scaled = [&](const Tensor& sizes, const char* op) {
      return computed(x_ * expand_dims(sizes, -2), op, source.name);
    };
    switch (kind) {
      case 0: return solved(linalg::solve(flip(a, -2), b), "solve");
      case 1:
        return solved(
            linalg::solve_triangular(a, b, {dice_.one_in(2), dice_.one_in(2), dice_.one_in(2)}),
            "solve_triangular");
      case 2: return solved(linalg::cholesky_solve(linalg::cholesky(a), b), "cholesky_solve");
      case 3: return solved(linalg::lstsq(a, b).solution, "lstsq");
      case 4: return solved(matmul(linalg::expm(-a), b), "times_expm");
      case 5: return scaled(expand_dims(linalg::slogdet(a).logabsdet, -1) / n, "times_slogdet");
      case 6: return scaled(abs(diagonal(linalg::qr(a).r)), "times_qr_diagonal");
      default:
        return scaled(dice_.one_in(2) ? linalg::eigvalsh(a) : linalg::svdvals(a), "times_spectrum");
    }
  }

  Value search() {
    const Tensor x = real(number(x_));
    if (dice_.one_in(2)) return computed(bounded(floor(median(x % 5, axis_))), "median", axis_);
    const Value keys = drawn({dice_.one_of({1, 2, 7, 40})});
    return computed(searchsorted(sort(real(number(keys.tensor))), x, {dice_.one_in(2)}) % 5,
                    "searchsorted", keys.name);
  }

  /// Its body is a further instruction, which may read any earlier value.
  Value control() {
    const std::uint64_t seed = dice_.next();
    const Body body = [&](int which, const Tensor& x, const Tensor& other) {
      std::vector<Value> values = values_;
      values.push_back({astype(bounded(number(x) - number(other), 2), dtype_), "state"});
      const Instruction instruction{seed + which, static_cast<int>(values.size()) - 1};
      const Tensor y =
          flatten(Step(program_, values, instruction, spelling_, depth_ + 1).run().tensor);
      const Tensor fitting =
          y.size() == x.size() ? y : take(y, arange(x.size(), int64, x.device()) % y.size());
      return astype(bounded(number(reshape(fitting, x.shape())) + number(x), 2), dtype_);
    };
    // An element of an argument, so that it may differ within a batch, and no rounding changes it.
    const Tensor element = flatten(real(values_[dice_.below(argument_count)].tensor))[0];
    const Tensor choice =
        astype(abs(astype(element, float32)) * (program_.smooth ? 4 : 1), int64) % 7;
    std::string name;
    const Tensor result = control_flow(dice_, spelling_, body, x_, choice, name);
    return computed(result, name.c_str());
  }

  const Program& program_;
  Spelling spelling_;
  int depth_;  ///< How many loops and branches it is within.
  const std::vector<Value>& values_;
  Dice dice_;
  const Value& own_;
  Tensor x_;
  DType dtype_;
  int axis_;
  int64_t size_;  ///< That of `axis_`.
};

}  // namespace

Tensors interpret(const Program& program, const Tensors& arguments, const Tensor& scalar,
                  Spelling spelling, std::string* listing) {
  std::vector<Value> values;
  const auto add = [&](Value value) {
    const std::string name = "v" + std::to_string(values.size());
    if (listing != nullptr)
      *listing += name + ": " + describe(value.tensor) + " = " + value.name + "\n";
    value.name = name;
    values.push_back(std::move(value));
  };
  for (const Tensor& x : arguments) add({x, "argument", true, values.size() == argument_count - 1});
  add({full({}, astype(program.smooth ? scalar : scalar * 4, arguments[0].dtype()),
            arguments[0].dtype(), arguments[0].device()),
       "scalar", true, true});
  for (const Instruction& instruction : program.instructions) {
    Value result =
        instruction.skipped ? Value() : Step(program, values, instruction, spelling).run();
    if (instruction.skipped || result.tensor.size() > 2 * program.max_elements ||
        result.tensor.ndim() > 5) {
      values.push_back(Value(values[instruction.operand]));
    } else {
      add(std::move(result));
    }
  }
  Tensors results;
  for (const int number : program.results) {
    results.push_back(values[number].tensor);
    if (listing != nullptr) *listing += "gives " + values[number].name + "\n";
  }
  return results;
}

}  // namespace bk::test::random
