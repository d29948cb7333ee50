#pragma once

#include "generator/code_buffer.hpp"

namespace bk::cuda {

/// Writes the index arithmetic of a pass. In its text, `iS_D` is the coordinate along dimension D
/// of space S, `atN_S` the offset of access N there, and `e` an element within a step's width.
class Addresses {
 public:
  Addresses(const LoopNest& nest, const Variant& variant, CodeBuffer& listing)
      : nest_(nest), variant_(variant), out_(listing) {}

  /// Accesses are numbered in order of use, so that equivalent kernels have the same text and share
  /// a build.
  int number_of(int access, int space = 0) const;
  bool is_packed(int access, int space) const;
  bool varies(int access, int space) const;

  /// Turns a counter of a space's steps into coordinates. Those of a tile are `cornerD`.
  void write_coordinates(int space, std::string counter);
  void write_offsets(int space);

  std::string offset(int access, int space);
  std::string pack_type(int access, int space) const;
  std::string pack_name(int access, int space) const;
  std::string pack_in_memory(int access, int space);
  /// In its pack, or else in memory. `index` is empty if the access has none.
  std::string element(int access, int space, const std::string& index, int part);

 private:
  int parts_of(int access) const { return is_complex(nest_.kernel.dtype(access)) ? 2 : 1; }
  Variant::Stride stride(int access, int space, int dimension) const;
  std::string pointer(int access);
  /// " + coordinate * stride", or nothing.
  std::string term(int access, int space, int dimension, const std::string& coordinate);

  const LoopNest& nest_;
  const Variant& variant_;
  CodeBuffer& out_;
};

}  // namespace bk::cuda
