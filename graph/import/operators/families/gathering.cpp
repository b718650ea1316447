#include <algorithm>
#include <cmath>
#include <limits>

#include "graph/import/operators/families/families.h"

// Reading and writing by index.

namespace wafersim::operators {
namespace {

/// Counts negative indices from the end. Those that come straight from an input are checked against
/// their range instead, when the data is read.
Array from_start(Context& c, const Array& indices, int64_t extent) {
  require(indices.type != ElementType::real, "its indices are not whole numbers");
  const auto size = static_cast<double>(extent);
  if (indices.is_stored()) {
    const std::vector<double> all = c.elements(indices.compact());
    require(std::ranges::all_of(all, [&](double i) { return i >= -size && i < size; }),
            "an index is out of range");
    // Arithmetic that mixes types gives fractions, which could round to a place past the end.
    require(std::ranges::all_of(all, [](double i) { return i == std::trunc(i); }),
            "its indices are not whole numbers");
  } else {
    int source = *indices.layer;
    while (c.draft(source).moves()) source = c.draft(source).inputs.front();
    if (c.draft(source).type == kInputDraft) return indices;
  }
  return compute(c, "a + (a < 0) * b", {indices, number(size)});
}

/// Of constants: for each place of the result, `index_at` gives that of `x` in row-major order.
Array fold_picks(Context& c, const Array& x, const Shape& shape,
                 const std::function<int64_t(int64_t)>& index_at) {
  const Array in_order = x.restarted();
  const StoredArray::Reader read = x.stored->open();
  return tabulate(c, shape, x.type, [&](int64_t place) {
    place = index_at(place);
    for (size_t i = in_order.earlier.size(); i-- > 0;) place = in_order.earlier[i].place_of(place);
    return read(place);
  });
}

Array fold_take(Context& c, const Array& x, const Array& indices, int axis) {
  const std::vector<double> picks = c.elements(indices);
  const int64_t inner = size_between(x, axis + 1, x.rank());
  const int64_t extent = x.extent(axis);
  return fold_picks(c, x, spliced(x.shape(), axis, axis + 1, indices.shape()), [&](int64_t place) {
    const int64_t row = place / inner;
    const auto pick = static_cast<int64_t>(picks[row % std::ssize(picks)]);
    return (row / std::ssize(picks) * extent + pick) * inner + place % inner;
  });
}

/// A slice, if constant indices rise evenly.
std::optional<Array> as_slice(Context& c, const Array& x, const Array& indices, int axis) {
  const std::vector<double> picks = c.elements(indices);
  const double step = picks.size() > 1 ? picks[1] - picks[0] : 1;
  const auto is_uneven = [&](double a, double b) { return b - a != step; };
  if (step <= 0 || std::ranges::adjacent_find(picks, is_uneven) != picks.end()) return {};
  return slice(c, x, axis, std::llround(picks[0]), std::ssize(picks), std::llround(step));
}

/// The rows of a matrix, on a new last axis.
Array embedding_layer(Context& c, const Array& rows, const Array& indices) {
  const int last = indices.rank();
  const Array column = reshape(c, indices, spliced(indices.shape(), last, last, {1}));
  const auto arrangement = Arrangement::as_stored(c, {column}, {last});
  const Array ids = arrangement.sample_of(c, column);
  const int rank = ids.rank();

  Draft draft{"embedding", {store(c, reshape(c, ids, spliced(ids.shape(), rank - 1, rank, {})))}};
  draft.shape = c.draft(draft.inputs[0]).shape;
  draft.shape.push_back(rows.extent(1));
  draft.arguments = {{"input_dim", rows.extent(0)}, {"output_dim", rows.extent(1)}};
  give_weight(c, draft, "embeddings", rows);
  const Shape found = spliced(ids.shape(), rank - 1, rank, {rows.extent(1)});
  return arrangement.seen(c, reshape(c, c.emit(draft, rows.type), found));
}

/// Swaps the first `count` axes with the `others` that follow them.
Array rotated(const Array& x, int count, int others) {
  std::vector<int> order = all_axes(x.shape());
  std::rotate(order.begin(), order.begin() + count, order.begin() + count + others);
  return x.transposed(order);
}

Array embed(Context& c, const Array& table, const Array& indices, int axis) {
  const Array entries = rotated(table, axis, 1);
  const Array rows = reshape(c, entries, {entries.extent(0), entries.size() / entries.extent(0)});
  const Shape shape = spliced(entries.shape(), 0, 1, indices.shape());
  return rotated(reshape(c, embedding_layer(c, rows, indices), shape), indices.rank(), axis);
}

Array gather_layer(Context& c, const Array& x, const Array& indices, int axis) {
  auto arrangement = Arrangement::as_stored(c, {x}, {axis});
  Draft draft = arrangement.reader_of(c, x, "gather");
  const Array list = reshape(c, indices, {indices.size()});
  const std::optional<BatchPlace> place = list.view.batch_place();
  if (place && x.view.batch_place()) throw AcrossBatch();
  const Array picks = without_batch(c, list, place);
  draft.inputs.push_back(store(c, picks));
  draft.shape[arrangement.place_of(axis)] = picks.size();
  draft.set("axis", arrangement.argument_for(axis));
  if (place) arrangement.set_batch({axis, place->outer});
  return arrangement.seen(c, c.emit(draft, x.type));
}

/// Along the axis that holds the batch. This is fine if the indices have an axis along which each
/// sample picks the same of its own elements, as `mask[arange(batch)[:, None], places]` does.
Array take_within_samples(Context& c, const Array& x, const Array& indices, BatchPlace place) {
  if (!indices.is_constant()) throw AcrossBatch();
  const int64_t batch = c.batch();
  const int64_t inner = x.extent(place.axis) / (place.outer * batch);
  const std::vector<Array> operands{indices, number(static_cast<double>(inner)),
                                    number(static_cast<double>(batch))};
  const Array samples = compute(c, "floor(a / b) - floor(a / (b * c)) * c", operands).compact();
  const Array within = compute(c, "a + (floor(a / (b * c)) - floor(a / b)) * b", operands);

  const std::vector<int> varying = memory_order(samples);
  const std::vector<double> numbers = c.elements(samples);
  if (varying.size() != 1 || std::ssize(numbers) != batch ||
      std::ranges::adjacent_find(numbers, std::greater_equal()) != numbers.end()) {
    throw AcrossBatch();
  }
  const Array picked = take(c, without_batch(c, x, place),
                            without_batch(c, within, BatchPlace{varying[0]}), place.axis);
  return with_batch(c, picked, BatchPlace{place.axis + varying[0]});
}

Array take_each_once(Context& c, const Array& x, const Array& indices, int axis) {
  const std::optional<BatchPlace> place = x.view.batch_place();
  if (place && place->axis == axis) return take_within_samples(c, x, indices, *place);
  // A table stays whole, so that all of it counts and is trained.
  if (indices.is_constant() && (!x.is_weight() || indices.rank() == 0)) {
    if (auto sliced = as_slice(c, x, indices, axis)) return *sliced;
    if (x.is_constant()) return fold_take(c, x, indices, axis);
  }
  const bool is_table = x.is_stored() || (c.is_batchless(x) && !c.is_batchless(indices));
  return is_table ? embed(c, x, indices, axis) : gather_layer(c, x, indices, axis);
}

/// No index is negative.
Array take_along_axis(Context& c, Array x, const Array& indices, int axis) {
  require(indices.rank() == x.rank(), "its inputs differ in rank");
  for (const int other : all_axes(x.shape())) {
    require(other == axis || indices.extent(other) <= x.extent(other), "it has too many indices");
    if (other != axis) x = slice(c, x, other, 0, indices.extent(other));
  }
  if (x.is_constant() && indices.is_constant()) {
    const std::vector<double> picks = c.elements(indices);
    const int64_t inner = size_between(x, axis + 1, x.rank());
    const int64_t block = indices.extent(axis) * inner;
    return fold_picks(c, x, indices.shape(), [&, extent = x.extent(axis)](int64_t place) {
      return (place / block * extent + std::llround(picks[place])) * inner + place % inner;
    });
  }
  auto arrangement = Arrangement::as_stored(c, {x, indices}, {axis});
  arrangement.move_last(axis);
  Draft draft = arrangement.reader_of(c, indices, "gather");
  draft.inputs.insert(draft.inputs.begin(), store(c, arrangement.sample_of(c, x)));
  draft.set("batch_dims", std::ssize(draft.shape));
  return arrangement.seen(c, c.emit(draft, x.type));
}

Array gather_elements(Context& c) {
  const Array& x = c.input(0);
  const int axis = x.axis(c.integer("axis", 0));
  return take_along_axis(c, x, from_start(c, c.input(1), x.extent(axis)), axis);
}

/// Finds one extreme after another, and hides each from the next search.
Outputs top_k(Context& c) {
  constexpr int64_t kMostFound = 256;
  const Array& x = c.input();
  const int axis = x.axis(c.integer("axis", -1));
  const int64_t k = c.integer("k", {}, 1);
  require(k > 0 && k <= x.extent(axis), "'k' is out of range");
  if (k > kMostFound) throw Untranslatable("of more than " + std::to_string(kMostFound));
  const Array places = tabulate(c, spliced(Shape(x.rank(), 1), axis, axis + 1, {x.extent(axis)}),
                                ElementType::whole, [](int64_t place) { return place; });
  // As whole numbers they are not rounded, and what is hidden lies below them all.
  Array left = compute(c, c.flag("largest", true) ? "max(a, b)" : "max(-a, b)",
                       {x, number(std::numeric_limits<float>::lowest())}, ElementType::whole);
  std::vector<Array> found{reduce(c, "argmax", left, {axis})};
  while (std::ssize(found) < k) {
    left = compute(c, "where(b == c, -inf, a)", {left, places, found.back()});
    found.push_back(reduce(c, "argmax", left, {axis}));
  }
  const Array indices = concatenate(c, found, axis);
  return std::vector{take_along_axis(c, x, indices, axis), indices};
}

/// The last axis of `indices` holds places along the first axes of `x`. Turns each such tuple into
/// one place in row-major order.
Array flat_indices(Context& c, const Array& x, const Array& indices) {
  const int last = indices.axis(-1);
  require(indices.extent(last) > 0 && indices.extent(last) <= x.rank(), "the indices do not fit");
  std::optional<Array> flat;
  for (int axis = 0; axis < indices.extent(last); ++axis) {
    const Array next = from_start(c, slice(c, indices, last, axis, 1), x.extent(axis));
    const Array extent = number(static_cast<double>(x.extent(axis)));
    flat = flat ? compute(c, "a * b + c", {*flat, extent, next}) : next;
  }
  return reshape(c, *flat, spliced(indices.shape(), last, last + 1, {}));
}

Array gather_by_tuples(Context& c) {
  if (c.integer("batch_dims", 0) != 0) throw Untranslatable("with batch_dims");
  const Array& x = c.input(0);
  const Array flat = flat_indices(c, x, c.input(1));
  const int axes = static_cast<int>(c.input(1).shape().back());
  return take(c, reshape(c, x, spliced(x.shape(), 0, axes, {size_between(x, 0, axes)})), flat, 0);
}

/// With constant indices, each element of the result has a known source.
Array scatter_by_tuples(Context& c) {
  if (c.text("reduction", "none") != "none") throw Untranslatable("with a reduction");
  const Array& x = c.input(0);
  const std::vector<double> targets = c.elements(flat_indices(c, x, c.input(1)));
  const int axes = static_cast<int>(c.input(1).shape().back());
  const Shape indexed = spliced(x.shape(), axes, x.rank(), {});
  c.charge(indexed);
  std::vector<double> sources(element_count(indexed));
  std::vector<double> is_set(sources.size());
  for (double update = 0; const double target : targets) {
    sources[std::llround(target)] = update++;
    is_set[std::llround(target)] = 1;
  }
  const Array updates = reshape(c, c.input(2), spliced(x.shape(), 0, axes, {std::ssize(targets)}));
  Array placed = take(c, updates, constant(indexed, sources, ElementType::whole), 0);
  if (std::ranges::count(is_set, 0) == 0) return placed;
  const Shape of_mask = spliced(Shape(x.rank(), 1), 0, axes, indexed);
  return compute(c, "where(c, a, b)", {placed, x, constant(of_mask, is_set, ElementType::truth)});
}

}  // namespace

Array take(Context& c, const Array& x, const Array& indices, int axis) {
  const Shape shape = spliced(x.shape(), axis, axis + 1, indices.shape());
  check_shape(shape);
  if (element_count(shape) == 0) return constant(shape, {}, x.type);
  require(x.size() > 0, "it picks from nothing");
  const Array distinct = from_start(c, indices, x.extent(axis)).compact();
  const Array picked = take_each_once(c, x, distinct, axis);
  return reshape(c, picked, spliced(x.shape(), axis, axis + 1, distinct.shape())).expanded(shape);
}

Operators gathering_operators() {
  const auto gather = [](Context& c) {
    return take(c, c.input(0), c.input(1), c.input(0).axis(c.integer("axis", 0)));
  };
  return {
      {"Gather", gather, "axis"},
      {"GatherElements", gather_elements, "axis"},
      {"GatherND", gather_by_tuples, "batch_dims"},
      {"ScatterND", scatter_by_tuples, "reduction"},
      {"TopK", top_k, "axis k largest sorted", 1},
  };
}

}  // namespace wafersim::operators
