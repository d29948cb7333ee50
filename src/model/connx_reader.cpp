// Reads a CONNX folder: model.connx, the graph in 0.text, and a .data file for each weight.

#include <algorithm>
#include <charconv>

#include "src/core/printable.hpp"
#include "src/io/files.hpp"
#include "src/model/operators.hpp"
#include "src/model/tensor_formats.hpp"

namespace bk::detail::onnx {
namespace {

namespace fs = std::filesystem;

/// The words, numbers and counted strings of a file, a line at a time.
class Text {
 public:
  explicit Text(const fs::path& file) : name_(file.string()) {
    InputFile input(file);
    contents_ = naming_file(name_, [&] { return input.contents(max_file_bytes); });
    rest_ = contents_;
    if (rest_.starts_with("\xEF\xBB\xBF")) rest_.remove_prefix(3);
    if (rest_.starts_with("\xFF\xFE") || rest_.starts_with("\xFE\xFF"))
      refuse("it is in UTF-16. Save it as UTF-8");
    skip(" \t\r\n");
  }
  Text(const Text&) = delete;
  Text& operator=(const Text&) = delete;
  ~Text() = default;

  [[noreturn]] void refuse(std::string_view problem) const {
    fail<FileError>("{}:{}: {}", name_,
                    1 + std::count(contents_.begin(), contents_.end() - std::ssize(rest_), '\n'),
                    problem);
  }

  bool at_end() const { return rest_.empty(); }

  /// Empty at the end of a line.
  std::string_view word() {
    skip(" \t");
    return take(rest_.find_first_of(" \t\r\n"));
  }

  template <class T = int64_t>
  T number() {
    const std::string_view text = word();
    T value{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (text.empty()) refuse("the line ends where a number should be");
    if (error != std::errc() || end != text.data() + text.size())
      refuse(fmt::format("\"{}\" should be a number", printable(text)));
    return value;
  }

  /// Of things that follow in the file.
  int count() {
    const int64_t value = number();
    if (value < 0 || value > std::ssize(rest_))
      refuse(fmt::format("{} items cannot follow", value));
    return static_cast<int>(value);
  }

  std::string string() {
    const int length = count();
    if (length == 0) return {};
    take(1);
    return std::string(take(length));
  }

  /// As `string`, within a comment, which need not hold strings. Empty if it does not.
  std::string_view name() {
    const std::string_view digits = word();
    std::size_t length = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), length);
    if (length == 0 || length >= rest_.size() ||
        rest_.substr(0, length + 1).find_first_of("\r\n") != std::string_view::npos)
      return {};
    return take(length + 1).substr(1);
  }

  void expect(std::string_view keyword) {
    const std::string_view found = word();
    if (found.empty()) refuse(fmt::format("it ends where \"{}\" should follow", keyword));
    if (found != keyword)
      refuse(fmt::format("\"{}\" stands where \"{}\" should", printable(found), keyword));
  }

  /// A line of a keyword and a number.
  int64_t setting(std::string_view keyword) {
    expect(keyword);
    const int64_t value = number();
    end_line();
    return value;
  }

  bool comment_follows() {
    skip(" \t");
    return rest_.starts_with('#') && !take(1).empty();
  }

  void end_line() {
    const std::string_view extra = comment_follows() ? "" : word();
    if (!extra.empty()) refuse(fmt::format("the line should end before \"{}\"", printable(extra)));
    skip_line();
  }

  void skip_line() {
    take(rest_.find_first_of("\r\n"));
    skip(" \t\r\n");
  }

 private:
  std::string_view take(std::size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  void skip(std::string_view characters) { take(rest_.find_first_not_of(characters)); }

  std::string name_;
  std::string contents_;
  std::string_view rest_;
};

/// The format gives attributes by position.
std::vector<std::string_view> attribute_names(const std::string& op, int version) {
  if (op == "BatchNormalization") return {"epsilon", "momentum", "training_mode"};
  if (op == "Cast") return {"to"};
  if (op == "Clip" && version == 1) return {"consumed_inputs", "max", "min"};
  if (op == "Clip" && version == 6) return {"max", "min"};
  if (op == "Concat" || op == "Gather") return {"axis"};
  if (op == "Conv") return {"auto_pad", "dilations", "group", "kernel_shape", "pads", "strides"};
  if (op == "Gemm") return {"alpha", "beta", "transA", "transB"};
  if (op == "LeakyRelu") return {"alpha"};
  if (op == "MaxPool")
    return {"auto_pad", "ceil_mode",     "dilations", "kernel_shape",
            "pads",     "storage_order", "strides"};
  if (op == "Reshape") return {"allowzero"};
  if (op == "Resize" && version == 10) return {"mode"};
  if (op == "Resize")
    return {"coordinate_transformation_mode",
            "cubic_coeff_a",
            "exclude_outside",
            "extrapolation_value",
            "mode",
            "nearest_mode"};
  if (op == "Shape") return {"end", "start"};
  if (op == "Slice" && version == 1) return {"axes", "ends", "starts"};
  if (op == "Split" && version < 13) return {"axis", "split"};
  if (op == "Split") return {"axis"};
  if (op == "Squeeze" && version == 1) return {"axes"};
  if (op == "Transpose") return {"perm"};
  return {};
}

/// The format writes an empty list for one that is not given.
template <class T, class Read>
Attribute read_list(Text& text, Read read) {
  std::vector<T> list;
  for (int left = text.count(); left > 0; --left) list.push_back(read());
  return list.empty() ? Attribute() : Attribute(std::move(list));
}

Attribute read_attribute(Text& text) {
  // Through float, as ONNX stores them.
  const auto real = [&] { return double{static_cast<float>(text.number<double>())}; };
  const int64_t type = text.number();
  switch (type) {
    case 0: return {};
    case 1: return real();
    case 2: return text.number();
    case 3: return text.string();
    case 6: return read_list<double>(text, real);
    case 7: return read_list<int64_t>(text, [&] { return text.number(); });
    case 8: return read_list<std::string>(text, [&] { return text.string(); });
    default: text.refuse(fmt::format("{} is not the type of an attribute", type));
  }
}

int read_opset(const fs::path& file) {
  Text text(file);
  if (const int64_t format = text.setting("connx"); format != 5)
    fail<UnsupportedError>("{}: it has version {} of the CONNX format, and only 5 can be read",
                           file.string(), format);
  text.expect("opset_import");
  int opset = 0;
  for (int left = text.count(); left > 0; --left) {
    const std::string domain = text.string();
    const int version = text.number<int>();
    if (domain.empty() || domain == "ai.onnx") opset = version;
  }
  text.end_line();
  if (text.setting("graph") < 1) text.refuse("there is no graph");
  return opset;
}

class GraphReader {
 public:
  GraphReader(const fs::path& folder, int opset)
      : folder_(folder), opset_(opset), text_(folder / "0.text") {}

