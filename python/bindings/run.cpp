#include "python/bindings/job.h"
#include "python/bindings/long_call.h"
#include "python/bindings/transposing.h"
#include "session/driven/driven_run.h"

namespace wafersim {
namespace {

using Arrays = std::vector<ArrayIn<float>>;
/// The loss of each row, the outputs as rows of flat samples, and whether the step was skipped.
using StepTuple = std::tuple<ArrayOut<float>, std::vector<ArrayOut<float>>, bool>;

StepTuple tuple_of(StepOutput output, int64_t rows) {
  std::vector<ArrayOut<float>> outputs;
  for (std::vector<float>& values : output.predictions) {
    const Shape shape{rows, std::ssize(values) / rows};
    outputs.push_back(array_of(std::move(values), shape));
  }
  return {array_of(output.losses, {std::ssize(output.losses)}), outputs, output.skipped};
}

Session& session_of(DrivenRun& run) {
  return *long_call([&] { return &run.session(); });
}

const Model& model_of(DrivenRun& run) { return run.workload().model; }

StepTuple take_step(DrivenRun& run, const std::string& name, const Arrays& inputs,
                    const Arrays& labels) {
  const auto mode = Mode(Setting::parse(name, "mode").choice(kModeNames));
  const Batch batch = batch_of({views_of(inputs), views_of(labels)}, model_of(run), mode);
  return tuple_of(long_call([&] { return run.step(mode, batch); }), batch.rows);
}

StepTuple go_forward(DrivenRun& run, const Arrays& inputs, std::optional<int64_t> draw) {
  const Batch batch = batch_of({views_of(inputs)}, model_of(run), Mode::predict);
  return tuple_of(long_call([&] { return run.session().forward(batch, draw); }), batch.rows);
}

StepTuple go_backward(DrivenRun& run, const Arrays& labels, double factor) {
  const Batch batch = labels_of(views_of(labels), model_of(run));
  return tuple_of(long_call([&] { return run.session().backward(batch, factor); }), batch.rows);
}

void end_step(DrivenRun& run, bool moves_weights, std::optional<double> loss) {
  LongCall().run([&] { run.update(moves_weights, loss); });
}

Variable& variable_at(DrivenRun& run, size_t place) {
  const std::span<Variable> variables = session_of(run).variables();
  if (place >= variables.size()) throw nb::index_error();
  return variables[place];
}

auto variable_names(DrivenRun& run) {
  std::vector<std::tuple<std::string, std::string, Shape>> names;
  for (const Variable& each : session_of(run).variables()) {
    names.emplace_back(each.layer + '/' + each.weight, each.slot, each.shape);
  }
  return names;
}

/// A view, which the next step overwrites.
std::optional<ArrayOut<const float>> gradient_at(DrivenRun& run, size_t place) {
  const Shape& shape = variable_at(run, place).shape;
  const std::span<const float> values = run.session().gradient(place);
  if (values.empty()) return std::nullopt;
  const std::vector<size_t> extents(shape.begin(), shape.end());
  return ArrayOut<const float>(values.data(), extents.size(), extents.data(), nb::find(run));
}

/// The shape of each, and whether training fetches it.
auto outputs_of(DrivenRun& run) {
  std::vector<std::pair<Shape, bool>> shapes;
  for (const ModelOutput& each : model_of(run).outputs)
    shapes.emplace_back(model_of(run).shape_of(each), each.fetch);
  return shapes;
}

void open_run(DrivenRun* place, const Job& job, const Result& compiled, int threads) {
  AnyWorkload workload = job.read();
  if (!std::holds_alternative<Workload>(workload)) {
    throw InputError({}, "only a model takes steps", "use `run` for a kernel or traffic");
  }
  new (place) DrivenRun(std::get<Workload>(std::move(workload)), compiled, threads);
}

}  // namespace

void bind_run(nb::module_& module) {
  module.def("transposed", [](const ArrayIn<float>& matrix) {
    return array_of(transposed(matrix), {int64_t(matrix.shape(1)), int64_t(matrix.shape(0))});
  });
  using ScalerState = std::tuple<double, int64_t, int64_t>;
  nb::class_<DrivenRun>(module, "Run")
      .def("__init__", open_run)
      .def("step", take_step)
      .def("forward", go_forward, nb::arg("inputs"), nb::arg("draw").none())
      .def("backward", go_backward)
      .def("update", end_step, nb::arg("moves_weights"), nb::arg("loss").none())
      .def("correct_loss", &DrivenRun::correct_loss)
      .def("set_learning_rate",
           [](DrivenRun& run, double rate) { session_of(run).set_learning_rate(rate); })
      .def("claim_folder", &DrivenRun::claim_folder)
      .def("keep_no_log", &DrivenRun::keep_no_log)
      .def("start_at", &DrivenRun::start_at)
      .def("outputs", outputs_of)
      .def("model_dir", [](DrivenRun& run) { return run.workload().run.model_dir; })
      .def("variables", variable_names)
      .def("read",
           [](DrivenRun& run, size_t place) {
             const Variable& variable = variable_at(run, place);
             return array_of(variable.values, variable.shape);
           })
      .def("write",
           [](DrivenRun& run, size_t place, const ArrayIn<float>& values) {
             variable_at(run, place).assign(copy_of(values));
           })
      .def("write_transposed",
           [](DrivenRun& run, size_t place, const ArrayIn<float>& matrix) {
             variable_at(run, place).assign(transposed(matrix));
           })
      .def("gradient", gradient_at)
      .def_prop_rw(
          "scaler",
          [](DrivenRun& run) {
            const auto [scale, steps, overflows] = session_of(run).loss_scaler().state();
            return ScalerState{scale, steps, overflows};
          },
          [](DrivenRun& run, const ScalerState& state) {
            session_of(run).loss_scaler().restore(std::make_from_tuple<LossScaler::State>(state));
          })
      .def("save_checkpoint",
           [](DrivenRun& run) { return long_call([&] { return run.save_checkpoint(); }); })
      .def(
          "result",
          [](DrivenRun& run, std::optional<double> accuracy) {
            return long_call([&] { return run.result(accuracy); });
          },
          nb::arg("accuracy").none());
}

}  // namespace wafersim
