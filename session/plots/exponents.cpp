#include "session/plots/exponents.h"

#include <algorithm>
#include <map>
#include <span>

#include "pe/arithmetic.h"
#include "session/session.h"
#include "sim/status_flag.h"

namespace wafersim {
namespace {

/// One more step is cheap beside so many,
constexpr int64_t kStepsOfALongRun = 10;
/// or if its forward pass has no more FLOP than this.
constexpr double kFlopsOfASmallStep = 1e9;

bool can_afford_a_step(Session& session) {
  const Workload& workload = session.workload();
  const double flops = double(workload.model.flops_per_sample()) * double(workload.data.batch_size);
  return session.history().steps >= kStepsOfALongRun || flops <= kFlopsOfASmallStep;
}

/// The inputs and a copy of the variables, for a step on the first rows.
TensorValues values_before_step(Session& session, const CompiledStep& compiled,
                                const Dataset& rows) {
  const Workload& workload = session.workload();
  const std::vector<Tensor>& tensors = compiled.program().dataflow.tensors;
  TensorValues values(tensors.size());
  const Batch batch =
      rows.gather(0, workload.data.batch_size, [&](int64_t row) { return row % rows.rows; });
  feed(workload, compiled.step, batch, session.step_state(), values);
  for (size_t id = 0; id < tensors.size(); ++id) {
    if (!values[id].empty()) round_in_place(tensors[id].format, values[id]);
  }
  for (size_t i = 0; i < compiled.step.variables.size(); ++i) {
    values[compiled.step.variables[i].tensor] = session.variables()[i].values;
  }
  return values;
}

/// Takes a step one primitive at a time, and looks at each layer's output and gradients.
void add_step(Session& session, const CompiledStep& compiled, const Dataset& rows,
              Exponents& exponents) {
  const Dataflow& dataflow = compiled.program().dataflow;
  std::multimap<TensorId, int> layers_by_output;
  for (int layer = 0; const TensorId id : compiled.step.layer_outputs) {
    layers_by_output.emplace(id, layer++);
  }
  std::vector<int> readers_left(dataflow.tensors.size());
  for (const Primitive& primitive : dataflow.primitives) {
    for (const Access& input : primitive.inputs) ++readers_left[input.tensor];
  }

  TensorValues values = values_before_step(session, compiled, rows);
  const auto look_at = [&](TensorId id) {
    const Tensor& tensor = dataflow.tensors[id];
    if (tensor.kind == MemoryKind::gradients && !tensor.shape.empty()) {
      exponents.layers[tensor.layer].histograms[Quantity::gradients].add(values[id]);
    }
    for (auto [output, end] = layers_by_output.equal_range(id); output != end; ++output) {
      exponents.layers[output->second].histograms[Quantity::activations].add(values[id]);
    }
  };
  ValuesEngine engine(dataflow, session.threads());
  for (int index = 0; index < std::ssize(dataflow.primitives); ++index) {
    const Primitive& primitive = dataflow.primitives[index];
    set_status_flag(dataflow, primitive, /*raised=*/false, values);
    engine.run_only({&index, 1}, values, session.random_key());
    for (const Access& output : primitive.outputs) {
      if (!primitive.is_repeat) look_at(output.tensor);
    }
    for (const Access& input : primitive.inputs) {
      if (--readers_left[input.tensor] == 0) values[input.tensor] = std::vector<float>();
    }
  }
}

}  // namespace

Exponents exponents_of(Session& session, Mode mode, const Dataset* rows) {
  const CompiledStep& compiled = session.compiled(mode);
  const Dataflow& dataflow = compiled.program().dataflow;
  Exponents exponents;
  for (const std::string& layer : dataflow.layers) {
    exponents.layers.push_back({session.workload().precision.policy_of(layer).compute});
  }
  const std::span<const Variable> variables = session.variables();
  for (size_t i = 0; i < std::min(variables.size(), compiled.step.variables.size()); ++i) {
    if (!variables[i].is_weight()) continue;
    const int layer = dataflow.tensors[compiled.step.variables[i].tensor].layer;
    exponents.layers[layer].histograms[Quantity::weights].add(variables[i].values);
  }
  if (rows != nullptr && can_afford_a_step(session)) add_step(session, compiled, *rows, exponents);
  return exponents;
}

}  // namespace wafersim
