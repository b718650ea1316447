#include "mapping/plan/spread.h"

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <map>
#include <optional>
#include <utility>

namespace wafersim {
namespace {

constexpr int kNone = Spread::kNone;
constexpr int64_t kFewFeatures = 3;
/// With both its axes down the rows, an image passes whole for a halo. So it must be small.
constexpr int64_t kSmallImage = 32;

template <typename Rename>
Spread renamed(const Spread& spread, Rename rename) {
  const auto one = [&](int axis) { return axis == kNone ? kNone : rename(axis); };
  return {one(spread.rows), one(spread.groups), one(spread.columns)};
}

/// A tensor's spread from that of the space in which it is accessed.
Spread on_tensor(const Spread& work, const Access& access) {
  return renamed(work, [&](int axis) {
    const auto found = std::ranges::find(access.axes, axis);
    return found == access.axes.end() ? kNone : static_cast<int>(found - access.axes.begin());
  });
}

bool uses(const Spread& spread, int axis) {
  return axis == spread.rows || axis == spread.groups || axis == spread.columns;
}

bool goes_across(const Spread& spread) { return spread.groups != kNone || spread.columns != kNone; }

Spread with_rows(Spread spread, int rows) {
  spread.rows = kNone;
  if (!uses(spread, rows)) spread.rows = rows;
  return spread;
}

/// Gives the columns to the last of these axes that is free, and then the rows to the first.
Spread filled(Spread spread, std::vector<int> axes) {
  std::erase_if(axes, [&](int axis) { return uses(spread, axis); });
  if (spread.columns == kNone && !axes.empty()) {
    spread.columns = axes.back();
    axes.pop_back();
  }
  if (spread.rows == kNone && !axes.empty()) spread.rows = axes.front();
  return spread;
}

/// Leaves out the batch, and axes of one element.
template <typename Keep>
std::vector<int> axes_where(const Shape& shape, bool batched, Keep keep) {
  std::vector<int> axes = all_axes(shape);
  std::erase_if(
      axes, [&](int axis) { return (batched && axis == 0) || shape[axis] == 1 || !keep(axis); });
  return axes;
}

/// Each column is a port of the host's, so an image with few channels comes in by its width.
Spread usual_spread(const Tensor& tensor) {
  const std::vector<int> axes = axes_where(tensor.shape, tensor.batched, [](int) { return true; });
  if (!tensor.batched || axes.size() < 3) return filled({}, axes);
  const auto extent = [&](int axis) { return tensor.shape[axis]; };
  return {.rows = axes[0], .columns = std::ranges::max({axes.back(), axes[1]}, {}, extent)};
}

/// Each tensor's spread, once it is known. A weight shares one with its casts, its gradient and its
/// optimizer's state, which the maps without samples make from each other.
class Homes {
 public:
  Homes(const Dataflow& dataflow, const Timetable& timetable)
      : families_(dataflow.tensors.size()), spreads_(dataflow.tensors.size()) {
    for (int id = 0; id < std::ssize(dataflow.primitives); ++id) {
      const Primitive& map = dataflow.primitives[id];
      if (map.kind != Primitive::Kind::map || timetable.has_samples(id)) continue;
      for_each_access(map, [&](const Access& access) {
        if (access.axes == map.outputs[0].axes && access.windows.empty()) {
          families_.union_set(access.tensor, map.outputs[0].tensor);
        }
      });
    }
  }

  std::optional<Spread>& operator[](TensorId id) const { return spreads_[families_.find_set(id)]; }

