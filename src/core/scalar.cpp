// Evaluates one scalar operation, for constant folding and the reference backend.

#include "bk/plugin/scalar.hpp"

#include "bk/plugin/storage.hpp"
#include "src/core/fail.hpp"

namespace bk::plugin {
namespace {

template <class T>
Word narrow(DType storage, T value) {
  return visit_stored(storage, [&]<class Stored>(Stored) {
    if constexpr (std::is_class_v<Stored> && std::is_floating_point_v<T>) {
      return to_word(static_cast<T>(static_cast<float>(Stored(value))));
    } else if constexpr (std::is_integral_v<Stored> && std::is_integral_v<T>) {
      return to_word(static_cast<T>(static_cast<Stored>(value)));
    } else {
      return to_word(value);
    }
  });
}

}  // namespace

Word evaluate(const Value& value, DType from, Word a, Word b) {
  return visit_computed(from, [&]<class T>(T) {
    const T x = from_word<T>(a);
    if (value.op == Op::convert) {
      return visit_computed(value.type, [&]<class To>(To) { return to_word(convert<To>(x)); });
    }
    if (value.op == Op::narrow) return narrow(value.storage, x);
    return visit_op(value.op, [&]<Op op>(std::integral_constant<Op, op>) -> Word {
      if constexpr (is_defined<op, T>) {
        return to_word(apply<op>(x, from_word<T>(b)));
      } else {
        bk::detail::fail<BackendError>("a kernel applies {} to {}", op_info(op).name, name(from));
      }
    });
  });
}

void throw_index_error(std::int64_t index, std::int64_t size) {
  bk::detail::fail<IndexError>("index {} is out of range for an axis of size {}", index, size);
}

}  // namespace bk::plugin
