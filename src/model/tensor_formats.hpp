#pragma once

#include <filesystem>
#include <string>

#include "bk/tensor.hpp"

namespace protozero {
class pbf_reader;
}

/// Tensors as ONNX and CONNX store them. What is read is on the host.
namespace bk::detail::onnx {

/// From ONNX's number for a type. One that the library lacks is an UnsupportedError.
DType dtype_of_code(std::int64_t code);
int code_of(DType dtype);

/// The bytes that the elements take. Sizes that are negative or overflow are an error.
std::uint64_t byte_count(const Shape& shape, DType dtype);
/// A copy of row-major elements, which must fill `bytes` exactly.
Tensor tensor_of_bytes(std::string_view bytes, const Shape& shape, DType dtype);
std::string bytes_of_tensor(const Tensor& x);

/// A TensorProto. `name` is set before anything is thrown about the tensor's contents. External
/// data is sought beside `file`. A small type comes in the dtype that holds it.
Tensor read_tensor_proto(protozero::pbf_reader message, const std::filesystem::path& file,
                         std::string& name);
Tensor read_pb(const std::filesystem::path& file);
void write_pb(const std::filesystem::path& file, const Tensor& x);

Tensor read_connx_data(const std::filesystem::path& file);
void write_connx_data(const std::filesystem::path& file, const Tensor& x);

}  // namespace bk::detail::onnx
