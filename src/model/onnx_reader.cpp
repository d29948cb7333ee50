// Reads an .onnx file, and inlines its local functions. The field numbers are those of onnx.proto.

#include <unordered_map>

#include "src/core/printable.hpp"
#include "src/io/files.hpp"
#include "src/model/operators.hpp"
#include "src/model/protobuf.hpp"
#include "src/model/small_types.hpp"
#include "src/model/tensor_formats.hpp"

namespace bk::detail::onnx {
namespace {

constexpr int max_subgraph_depth = 16;
constexpr int max_function_depth = 64;

/// The names within one graph.
struct Scope {
  void bind(const std::string& name, int value) {
    if (!values.emplace(name, value).second)
      fail<FileError>("the value \"{}\" is defined twice", printable(name));
  }

  int define(const std::string& name) {
    bind(name, graph.value_count);
    return graph.value_count++;
  }

  /// A value from further out becomes an input of each graph on the way.
  int find(const std::string& name) {
    if (name.empty()) return absent;
    if (const auto found = values.find(name); found != values.end()) return found->second;
    if (outer == nullptr)
      fail<FileError>("the value \"{}\" is used before anything defines it", printable(name));
    const int captured = outer->find(name);
    if (captured == absent) return absent;
    captures.push_back(captured);
    if (outer->small.contains(captured)) small[graph.value_count] = outer->small[captured];
    return graph.inputs.emplace_back(define(name));
  }

  Scope* outer = nullptr;
  int depth = 0;
  Graph graph = {};
  std::unordered_map<std::string, int> values = {};
  std::vector<ModelValue> outputs = {};
  std::vector<int> captures = {};  ///< Numbered as in `outer`.
  SmallValues small = {};
};

/// The model's own nodes, or those of one call of a local function.
struct Frame {
  /// An attribute, and the frame that the names within it belong to.
  using Argument = std::pair<std::string_view, const Frame*>;

  /// Each call has names of its own for its values.
  std::string named(std::string_view value) const {
    return value.empty() ? "" : prefix + std::string(value);
  }

  int64_t opset = 0;
  int depth = 0;
  std::string prefix = {};
  std::map<std::string_view, Argument> arguments = {};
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

/// The version of ONNX's own ops among the imports in field `number`.
int64_t imported_opset(std::string_view bytes, std::uint32_t number, int64_t otherwise) {
  for (const std::string_view set : fields(bytes, number)) {
    if (is_standard(field(set, 1))) otherwise = integer_field(set, 2, 0);
  }
  return otherwise;
}

const SmallType* small_type_of(std::string_view tensor) {
  return find_small_type(integer_field(tensor, 2, 0));
}

class Reader {
 public:
  explicit Reader(std::filesystem::path file) : file_(std::move(file)) {}

  ModelFile read(std::string_view model) && {
    const std::vector<std::string_view> graphs = fields(model, 7);
    if (graphs.empty()) fail<FileError>("it holds no graph, so it is no ONNX model");
    for (const std::string_view function : fields(model, 25))
      functions_[{field(function, 10), field(function, 1), field(function, 13)}] = function;
    Scope scope;
    read_graph(graphs.back(), scope, {.opset = imported_opset(model, 8, 0)});
    model_.graph = std::move(scope.graph);
    model_.outputs = std::move(scope.outputs);
    return std::move(model_);
  }

 private:
  void read_graph(std::string_view graph, Scope& scope, const Frame& frame) {
    for (const std::string_view bytes : fields(graph, 5)) {
      const int value = scope.define(frame.named(field(bytes, 8)));
      scope.graph.constants[value] = read_tensor(bytes);
      if (const SmallType* type = small_type_of(bytes)) scope.small[value] = type;
    }
    for (const std::string_view sparse : fields(graph, 15)) {
      model_.lacking.emplace("sparse tensors");
      scope.define(frame.named(field(field(sparse, 1), 8)));
    }
    const int weights = scope.graph.value_count;
    for (const std::string_view bytes : fields(graph, 11)) {
      const ModelValue input = read_value(bytes, scope);
      const std::string name = frame.named(input.name);
      if (scope.values.contains(name) && scope.values[name] < weights) continue;
      const int value = scope.graph.inputs.emplace_back(scope.define(name));
      if (const SmallType* type = find_small_type(element_code(bytes))) scope.small[value] = type;
      if (scope.depth == 0) model_.inputs.push_back(input);
    }
    for (const std::string_view bytes : fields(graph, 1)) read_node(bytes, scope, frame);
    for (const std::string_view bytes : fields(graph, 12)) {
      const ModelValue output = read_value(bytes, scope);
      const int value = scope.find(frame.named(output.name));
      if (value == absent) fail<FileError>("an output of a graph names no value");
      if (scope.depth > 0 && scope.small.contains(value))
        model_.lacking.insert(
            fmt::format("a branch or loop that gives {}", scope.small[value]->name));
      scope.graph.outputs.push_back(value);
      scope.outputs.push_back(output);
    }
  }