 private:
  mutable boost::disjoint_sets_with_storage<> families_;
  mutable std::vector<std::optional<Spread>> spreads_;
};

/// Lets the width of each small image, and of the work on it, follow its height down the rows.
void use_spare_rows(Spreads& spreads, const Dataflow& dataflow) {
  for (TensorId id = 0; id < std::ssize(dataflow.tensors); ++id) {
    const Tensor& tensor = dataflow.tensors[id];
    Spread& spread = spreads.tensors[id];
    if (tensor.batched && spread.rows != kNone && spread.groups == kNone &&
        spread.rows + 1 < spread.columns && tensor.shape[spread.rows] <= kSmallImage) {
      spread.spare_rows = spread.rows + 1;
    }
  }
  for (size_t id = 0; id < dataflow.primitives.size(); ++id) {
    const Primitive& primitive = dataflow.primitives[id];
    if (primitive.kind == Primitive::Kind::move) continue;
    for_each_access(primitive, [&](const Access& access) {
      const Spread& home = spreads.tensors[access.tensor];
      if (home.spare_rows == kNone) return;
      for (Spread& work : spreads.work[id]) {
        const int width = access.axes[home.spare_rows];
        if (work.rows == access.axes[home.rows] && !uses(work, width)) work.spare_rows = width;
      }
    });
  }
}

class Inference {
 public:
  Inference(const Dataflow& dataflow, const Timetable& timetable, Execution execution)
      : dataflow_(dataflow),
        timetable_(timetable),
        weights_stay_(execution == Execution::pipeline),
        home_(dataflow, timetable),
        work_(dataflow.primitives.size()) {}

  /// Weights lie as the samples need them, and so does whatever they are made from or into.
  Spreads run() && {
    for (const int id : timetable_.order) {
      if (timetable_.has_samples(id)) infer(id);
    }
    for (const int id : timetable_.order) {
      if (!timetable_.has_samples(id)) infer(id);
    }
    Spreads spreads{.work = std::move(work_)};
    for (TensorId id = 0; id < std::ssize(dataflow_.tensors); ++id) {
      spreads.tensors.push_back(home_[id].value_or(Spread{}));
    }
    use_spare_rows(spreads, dataflow_);
    return spreads;
  }

 private:
  const Tensor& tensor_of(const Access& access) const { return dataflow_.tensors[access.tensor]; }

  void infer(int id) {
    const Primitive& primitive = dataflow_.primitives[id];
    has_samples_ = timetable_.has_samples(id);
    switch (primitive.kind) {
      case Primitive::Kind::move: work_[id] = {of_move(primitive)}; break;
      case Primitive::Kind::map:
      case Primitive::Kind::reduce: work_[id] = {of_elements(primitive)}; break;
      case Primitive::Kind::contract:
      case Primitive::Kind::lookup: work_[id] = of_product(primitive); break;
    }
    for_each_access(primitive, [&](const Access& access) {
      std::optional<Spread>& spread = home_[access.tensor];
      if (!spread) spread = home_for(access, work_[id].front());
      alike_.try_emplace({primitive.layer, tensor_of(access).shape, tensor_of(access).batched},
                         *spread);
    });
  }

  /// What the samples share has no tokens, and spends the rows on its longest axis.
  Spread home_for(const Access& access, const Spread& work) const {
    const Tensor& tensor = tensor_of(access);
    Spread spread = on_tensor(work, access);
    if (tensor.batched || !has_samples_) return spread;
    spread.rows = kNone;
    const std::vector<int> free =
        axes_where(tensor.shape, false, [&](int axis) { return !uses(spread, axis); });
    if (free.empty()) return spread;
    return with_rows(spread,
                     std::ranges::max(free, {}, [&](int axis) { return tensor.shape[axis]; }));
  }

  /// A gradient lies as the tensor does that it belongs to.
  std::optional<Spread> of_alike(const Primitive& primitive) const {
    const Tensor& result = tensor_of(primitive.outputs[0]);
    const auto found = alike_.find({primitive.layer, result.shape, result.batched});
    return found == alike_.end() ? std::nullopt : std::optional(found->second);
  }

  static Spread in_space(const Spread& spread, const Access& access, const Shape& space) {
    return renamed(
        spread, [&](int axis) { return space[access.axes[axis]] > 1 ? access.axes[axis] : kNone; });
  }
  Spread in_space(const Access& access, const Shape& space) const {
    return in_space(home_[access.tensor].value_or(Spread{}), access, space);
  }

  /// The operands that the others come to, the largest first.
  std::vector<const Access*> leaders_of(const Primitive& primitive) const {
    std::vector<const Access*> leaders;
    const auto add = [&](const Access& access) {
      if (home_[access.tensor] && tensor_of(access).batched == has_samples_)
        leaders.push_back(&access);
    };
    if (primitive.kind == Primitive::Kind::map) std::ranges::for_each(primitive.outputs, add);
    std::ranges::for_each(primitive.inputs, add);
    std::ranges::stable_sort(leaders, std::greater<>(), [&](const Access* access) {
      return element_count(tensor_of(*access).shape);
    });
    return leaders;
  }

