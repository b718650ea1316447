#include "graph/import/onnx/onnx_file.h"

#include <fmt/core.h>
#include <google/protobuf/unknown_field_set.h>
#include <onnx/onnx_pb.h>

#include <algorithm>
#include <deque>
#include <fstream>
#include <map>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "graph/import/onnx/stored_tensor.h"

namespace wafersim {
namespace {

namespace fs = std::filesystem;
using google::protobuf::UnknownField;
using onnx::AttributeProto;
using operators::Body;
using operators::StoredArray;

/// Protobuf reads less than 2 GiB.
constexpr int64_t kMostOnnxFileBytes = (int64_t{1} << 31) - 2;
constexpr int kMostDepth = 32;
constexpr int kMostNodes = 200'000;
/// Of nodes, names and attributes once functions are written out, as a measure of the memory they
/// take.
constexpr int64_t kMostBytes = 64 << 20;
constexpr char kExportAgain[] = "copy or export the file again";

// Fields that are newer than the library with which this may be built.
constexpr int kNodeOverload = 8;
constexpr int kFunctionDefaults = 11;
constexpr int kFunctionOverload = 13;

std::vector<std::string> fields_numbered(const google::protobuf::MessageLite& message, int number) {
  google::protobuf::UnknownFieldSet fields;
  fields.ParseFromString(message.SerializeAsString());
  std::vector<std::string> found;
  for (int i = 0; i < fields.field_count(); ++i) {
    const UnknownField& field = fields.field(i);
    if (field.number() == number && field.type() == UnknownField::TYPE_LENGTH_DELIMITED) {
      found.emplace_back(field.length_delimited());
    }
  }
  return found;
}

bool is_standard(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

template <typename Message>
std::optional<int> opset_of(const Message& message) {
  for (const auto& each : message.opset_import()) {
    if (is_standard(each.domain()))
      return static_cast<int>(std::clamp<int64_t>(each.version(), 0, 1000));
  }
  return {};
}

/// The graph, or one call of a function.
struct Scope {
  std::string prefix;  ///< Of the values and nodes that are its own.
  std::map<std::string, std::string> arguments;
  std::map<std::string, operators::Attribute, std::less<>> attributes;
  int opset = 0;
  int depth = 0;

  std::string resolve(const std::string& name) const {
    const auto found = arguments.find(name);
    return found != arguments.end() ? found->second : name.empty() ? name : prefix + name;
  }
};

/// What was parsed. It lasts as long as any of its tensors may be read.
struct Messages {
  onnx::ModelProto model;
  std::deque<AttributeProto> defaults;
};

class ModelReader {
 public:
  explicit ModelReader(const fs::path& file) : file_(file) {
    require_readable(file);
    if (fs::is_regular_file(file) && fs::file_size(file) > kMostOnnxFileBytes) {
      refuse("is larger than the limit of " + format_bytes(kMostOnnxFileBytes),
             "store its weights beside it, with onnx.save(..., save_as_external_data=True)");
    }
    std::ifstream in(file, std::ios::binary);
    // The list of opsets comes after the graph, so a file that is cut off between fields lacks it.
    if (!model_->ParseFromIstream(&in) || !model_->has_graph() || model_->opset_import().empty()) {
      refuse("is cut off, damaged, or no ONNX model", kExportAgain);
    }
    for (const onnx::FunctionProto& function : model_->functions()) {
      functions_[{function.domain(), function.name()}].push_back(&function);
    }
  }

  OnnxFile read() && {
    result_.opset = opset_of(*model_).value_or(operators::kNewestOpset);
    if (result_.opset < operators::kOldestOpset) {
      refuse(fmt::format("has opset {}, and the oldest that wafersim reads is {}", result_.opset,
                         operators::kOldestOpset),
             "update it with onnx.version_converter");
    }
    if (nodes_among(model_->graph().node(), 0) > kMostNodes) {
      refuse(fmt::format("has more than {} nodes, once its functions are written out", kMostNodes),
             "make the model smaller");
    }
    result_.body = body_of(model_->graph(), {.opset = result_.opset});
    std::set<std::string> stored;
    for (const auto& tensor : model_->graph().initializer()) stored.insert(tensor.name());
    for (const auto& input : model_->graph().input()) {
      if (!stored.contains(input.name())) read_input(input);
    }
    return std::move(result_);
  }

 private:
  void read_input(const onnx::ValueInfoProto& given) {
    const auto& tensor = given.type().tensor_type();
    const auto type = operators::element_type_numbered(tensor.elem_type());
    if (!type || !tensor.has_shape()) {
      refuse(fmt::format("the input {} {}", in_quotes(given.name()),
                         type ? "has no shape" : "is no tensor of ordinary numbers"),
             "export the model with inputs that are tensors of a known rank");
    }
    OnnxFile::Input& input = result_.inputs.emplace_back(OnnxFile::Input{given.name(), {}, *type});
    for (const auto& axis : tensor.shape().dim()) {
      // Some exporters write -1 or 0 for a size that is open.
      const bool has_size = axis.dim_value() != 0 && axis.dim_value() != -1;
      input.shape.push_back(
          {has_size ? std::optional(axis.dim_value()) : std::nullopt, axis.dim_param()});
    }
  }

  Body body_of(const onnx::GraphProto& graph, const Scope& scope) {
    Body body;
    for (const auto& tensor : graph.initializer()) add_initializer(tensor, scope, body);
    for (const auto& sparse : graph.sparse_initializer()) {
      body.nodes.push_back(
          {.op = "a sparse tensor", .outputs = {scope.resolve(sparse.values().name())}});
    }
    for (const onnx::NodeProto& node : graph.node()) add_node(node, scope, body);
    for (const auto& output : graph.output()) body.outputs.push_back(scope.resolve(output.name()));
    return body;
  }

  /// One that cannot be read becomes a node that no operator has, to be refused with the others.
  void add_initializer(const onnx::TensorProto& tensor, const Scope& scope, Body& body) {
    const std::string name = scope.resolve(tensor.name());
    spend(name.size() + sizeof(StoredArray));
    std::optional<StoredArray> stored = stored_tensor({messages_, &tensor}, file_);
    if (!stored) {
      body.nodes.push_back(
          {.op = fmt::format("a tensor of type {}", tensor.data_type()), .outputs = {name}});
      return;
    }
    stored->name = name;
    stored->learned = stored->type == operators::ElementType::real && !stored->shape.empty();
    const int type = stored->learned ? tensor.data_type() : 0;
    if (type == onnx::TensorProto::FLOAT16) result_.narrow_format = "float16";
    if (type == onnx::TensorProto::BFLOAT16) result_.narrow_format = "bfloat16";
    body.stored.push_back(std::make_shared<const StoredArray>(*std::move(stored)));
  }

  void add_node(const onnx::NodeProto& given, const Scope& scope, Body& body) {
    operators::Node node{.op = is_standard(given.domain()) ? given.op_type()
                                                           : given.domain() + '.' + given.op_type(),
                         .name = given.name().empty() ? "" : scope.prefix + given.name(),
                         .opset = scope.opset};
    spend(sizeof node + node.op.size() + node.name.size());
    for (const std::string& name : given.input()) node.inputs.push_back(kept(scope.resolve(name)));
    for (const std::string& name : given.output())
      node.outputs.push_back(kept(scope.resolve(name)));
    for (const AttributeProto& attribute : given.attribute()) add_attribute(attribute, scope, node);
    if (const onnx::FunctionProto* function = function_called_by(given)) {
      write_out(*function, node, scope, body);
    } else {
      body.nodes.push_back(std::move(node));
    }
  }

  void add_attribute(const AttributeProto& given, const Scope& scope, operators::Node& node) {
    const auto passed = scope.attributes.find(given.ref_attr_name());
    if (!given.ref_attr_name().empty() && passed == scope.attributes.end()) return;
    const auto value =
        given.ref_attr_name().empty() ? value_of(given, scope, node) : passed->second;
    if (!value) {
      // No operator has this name, so the node is refused with the others.
      node.op = kept(fmt::format("{} with such a {}", node.op, in_quotes(given.name())));
      return;
    }
    // A branch that a function passes on is shared, but is walked once for each use.
    const auto* branch = std::get_if<std::shared_ptr<const Body>>(&*value);
    if (branch != nullptr && !given.ref_attr_name().empty()) spend(branch_bytes_.at(branch->get()));
    std::visit(
        [&](const auto& held) {
          if constexpr (requires { held.size(); }) spend(held.size() * sizeof held[0]);
        },
        *value);
    node.attributes[kept(given.name())] = *value;
  }

  std::optional<operators::Attribute> value_of(const AttributeProto& given, const Scope& scope,
                                               const operators::Node& node) {
    switch (given.type()) {
      case AttributeProto::INT: return std::vector{given.i()};
      case AttributeProto::INTS:
        return std::vector<int64_t>(given.ints().begin(), given.ints().end());
      case AttributeProto::FLOAT: return std::vector<double>{given.f()};
      case AttributeProto::FLOATS:
        return std::vector<double>(given.floats().begin(), given.floats().end());
      case AttributeProto::STRING: return given.s();
      case AttributeProto::GRAPH: {
        const int64_t before = spent_;
        auto branch = std::make_shared<const Body>(body_of(given.g(), deeper(scope)));
        branch_bytes_[branch.get()] = spent_ - before;
        return branch;
      }
      case AttributeProto::TENSOR: {
        std::optional<StoredArray> stored = stored_tensor({messages_, &given.t()}, file_);
        if (!stored) return {};
        stored->name = node.outputs.empty() ? given.name() : node.outputs.front();
        return std::make_shared<const StoredArray>(*std::move(stored));
      }
      default: return {};
    }
  }

  const onnx::FunctionProto* function_called_by(const onnx::NodeProto& node) {
    const auto found = functions_.find({node.domain(), node.op_type()});
    if (found == functions_.end()) return nullptr;
    if (found->second.size() == 1) return found->second.front();
    const std::vector<std::string> overload = fields_numbered(node, kNodeOverload);
    for (const onnx::FunctionProto* function : found->second) {
      if (later_fields(*function).overload == overload) return function;
    }
    return nullptr;
  }

  struct LaterFields {
    std::vector<std::string> overload;
    std::vector<const AttributeProto*> defaults;
  };

  const LaterFields& later_fields(const onnx::FunctionProto& function) {
    spend(1);
    const auto [entry, is_new] = later_fields_.try_emplace(&function);
    if (!is_new) return entry->second;
    entry->second.overload = fields_numbered(function, kFunctionOverload);
    for (const std::string& bytes : fields_numbered(function, kFunctionDefaults)) {
      AttributeProto* parsed = &messages_->defaults.emplace_back();
      if (!parsed->ParseFromString(bytes)) refuse("has a damaged function", kExportAgain);
      entry->second.defaults.push_back(parsed);
    }
    return entry->second;
  }

  /// Counted before any is written out, since functions that call each other multiply.
  double nodes_in(const onnx::FunctionProto& function, int depth) {
    const auto [count, is_new] = node_counts_.try_emplace(&function, 0);
    if (!is_new || depth > kMostDepth) return count->second;
    count->second = nodes_among(function.node(), depth);
    return count->second;
  }

  double nodes_among(const google::protobuf::RepeatedPtrField<onnx::NodeProto>& nodes, int depth) {
    double count = nodes.size();
    for (const onnx::NodeProto& node : nodes) {
      if (const auto* callee = function_called_by(node)) count += nodes_in(*callee, depth + 1);
      for (const AttributeProto& each : node.attribute())
        count += nodes_among(each.g().node(), depth);
    }
    return count;
  }

  void write_out(const onnx::FunctionProto& function, const operators::Node& call,
                 const Scope& caller, Body& body) {
    Scope scope = deeper(
        {.prefix = fmt::format("{}#{}/", call.name.empty() ? function.name() : call.name, ++calls_),
         .opset = opset_of(function).value_or(caller.opset),
         .depth = caller.depth});
    operators::Node defaults;
    for (const AttributeProto* each : later_fields(function).defaults)
      add_attribute(*each, scope, defaults);
    scope.attributes = call.attributes;
    scope.attributes.merge(defaults.attributes);
    for (size_t i = 0; const std::string& name : function.input()) {
      scope.arguments[kept(name)] = i < call.inputs.size() ? call.inputs[i++] : "";
    }
    for (const onnx::NodeProto& node : function.node()) add_node(node, scope, body);
    for (int i = 0; i < std::min<int>(function.output_size(), call.outputs.size()); ++i) {
      spend(sizeof call);
      body.nodes.push_back(
          {"Identity", call.name, {kept(scope.resolve(function.output(i)))}, {call.outputs[i]}});
    }
  }

  Scope deeper(Scope scope) const {
    if (++scope.depth <= kMostDepth) return scope;
    refuse(fmt::format("has functions or branches nested more than {} deep", kMostDepth),
           "see that no function calls itself");
  }

  std::string kept(std::string name) {
    constexpr size_t kEmptyName = 32;
    spend(kEmptyName + name.size());
    return name;
  }

  void spend(size_t bytes) {
    spent_ += static_cast<int64_t>(bytes);
    if (spent_ <= kMostBytes) return;
    refuse(fmt::format("has more than {} MiB of nodes, once its functions are written out",
                       kMostBytes >> 20),
           "make the model smaller");
  }

  [[noreturn]] void refuse(std::string_view cause, std::string_view fix) const {
    throw InputError({file_}, cause, fix);
  }

  const fs::path& file_;
  std::shared_ptr<Messages> messages_ = std::make_shared<Messages>();
  onnx::ModelProto* model_ = &messages_->model;
  /// By domain and name, with all their overloads.
  std::map<std::pair<std::string, std::string>, std::vector<const onnx::FunctionProto*>> functions_;
  std::map<const onnx::FunctionProto*, LaterFields> later_fields_;
  std::map<const onnx::FunctionProto*, double> node_counts_;
  std::map<const Body*, size_t> branch_bytes_;
  int64_t calls_ = 0;
  int64_t spent_ = 0;
  OnnxFile result_;
};

}  // namespace

OnnxFile read_onnx_file(const fs::path& file) { return ModelReader(file).read(); }

}  // namespace wafersim
