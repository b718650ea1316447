#include <doctest/doctest.h>
#include <wafersim/wafersim.h>

#include <filesystem>

namespace wafersim::api {
namespace {

using Floats = std::vector<float>;

/// y = x . kernel + bias, whose gradients can be worked out on paper.
Workload line() {
  std::filesystem::remove_all("out/line");
  return Workload::parse(R"(
name: line
model:
  input: {shape: [2]}
  layers: [{type: dense, name: line, units: 1, kernel_initializer: ones}]
  loss: mean_squared_error
data: {batch_size: 2}
optimizer: {type: sgd, learning_rate: 0.125}
precision: {policy: mixed_float16, loss_scale: 8}
run: {steps: 4}
)");
}

const Array kInputs{{2, 2}, {1, 2, 3, 0}};
const Array kLabels{{2, 1}, {1, 4}};

TEST_CASE("the parts of a step give what arithmetic on paper does") {
  Session session(line());
  const Arrays outputs = session.forward({kInputs});
  CHECK(outputs.at(0).shape == std::vector<int64_t>{2, 1});
  CHECK(outputs.at(0).values == Floats{3, 3});
  CHECK(session.backward({kLabels}).losses == Floats{4, 1});
  CHECK(session.gradients().at("line/kernel").values == Floats{-1, 4});
  CHECK(session.gradients().at("line/bias").values == Floats{1});
  session.update();
  CHECK(session.weights().at("line/kernel").values == Floats{1.125, 0.5});
  CHECK(session.predict({kInputs}).at(0).values == Floats{2, 3.25});
}

TEST_CASE("a session trains, evaluates and takes new weights") {
  Session session(line());
  CHECK(session.train({kInputs}, {kLabels}).losses == Floats{4, 1});
  CHECK(session.evaluate({kInputs}, {kLabels}).losses == Floats{1, 0.5625});
  session.set_weight("line/bias", {{1}, {0.875}});
  CHECK(session.predict({{{1, 2}, {0, 0}}}).at(0).values == Floats{0.875});
  CHECK(session.result().number("performance.cycles") > 0);
}

TEST_CASE("an answer is a status, and only bad input throws") {
  CHECK(check(line()).number("model.parameters") == 3);
  CHECK(check(line()).number("performance.cycles") == std::nullopt);
  CHECK(check(line().with("precision.policy", "float32")).status() == "rejected");
  CHECK(compile(line()).number("mapping.pes_used") > 0);
  CHECK(run(line()).json().find("\"final_loss\"") != std::string::npos);
  CHECK(diagnose(line()).summary().find("line on cs2") != std::string::npos);
  CHECK(run(line(), {.interrupted = [] { return true; }}).status() == "interrupted");

  CHECK_THROWS_WITH_AS(Workload::open("irs"), doctest::Contains("iris"), Error);
  CHECK_THROWS_WITH_AS(run(line().with("run.step", "1")), doctest::Contains("steps"), Error);
  CHECK_THROWS_WITH_AS(run(line(), {.threads = -1}), doctest::Contains("threads"), Error);
}

TEST_CASE("a session refuses what its model cannot take") {
  CHECK_THROWS_AS(Session(line().with("precision.policy", "float32")), Error);
  Session session(line());
  CHECK_THROWS_WITH_AS(session.predict({{{2, 2}, {1}}}), doctest::Contains("1 values"), Error);
  CHECK_THROWS_AS(session.predict({{{-1, 2}, {}}}), Error);
  CHECK_THROWS_AS(session.predict({{{0, 2}, {}}}), Error);
  CHECK_THROWS_AS(session.predict({{{}, {1}}}), Error);
  CHECK_THROWS_AS(session.train({kInputs}, {}), Error);
  CHECK_THROWS_WITH_AS(session.update(), doctest::Contains("backward"), Error);
  CHECK_THROWS_WITH_AS(session.set_weight("line/bias", kLabels), doctest::Contains("line/bias"),
                       Error);
}

}  // namespace
}  // namespace wafersim::api
