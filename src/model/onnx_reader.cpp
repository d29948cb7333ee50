// Reads an .onnx file. The field numbers are those of onnx.proto.

#include <unordered_map>

#include "src/core/printable.hpp"
#include "src/io/files.hpp"
#include "src/model/operators.hpp"
#include "src/model/protobuf.hpp"
#include "src/model/tensor_formats.hpp"

namespace bk::detail::onnx {
namespace {

constexpr int max_subgraph_depth = 16;

/// The names within one graph.
struct Scope {
  int define(const std::string& name) {
    if (!values.emplace(name, graph.value_count).second)
      fail<FileError>("the value \"{}\" is defined twice", printable(name));
    return graph.value_count++;
  }

  /// A value from further out becomes an input of each graph on the way.
  int find(const std::string& name) {
    if (const auto found = values.find(name); found != values.end()) return found->second;
    if (outer == nullptr)
      fail<FileError>("the value \"{}\" is used before anything defines it", printable(name));
    captures.push_back(outer->find(name));
    return graph.inputs.emplace_back(define(name));
  }

  Scope* outer = nullptr;
  int depth = 0;
  Graph graph = {};
  std::unordered_map<std::string, int> values = {};
  std::vector<ModelValue> outputs = {};
  std::vector<int> captures = {};  ///< Numbered as in `outer`.
};

/// Every field `number` of a message that holds text or another message.
std::vector<std::string_view> fields(std::string_view bytes, std::uint32_t number) {
  std::vector<std::string_view> found;
  for (Message message(bytes.data(), bytes.size()); message.next(number, Wire::length_delimited);)
    found.push_back(get_bytes(message));
  return found;
}

std::string_view field(std::string_view bytes, std::uint32_t number) {
  const std::vector<std::string_view> found = fields(bytes, number);
  return found.empty() ? std::string_view("") : found.back();
}

int64_t integer_field(std::string_view bytes, std::uint32_t number, int64_t otherwise) {
  for (Message message(bytes.data(), bytes.size()); message.next(number, Wire::varint);)
    otherwise = message.get_int64();
  return otherwise;
}

bool is_standard(std::string_view domain) { return domain.empty() || domain == "ai.onnx"; }

class Reader {
 public:
  explicit Reader(std::filesystem::path file) : file_(std::move(file)) {}

  ModelFile read(std::string_view model) && {
    const std::vector<std::string_view> graphs = fields(model, 7);
    if (graphs.empty()) fail<FileError>("it holds no graph, so it is no ONNX model");
    for (const std::string_view set : fields(model, 8)) {
      if (is_standard(field(set, 1))) opset_ = integer_field(set, 2, 0);
    }
    Scope scope;
    read_graph(graphs.back(), scope);
    model_.graph = std::move(scope.graph);
    model_.outputs = std::move(scope.outputs);
    if (!model_.lacking.empty() && !fields(model, 25).empty())
      model_.lacking.emplace("local functions (inline them first)");
    return std::move(model_);
  }

 private:
  void read_graph(std::string_view graph, Scope& scope) {
    for (const std::string_view bytes : fields(graph, 5)) {
      std::string name;
      const Tensor constant = read_tensor(bytes, name);
      scope.graph.constants[scope.define(name)] = constant;
    }
    for (const std::string_view sparse : fields(graph, 15)) {
      model_.lacking.emplace("sparse tensors");
      scope.define(std::string(field(field(sparse, 1), 8)));
    }
    const int weights = scope.graph.value_count;
    for (const std::string_view bytes : fields(graph, 11)) {
      const ModelValue input = read_value(bytes);
      if (scope.values.contains(input.name) && scope.values[input.name] < weights) continue;
      scope.graph.inputs.push_back(scope.define(input.name));
      if (scope.depth == 0) model_.inputs.push_back(input);
    }
    for (const std::string_view bytes : fields(graph, 1))
      scope.graph.nodes.push_back(read_node(bytes, scope));
    for (const std::string_view bytes : fields(graph, 12)) {
      const ModelValue output = read_value(bytes);
      scope.graph.outputs.push_back(scope.find(output.name));
      scope.outputs.push_back(output);
    }
  }

  Tensor read_tensor(std::string_view bytes, std::string& name) {
    try {
      return read_tensor_proto(Message(bytes.data(), bytes.size()), file_, name);
    } catch (const UnsupportedError& error) {
      model_.lacking.emplace(error.what());
      return {};
    }
  }

