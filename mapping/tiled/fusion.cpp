#include "mapping/tiled/fusion.h"

#include <algorithm>
#include <utility>

#include "mapping/plan/timetable.h"

namespace wafersim::tiled {
namespace {

/// A primitive moves ahead of no more fusions than this, since its results then live longer.
constexpr int kFarthestMove = 8;
constexpr int kNone = -1;

/// Whether an input has an element of its own for each of the primitive's.
bool covers(const Access& input, const Primitive& primitive) {
  return input.windows.empty() && input.axes.size() == primitive.space.size();
}

/// A sum that uses its terms more than once: any but those that only add up a tensor.
bool is_product(const Primitive& primitive) {
  return primitive.kind != Primitive::Kind::map &&
         std::ranges::none_of(primitive.inputs,
                              [&](const Access& input) { return covers(input, primitive); });
}

Access in_frame(Access access, const std::vector<int>& axes) {
  for (int& axis : access.axes) axis = axes[axis];
  for (Window& window : access.windows) {
    if (window.tap != Window::kNoTap) window.tap = axes[window.tap];
  }
  return access;
}

/// The latest value that is this tensor, seen in this way.
int find_value(const Fusion& fusion, const Access& access) {
  int value = static_cast<int>(fusion.values.size()) - 1;
  while (value >= 0 && fusion.values[value].access != access) --value;
  return value;
}

class Fuser {
 public:
  Fuser(const Schedule& schedule, const Chip& chip)
      : schedule_(schedule),
        dataflow_(schedule.dataflow),
        most_loads_(
            std::min<int64_t>(std::ssize(chip.pe.input_queue_words), chip.fabric.colours * 2 / 3)),
        maker_(dataflow_.tensors.size(), kNone),
        last_reader_(dataflow_.tensors.size(), kNone) {}

  std::vector<Fusion> run() && {
    for (const int id : schedule_.order) {
      if (!join_any(id)) start_fusion(id);
    }
    mark_stores();
    return std::move(fusions_);
  }

 private:
  const Tensor& tensor_of(const Access& access) const { return dataflow_.tensors[access.tensor]; }
  TensorId owner_of(const Access& access) const { return schedule_.owner[access.tensor]; }

  std::optional<int> batch_axis_of(const Primitive& primitive, const std::vector<int>& axes) const {
    std::optional<int> axis;
    for_each_access(primitive, [&](const Access& access) {
      if (tensor_of(access).batched) axis = axes[access.axes[0]];
    });
    return axis;
  }

  void start_fusion(int id) {
    const Primitive& primitive = dataflow_.primitives[id];
    const std::vector<int> axes = all_axes(primitive.space);
    Fusion& fusion = fusions_.emplace_back(Fusion{.frame = primitive.space,
                                                  .batch_axis = batch_axis_of(primitive, axes),
                                                  .sweep = schedule_.sweep[id],
                                                  .is_sharded = schedule_.is_sharded[id]});
    for (const int axis : axes) {
      if (is_product(primitive) && !primitive.outputs[0].varies_along(axis)) {
        fusion.inner_axes.push_back(axis);
      }
    }
    add_member(static_cast<int>(fusions_.size()) - 1, id, axes);
  }

  bool join_any(int id) {
    const Primitive& primitive = dataflow_.primitives[id];
    const int count = static_cast<int>(fusions_.size());
    int earliest = std::max(count - kFarthestMove, 0);
    for (const Access& in : primitive.inputs) earliest = std::max(earliest, maker_[owner_of(in)]);
    for (const Access& out : primitive.outputs) {
      earliest = std::max(earliest, last_reader_[out.tensor]);
    }
    for (int number = earliest; number < count; ++number) {
      const std::optional<std::vector<int>> axes = alignment(fusions_[number], primitive);
      if (!axes || !may_join(number, id, *axes)) continue;
      add_member(number, id, *axes);
      return true;
    }
    return false;
  }

