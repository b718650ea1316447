#include "mapping/plan/groundwork.h"

#include <map>
#include <utility>

namespace wafersim {
namespace {

/// Numbers that tell one thing from those that are unlike it.
class Traits {
 public:
  template <typename... Numbers>
  void add(Numbers... numbers) {
    (numbers_.push_back(static_cast<int64_t>(numbers)), ...);
  }
  template <typename Number>
  void add_list(const std::vector<Number>& list) {
    add(list.size());
    numbers_.insert(numbers_.end(), list.begin(), list.end());
  }
  void add_spread(const Spread& spread) {
    add(spread.rows, spread.groups, spread.columns, spread.spare_rows);
  }

  /// Returns `id` if none before had these traits.
  int first_in(std::map<std::vector<int64_t>, int>& seen, int id) && {
    return seen.try_emplace(std::move(numbers_), id).first->second;
  }

 private:
  std::vector<int64_t> numbers_;
};

double products_of(const Primitive& primitive) {
  if (primitive.kind != Primitive::Kind::contract) return 0;
  auto count = static_cast<double>(element_count(primitive.space));
  for (const Access& input : primitive.inputs) {
    for (const Window& window : input.windows) count /= static_cast<double>(window.divisor);
  }
  return count;
}

}  // namespace

Groundwork::Groundwork(Dataflow source, Execution how, bool sums_in_16_bits)
    : dataflow(std::move(source)),
      execution(how),
      narrow_sums(sums_in_16_bits),
      timetable(timetable_of(dataflow)),
      spreads(spreads_of(dataflow, timetable, how)) {
  const auto add_tensor = [&](Traits& traits, TensorId id) {
    const Tensor& tensor = dataflow.tensors[id];
    traits.add_list(tensor.shape);
    traits.add(tensor.format.bytes(), tensor.batched, tensor.lifetime);
    traits.add(tensor.mask.empty(), tensor.mask.arc_end);
    traits.add_spread(spreads.tensors[id]);
  };
  std::map<std::vector<int64_t>, int> seen;
  for (TensorId id = 0; id < std::ssize(dataflow.tensors); ++id) {
    Traits traits;
    add_tensor(traits, id);
    first_tensor_alike.push_back(std::move(traits).first_in(seen, id));
  }

  for (int id = 0; id < std::ssize(dataflow.primitives); ++id) {
    const Primitive& primitive = dataflow.primitives[id];
    products += products_of(primitive);
    Traits traits;
    traits.add(primitive.kind, primitive.combine, primitive.index_axis, primitive.inputs.size());
    traits.add(primitive.rounds_joins);
    traits.add_list(primitive.space);
    for_each_access(primitive, [&](const Access& access) {
      add_tensor(traits, access.tensor);
      traits.add(access.windows.size());
      traits.add_list(access.axes);
      for (const Window& window : access.windows) {
        traits.add(window.axis, window.stride, window.tap, window.dilation, window.offset,
                   window.divisor);
      }
    });
    for (const Step& step : primitive.expression.steps)
      traits.add(step.function, step.format.bytes());
    for (const Spread& option : spreads.work[id]) traits.add_spread(option);
    first_alike.push_back(std::move(traits).first_in(first_with_traits, id));
  }

  seen.clear();
  std::vector<Traits> layers(dataflow.layers.size());
  for (const int id : timetable.order) layers[dataflow.primitives[id].layer].add(first_alike[id]);
  for (int layer = 0; layer < std::ssize(layers); ++layer) {
    first_layer_alike.push_back(std::move(layers[layer]).first_in(seen, layer));
  }
}

}  // namespace wafersim
