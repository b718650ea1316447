#include "graph/import/operators/storing.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <ranges>

namespace wafersim::operators {
namespace {

Shape extents_of(const std::vector<Factor>& factors) {
  Shape extents;
  for (const Factor& factor : factors) extents.push_back(factor.extent);
  return extents;
}

int in_shape(Context& c, int layer, const Shape& shape) {
  if (c.draft(layer).type == "reshape") layer = c.draft(layer).inputs.front();
  if (c.draft(layer).shape == shape) return layer;
  return c.emit_move("reshape", layer, "target_shape", shape, shape);
}

/// Moves the elements of a layer's output into the order of these runs.
int in_order(Context& c, int layer, const std::vector<Factor>& runs) {
  std::vector<Factor> in_memory = runs;
  std::ranges::sort(in_memory, std::greater(), &Factor::stride);
  Shape dims;
  for (const Factor& run : runs)
    dims.push_back(std::ranges::find(in_memory, run) - in_memory.begin() + 1);
  return c.emit_move("permute", in_shape(c, layer, extents_of(in_memory)), "dims", dims,
                     extents_of(runs));
}

int store_each_element_once(Context& c, const Array& sample) {
  std::vector<Factor> factors;
  for (const Factor& factor : sample.view.axes | std::views::join) factors.push_back(factor);
  const std::vector<Factor> runs = sample.view.runs();
  if (runs.size() <= 1) return *sample.layer;
  // Joining runs takes a reshape, which is not worth it if the layer has these axes already.
  const bool has_axes =
      std::ranges::is_permutation(extents_of(factors), c.draft(*sample.layer).shape);
  return in_order(c, *sample.layer, has_axes ? factors : runs);
}

/// Gives each factor an axis of its own, on the axes along which only some of them repeat.
Array with_repeats_apart(const Array& x) {
  View view{.offset = x.view.offset};
  for (int axis = 0; axis < x.rank(); ++axis) {
    const std::vector<Factor>& factors = x.view.axes[axis];
    if (x.view.repeats_along(axis) || std::ranges::none_of(factors, &Factor::repeats)) {
      view.axes.push_back(factors);
    } else {
      for (const Factor& factor : factors) view.axes.push_back({factor});
    }
  }
  return x.through(view);
}

Array without_leading_ones(Array x) {
  while (x.rank() > 1 && x.extent(0) == 1) x.view.axes.erase(x.view.axes.begin());
  return x.with_rank(std::max(x.rank(), 1));
}

/// Broadcasting adds the leading axes of one element, so no reshape need do so.
int store_operand(Context& c, const Array& x) {
  const Array in_memory{View::row_major(c.draft(*x.layer).shape)};
  const bool serves = in_memory.rank() <= x.rank() && x.view.runs() == in_memory.view.runs() &&
                      in_memory.with_rank(x.rank()).shape() == x.shape();
  return serves ? *x.layer : store(c, x);
}

/// The axis as outer × batch × inner, on three axes.
Array split_at(Context& c, const Array& x, BatchPlace place, int64_t batch) {
  Shape shape = x.shape();
  if (shape[place.axis] % (place.outer * batch) != 0) throw AcrossBatch();
  shape[place.axis] /= place.outer * batch;
  shape.insert(shape.begin() + place.axis, {place.outer, batch});
  return reshape(c, x, shape);
}

/// Undoes `split_at`.
Array joined_at(Array x, int axis) {
  const auto first = x.view.axes.begin() + axis;
  for (const auto& next : {first[1], first[2]})
    first->insert(first->end(), next.begin(), next.end());
  x.view.axes.erase(first + 1, first + 3);
  return x;
}

}  // namespace

Array reshape(Context& c, const Array& x, const Shape& shape) {
  check_shape(shape);
  if (element_count(shape) != x.size()) {
    throw Malformed(fmt::format("the shape {} cannot become {}", x.shape(), shape));
  }
  if (const auto view = x.view.reshaped(shape)) return x.through(*view);
  if (x.is_stored()) return reshape(c, x.restarted(), shape);

  const std::optional<BatchPlace> place = x.view.batch_place();
  const Array sample = without_batch(c, x, place);
  const Array moved =
      with_batch(c, {View::row_major(sample.shape()), x.type, store(c, sample)}, place);
  if (const auto view = moved.view.reshaped(shape)) return moved.through(*view);
  throw AcrossBatch();
}

Array without_batch(Context& c, const Array& x, std::optional<BatchPlace> place) {
  if (const auto own = x.view.batch_place()) {
    if (own != place) throw AcrossBatch();
    Array sample = x;
    std::erase_if(sample.view.axes[own->axis], [](const Factor& each) { return each.is_batch; });
    return sample;
  }
  if (!place || x.extent(place->axis) == 1) return x;

  const Array all = split_at(c, x, *place, c.batch());
  Array first = all;
  first.view.axes[place->axis + 1].clear();
  const bool is_alike =
      all.view.repeats_along(place->axis + 1) ||
      (x.is_stored() && c.elements(all) == c.elements(first.expanded(all.shape())));
  if (!is_alike) throw AcrossBatch();
  return joined_at(first, place->axis);
}

Array with_batch(Context& c, const Array& sample, std::optional<BatchPlace> place) {
  if (!place) return sample;
  Array all = split_at(c, sample, *place, 1);
  all.view.axes[place->axis + 1] = {{.extent = c.batch(), .is_batch = !sample.is_stored()}};
  return joined_at(all, place->axis);
}

int store(Context& c, const Array& sample) {
  if (sample.rank() == 0) return store(c, sample.with_rank(1));
  if (sample.size() == 0) throw Untranslatable("with an empty input");
  const Formula same{.variable = "a"};
  if (sample.is_stored()) {
    return *emit_formula(c, same, {sample.compact()}, sample.shape(), sample.type).layer;
  }
  if (std::ranges::none_of(sample.view.runs(), &Factor::repeats)) {
    return in_shape(c, store_each_element_once(c, sample), sample.shape());
  }
  const Array apart = with_repeats_apart(sample);
  const Array repeated = emit_formula(c, same, {apart.compact()}, apart.shape(), sample.type);
  return in_shape(c, *repeated.layer, sample.shape());
}

void give_weight(Context& c, Draft& draft, const std::string& name, const Array& weight) {
  if (weight.is_stored()) return draft.own.push_back({name, weight});
  draft.computed[name] = store(c, weight);
}

std::optional<BatchPlace> likely_batch_place(Context& c, const Array& x) {
  if (x.view.batch_place() || c.batch() == 1) return x.view.batch_place();
  for (const int axis : all_axes(x.shape())) {
    const bool fits = axis == 0 ? x.extent(0) % c.batch() == 0 : x.extent(axis) == c.batch();
    if (fits && (x.is_constant() || x.view.repeats_along(axis))) return BatchPlace{axis};
  }
  return {};
}

Array emit_formula(Context& c, const Formula& formula, const std::vector<Array>& operands,
                   const Shape& shape, ElementType type) {
  std::vector<Formula> meanings(operands.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    if (!operands[i].is_stored()) meanings[i] = variable_of(store_operand(c, operands[i]));
  }
  Draft draft{.type = "formula", .shape = shape};
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands[i].is_constant() && operands[i].size() == 1) {
      meanings[i].number = c.elements(operands[i]).front();
    } else if (operands[i].is_stored()) {
      meanings[i].variable = fmt::format("{}.{}", c.next_layer(), i);
      draft.own.push_back({meanings[i].variable, without_leading_ones(operands[i])});
    }
  }
  draft.set_formula(
      formula.substituted([&](const std::string& letter) { return meanings.at(letter[0] - 'a'); }));
  return c.emit(draft, type);
}

}  // namespace wafersim::operators
