// Sparse matrices, and the products that may take them.

#include "calls.hpp"

namespace bk::python {
namespace {

using Sparse = const SparseMatrix&;

nb::object sparse_product(Sparse a, const Operand& b) {
  if (!is_sparse(b.object))
    return nb::cast(call_converted([&](In dense) { return matmul(a, dense); }, Work::any,
                                   tensor_of(b.object, &a.device())));
  return nb::cast(call_converted([&](Sparse other) { return matmul(a, other); }, Work::any,
                                 sparse_of(b.object, &a.device())));
}

}  // namespace

bool is_sparse(nb::handle object) {
  return as_tensor(object) == nullptr &&
         (nb::isinstance<SparseMatrix>(object) || nb::hasattr(object, "tocoo"));
}

SparseMatrix sparse_of(nb::handle object, Device* device) {
  if (nb::isinstance<SparseMatrix>(object)) return nb::cast<SparseMatrix>(object);
  if (!is_sparse(object)) throw TypeError("a SparseMatrix or one of SciPy's is needed");
  const nb::object entries = object.attr("tocoo")();
  const Tensor rows = tensor_of(entries.attr("row"), device),
               columns = tensor_of(entries.attr("col"), device),
               values = tensor_of(entries.attr("data"), device);
  const Shape shape = shape_from(nb::cast<Sizes>(entries.attr("shape")));
  const Unlocked unlocked;
  return {stack({rows, columns}, 1), values, shape};
}

Tensor product_of(const Operand& a, const Operand& b, Device* device) {
  const bool left = is_sparse(a.object), right = is_sparse(b.object);
  if (left && right)
    throw TypeError(
        "matmul: one operand must be dense. For two sparse ones, use a SparseMatrix's @");
  const nb::handle other = left ? b.object : a.object, one = left ? a.object : b.object;
  if (device == nullptr && nb::isinstance<SparseMatrix>(one))
    device = &nb::cast<Sparse>(one).device();
  for (const Operand& operand : {a, b}) {
    if (const Tensor* x = as_tensor(operand.object); x != nullptr && device == nullptr)
      device = &x->device();
  }
  const Tensor dense = tensor_of(other, device);
  if (!left && !right) {
    const Tensor second = tensor_of(one, device);
    const Unlocked unlocked(is_large(dense.size() + second.size()));
    return matmul(dense, second);
  }
  const SparseMatrix matrix = sparse_of(one, device);
  const Unlocked unlocked;
  return left ? matmul(matrix, dense) : matmul(dense, matrix);
}

void bind_sparse(nb::module_& module) {
  nb::class_<SparseMatrix> matrix(module, "SparseMatrix", nb::is_final(),
                                  "An immutable matrix in compressed sparse rows.");
  matrix
      .def(nb::new_(lifted(+[](In indices, In values, const Shape& shape) {
             return SparseMatrix(indices, values, shape);
           })),
           "indices"_a, "values"_a, "shape"_a,
           "`indices` is [entries, 2], in any order. The values of repeated ones add up.")
      .def_static(
          "from_scipy",
          [](nb::handle source, DeviceArgument place) {
            return sparse_of(source, &device_of(place));
          },
          "matrix"_a, nb::kw_only(), optional_argument("device"),
          "A copy of one of SciPy's, which spares converting it in every product.")
      .def_prop_ro(
          "shape", [](Sparse self) { return self.shape(); }, "The rows and columns.")
      .def_prop_ro("dtype", &SparseMatrix::dtype, "The type of the values.")
      .def_prop_ro(
          "device", [](Sparse self) { return DeviceObject{&self.device()}; }, "Where it lives.")
      .def_prop_ro(
          "values", [](Sparse self) { return self.values(); }, "The entries, in row-major order.")
      .def_prop_ro("indices", lifted(&SparseMatrix::indices), "The row and column of each value.")
      .def_prop_ro("T", lifted(+[](Sparse self) { return matrix_transpose(self); }),
                   "The transpose, which is built once.")
      .def_prop_ro("_pattern", [](Sparse self) { return detail::pattern_number(self); })
      .def(
          "with_values",
          [](Sparse self, const Operand& values) {
            return self.with_values(tensor_of(values.object, &self.device()));
          },
          "values"_a, "The same pattern with other values.")
      .def("to_dense", lifted(&SparseMatrix::to_dense), "The matrix as a Tensor.")
      .def("to_device", lifted(&SparseMatrix::to), "device"_a,
           "This matrix on a device or backend.")
      .def("__matmul__", sparse_product)
      .def("__rmatmul__",
           [](const Operand& self, const Operand& other) { return product_of(other, self); })
      .def("__add__", lifted(+[](Sparse a, Sparse b) { return add(a, b); }), nb::is_operator())
      .def("__reduce__",
           [](Sparse self) {
             return by_call("_core", "SparseMatrix", self.indices(), self.values(), self.shape());
           })
      .def("__repr__", [](Sparse self) {
        return "SparseMatrix(" + describe(self) + ", " + std::to_string(self.values().size()) +
               " entries)";
      });
  matrix.attr("__array_priority__") = 100;
}

}  // namespace bk::python
