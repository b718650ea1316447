#include <fmt/ranges.h>
#include <wafersim/wafersim.h>

#include <algorithm>

#include "api/boundary.h"
#include "session/commands.h"
#include "session/driven/driven_run.h"
#include "session/driven/given_rows.h"

namespace wafersim::api {
namespace {

/// In floating point, so that no shape can overflow it.
bool is_filled(const Array& array) {
  double elements = 1;
  for (const int64_t extent : array.shape) elements *= double(std::max<int64_t>(extent, 0));
  return elements == double(array.values.size());
}

GivenArray view_of(const Array& array) {
  if (!is_filled(array)) {
    throw InputError(
        {}, fmt::format("an array of shape {} has {} values", array.shape, array.values.size()),
        "give one value for each element");
  }
  return {array.shape, array.values};
}

std::vector<GivenArray> views_of(const Arrays& arrays) {
  std::vector<GivenArray> views;
  std::ranges::transform(arrays, std::back_inserter(views), view_of);
  return views;
}

/// Training gives only the outputs that the model fetches.
Arrays outputs_of(StepOutput& step, const Model& model, Mode mode, int64_t rows) {
  Arrays outputs;
  for (const ModelOutput& output : model.outputs) {
    if (mode == Mode::train && !output.fetch) continue;
    Shape shape = model.shape_of(output);
    shape.insert(shape.begin(), rows);
    outputs.push_back({shape, std::move(step.predictions.at(outputs.size()))});
  }
  return outputs;
}

Step take_step(DrivenRun& run, Mode mode, const Arrays& inputs, const Arrays& labels) {
  return guarded([&] {
    const Model& model = run.workload().model;
    const Batch batch = batch_of({views_of(inputs), views_of(labels)}, model, mode);
    StepOutput step = run.step(mode, batch);
    return Step{step.losses, outputs_of(step, model, mode, batch.rows), step.skipped};
  });
}

std::string name_of(const Variable& weight) { return weight.layer + '/' + weight.weight; }

}  // namespace

Session::Session(const Workload& workload, int threads) {
  wafersim::Workload read = guarded([&] { return read_workload(workload.document()); });
  const wafersim::Result compiled = compile_workload(read, nullptr);
  if (compiled.status != Status::ok) throw Error(compiled);
  guard([&] {
    run_ = std::make_unique<DrivenRun>(std::move(read), compiled, host_threads(threads));
  });
}

Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

Step Session::train(const Arrays& inputs, const Arrays& labels) {
  return take_step(*run_, Mode::train, inputs, labels);
}

Step Session::evaluate(const Arrays& inputs, const Arrays& labels) {
  return take_step(*run_, Mode::eval, inputs, labels);
}

Arrays Session::predict(const Arrays& inputs) {
  return take_step(*run_, Mode::predict, inputs, {}).outputs;
}

Arrays Session::forward(const Arrays& inputs) {
  return guarded([&] {
    const Model& model = run_->workload().model;
    const Batch batch = batch_of({views_of(inputs)}, model, Mode::predict);
    StepOutput step = run_->session().forward(batch);
    return outputs_of(step, model, Mode::predict, batch.rows);
  });
}

Step Session::backward(const Arrays& labels) {
  return guarded([&] {
    const Batch batch = labels_of(views_of(labels), run_->workload().model);
    const StepOutput step = run_->session().backward(batch);
    return Step{.losses = step.losses, .skipped = step.skipped};
  });
}

void Session::update() {
  guard([&] { run_->update(/*moves_weights=*/true, /*loss=*/std::nullopt); });
}

Weights Session::gradients() {
  return guarded([&] {
    wafersim::Session& session = run_->session();
    const auto scale = float(session.loss_scaler().scale());
    const std::span<const Variable> variables = session.variables();
    Weights gradients;
    for (size_t place = 0; place < variables.size(); ++place) {
      if (!variables[place].is_weight()) continue;
      Array gradient{variables[place].shape};
      for (const float scaled : session.gradient(place)) gradient.values.push_back(scaled / scale);
      if (!gradient.values.empty()) gradients[name_of(variables[place])] = std::move(gradient);
    }
    return gradients;
  });
}

Weights Session::weights() {
  return guarded([&] {
    Weights weights;
    for (const Variable& variable : run_->session().variables()) {
      if (variable.is_weight()) weights[name_of(variable)] = {variable.shape, variable.values};
    }
    return weights;
  });
}

void Session::set_weight(const std::string& name, const Array& array) {
  guard([&] {
    const GivenArray given = view_of(array);
    for (Variable& variable : run_->session().variables()) {
      if (variable.is_weight() && name_of(variable) == name && variable.shape == given.shape) {
        return variable.assign(array.values);
      }
    }
    throw InputError({}, fmt::format("the model has no weight {} of shape {}", name, array.shape),
                     "use a name and a shape that `weights()` gives");
  });
}

Result Session::result() { return Result(answered(run_->result(/*accuracy=*/std::nullopt))); }

}  // namespace wafersim::api
