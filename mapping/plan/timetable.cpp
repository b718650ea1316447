#include "mapping/plan/timetable.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"

namespace wafersim {

Timetable timetable_of(const Dataflow& dataflow) {
  const int count = static_cast<int>(dataflow.primitives.size());
  Timetable table{.uses = std::vector<std::vector<int>>(dataflow.tensors.size()),
                  .first_backward = count};
  std::vector<int> whole_in(dataflow.tensors.size());
  std::vector<int> last_read(dataflow.tensors.size());
  int over_samples = 1;
  for (int id = 0; id < count; ++id) {
    const Primitive& primitive = dataflow.primitives[id];
    bool has_samples = false;
    int sweep = 0;
    for_each_access(primitive, [&](const Access& access) {
      has_samples |= dataflow.tensors[access.tensor].batched;
    });
    for (const Access& input : primitive.inputs) sweep = std::max(sweep, whole_in[input.tensor]);
    for (const Access& output : primitive.outputs)
      sweep = std::max(sweep, last_read[output.tensor]);
    if (has_samples) {
      sweep = over_samples = std::max(over_samples, sweep | 1);
    } else {
      sweep += sweep % 2;
    }

    for (const Access& input : primitive.inputs) {
      last_read[input.tensor] = std::max(last_read[input.tensor], sweep);
    }
    for (const Access& output : primitive.outputs) {
      const Tensor& tensor = dataflow.tensors[output.tensor];
      whole_in[output.tensor] = has_samples && !tensor.batched ? sweep + 1 : sweep;
      if (tensor.kind == MemoryKind::gradients)
        table.first_backward = std::min(table.first_backward, id);
    }
    table.sweep.push_back(sweep);
  }

  table.sweeps = over_samples + 2;
  table.order.resize(count);
  std::iota(table.order.begin(), table.order.end(), 0);
  std::ranges::stable_sort(table.order, {}, [&](int id) { return table.sweep[id]; });
  for (const int id : table.order) {
    for_each_access(dataflow.primitives[id], [&](const Access& access) {
      std::vector<int>& uses = table.uses[access.tensor];
      if (uses.empty() || uses.back() != id) uses.push_back(id);
    });
  }
  return table;
}

std::vector<Sweep> empty_sweeps(const Timetable& timetable) {
  std::vector<Sweep> sweeps(timetable.sweeps);
  for (size_t sweep = 1; sweep < sweeps.size(); sweep += 2) sweeps[sweep].over_samples = true;
  return sweeps;
}

int64_t batch_size_of(const Dataflow& dataflow) {
  const auto batched = std::ranges::find(dataflow.tensors, true, &Tensor::batched);
  ensure(batched != dataflow.tensors.end(), "a graph has no batch");
  return batched->shape[0];
}

}  // namespace wafersim
