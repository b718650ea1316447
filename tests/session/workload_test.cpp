#include "base/shipped.h"
#include "tests/session/workloads.h"
#include "tests/support/refusal.h"

namespace wafersim {
namespace {

TEST_CASE("every shipped workload reads, under its file's name") {
  for (const std::string& name : shipped_names(Shipped::workload)) {
    const auto name_of = [](const auto& workload) { return workload.name; };
    CHECK(std::visit(name_of, read_any_workload(WorkloadDocument::open(name))) == name);
  }
}

TEST_CASE_FIXTURE(Scratch, "keys that are left out take their defaults") {
  const Workload workload = small_workload(*this, {{"run", "null"}, {"data", "null"}});
  CHECK(workload.chip.name == "cs2");
  CHECK(workload.run.mode == Mode::train);
  CHECK(workload.run.fidelity == Fidelity::automatic);
  CHECK(workload.run.model_dir == "out/small");
  CHECK(workload.run.compile_dir == "out/small");
  CHECK(std::holds_alternative<SyntheticSource>(workload.data.source));
  CHECK(small_workload(*this, {{"model.loss", "null"}}).run.mode == Mode::predict);
}

TEST_CASE_FIXTURE(Scratch, "no name leads the default folder out of out/") {
  const auto folder = [&](std::string_view name) {
    return small_workload(*this, {{"run", "null"}, {"name", name}}).run.model_dir;
  };
  CHECK(folder("../up") == "out/.._up");
  CHECK(folder("..") == "out/.._");
}

TEST_CASE_FIXTURE(Scratch, "keys under arch change the chip") {
  CHECK(small_workload(*this, {{"arch.pe.lanes", "8"}}).chip.pe.lanes == 8);
}

TEST_CASE_FIXTURE(Scratch, "a chip with countless counts is no chip") {
  std::string name = "cs2";
  for (int i = 0; i < 50'000; ++i) name += ":1";
  CHECK_THROWS_AS(small_workload(*this, {{"run.arch", name}}), InputError);
}

TEST_CASE_FIXTURE(Scratch, "a new source of data replaces the old one") {
  const Workload workload = small_workload(
      *this, {{"data.rows", "9"}, {"data.csv", "a.csv"}, {"data.idx.images", "images"}});
  CHECK(std::get<IdxSource>(workload.data.source).images == path() / "images");
}

TEST_CASE_FIXTURE(Scratch, "eval_data inherits keys, but not a second source") {
  const Changes data{{"data", "{csv: a.csv, label: y}"}, {"eval_data.csv", "b.csv"}};
  const auto source = std::get<CsvSource>(small_workload(*this, data).eval_data->source);
  CHECK(source.file == path() / "b.csv");
  CHECK(source.label.text() == "y");

  const Changes other{{"data", "{csv: a.csv, label: y}"}, {"eval_data.hdf5", "b.h5"}};
  CHECK(std::holds_alternative<Hdf5Source>(small_workload(*this, other).eval_data->source));
}

TEST_CASE_FIXTURE(Scratch, "settings that cannot hold are refused") {
  const auto with = [&](std::string_view key, std::string_view value) {
    return small_workload(*this, {{key, value}});
  };
  CHECK_REFUSED(with("run.stpes", "5"), "steps");
  CHECK_REFUSED(with("optimiser", "sgd"), "optimizer");
  CHECK_REFUSED(with("run.steps", "0"), "out of range");
  CHECK_REFUSED(with("run.systems", "193"), "192");
  CHECK_REFUSED(with("run", "{systems: 2, execution: pipeline}"), "several systems");
  CHECK_REFUSED(with("run.grid", "[4]"), "two numbers");
  CHECK_REFUSED(with("run.grid", "[4, 100000]"), "out of range");
  CHECK_REFUSED(with("data", "{csv: a.csv, hdf5: a.h5}"), "already come from `csv`");
  CHECK_REFUSED(with("data", "{csv: a.csv, rows: 5}"), "synthetic data only");
  CHECK_REFUSED(with("data.label", "y"), "there is no table");
  CHECK_REFUSED(with("data.synthetic", "false"), "no other source");
  CHECK_REFUSED(small_workload(*this, {{"model.loss", "null"}, {"run.mode", "eval"}}), "no loss");
}

}  // namespace
}  // namespace wafersim