  /// The frame's axis for each of a primitive's, going by a tensor that both have.
  static std::optional<std::vector<int>> alignment(const Fusion& fusion,
                                                   const Primitive& primitive) {
    if (primitive.space.size() + fusion.inner_axes.size() != fusion.frame.size()) return {};
    for (const Access& input : primitive.inputs) {
      if (!covers(input, primitive)) continue;
      for (const Fusion::Value& value : fusion.values) {
        const Access& known = value.access;
        if (known.tensor != input.tensor || !known.windows.empty() ||
            std::ranges::find_first_of(known.axes, fusion.inner_axes) != known.axes.end()) {
          continue;
        }
        std::vector<int> axes(input.axes.size());
        for (size_t i = 0; i < axes.size(); ++i) axes[input.axes[i]] = known.axes[i];
        return axes;
      }
    }
    return {};
  }

  bool may_join(int number, int id, const std::vector<int>& axes) const {
    const Fusion& fusion = fusions_[number];
    const Primitive& primitive = dataflow_.primitives[id];
    if (fusion.sweep != schedule_.sweep[id] || fusion.is_sharded != schedule_.is_sharded[id] ||
        fusion.batch_axis != batch_axis_of(primitive, axes)) {
      return false;
    }
    int64_t loads = std::ranges::count(fusion.values, true, &Fusion::Value::is_loaded);
    for (const Access& input : primitive.inputs) {
      const int value = find_value(fusion, in_frame(input, axes));
      if (value == kNone) ++loads;
      if (maker_[owner_of(input)] == number && !is_ready(fusion, value)) return false;
    }
    // Other tiles would find a variable changed.
    const auto is_read_across = [&](const Access& output) {
      return std::ranges::any_of(fusion.values, [&](const Fusion::Value& value) {
        return value.access.tensor == output.tensor && value.access != in_frame(output, axes);
      });
    };
    return loads <= most_loads_ && std::ranges::none_of(primitive.outputs, is_read_across);
  }

  /// Whether the tile has all of a value that the fusion makes.
  static bool is_ready(const Fusion& fusion, int value) {
    if (value == kNone || fusion.values[value].is_loaded) return false;
    const std::optional<int> sum = fusion.values[value].sum;
    return !sum ||
           (sum == 0 && fusion.values[value].access.axes.size() + fusion.inner_axes.size() ==
                            fusion.frame.size());
  }

  void add_member(int number, int id, const std::vector<int>& axes) {
    Fusion& fusion = fusions_[number];
    const Primitive& primitive = dataflow_.primitives[id];
    const auto add_value = [&](Fusion::Value value) {
      fusion.values.push_back(std::move(value));
      return static_cast<int>(fusion.values.size()) - 1;
    };
    Fusion::Member member{.primitive = id, .axes = axes};
    for (const Access& input : primitive.inputs) {
      const Access access = in_frame(input, axes);
      const int known = find_value(fusion, access);
      member.inputs.push_back(known != kNone ? known : add_value({access, /*is_loaded=*/true}));
      last_reader_[owner_of(input)] = std::max(last_reader_[owner_of(input)], number);
    }
    for (const Access& output : primitive.outputs) {
      Fusion::Value made{in_frame(output, axes)};
      if (primitive.kind != Primitive::Kind::map) made.sum = std::ssize(fusion.members);
      member.outputs.push_back(add_value(std::move(made)));
      maker_[output.tensor] = number;
    }
    fusion.members.push_back(std::move(member));
  }

  void mark_stores() {
    for (int number = 0; number < std::ssize(fusions_); ++number) {
      for (Fusion::Value& value : fusions_[number].values) {
        value.is_stored =
            !value.is_loaded && (tensor_of(value.access).lifetime != Lifetime::temporary ||
                                 last_reader_[value.access.tensor] != number);
      }
    }
  }

  const Schedule& schedule_;
  const Dataflow& dataflow_;
  int64_t most_loads_;
  std::vector<Fusion> fusions_;
  std::vector<int> maker_;  ///< For each tensor, a fusion; likewise the next.
  std::vector<int> last_reader_;
};

}  // namespace

std::vector<Fusion> fuse(const Schedule& schedule, const Chip& chip) {
  return Fuser(schedule, chip).run();
}

}  // namespace wafersim::tiled
