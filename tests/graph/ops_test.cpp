#include "graph/ops/ops.h"

#include <doctest/doctest.h>

#include "base/error.h"

namespace wafersim::ops {
namespace {

struct Fixture {
  Builder builder{{"layer"}};

  Value batch(Shape shape, Format format = kFloat32) {
    return builder.input("x", std::move(shape), format, true);
  }
  Value weight(Shape shape) {
    return builder.variable("w", std::move(shape), kFloat32, MemoryKind::weights);
  }
  const Tensor& tensor(const Value& value) const { return builder.graph().tensors[value.id]; }
  const std::vector<Op>& made() const { return builder.graph().ops; }
};

TEST_CASE_FIXTURE(Fixture, "a broadcast operand names fewer axes, and makes no op") {
  const Value sum = batch({2, 3, 4}) + weight({4});
  CHECK(sum.shape == Shape{2, 3, 4});
  REQUIRE(made().size() == 1);
  CHECK(made()[0].inputs[1].axes == std::vector{2});
}

TEST_CASE_FIXTURE(Fixture, "a stored axis of one element is shed before it is stretched") {
  const Value product = batch({2, 1}) * weight({5});
  CHECK(product.shape == Shape{2, 5});
  REQUIRE(made().size() == 2);
  CHECK(made()[0].kind == Op::Kind::reshape);
  CHECK(made()[0].space == Shape{2});
  CHECK(made()[1].inputs[0].axes == std::vector{0});
}

TEST_CASE_FIXTURE(Fixture, "work on a repeated value is done once") {
  const Value half = 0.5 * reduce_along(Combine::sum, batch({2, 7}), -1);
  CHECK(half.shape == Shape{2, 1});
  CHECK(tensor(half).shape == Shape{2});
  CHECK(tensor(stored(half)).shape == Shape{2, 1});
}

TEST_CASE_FIXTURE(Fixture, "a number is an op without inputs, in its reader's space and format") {
  CHECK((batch({2, 3}, kFloat16) + 1.5).format() == kFloat16);
  const Op& number = made().front();
  CHECK(number.inputs.empty());
  CHECK(number.constant == 1.5f);
  CHECK(number.space == Shape{2, 3});
  CHECK(builder.graph().tensors[number.output.tensor].format == kFloat16);
}

TEST_CASE_FIXTURE(Fixture, "a product takes any number of leading axes") {
  CHECK(matmul(batch({2, 3, 4}), weight({4, 5})).shape == Shape{2, 3, 5});
  CHECK(made().back().space == Shape{2, 3, 4, 5});
}

TEST_CASE_FIXTURE(Fixture, "results know whether they are batched, and what memory they are") {
  const Value x = batch({2, 4});
  const Value narrow = cast(weight({4}), kFloat16);
  CHECK(tensor(narrow).kind == MemoryKind::weights);
  CHECK_FALSE(narrow.batched());

  const Value y = cast(x, kFloat16) * narrow;
  CHECK(tensor(y).kind == MemoryKind::activations);
  CHECK(y.batched());
  CHECK(reduce(Combine::sum, x, {0}).batched());
  CHECK_FALSE(reduce(Combine::sum, x, {1}).batched());
}

TEST_CASE_FIXTURE(Fixture, "an input that is given back is copied") {
  const Value x = batch({2, 4});
  CHECK(builder.output("same", x) != x.id);
  CHECK(tensor(x).lifetime == Lifetime::input);
}

TEST_CASE_FIXTURE(Fixture, "ops that make no sense are caught as they are built") {
  CHECK_THROWS_AS(batch({2, 3}) + weight({4}), InternalError);
  CHECK_THROWS_AS(batch({2, 3}, kFloat16) + weight({3}), InternalError);
  CHECK_THROWS_AS(batch({3}) + weight({2, 3}), InternalError);
  CHECK_THROWS_AS(matmul(batch({2, 3}), weight({4, 5})), InternalError);
  CHECK_THROWS_AS(reshape(batch({2, 3}), {3, 2}), InternalError);
}

}  // namespace
}  // namespace wafersim::ops
