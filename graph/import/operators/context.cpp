#include "graph/import/operators/context.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "graph/limits.h"

namespace wafersim::operators {
namespace {

constexpr int64_t kMostInOneConstant = int64_t{1} << 24;
constexpr int64_t kMostInAllConstants = int64_t{1} << 26;

/// Files say "up to the end" with the largest integer. This leaves room for arithmetic on it.
int64_t bounded(double value) {
  constexpr double kFar = 0x1p53;
  require(!std::isnan(value), "a setting is not a number");
  return static_cast<int64_t>(std::clamp(value, -kFar, kFar));
}

/// What follows from ids and masks alone stays in float32, where large positions and the most
/// negative score of a mask still fit.
bool stays_exact(const Draft& draft, const Drafts& drafts) {
  constexpr std::string_view kOnAnyNumbers[] = {"formula", "einsum", "reduce", "gather",
                                                "concatenate"};
  return (draft.moves() || std::ranges::count(kOnAnyNumbers, draft.type) > 0) &&
         !draft.inputs.empty() &&
         std::ranges::all_of(draft.inputs, [&](int input) { return drafts[input].exact; }) &&
         std::ranges::none_of(draft.own, [](const OwnArray& own) { return own.array.is_weight(); });
}

/// What only moves or repeats elements does not round them.
bool repeats_wide(const Draft& draft, const Drafts& drafts) {
  return (draft.moves() || (draft.formula && draft.formula->is_variable())) &&
         !draft.inputs.empty() && drafts[draft.inputs.front()].wide;
}

bool is_same_for_all_samples(const Draft& draft, const Drafts& drafts) {
  if (draft.type == "random") return draft.find("once") != nullptr;
  return draft.type != kInputDraft && draft.type != "batch_normalization" &&
         !draft.find("each_sample") &&
         std::ranges::all_of(draft.inputs, [&](int input) { return drafts[input].batchless; });
}

}  // namespace

std::string name_of(const Node& node) {
  return node.name.empty() && !node.outputs.empty() ? node.outputs.front() : node.name;
}

Context::Context(Progress& progress, const Node& node, std::vector<std::optional<Array>> inputs)
    : progress_(progress), node_(node), inputs_(std::move(inputs)) {}

const Array& Context::input(size_t place) const {
  if (!has_input(place)) throw Malformed(fmt::format("its input {} is missing", place + 1));
  return *inputs_[place];
}

std::vector<Array> Context::inputs() const {
  std::vector<Array> all{input()};
  while (all.size() < inputs_.size()) all.push_back(input(all.size()));
  return all;
}

const Array& Context::weight_input(size_t place) const {
  if (!is_batchless(input(place))) throw Untranslatable("with weights that depend on the data");
  return input(place);
}

std::optional<std::vector<double>> Context::reals(std::string_view name, size_t place) {
  if (has_input(place)) return elements(input(place));
  if (const auto* given = attribute<std::vector<double>>(name)) return *given;
  if (const auto* given = attribute<Shape>(name)) {
    return std::vector<double>(given->begin(), given->end());
  }
  if (node_.attributes.contains(name)) throw Malformed(fmt::format("'{}' is not a number", name));
  return {};
}

std::optional<Shape> Context::integers(std::string_view name, size_t place) {
  const auto given = reals(name, place);
  if (!given) return {};
  Shape whole(given->size());
  std::ranges::transform(*given, whole.begin(), bounded);
  return whole;
}

Shape Context::required_integers(std::string_view name, size_t place) {
  if (auto given = integers(name, place)) return *std::move(given);
  throw Malformed(fmt::format("'{}' is missing", name));
}

double Context::real(std::string_view name, std::optional<double> fallback, size_t place) {
  const auto given = reals(name, place);
  if (given ? given->size() != 1 : !fallback) {
    throw Malformed(fmt::format("'{}' must be one number", name));
  }
  return given ? given->front() : *fallback;
}

int64_t Context::integer(std::string_view name, std::optional<int64_t> fallback, size_t place) {
  return bounded(real(name, fallback, place));
}

std::string Context::text(std::string_view name, std::string_view fallback) const {
  if (const auto* given = attribute<std::string>(name)) return *given;
  if (node_.attributes.contains(name)) throw Malformed(fmt::format("'{}' is not a text", name));
  return std::string(fallback);
}

std::vector<double> Context::elements(const Array& array) {
  if (!array.is_stored()) throw Untranslatable("with a setting that depends on the data");
  if (is_traced() && array.is_trained()) {
    throw Untranslatable("with a trained weight where it needs fixed numbers");
  }
  charge(array.shape());
  std::vector<double> all;
  all.reserve(array.size());
  array.for_each_element([&](double element) { all.push_back(element); });
  return all;
}

void Context::charge(const Shape& shape) {
  check_shape(shape);
  if (element_count(shape) > kMostInOneConstant) {
    throw BeyondLimit(fmt::format("a constant of shape {} has more elements than the limit of {}",
                                  shape, kMostInOneConstant));
  }
  progress_.folded += element_count(shape);
  if (progress_.folded <= kMostInAllConstants) return;
  throw BeyondLimit(fmt::format("arithmetic on constants has passed the limit of {} elements",
                                kMostInAllConstants));
}

Array Context::emit(Draft draft, ElementType type) {
  const View view = View::row_major(draft.shape);
  if (element_count(draft.shape) == 0) throw Untranslatable("with an empty result");
  if (element_count(draft.shape) > kMaxSampleElements) {
    throw BeyondLimit(fmt::format("a sample of shape {} has more elements than the limit of {}",
                                  draft.shape, kMaxSampleElements));
  }
  if (draft.shape.size() > kMaxSampleAxes) {
    throw Untranslatable(fmt::format("with more than {} axes in a sample", kMaxSampleAxes));
  }
  if (next_layer() >= kMaxLayers) {
    throw BeyondLimit(fmt::format("there are more layers than the limit of {}", kMaxLayers));
  }
  if (draft.name.empty()) draft.name = name_of(node_);
  const bool rounds = node_.op == "Cast" && type == ElementType::real;
  draft.exact |= type == ElementType::whole || (!rounds && stays_exact(draft, progress_.drafts));
  draft.wide |= node_.wide || repeats_wide(draft, progress_.drafts);
  draft.batchless = is_same_for_all_samples(draft, progress_.drafts);
  if (!node_.outputs.empty()) draft.nodes = {&node_};
  progress_.drafts.push_back(std::move(draft));
  return {view, type, next_layer() - 1};
}

int Context::emit_move(const std::string& type, int input, const std::string& key,
                       const Shape& argument, const Shape& shape) {
  const auto known = progress_.moves.find({type, input, argument});
  if (known != progress_.moves.end()) {
    progress_.drafts[known->second].wide |= node_.wide;
    return known->second;
  }
  const Draft move{type, {input}, shape, {{key, argument}}, {}, {}, name_of(node_) + '_' + type};
  return progress_.moves[{type, input, argument}] = *emit(move).layer;
}

void Context::assume(std::string what) {
  std::vector<std::string>& all = progress_.assumptions;
  if (std::ranges::count(all, what) == 0) all.push_back(std::move(what));
}

}  // namespace wafersim::operators