  ModelFile read() && {
    Graph& graph = model_.graph;
    text_.setting("value_info");
    const int64_t weights = text_.setting("initializer");
    for (int64_t id = 1; id <= weights; ++id)
      graph.constants[define(id)] = read_connx_data(folder_ / fmt::format("0_{}.data", id));
    const Integers outputs = read_ids("output");
    Integers inputs = read_ids("input");
    std::erase_if(inputs, [&](int64_t id) { return id <= weights; });
    for (const int64_t id : inputs) graph.inputs.push_back(define(id));
    const int64_t nodes = text_.setting("node");
    if (nodes > int64_t{max_nodes}) text_.refuse(fmt::format("it has over {} nodes", max_nodes));
    for (int64_t node = 0; node < nodes; ++node) {
      if (text_.at_end())
        text_.refuse(fmt::format("it ends after {} of its {} nodes", node, nodes));
      read_node();
    }
    if (!text_.at_end()) text_.refuse(fmt::format("there is more after its {} nodes", nodes));
    for (const int64_t id : outputs) graph.outputs.push_back(find(id));
    model_.inputs = named(inputs, "input");
    model_.outputs = named(outputs, "output");
    return std::move(model_);
  }

 private:
  int define(int64_t id) {
    if (!values_.emplace(id, model_.graph.value_count).second)
      text_.refuse(fmt::format("value {} is defined twice", id));
    return model_.graph.value_count++;
  }

  int find(int64_t id) {
    if (!values_.contains(id))
      text_.refuse(fmt::format("value {} is used before anything defines it", id));
    return values_[id];
  }

  Integers read_ids(std::string_view keyword) {
    text_.expect(keyword);
    Integers ids;
    for (int left = text_.count(); left > 0; --left) ids.push_back(text_.number());
    text_.end_line();
    return ids;
  }

  void read_node() {
    const std::string_view title = text_.word();
    if (title == "_ref_0") return text_.skip_line();
    const std::size_t joint = title.rfind('_');
    int version = 0;
    if (joint != std::string_view::npos)
      std::from_chars(title.data() + joint + 1, title.data() + title.size(), version);
    if (version < 1 || joint == 0)
      text_.refuse(
          fmt::format("\"{}\" should be an op and its version, such as Add_7", printable(title)));

    Node node;
    node.op = title.substr(0, joint);
    node.opset = std::max(opset_, version);
    const int outputs = text_.count(), inputs = text_.count(), attributes = text_.count();
    Integers ids;
    for (int64_t i = 0; i < int64_t{outputs} + inputs; ++i) ids.push_back(text_.number());
    for (const int64_t id : std::span(ids).last(inputs))
      node.inputs.push_back(id == 0 ? absent : find(id));
    for (const int64_t id : std::span(ids).first(outputs))
      node.outputs.push_back(id == 0 ? absent : define(id));
    node.own_inputs = inputs;
    const std::vector<std::string_view> names = attribute_names(node.op, version);
    if (attributes > std::ssize(names)) {
      model_.lacking.insert(
          find_operator(node.op) == nullptr
              ? printable(node.op)
              : fmt::format("{} with {} attributes", printable(title), attributes));
      return text_.skip_line();
    }
    for (int i = 0; i < attributes; ++i) {
      if (Attribute value = read_attribute(text_); value.index() != 0)
        node.attributes.emplace(names[i], std::move(value));
    }
    if (text_.comment_follows()) {
      node.name = text_.name();
      for (const int64_t id : ids) names_.try_emplace(id, text_.name());
      text_.skip_line();
    } else {
      text_.end_line();
    }
    note_lacking(node, model_.lacking);
    model_.graph.nodes.push_back(std::move(node));
  }

  std::vector<ModelValue> named(const Integers& ids, std::string_view kind) {
    std::vector<ModelValue> values;
    for (const int64_t id : ids)
      values.push_back(
          {.name = names_[id].empty() ? fmt::format("{}_{}", kind, values.size()) : names_[id]});
    return values;
  }

  fs::path folder_;
  int opset_;
  Text text_;
  ModelFile model_;
  std::map<int64_t, int> values_;
  std::map<int64_t, std::string> names_;
};

}  // namespace

ModelFile read_connx(const fs::path& folder) {
  return GraphReader(folder, read_opset(folder / "model.connx")).read();
}

}  // namespace bk::detail::onnx