  Spread of_elements(const Primitive& primitive) const {
    const std::vector<const Access*> leaders = leaders_of(primitive);
    Spread work;
    for (const Access* leader : leaders) {
      const Spread theirs = in_space(*leader, primitive.space);
      if (work.rows == kNone) work = with_rows(work, theirs.rows);
      const auto is_free = [&](int axis) { return axis == kNone || axis != work.rows; };
      const bool adds_columns = work.columns == kNone && work.groups == theirs.groups;
      if ((!goes_across(work) || adds_columns) && is_free(theirs.groups) &&
          is_free(theirs.columns)) {
        work = {work.rows, theirs.groups, theirs.columns};
      }
    }
    const auto is_new = [&](int axis) {
      const auto is_tap = [&](const Access& input) {
        return std::ranges::count(input.windows, axis, &Window::tap) > 0;
      };
      return std::ranges::none_of(primitive.inputs, is_tap) &&
             std::ranges::none_of(leaders,
                                  [&](const Access* in) { return in->varies_along(axis); });
    };
    return filled(work, axes_where(primitive.space, has_samples_, is_new));
  }

  Spread of_move(const Primitive& primitive) {
    const Tensor& from = tensor_of(primitive.inputs[0]);
    const Tensor& to = tensor_of(primitive.outputs[0]);
    std::optional<Spread>& source = home_[primitive.inputs[0].tensor];
    if (!source) source = usual_spread(from);
    if (const std::optional<Spread> known = of_alike(primitive)) return *known;

    Spread spread =
        renamed(*source, [&](int axis) { return same_axis_in(to.shape, from.shape, axis); });
    const bool keeps_columns = source->columns == kNone || spread.columns != kNone;
    const std::vector<int> unmatched = axes_where(to.shape, to.batched, [&](int axis) {
      return same_axis_in(from.shape, to.shape, axis) == kNone;
    });
    spread = filled(spread, unmatched);
    // Features that are taken apart are heads and their depths.
    if (!keeps_columns && !unmatched.empty() && spread.groups == kNone &&
        !uses(spread, unmatched.front())) {
      spread.groups = unmatched.front();
    }
    return spread;
  }

  /// Over the space, and along axes that the output has.
  Spread of_result(const Primitive& primitive, const std::vector<const Access*>& leaders) const {
    const Access& output = primitive.outputs[0];
    const auto is_kept = [&](int axis) { return output.varies_along(axis); };
    const auto place_of = [&](int axis) { return std::ranges::find(output.axes, axis); };
    Spread result;
    for (const Access* leader : leaders) {
      const Spread theirs = in_space(*leader, primitive.space);
      // Features come last: of a head's keys and its depth, the columns go to the depth.
      const bool is_later =
          is_kept(theirs.columns) &&
          (result.columns == kNone || place_of(theirs.columns) > place_of(result.columns));
      if (is_kept(theirs.groups) && (is_later || result.columns == kNone))
        result.groups = theirs.groups;
      if (is_later) result.columns = theirs.columns;
    }
    for (const Access* leader : leaders) {
      const int rows = in_space(*leader, primitive.space).rows;
      if (!uses(result, rows) && place_of(rows) < place_of(result.rows)) result.rows = rows;
    }

    // The axes that only one factor brings, and among them those of the weights alone.
    std::vector<int> fresh;
    std::vector<int> features;
    for (const int axis : output.axes) {
      const auto has_it = [&](const Access& input) { return input.varies_along(axis); };
      const auto samples_have_it = [&](const Access& input) {
        return tensor_of(input).batched && has_it(input);
      };
      if (primitive.space[axis] == 1 || (has_samples_ && axis == 0) || uses(result, axis) ||
          std::ranges::all_of(primitive.inputs, has_it)) {
        continue;
      }
      fresh.push_back(axis);
      if (std::ranges::any_of(primitive.inputs, has_it) &&
          std::ranges::none_of(primitive.inputs, samples_have_it))
        features.push_back(axis);
    }
    // A few channels would leave most columns idle, where the width of an image need not.
    const auto is_wider = [&](int axis) {
      return primitive.space[axis] > primitive.space[features[0]];
    };
    if (features.size() == 1 && primitive.space[features[0]] <= kFewFeatures &&
        result.rows != kNone) {
      const auto width = std::ranges::find_if(output.axes, [&](int axis) {
        return axis != 0 && axis != result.rows && is_wider(axis);
      });
      if (width != output.axes.end() && result.groups == kNone)
        return {.rows = result.rows, .columns = *width};
    }
    // An image of few channels lends the columns to its width, but only until it has more.
    const auto lacks_columns = [&](const Access& input) {
      return !input.varies_along(result.columns);
    };
    if (!features.empty() && result.columns != kNone &&
        std::ranges::any_of(primitive.inputs, lacks_columns)) {
      fresh.insert(fresh.begin(), std::exchange(result.columns, kNone));
    }
    if (!goes_across(result) && features.size() > 1) result.groups = features.front();
    if (result.columns == kNone && !features.empty()) result.columns = features.back();
    return filled(result, fresh);
  }

