#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "graph/import/onnx/onnx_file.h"
#include "graph/import/operators/translate.h"
#include "graph/import/translation.h"
#include "graph/limits.h"

namespace wafersim {
namespace {

using operators::Node;
using operators::StoredArray;
using StoredPointer = std::shared_ptr<const StoredArray>;

/// Some public files have a ConstantOfShape in place of each weight, to stay small. Makes those
/// weights, and returns whether this is such a file.
bool adopt_stand_ins(operators::Body& body) {
  std::map<std::string, StoredPointer> shapes;
  for (const StoredPointer& stored : body.stored) shapes[stored->name] = stored;
  const auto stands_in = [&](const Node& node) {
    const auto value = node.attributes.find("value");
    const auto* given =
        value == node.attributes.end() ? nullptr : std::get_if<StoredPointer>(&value->second);
    return node.op == "ConstantOfShape" && node.inputs.size() == 1 && node.outputs.size() == 1 &&
           shapes.contains(node.inputs[0]) && shapes[node.inputs[0]]->shape.size() == 1 &&
           shapes[node.inputs[0]]->shape[0] <= kMaxAxes &&
           (given == nullptr || (*given)->type == operators::ElementType::real);
  };
  std::set<std::string> kernels;
  for (const Node& node : body.nodes) {
    const bool multiplies = node.op.starts_with("Conv") || node.op == "Gemm" || node.op == "MatMul";
    if (multiplies && node.inputs.size() > 1) kernels.insert(node.inputs[1]);
  }
  const auto is_kernel = [&](const Node& node) {
    return stands_in(node) && kernels.contains(node.outputs[0]);
  };
  if (std::ranges::none_of(body.nodes, is_kernel)) return false;

  for (const Node& node : body.nodes) {
    if (!stands_in(node)) continue;
    StoredArray weight{.name = node.outputs[0], .learned = true, .open = [] {
                         return [](int64_t) { return 0.0; };
                       }};
    operators::Array::of(shapes[node.inputs[0]]).for_each_element([&](double extent) {
      weight.shape.push_back(extent >= 0 ? static_cast<int64_t>(std::min(extent, 0x1p62)) : -1);
    });
    body.stored.push_back(std::make_shared<const StoredArray>(weight));
  }
  std::erase_if(body.nodes, stands_in);
  return true;
}

/// The axis whose symbol says so, or else the first if its size is open.
std::optional<int> open_batch_axis(const OnnxFile::Input& input) {
  for (int axis = 0; axis < std::ssize(input.shape); ++axis) {
    if (lower_case(input.shape[axis].symbol).starts_with("batch")) return axis;
  }
  return !input.shape.empty() && !input.shape[0].size ? std::optional(0) : std::nullopt;
}

/// Settles what a file leaves open about its inputs.
class Importer {
 public:
  Importer(const std::filesystem::path& path, const ImportOptions& options)
      : path_(path),
        options_(options),
        file_(read_onnx_file(path)),
        has_stand_ins_(adopt_stand_ins(file_.body)),
        body_(std::make_shared<const operators::Body>(std::move(file_.body))) {}

  Translation import() && {
    const bool is_open = std::ranges::any_of(
        file_.inputs, [](const auto& input) { return open_batch_axis(input).has_value(); });
    Translation translation = is_open ? with_open_batch() : with_fixed_batch();
    if (file_.opset > operators::kNewestOpset) {
      assumptions_.insert(
          fmt::format("that its operators mean what they do in opset {}", operators::kNewestOpset));
    }
    translation.kind = fmt::format("ONNX model, opset {}", file_.opset);
    translation.assumptions.insert(translation.assumptions.begin(), assumptions_.begin(),
                                   assumptions_.end());
    translation.workload["precision"]["policy"] = file_.narrow_format.value_or("float32");
    if (has_stand_ins_) translation.weights = nullptr;
    return translation;
  }

 private:
  /// Two sizes give the same layers only if nothing depends on the size.
  Translation with_open_batch() {
    std::string obstacle = "its arithmetic depends on the size of the batch";
    try {
      Translation translation = at_batch(2, open_batch_axis);
      if (translation.workload == at_batch(3, open_batch_axis).workload) return translation;
    } catch (const operators::Obstructed& error) {
      obstacle = error.clause;
    }
    assumptions_.insert("each sample as a batch of one, since with more " + obstacle);
    return at_batch(1, open_batch_axis);
  }

  Translation with_fixed_batch() {
    const auto first_size = [](const OnnxFile::Input& input) {
      return input.shape.empty() ? 0 : *input.shape[0].size;
    };
    const int64_t batch = file_.inputs.empty() ? 1 : first_size(file_.inputs.front());
    const auto first_axis = [&](const OnnxFile::Input& input) {
      return batch > 0 && first_size(input) == batch ? std::optional(0) : std::nullopt;
    };
    if (batch == 1) return at_batch(1, first_axis);
    std::optional<operators::Obstructed> first_fault;
    try {
      if (batch > 1 && file_.inputs.front().shape.size() > 1) {
        Translation translation = at_batch(batch, first_axis);
        translation.workload["data"]["batch_size"] = batch;
        return translation;
      }
    } catch (const operators::Obstructed& error) {
      first_fault = error;
    }
    assumptions_.insert("the whole of each input as one sample, since " +
                        (first_fault ? "with the first axis for a batch " + first_fault->clause
                                     : "the first input has no axis for a batch"));
    try {
      return at_batch(1, [](const OnnxFile::Input&) { return std::optional<int>(); });
    } catch (const operators::Obstructed& error) {
      // The first reading is the likelier, and this one would blame what is sound in it.
      throw first_fault.value_or(error);
    }
  }

  Translation at_batch(
      int64_t batch,
      const std::function<std::optional<int>(const OnnxFile::Input&)>& batch_axis_of) {
    operators::NodeGraph graph{.file = path_, .batch = batch, .body = body_};
    for (const OnnxFile::Input& given : file_.inputs) {
      operators::GraphInput input{given.name, {}, given.type, batch_axis_of(given)};
      for (int axis = 0; axis < std::ssize(given.shape); ++axis) {
        input.shape.push_back(axis == input.batch_axis ? batch : size_of_axis(given, axis));
      }
      graph.inputs.push_back(input);
    }
    return translate_graph(graph).translation;
  }

  int64_t size_of_axis(const OnnxFile::Input& input, int axis) {
    const auto& [size, symbol] = input.shape[axis];
    if (size) return *size;
    if (options_.sequence_length) return *options_.sequence_length;
    const bool is_image = input.shape.size() == 4 && input.type == operators::ElementType::real;
    const int64_t usual = is_image ? kUsualImageSize : kUsualSequenceLength;
    assumptions_.insert(
        fmt::format("a size of {} for {}; set data.sequence_length for another", usual,
                    symbol.empty() ? fmt::format("axis {} of {}", axis, in_quotes(input.name))
                                   : in_quotes(symbol)));
    return usual;
  }

  const std::filesystem::path& path_;
  const ImportOptions& options_;
  OnnxFile file_;
  bool has_stand_ins_;
  std::shared_ptr<const operators::Body> body_;
  std::set<std::string> assumptions_;
};

}  // namespace

Translation import_onnx(const std::filesystem::path& file, const ImportOptions& options) {
  return Importer(file, options).import();
}

}  // namespace wafersim
