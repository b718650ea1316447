#include "mapping/tiled/schedule.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "mapping/plan/timetable.h"

namespace wafersim::tiled {
namespace {

Primitive copy_of(const Dataflow& dataflow, TensorId from, TensorId to, const Primitive& like) {
  const Tensor& tensor = dataflow.tensors[to];
  const std::vector<int> axes = all_axes(tensor.shape);
  return {.kind = Primitive::Kind::map,
          .space = tensor.shape,
          .inputs = {{from, axes}},
          .outputs = {{to, axes}},
          .expression = {{{Function::input, tensor.format}, {Function::cast, tensor.format}}, {1}},
          .layer = like.layer,
          .is_repeat = like.is_repeat};
}

/// Puts a temporary like the tensor in its place, and returns the tensor.
TensorId exchange_for_temporary(Dataflow& dataflow, Access& access) {
  const Tensor& tensor = dataflow.tensors[access.tensor];
  Tensor temporary{.name = tensor.name + "/copy",
                   .shape = tensor.shape,
                   .format = tensor.format,
                   .kind = MemoryKind::buffers,
                   .batched = tensor.batched,
                   .layer = tensor.layer};
  dataflow.tensors.push_back(std::move(temporary));
  return std::exchange(access.tensor, static_cast<TensorId>(dataflow.tensors.size()) - 1);
}

/// A view cannot be of a variable, which changes under it, nor stand for a tensor that is masked or
/// outlasts the step. Such moves get a copy.
Dataflow with_moves_as_views(Dataflow dataflow) {
  std::vector<Primitive>& primitives = dataflow.primitives;
  for (Primitive& primitive : std::exchange(primitives, {})) {
    const bool is_move = primitive.kind == Primitive::Kind::move;
    if (is_move && dataflow.tensors[primitive.inputs[0].tensor].lifetime == Lifetime::variable) {
      const TensorId variable = exchange_for_temporary(dataflow, primitive.inputs[0]);
      primitives.push_back(copy_of(dataflow, variable, primitive.inputs[0].tensor, primitive));
    }
    const Tensor& made = dataflow.tensors[primitive.outputs[0].tensor];
    if (!is_move || (made.lifetime == Lifetime::temporary && made.mask.empty())) {
      primitives.push_back(std::move(primitive));
      continue;
    }
    const TensorId result = exchange_for_temporary(dataflow, primitive.outputs[0]);
    primitives.push_back(primitive);
    primitives.push_back(copy_of(dataflow, primitive.outputs[0].tensor, result, primitive));
  }
  return dataflow;
}

/// For each primitive, whether it has no samples and none has to wait for it.
std::vector<bool> late_primitives(const Dataflow& dataflow, const Timetable& timetable) {
  std::vector<bool> is_late(dataflow.primitives.size());
  std::vector<bool> read_early(dataflow.tensors.size());
  std::vector<bool> written_early(dataflow.tensors.size());
  for (int id = static_cast<int>(is_late.size()) - 1; id >= 0; --id) {
    const Primitive& primitive = dataflow.primitives[id];
    const auto any_in = [](const std::vector<Access>& accesses, const std::vector<bool>& marked) {
      return std::ranges::any_of(accesses, [&](const Access& each) { return marked[each.tensor]; });
    };
    is_late[id] = !timetable.has_samples(id) && !any_in(primitive.outputs, read_early) &&
                  !any_in(primitive.inputs, written_early);
    if (is_late[id]) continue;
    for (const Access& input : primitive.inputs) read_early[input.tensor] = true;
    for (const Access& output : primitive.outputs) written_early[output.tensor] = true;
  }
  return is_late;
}

bool is_sum(const Primitive& primitive) {
  return primitive.kind != Primitive::Kind::map && primitive.kind != Primitive::Kind::move;
}

/// Whether each of its operands is a scalar, or has one element for each of its own.
bool can_be_sharded(const Primitive& primitive) {
  const std::vector<int> axes = all_axes(primitive.space);
  bool can = !axes.empty() && (!is_sum(primitive) || primitive.outputs[0].axes.empty());
  for_each_access(primitive, [&](const Access& access) {
    can &= access.windows.empty() && (access.axes.empty() || access.axes == axes);
  });
  return can;
}

void put_in_stages(Schedule& schedule, const std::vector<bool>& is_late) {
  const Dataflow& dataflow = schedule.dataflow;
  std::vector<int> whole_in(dataflow.tensors.size());
  std::vector<int> last_read(dataflow.tensors.size());
  for (size_t id = 0; id < is_late.size(); ++id) {
    if (!is_late[id]) continue;
    const Primitive& primitive = dataflow.primitives[id];
    int& sweep = schedule.sweep[id] = schedule.first_late_sweep;
    for (const Access& input : primitive.inputs) sweep = std::max(sweep, whole_in[input.tensor]);
    for (const Access& output : primitive.outputs)
      sweep = std::max(sweep, last_read[output.tensor]);
    for (const Access& input : primitive.inputs) {
      last_read[input.tensor] = std::max(last_read[input.tensor], sweep);
    }
    for (const Access& output : primitive.outputs) {
      whole_in[output.tensor] = sweep + (is_sum(primitive) ? 1 : 0);
    }
    if (sweep == std::ssize(schedule.sweeps)) schedule.sweeps.emplace_back();
  }
}

}  // namespace

Schedule::Schedule(Dataflow source, bool in_shards)
    : dataflow(with_moves_as_views(std::move(source))),
      is_sharded(dataflow.primitives.size()),
      owner(dataflow.tensors.size()) {
  const Timetable timetable = timetable_of(dataflow);
  const std::vector<bool> is_late = late_primitives(dataflow, timetable);
  sweeps = empty_sweeps(timetable);
  first_late_sweep = timetable.sweeps - 1;
  sweep = timetable.sweep;
  put_in_stages(*this, is_late);

  std::iota(owner.begin(), owner.end(), 0);
  for (int id = 0; id < std::ssize(dataflow.primitives); ++id) {
    const Primitive& primitive = dataflow.primitives[id];
    if (primitive.kind == Primitive::Kind::move) {
      owner[primitive.outputs[0].tensor] = owner[primitive.inputs[0].tensor];
      continue;
    }
    order.push_back(id);
    is_sharded[id] = in_shards && can_be_sharded(primitive) &&
                     (is_late[id] || (sweep[id] == 0 && !is_sum(primitive)));
    sweeps[sweep[id]].over_shards |= is_sharded[id];
  }
  std::ranges::stable_sort(order, {}, [&](int id) { return sweep[id]; });
}

}  // namespace wafersim::tiled