  ModelValue read_value(std::string_view bytes) {
    ModelValue value{.name = std::string(field(bytes, 1))};
    const std::string_view type = field(bytes, 2), tensor = field(type, 1);
    for (const auto& [number, kind] :
         {std::pair(4, "sequences"), {5, "maps"}, {8, "sparse tensors"}, {9, "optional values"}}) {
      if (!fields(type, number).empty()) model_.lacking.emplace(kind);
    }
    try {
      if (const int64_t code = integer_field(tensor, 1, 0); code != 0)
        value.dtype = dtype_of_code(code);
    } catch (const UnsupportedError& error) {
      model_.lacking.emplace(error.what());
    }
    for (const std::string_view shape : fields(tensor, 2)) {
      value.shape.emplace();
      for (const std::string_view size : fields(shape, 1))
        value.shape->push_back(std::max<int64_t>(integer_field(size, 1, -1), -1));
    }
    return value;
  }

  Node read_node(std::string_view bytes, Scope& scope) {
    if (++nodes_ > max_nodes) fail<FileError>("it has over {} nodes", max_nodes);
    Node node;
    node.name = field(bytes, 3);
    node.op = field(bytes, 4);
    if (const std::string_view domain = field(bytes, 7); !is_standard(domain)) {
      node.op = fmt::format("{}.{}", domain, node.op);
    } else if (opset_ < 1) {
      fail<FileError>("it does not say which version of ONNX's ops it uses");
    }
    node.opset = static_cast<int>(std::clamp<int64_t>(opset_, 0, INT32_MAX));
    for (const std::string_view name : fields(bytes, 1))
      node.inputs.push_back(name.empty() ? absent : scope.find(std::string(name)));
    node.own_inputs = static_cast<int>(node.inputs.size());
    for (const std::string_view attribute : fields(bytes, 5))
      node.attributes[std::string(field(attribute, 1))] = read_attribute(attribute, node, scope);
    for (const std::string_view name : fields(bytes, 2))
      node.outputs.push_back(name.empty() ? absent : scope.define(std::string(name)));
    note_lacking(node, model_.lacking);
    return node;
  }

  Attribute read_attribute(std::string_view bytes, Node& node, Scope& scope) {
    double real = 0;
    std::vector<double> reals;
    Integers integers;
    for (Message message(bytes.data(), bytes.size()); message.next();) {
      switch (message.tag_and_type()) {
        case float_field(2): real = message.get_float(); break;
        case float_field(7): reals.push_back(message.get_float()); break;
        case bytes_field(7):
          for (const float value : message.get_packed_float()) reals.push_back(value);
          break;
        case varint_field(8):
        case bytes_field(8): append_integers(message, integers); break;
        default: message.skip();
      }
    }
    std::string unused;
    const std::vector<std::string_view> texts = fields(bytes, 9);
    switch (integer_field(bytes, 20, 0)) {
      case 1: return real;
      case 2: return integer_field(bytes, 3, 0);
      case 3: return std::string(field(bytes, 4));
      case 4: return read_tensor(field(bytes, 5), unused);
      case 5: return read_subgraph(field(bytes, 6), node, scope);
      case 6: return reals;
      case 7: return integers;
      case 8: return std::vector<std::string>(texts.begin(), texts.end());
      default: return {};
    }
  }

  Subgraph read_subgraph(std::string_view bytes, Node& node, Scope& outer) {
    if (outer.depth == max_subgraph_depth)
      fail<FileError>("its graphs are nested over {} deep", max_subgraph_depth);
    Scope scope{.outer = &outer, .depth = outer.depth + 1};
    read_graph(bytes, scope);
    const auto first = static_cast<int>(node.inputs.size());
    node.inputs.insert(node.inputs.end(), scope.captures.begin(), scope.captures.end());
    return {std::make_shared<const Graph>(std::move(scope.graph)), first,
            static_cast<int>(scope.captures.size()), std::move(scope.outputs)};
  }

  std::filesystem::path file_;
  ModelFile model_;
  int64_t opset_ = 0;
  std::size_t nodes_ = 0;
};

}  // namespace

ModelFile read_onnx(const std::filesystem::path& file) {
  InputFile input(file);
  return naming_file(file.string(), [&] {
    const std::string bytes = input.contents(max_file_bytes);
    return parse(bytes, "ONNX model", [&](const Message&) { return Reader(file).read(bytes); });
  });
}

}  // namespace bk::detail::onnx