  Tensor read_tensor(std::string_view bytes) {
    try {
      std::string name;
      return read_tensor_proto(Message(bytes.data(), bytes.size()), file_, name);
    } catch (const UnsupportedError& error) {
      model_.lacking.emplace(error.what());
      return {};
    }
  }

  /// A small file could otherwise take any amount of memory, through calls within calls.
  void count_inlined(std::string_view bytes) {
    inlined_bytes_ += bytes.size();
    if (inlined_bytes_ > max_file_bytes)
      fail<FileError>("its calls of functions come to over 2 GiB");
  }

  static int64_t element_code(std::string_view value) {
    return integer_field(field(field(value, 2), 1), 1, 0);
  }

  ModelValue read_value(std::string_view bytes, const Scope& scope) {
    ModelValue value{.name = std::string(field(bytes, 1))};
    const std::string_view type = field(bytes, 2), tensor = field(type, 1);
    for (const auto& [number, kind] :
         {std::pair(5, "maps"), {7, "opaque values"}, {8, "sparse tensors"}}) {
      if (!fields(type, number).empty()) model_.lacking.emplace(kind);
    }
    for (const auto& [number, kind] : {std::pair(4, "sequences"), {9, "optional values"}}) {
      if (scope.depth == 0 && !fields(type, number).empty())
        model_.lacking.insert(fmt::format("{} as inputs or outputs", kind));
    }
    try {
      const int64_t code = element_code(bytes);
      const SmallType* small = find_small_type(code);
      if (code != 0) value.dtype = small != nullptr ? small->holder : dtype_of_code(code);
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

  /// By name. One that refers to an attribute of its function is replaced by that, or left out.
  std::map<std::string_view, Frame::Argument> attributes_of(std::string_view node,
                                                            const Frame& frame) {
    std::map<std::string_view, Frame::Argument> attributes;
    for (const std::string_view bytes : fields(node, 5)) {
      const std::string_view reference = field(bytes, 21);
      if (reference.empty()) {
        attributes[field(bytes, 1)] = {bytes, &frame};
      } else if (frame.arguments.contains(reference)) {
        count_inlined(frame.arguments.at(reference).first);
        attributes[field(bytes, 1)] = frame.arguments.at(reference);
      }
    }
    return attributes;
  }

  void read_node(std::string_view bytes, Scope& scope, const Frame& frame) {
    if (++nodes_ > max_nodes) fail<FileError>("it has over {} nodes", max_nodes);
    Node node;
    node.name = field(bytes, 3);
    node.op = field(bytes, 4);
    const std::string_view domain = field(bytes, 7);
    const auto function = functions_.find({domain, node.op, field(bytes, 8)});
    if (function != functions_.end() && !(is_standard(domain) && find_operator(node.op) != nullptr))
      return inline_call(bytes, function->second, scope, frame);
    if (!is_standard(domain)) {
      node.op = fmt::format("{}.{}", domain, node.op);
    } else if (frame.opset < 1) {
      fail<FileError>("it does not say which version of ONNX's ops it uses");
    }
    node.opset = static_cast<int>(std::clamp<int64_t>(frame.opset, 0, INT32_MAX));
    for (const std::string_view name : fields(bytes, 1))
      node.inputs.push_back(scope.find(frame.named(name)));
    node.own_inputs = static_cast<int>(node.inputs.size());
    for (const auto& [name, given] : attributes_of(bytes, frame))
      node.attributes[std::string(name)] = read_attribute(given.first, node, scope, *given.second);
    const std::vector<std::string_view> outputs = fields(bytes, 2);
    // As a node, it would bring a sequence into a compiled stage.
    const bool renames = node.op == "Identity" && node.inputs.size() == 1 &&
                         node.inputs[0] != absent && outputs.size() == 1 && !outputs[0].empty();
    if (renames) {
      note_lacking(node, model_.lacking);
      return scope.bind(frame.named(outputs[0]), node.inputs[0]);
    }
    for (const std::string_view name : outputs)
      node.outputs.push_back(name.empty() ? absent : scope.define(frame.named(name)));
    follow_small_types(node, scope.small, model_.lacking);
    note_lacking(node, model_.lacking);
    scope.graph.nodes.push_back(std::move(node));
  }

  void inline_call(std::string_view node, std::string_view function, Scope& scope,
                   const Frame& caller) {
    const std::string name = printable(field(function, 1));
    if (caller.depth == max_function_depth)
      fail<FileError>("its function \"{}\" calls itself, or lies over {} calls deep", name,
                      max_function_depth);
    count_inlined(function);
    Frame frame{imported_opset(function, 9, caller.opset), caller.depth + 1,
                fmt::format("call {}: ", nodes_), attributes_of(node, caller)};
    for (const std::string_view preset : fields(function, 11))
      frame.arguments.try_emplace(field(preset, 1), preset, &frame);
    const std::vector<std::string_view> given = fields(node, 1), wanted = fields(node, 2),
                                        inputs = fields(function, 4), outputs = fields(function, 5);
    if (given.size() > inputs.size() || wanted.size() > outputs.size())
      fail<FileError>("a call has more inputs or outputs than its function \"{}\"", name);
    for (std::size_t i = 0; i < inputs.size(); ++i)
      scope.bind(frame.named(inputs[i]),
                 i < given.size() ? scope.find(caller.named(given[i])) : absent);
    for (const std::string_view inner : fields(function, 7)) read_node(inner, scope, frame);
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      if (!wanted[i].empty())
        scope.bind(caller.named(wanted[i]), scope.find(frame.named(outputs[i])));
    }
  }

  Attribute read_attribute(std::string_view bytes, Node& node, Scope& scope, const Frame& frame) {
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
    const std::vector<std::string_view> texts = fields(bytes, 9);
    switch (integer_field(bytes, 20, 0)) {
      case 1: return real;
      case 2: return integer_field(bytes, 3, 0);
      case 3: return std::string(field(bytes, 4));
      case 4:
        node.small_result = small_type_of(field(bytes, 5));
        return read_tensor(field(bytes, 5));
      case 5: return read_subgraph(field(bytes, 6), node, scope, frame);
      case 6: return reals;
      case 7: return integers;
      case 8: return std::vector<std::string>(texts.begin(), texts.end());
      default: return {};
    }
  }

  Subgraph read_subgraph(std::string_view bytes, Node& node, Scope& outer, const Frame& frame) {
    if (outer.depth == max_subgraph_depth)
      fail<FileError>("its graphs are nested over {} deep", max_subgraph_depth);
    Scope scope{.outer = &outer, .depth = outer.depth + 1};
    read_graph(bytes, scope, frame);
    const auto first = static_cast<int>(node.inputs.size());
    node.inputs.insert(node.inputs.end(), scope.captures.begin(), scope.captures.end());
    return {std::make_shared<const Graph>(std::move(scope.graph)), first,
            static_cast<int>(scope.captures.size()), std::move(scope.outputs)};
  }

  std::filesystem::path file_;
  ModelFile model_;
  /// By domain, name and overload.
  std::map<std::array<std::string_view, 3>, std::string_view> functions_;
  std::uint64_t inlined_bytes_ = 0;
  std::size_t nodes_ = 0;
};

}  // namespace

ModelFile parse_onnx(std::string_view bytes, const std::filesystem::path& file) {
  return parse(bytes, "ONNX model", [&](const Message&) { return Reader(file).read(bytes); });
}

ModelFile read_onnx(const std::filesystem::path& file) {
  InputFile input(file);
  return naming_file(file.string(),
                     [&] { return parse_onnx(input.contents(max_file_bytes), file); });
}

}  // namespace bk::detail::onnx
