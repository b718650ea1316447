#include <doctest/doctest.h>

#include <cmath>
#include <map>

#include "session/diagnosis/diagnose.h"
#include "session/diagnosis/fault_finder.h"
#include "session/run/workload_data.h"
#include "tests/session/workloads.h"
#include "tests/support/random_model.h"

namespace wafersim {
namespace {

TEST_CASE("a deviation sets apart what is not finite") {
  const std::vector<float> right{3, 4, 1e6F, NAN};
  const Deviation sound = Deviation::of(std::vector<float>{3, 3}, std::span(right).first(2));
  CHECK(sound.relative() == doctest::Approx(0.2));
  CHECK(sound.worst() == 0.25);

  const Deviation spoilt = Deviation::of(std::vector<float>{3, 4, INFINITY, NAN}, right);
  CHECK(std::isinf(spoilt.relative()));
  CHECK(spoilt.only_one_finite == 1);
  CHECK(spoilt.largest == 4);
  CHECK(spoilt.reference_largest == 1e6);
}

TEST_CASE_FIXTURE(Scratch, "op by op, a random model's step has the program's bits and no fault") {
  constexpr const char* kPrecisions[] = {
      "{policy: mixed_float16, loss_scale: 64}", "{policy: mixed_bfloat16, accumulate: mixed}",
      "{policy: mixed_cbfloat16, rounding: stochastic}", "{policy: float32}"};
  for (uint64_t seed = 0; seed < 8; ++seed) {
    const std::string model = RandomModel(seed).text();
    CAPTURE(model);
    Session session(small_workload(*this, {{"model", model},
                                           {"precision", kPrecisions[seed % 4]},
                                           {"run.grid", "[8, 8]"}}),
                    1);
    const Batch batch = WorkloadData::load(session.workload()).data.slice(0, 4);
    std::vector before(session.variables().begin(), session.variables().end());
    const StepRecord record{0, batch, session.step_state(), session.random_key(), before};
    const StepOutput output = session.train(batch);

    const CompiledStep& compiled = session.compiled(Mode::train);
    std::map<TensorId, std::vector<float>> expected{{*compiled.step.losses, output.losses}};
    for (size_t i = 0; i < before.size(); ++i) {
      if (session.variables()[i].values == before[i].values) continue;
      expected[compiled.step.variables[i].tensor] = session.variables()[i].values;
    }
    REQUIRE(expected.size() > 1);

    ShadowRun shadow(session.workload(), compiled, 1);
    FaultFinder finder(shadow.step(), compiled.step, record, output.skipped);
    shadow.run(record, [&](const OpTrace& trace) {
      finder.add(trace);
      const TensorId id = trace.id() == compiled.step.losses ? trace.id() : trace.role().replaces;
      if (const auto found = expected.extract(id)) CHECK(*trace.result().run == found.mapped());
    });
    CHECK(expected.empty());
    CHECK(std::move(finder).faults().empty());
  }
}

TEST_CASE_FIXTURE(Scratch, "a caller's batch is diagnosed, and the cure is tried on it too") {
  Workload workload = small_workload(*this, {{"run", "{mode: predict, model_dir: out}"}});
  const auto diagnose_rows = [&](std::vector<float> values) {
    workload.data.source = Dataset::of({2, {std::move(values)}});
    return diagnose_workload(workload, {});
  };
  CHECK(diagnose_rows({1, 2, 3, 4}).findings.empty());

  const Result result = diagnose_rows({1, 2, 3, 1e6F});
  REQUIRE(result.findings.size() == 1);
  CHECK(result.findings[0].rule == "overflow");
  CHECK(result.findings[0].layer == "hidden");
  // With the first layer in float32 the next one overflows, which other data would not show.
  CHECK_FALSE(result.diagnosis->cures.front().worked);
  CHECK(result.diagnosis->cure() != nullptr);

  CHECK(diagnose_rows({1, 2}).status == Status::bad_input);
}

}  // namespace
}  // namespace wafersim
