#pragma once

#include <map>
#include <set>
#include <variant>

#include "bk/model.hpp"

/// The one form that both kinds of model file are read into. Its ops and attributes are ONNX's.
namespace bk::detail::onnx {

using std::int64_t;
using Integers = std::vector<int64_t>;

inline constexpr std::size_t max_nodes = 1'000'000;
/// That of Protocol Buffers. Weights beyond it go in external files.
inline constexpr std::uint64_t max_file_bytes = (std::uint64_t{1} << 31) - 1;
/// In place of an input or output that is left out.
inline constexpr int absent = -1;

struct Graph;
struct SmallType;

/// A branch or a loop's body. Its last inputs are values of the graph around it, which its node
/// lists as further inputs, from `first_captured` on.
struct Subgraph {
  std::shared_ptr<const Graph> graph;
  int first_captured = 0;
  int captured = 0;
  std::vector<ModelValue> outputs = {};
};

using Attribute = std::variant<std::monostate, int64_t, double, std::string, Tensor, Integers,
                               std::vector<double>, std::vector<std::string>, Subgraph>;

struct Node {
  std::string op;
  std::string name;
  int opset = 0;
  std::vector<int> inputs;
  std::vector<int> outputs;
  int own_inputs = 0;  ///< Those before the ones that subgraphs capture.
  std::map<std::string, Attribute, std::less<>> attributes;
  /// The type of its results, if that is one which the library holds in a wider dtype.
  const SmallType* small_result = nullptr;
};

/// Values are numbered from 0. Each is defined once, before its first use.
struct Graph {
  int value_count = 0;
  std::map<int, Tensor> constants;  ///< On the host.
  std::vector<int> inputs;
  std::vector<int> outputs;
  std::vector<Node> nodes;
};

struct ModelFile {
  Graph graph;
  std::vector<ModelValue> inputs;
  std::vector<ModelValue> outputs;
  /// The ops and types that it uses and the library lacks. With any, the graph is not whole.
  std::set<std::string> lacking;
};

ModelFile read_onnx(const std::filesystem::path& file);
/// The contents of an .onnx file. External data is sought beside `file`, unless that is empty.
ModelFile parse_onnx(std::string_view bytes, const std::filesystem::path& file);
ModelFile read_connx(const std::filesystem::path& folder);

}  // namespace bk::detail::onnx
