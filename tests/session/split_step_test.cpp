#include <doctest/doctest.h>
#include <fmt/core.h>

#include "session/data/sources.h"
#include "session/session.h"
#include "tests/session/workloads.h"
#include "tests/support/compiled_case.h"

namespace wafersim {
namespace {

Workload workload_of(const testing::Case& drawn, const Scratch& scratch) {
  Workload workload = small_workload(scratch, {{"model", drawn.model},
                                               {"precision", drawn.precision},
                                               {"optimizer", drawn.optimizer},
                                               {"data.batch_size", std::to_string(drawn.batch)}});
  workload.run.mapping = drawn.options;
  return workload;
}

Batch batch_for(const Workload& workload) {
  const int64_t rows = workload.data.batch_size;
  return make_synthetic_data(rows, SampleSpec::of(workload.model, Mode::train), 1, 0)
      .slice(0, rows);
}

std::string digest_of(const Variable& variable) {
  Variable as_weight = variable;
  as_weight.slot.clear();
  return weights_sha256({&as_weight, 1});
}

TEST_CASE_FIXTURE(Scratch, "a step in parts gives the bits of a whole one") {
  testing::RandomCases cases(8);
  int compared = 0;
  for (int trial = 0; trial < 40; ++trial) try {
      const testing::Case drawn = cases.next_graph();
      INFO(drawn.describe());
      const Workload workload = workload_of(drawn, *this);
      const Batch batch = batch_for(workload);
      Session whole(workload, 1);
      Session parts(workload, 1);
      Session statistics(workload, 1);
      const StepOutput expected = whole.train(batch);
      for (Session* session : {&parts, &statistics}) {
        session->forward(batch);
        CHECK(session->backward(batch).losses == expected.losses);
      }
      CHECK(parts.update().skipped == expected.skipped);
      statistics.update_statistics();

      Session untouched(workload, 1);
      const auto& declared = whole.compiled(Mode::train).step.variables;
      for (size_t i = 0; i < declared.size(); ++i) {
        CHECK(digest_of(parts.variables()[i]) == digest_of(whole.variables()[i]));
        Session& alike = declared[i].is_statistic ? whole : untouched;
        CHECK(digest_of(statistics.variables()[i]) == digest_of(alike.variables()[i]));
        CHECK(statistics.gradient(i).size() ==
              (declared[i].gradient ? whole.variables()[i].values.size() : 0));
      }
      ++compared;
    } catch (const DoesNotFit&) {
      continue;
    }
  CHECK(compared > 30);
}

TEST_CASE_FIXTURE(Scratch, "the step after a skipped one has dropout's next draws") {
  const Workload workload =
      small_workload(*this, {{"model.layers",
                              "[{type: dense, units: 32}, {type: dropout, rate: 0.5}, "
                              "{type: dense, units: 3}]"},
                             {"precision.loss_scale", "dynamic"}});
  const Batch rows = batch_for(workload);
  Session session(workload, 1);
  const auto first = session.forward(rows, 0).predictions;
  const auto second = session.forward(rows, 1).predictions;
  REQUIRE(first != second);
  CHECK(session.forward(rows, std::nullopt).predictions == first);
  REQUIRE(session.train({2, {{2000, 2000, 2000, 2000}}, {{0, 1}}}).skipped);
  CHECK(session.forward(rows, std::nullopt).predictions == second);
}

}  // namespace
}  // namespace wafersim
