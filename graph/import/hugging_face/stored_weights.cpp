#include "graph/import/hugging_face/stored_weights.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"

namespace wafersim {
namespace {

using Layout = WeightPlace::Layout;

constexpr char kWeightsFix[] =
    "use the config.json that was saved with these weights, in F32, F16 or BF16; to time the model "
    "alone, copy config.json to another folder";

std::string replaced(std::string_view text, char mark, std::string_view by) {
  std::string result(text);
  if (const size_t at = result.find(mark); at != std::string::npos) result.replace(at, 1, by);
  return result;
}

/// How a tensor's name may end. Old files call a normalization's weights as Keras does.
Names endings_of(std::string_view weight) {
  if (weight.ends_with("bias") || weight == "beta") return {".bias", ".beta"};
  return {".weight", ".gamma", ""};
}

Shape without_ones(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

/// Tables that `transformers` computes, and has at times saved as well.
bool is_buffer(std::string_view name) {
  return std::ranges::any_of(
      Names{"attn.bias", "masked_bias", "position_ids", "inv_freq", "embed_tokens.weight"},
      [&](std::string_view ending) { return name.ends_with(ending); });
}

}  // namespace

struct StoredWeights::Source {
  WeightPlace place;
  std::string tensor;  ///< With `*` for an expert's number.
};

/// One tensor, and how to walk it to get a weight's elements in wafersim's order.
struct StoredWeights::Request {
  std::string tensor;
  Shape stored;  ///< Its shape in the file, but for axes of one element.
  Shape walk;
  PerAxis strides{};
  int64_t first = 0;

  static Request of(const WeightPlace& place, std::string_view weight, const Shape& shape) {
    const int64_t count = element_count(shape);
    const bool is_kernel = weight.ends_with("kernel");
    if (is_kernel && place.layout == Layout::patches) {
      const int64_t side = shape[0];
      return {.stored = {shape[3], shape[2], side, side},
              .walk = shape,
              .strides = {side, 1, side * side, side * side * shape[2]}};
    }
    // Only attention's output sums over two axes, and a bias is one row whatever its heads.
    int64_t rows = weight.ends_with("bias") ? 1 : shape.front();
    if (weight == "attention_output/kernel") rows = count / shape.back();
    const int64_t columns = count / rows;
    if (is_kernel && place.layout == Layout::linear) {
      return {.stored = {columns, rows}, .walk = {rows, columns}, .strides = {1, rows}};
    }
    const int64_t width = place.third < 0 ? columns : 3 * columns;
    return {.stored = {rows, width},
            .walk = {rows, columns},
            .strides = {width, 1},
            .first = std::max(place.third, 0) * columns};
  }

  void append(const std::vector<float>& values, std::vector<float>& weight) const {
    Box::whole(walk).for_each_index([&](const PerAxis& index) {
      int64_t place = first;
      for (size_t axis = 0; axis < walk.size(); ++axis) place += index[axis] * strides[axis];
      weight.push_back(values[place]);
    });
  }
};

StoredWeights::StoredWeights(std::filesystem::path config, StoredTensors tensors, WeightNames names)
    : config_(std::move(config)), tensors_(std::move(tensors)), names_(std::move(names)) {}

std::optional<StoredWeights::Source> StoredWeights::source_of(const std::string& layer,
                                                              const std::string& weight) const {
  constexpr char kDigits[] = "0123456789";
  std::string ours = layer;
  std::string block;
  if (const size_t at = ours.find_first_of(kDigits); at != std::string::npos) {
    block = ours.substr(at, ours.find_first_not_of(kDigits, at) - at);
    ours.replace(at, block.size(), "#");
  }
  if (const size_t slash = weight.find('/'); slash != std::string::npos) {
    ours += '/' + weight.substr(0, slash);
  }
  for (const WeightPlace& place : names_.places) {
    if (place.ours != ours) continue;
    for (const std::string_view prefix : {names_.prefix, std::string_view()}) {
      for (const std::string_view ending : endings_of(weight)) {
        const auto name = fmt::format("{}{}{}", prefix, replaced(place.module, '#', block), ending);
        if (tensors_.contains(replaced(name, '*', "0"))) return Source{place, name};
      }
    }
  }
  return std::nullopt;
}

bool StoredWeights::has(const std::string& layer, const std::string& weight) const {
  return source_of(layer, weight).has_value();
}

std::vector<StoredWeights::Request> StoredWeights::requests_for(const std::string& layer,
                                                                const std::string& weight,
                                                                Shape shape,
                                                                Unsupported& faults) const {
  constexpr char kMissing[] = "weights that the safetensors lack";
  const std::optional<Source> source = source_of(layer, weight);
  if (!source) {
    faults.add(kMissing, layer + '/' + weight);
    return {};
  }
  int64_t experts = 1;
  if (source->tensor.find('*') != std::string::npos) {
    experts = shape.front();
    shape.erase(shape.begin());
  }
  std::vector<Request> requests;
  Request request = Request::of(source->place, weight, shape);
  for (int64_t expert = 0; expert < experts; ++expert) {
    request.tensor = replaced(source->tensor, '*', std::to_string(expert));
    const auto found = tensors_.find(request.tensor);
    if (found == tensors_.end()) {
      faults.add(kMissing, request.tensor);
      break;
    }
    const StoredTensor& tensor = found->second;
    if (!tensor.format) {
      faults.add("weights of the type " + in_quotes(tensor.dtype), request.tensor);
    } else if (without_ones(tensor.shape) != without_ones(request.stored)) {
      faults.add("weights of another shape than the config gives",
                 fmt::format("{} is {}, not {}", request.tensor, tensor.shape,
                             without_ones(request.stored)));
    }
    requests.push_back(request);
  }
  return requests;
}

void StoredWeights::check(const Model& model, ConfigReport& report) const {
  Unsupported faults;
  std::set<std::string> used;
  for (const Layer& layer : model.layers) {
    for (const LayerWeight& weight : layer.weights) {
      if (weight.borrowed()) continue;
      for (const Request& request : requests_for(layer.name, weight.name, weight.shape, faults)) {
        used.insert(request.tensor);
      }
    }
  }
  faults.refuse_any(config_, kWeightsFix);
  for (const auto& [name, tensor] : tensors_) {
    if (!used.contains(name) && !is_buffer(name)) report.ignored.push_back("the tensor " + name);
  }
}

std::vector<float> StoredWeights::operator()(const std::string& layer, const std::string& weight,
                                             const Shape& shape) const {
  Unsupported faults;
  const std::vector<Request> requests = requests_for(layer, weight, shape, faults);
  faults.refuse_any(config_, kWeightsFix);
  std::vector<float> values;
  values.reserve(element_count(shape));
  for (const Request& request : requests)
    request.append(tensors_.at(request.tensor).read(), values);
  return values;
}

}  // namespace wafersim