  std::vector<Spread> of_product(const Primitive& primitive) {
    const Shape& space = primitive.space;
    const Access& output = primitive.outputs[0];
    for (const Access& input : primitive.inputs) {
      const bool is_indices =
          primitive.kind == Primitive::Kind::lookup && &input == primitive.inputs.data();
      if (!home_[input.tensor] && !is_indices && tensor_of(input).batched == has_samples_) {
        home_[input.tensor] = usual_spread(tensor_of(input));
      }
    }
    const std::vector<const Access*> leaders = leaders_of(primitive);
    std::vector<Spread> operands;
    std::optional<Spread>& home = home_[output.tensor];
    if (tensor_of(output).batched == has_samples_) {
      if (!home) home = on_tensor(of_result(primitive, leaders), output);
      operands.push_back(in_space(output, space));
    }
    for (const Access* leader : leaders) operands.push_back(in_space(*leader, space));

    std::vector<Spread> across = operands;
    if (weights_stay_ && has_samples_) keep_weights_in_place(primitive, across);
    std::vector<Spread> options;
    for (const Spread& columns : across) {
      for (const Spread& rows : operands) {
        const Spread option = with_rows(columns, rows.rows);
        if (std::ranges::count(options, option) == 0) options.push_back(option);
      }
    }
    return options;
  }

  /// A resident weight has one home for both passes and its gradient: along its widest features.
  void keep_weights_in_place(const Primitive& primitive, std::vector<Spread>& across) const {
    const Shape& space = primitive.space;
    for_each_access(primitive, [&](const Access& weight) {
      if (tensor_of(weight).batched) return;
      const auto width = [&](const Spread& spread) {
        const auto extent = [&](int axis) {
          return axis != kNone && weight.varies_along(axis) ? space[axis] : 1;
        };
        return extent(spread.groups) * extent(spread.columns);
      };
      const Spread own = in_space(weight, space);
      across = {goes_across(own) ? own : std::ranges::max(across, {}, width)};
    });
  }

  const Dataflow& dataflow_;
  const Timetable& timetable_;
  bool weights_stay_;
  bool has_samples_ = false;  ///< Of the primitive in hand.
  Homes home_;
  std::vector<std::vector<Spread>> work_;
  std::map<std::tuple<int, Shape, bool>, Spread> alike_;  ///< By layer, shape and being batched.
};

}  // namespace

Spreads spreads_of(const Dataflow& dataflow, const Timetable& timetable, Execution execution) {
  return Inference(dataflow, timetable, execution).run();
}

int same_axis_in(const Shape& to, const Shape& from, int axis) {
  const int64_t before = element_count({from.begin(), from.begin() + axis});
  int64_t passed = 1;
  for (int candidate = 0; candidate < std::ssize(to); passed *= to[candidate++]) {
    if (passed == before && to[candidate] == from[axis]) return candidate;
  }
  return kNone;
}

}  // namespace wafersim
