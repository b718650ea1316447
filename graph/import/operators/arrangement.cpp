#include "graph/import/operators/arrangement.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "graph/import/operators/storing.h"

namespace wafersim::operators {
namespace {

bool has(const std::vector<int>& axes, int axis) { return std::ranges::count(axes, axis) > 0; }

std::optional<BatchPlace> batch_place_of(const std::vector<Array>& arrays) {
  for (const Array& x : arrays) {
    if (const auto place = x.view.batch_place()) return place;
  }
  return {};
}

/// Puts those of the axes that the lead has in its order, and leaves the others where they are.
void follow(std::vector<int>& axes, const Array& lead) {
  const std::vector<int> led = memory_order(lead);
  auto next = led.begin();
  for (int& axis : axes) {
    if (has(led, axis)) axis = *next++;
  }
}

}  // namespace

std::vector<int> memory_order(const Array& x) {
  std::vector<int> axes = all_axes(x.shape());
  std::erase_if(axes, [&](int axis) { return x.extent(axis) == 1; });
  std::ranges::stable_sort(axes, std::greater(), [&](int axis) {
    return std::ranges::max(x.view.axes[axis], {}, &Factor::stride).stride;
  });
  return axes;
}

Arrangement Arrangement::as_stored(Context& c, const std::vector<Array>& arrays,
                                   const std::vector<int>& whole) {
  Arrangement result;
  result.batch_ = batch_place_of(arrays);
  if (result.batch_ && has(whole, result.batch_->axis)) throw AcrossBatch();
  std::vector<Array> samples;
  for (const Array& x : arrays) samples.push_back(without_batch(c, x, result.batch_));

  std::vector<int> of_one;
  for (int axis = 0; axis < samples.front().rank(); ++axis) {
    const auto extent_of = [&](const Array& x) { return x.extent(axis); };
    const auto repeats = [&](const Array& x) { return x.view.repeats_along(axis); };
    const int64_t extent = extent_of(std::ranges::max(samples, {}, extent_of));
    const bool is_dropped = !has(whole, axis) && std::ranges::all_of(samples, repeats);
    result.repeats_.push_back(is_dropped ? extent : 1);
    if (!is_dropped) (extent == 1 ? of_one : result.order_).push_back(axis);
  }
  const Array lead = std::ranges::max(samples, {}, [](const Array& x) {
                       return x.layer ? x.compact().size() : 0;
                     }).compact();
  follow(result.order_, lead);
  result.order_.insert(result.order_.end(), of_one.begin(), of_one.end());
  if (lead.layer && of_one.empty()) result.keep_axes_of_one(lead, c.draft(*lead.layer).shape);
  if (result.order_.empty()) result.order_ = {-1};
  return result;
}

/// Where only axes of one element tell the samples from the layer's output, this saves a reshape.
void Arrangement::keep_axes_of_one(const Array& lead, const Shape& in_memory) {
  std::vector<int> order;
  auto next = order_.begin();
  for (const int64_t extent : in_memory) {
    if (extent > 1 && (next == order_.end() || lead.extent(*next) != extent)) return;
    order.push_back(extent > 1 ? *next++ : -1);
  }
  if (next == order_.end()) order_ = order;
}

Arrangement Arrangement::channels_last(Context& c, const Array& x) {
  require(x.rank() > 2, "its input has no spatial axes");
  if (x.rank() > 4) throw Untranslatable(fmt::format("with {} spatial axes", x.rank() - 2));
  Arrangement result;
  result.batch_ = x.view.batch_place();
  if (result.batch_ && result.batch_->axis != 0) throw AcrossBatch();
  const Array sample = without_batch(c, x, result.batch_);
  if (!sample.view.repeats_along(0)) throw Untranslatable("with several images in a sample");
  result.repeats_ = Shape(x.rank(), 1);
  result.repeats_[0] = sample.extent(0);
  result.order_ = x.rank() == 3 ? std::vector{2, 1} : std::vector{2, 3, 1};
  return result;
}

void Arrangement::move_last(int axis) {
  std::erase(order_, axis);
  order_.push_back(axis);
}

int Arrangement::place_of(int axis) const {
  return static_cast<int>(std::ranges::find(order_, axis) - order_.begin());
}

Argument Arrangement::argument_for(const std::vector<int>& axes) const {
  Shape all;
  for (const int axis : axes) all.push_back(argument_for(axis));
  std::ranges::sort(all);
  return all.size() == 1 ? Argument(all.front()) : Argument(all);
}

Array Arrangement::sample_of(Context& c, const Array& x) const {
  return without_batch(c, x, batch_).transposed(order_);
}

Draft Arrangement::reader_of(Context& c, const Array& x, std::string type) const {
  const Array sample = sample_of(c, x);
  return {std::move(type), {store(c, sample)}, sample.shape()};
}

Array Arrangement::seen(Context& c, const Array& sample) const {
  std::vector<int> places;
  for (const int axis : all_axes(repeats_))
    places.push_back(has(order_, axis) ? place_of(axis) : -1);
  return with_batch(c, sample.transposed(places).expanded(repeats_), batch_);
}

}  // namespace wafersim::operators
