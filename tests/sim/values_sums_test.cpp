// Random primitives on the values engine, against loops that follow the words of sim/dataflow.h.

#include <map>
#include <optional>
#include <random>
#include <span>

#include "sim/values/values_engine.h"
#include "tests/support/numerics.h"

namespace wafersim::testing {
namespace {

using Kind = Primitive::Kind;

/// The tensors that name an axis, as bits.
enum Names { kA = 1, kB = 2, kOut = 4 };

/// One primitive with its inputs. The output is the last tensor.
struct Problem {
  Dataflow dataflow{.layers = {"only"}};
  TensorValues values;
};

/// Gives a primitive tensors, values, windows and an order, all drawn from a seed.
class ProblemMaker {
 public:
  /// `names` says for each axis which tensors have it.
  ProblemMaker(Primitive primitive, std::vector<int> names, int seed)
      : primitive_(std::move(primitive)), names_(std::move(names)), generator_(seed) {}

  Problem make(bool with_windows) && {
    const Format format = any_format();
    const bool is_lookup = primitive_.kind == Kind::lookup;
    add_input(kA, is_lookup ? kFloat32 : format, with_windows);
    if (primitive_.kind != Kind::reduce) add_input(kB, format, with_windows);
    if (is_lookup) draw_indices(problem_.values[0]);

    // A short output would hide most differences in the order of a sum.
    const Format output_format = one_in(3) ? any_format() : kFloat32;
    const bool is_map = primitive_.kind == Kind::map;
    primitive_.outputs = {add_tensor(is_map ? axes_with(kOut) : shuffled(axes_with(kOut)),
                                     output_format, Lifetime::output)};
    if (is_map) {
      primitive_.expression = {
          {{.parameter = 0}, {.parameter = 1}, {Function::subtract, output_format, {0, 1}}}, {2}};
    }
    if (primitive_.kind == Kind::contract && one_in(3)) primitive_.sum_format = any_format();
    draw_order();
    problem_.dataflow.primitives = {primitive_};
    return std::move(problem_);
  }

 private:
  int between(int64_t least, int64_t most) {
    return static_cast<int>(least + static_cast<int64_t>(generator_() % (most - least + 1)));
  }
  bool one_in(int cases) { return between(1, cases) == 1; }
  Format any_format() {
    return std::array{kFloat32, kFloat16, kBFloat16, kCbFloat16}[between(0, 3)];
  }

  std::vector<int> shuffled(std::vector<int> axes) {
    if (one_in(2)) std::ranges::shuffle(axes, generator_);
    return axes;
  }

  std::vector<int> axes_with(int name, bool named = true) const {
    std::vector<int> axes;
    for (int axis = 0; axis < std::ssize(names_); ++axis) {
      if (((names_[axis] & name) != 0) == named) axes.push_back(axis);
    }
    return axes;
  }

  Access add_tensor(const std::vector<int>& axes, Format format, Lifetime lifetime) {
    Tensor& tensor =
        problem_.dataflow.tensors.emplace_back(Tensor{.format = format, .lifetime = lifetime});
    for (const int axis : axes) tensor.shape.push_back(primitive_.space[axis]);
    problem_.values.emplace_back();
    return {static_cast<TensorId>(problem_.values.size() - 1), axes};
  }

  void add_input(int name, Format format, bool with_windows) {
    Access access = add_tensor(shuffled(axes_with(name)), format, Lifetime::input);
    Shape& shape = problem_.dataflow.tensors.back().shape;
    for (int axis = 0; with_windows && axis < std::ssize(shape); ++axis) {
      if (one_in(2)) access.windows.push_back(any_window(axis, shape[axis]));
    }
    primitive_.inputs.push_back(access);

    // Some are so small that their products vanish, or so large that they overflow, in float16.
    const int scale = one_in(4) ? between(-14, 6) : 0;
    std::normal_distribution<float> normal;
    std::vector<float>& values = problem_.values.back();
    values.resize(element_count(shape));
    for (float& value : values) {
      value = round_to(format, std::ldexp(normal(generator_), scale + int(2 * normal(generator_))));
    }
    if (one_in(8)) {
      values[between(0, std::ssize(values) - 1)] =
          std::array{kInfinity, kNaN, -0.0f}[between(0, 2)];
    }
  }

  /// Changes `extent` from that of the space to that of the tensor.
  Window any_window(int axis, int64_t& extent) {
    const Window window{.axis = axis,
                        .stride = between(1, 2),
                        .tap = between(Window::kNoTap, std::ssize(names_) - 1),
                        .dilation = one_in(2) ? 1 : between(-3, 7),
                        .offset = between(-2, 3),
                        .divisor = one_in(3) ? between(2, 3) : 1};
    extent = std::max<int64_t>(1, extent * window.stride / window.divisor + between(-2, 6));
    return window;
  }

  void draw_indices(std::vector<float>& indices) {
    const int64_t extent = primitive_.space[primitive_.index_axis];
    const std::array strays{-1.0f, 0.5f, kNaN, kInfinity, static_cast<float>(extent)};
    for (float& index : indices) {
      index = one_in(10) ? strays[between(0, 4)] : static_cast<float>(between(0, extent - 1));
    }
  }

  void draw_order() {
    const std::vector<int> summed = axes_with(kOut, false);
    for (int levels = summed.empty() ? 0 : between(0, 3); levels > 0; --levels) {
      SumLevel& level = primitive_.order.emplace_back();
      for (const int axis : shuffled(summed)) {
        const int64_t extent = primitive_.space[axis];
        if (!one_in(3)) level.cuts.push_back({axis, between(1, one_in(2) ? extent : 3)});
      }
      level.group = one_in(2) ? between(2, 4) : 0;
      level.carries_on = levels == 1 && one_in(3);
    }
  }

  Primitive primitive_;
  std::vector<int> names_;
  std::mt19937 generator_;
  Problem problem_;
};

/// Visits every place of the space, and nothing cleverer.
class PlainLoops {
 public:
  explicit PlainLoops(const Problem& problem)
      : problem_(problem), primitive_(problem.dataflow.primitives[0]) {}

  std::vector<float> totals() const {
    const Access& output = primitive_.outputs[0];
    std::map<int64_t, Terms> terms;
    const Box whole = Box::whole(primitive_.space);
    PerAxis index{};
    do {
      terms[*place_of(output, index)].push_back(index);
    } while (whole.advance(index));

    std::vector<float> totals;
    for (const auto& [place, own] : terms) {
      const float total = primitive_.kind == Kind::map ? input(0, own[0]) - input(1, own[0])
                                                       : sum(own, primitive_.order);
      totals.push_back(round_to(problem_.dataflow.tensors.back().format, total));
    }
    return totals;
  }

 private:
  using Terms = std::vector<PerAxis>;  ///< In row-major order.

  std::optional<int64_t> place_of(const Access& access, const PerAxis& index) const {
    const Shape& shape = problem_.dataflow.tensors[access.tensor].shape;
    int64_t place = 0;
    for (int axis = 0; axis < std::ssize(shape); ++axis) {
      int64_t along = index[access.axes[axis]];
      for (const Window& window : access.windows) {
        if (window.axis != axis) continue;
        along = window.index(along, window.tap < 0 ? 0 : index[window.tap], shape[axis]);
      }
      if (along == Window::kPadding) return std::nullopt;
      place = place * shape[axis] + along;
    }
    return place;
  }

  float input(int number, const PerAxis& index) const {
    const std::optional<int64_t> place = place_of(primitive_.inputs[number], index);
    return place ? problem_.values[number][*place] : identity_of(primitive_.combine);
  }

  float go_on(float total, const Terms& terms) const {
    for (const PerAxis& at : terms) {
      if (primitive_.kind == Kind::contract) {
        total = multiply_add(primitive_.sum_format, total, input(0, at), input(1, at));
      } else if (primitive_.kind == Kind::reduce) {
        total = combine(primitive_.combine, total, input(0, at));
      } else if (input(0, at) == static_cast<float>(at[primitive_.index_axis])) {
        total += input(1, at);
      }
    }
    return primitive_.combine == Combine::sum ? block_result(total) : total;
  }

  float sum(const Terms& terms, std::span<const SumLevel> order) const {
    float total = identity_of(primitive_.combine);
    if (order.empty()) return go_on(total, terms);

    const SumLevel& level = order[0];
    std::map<std::vector<int64_t>, Terms> blocks;
    for (const PerAxis& term : terms) {
      std::vector<int64_t> block;
      for (const auto [axis, size] : level.cuts)
        block.push_back((term[axis] - terms[0][axis]) / size);
      blocks[block].push_back(term);
    }
    if (level.carries_on) {
      for (const auto& [number, block] : blocks) total = go_on(total, block);
      return total;
    }
    std::vector<float> sums;
    for (const auto& [number, block] : blocks) sums.push_back(sum(block, order.subspan(1)));
    while (sums.size() > 1) sums = chains_of(sums, level.group > 0 ? level.group : sums.size());
    return sums[0];
  }

  std::vector<float> chains_of(const std::vector<float>& sums, size_t links) const {
    std::vector<float> chains;
    for (size_t i = 0; i < sums.size(); ++i) {
      if (i % links == 0) {
        chains.push_back(sums[i]);
      } else {
        chains.back() = combine(primitive_.combine, chains.back(), sums[i]);
      }
    }
    return chains;
  }

  const Problem& problem_;
  const Primitive& primitive_;
};

bool engine_agrees(const Primitive& primitive, const std::vector<int>& names, int seed,
                   bool with_windows = false) {
  const Problem problem = ProblemMaker(primitive, names, seed).make(with_windows);
  const std::vector<float> expected = PlainLoops(problem).totals();
  bool agrees = true;
  std::optional<NumericCounts> first_counts;
  for (const int threads : {1, 2}) {
    ValuesEngine engine(problem.dataflow, threads);
    on_every_target([&] {
      TensorValues values = problem.values;
      const NumericCounts counts = total_of(engine.run(values, {}).layers[0]);
      if (!first_counts) first_counts = counts;
      agrees &= identical(values.back(), expected) && counts == *first_counts;
    });
  }
  return agrees;
}

/// Up to `most` axes, of which any one may be long.
Shape any_space(int most) {
  Shape space(pick(1, most));
  for (int64_t& extent : space) extent = pick(1, 5);
  space[pick(0, static_cast<int>(space.size()) - 1)] = pick(1, 140);
  return space;
}

int any_seed() { return pick(0, 999'999); }

TEST_CASE("any contraction keeps the order of its sums") {
  CHECK(rc::check([] {
    const Shape space = any_space(5);
    std::vector<int> names(space.size());
    for (int& name : names) {
      name = pick(0, 2) == 0 ? pick(0, kA | kB | kOut)
                             : *rc::gen::element(kA | kB, kA | kOut, kB | kOut);
    }
    return engine_agrees({Kind::contract, space}, names, any_seed(), pick(0, 1) == 1);
  }));
}

TEST_CASE("any batch of matrix products keeps the order of its sums") {
  CHECK(rc::check([] {
    const Shape space{pick(1, 2), pick(2, 20), pick(1, 4), pick(1, 9), pick(2, 40)};
    return engine_agrees({Kind::contract, space},
                         {kA | kB | kOut, kA | kOut, kA | kB, kA | kB, kB | kOut}, any_seed(),
                         pick(0, 2) == 0);
  }));
}

TEST_CASE("any reduction keeps the order of its sums") {
  CHECK(rc::check([] {
    const Shape space = any_space(4);
    std::vector<int> names(space.size());
    for (int& name : names) name = (pick(0, 4) > 0 ? kA : 0) | pick(0, 1) * kOut;
    const Combine how = *rc::gen::element(Combine::sum, Combine::sum, Combine::maximum);
    return engine_agrees({.kind = Kind::reduce, .space = space, .combine = how}, names, any_seed(),
                         pick(0, 1) == 1);
  }));
}

TEST_CASE("any lookup gives the sums of its one-hot space, in their order") {
  CHECK(rc::check([] {
    const Shape space = any_space(4);
    std::vector<int> names(space.size());
    for (int& name : names) name = pick(0, 1) == 0 ? pick(0, kA | kB | kOut) : kA | kB;
    const int index_axis = pick(0, static_cast<int>(space.size()) - 1);
    names[index_axis] = *rc::gen::element(+kB, +kOut, +kOut, kB | kOut);
    return engine_agrees({.kind = Kind::lookup, .space = space, .index_axis = index_axis}, names,
                         any_seed());
  }));
}

TEST_CASE("a map reads through any windows") {
  CHECK(rc::check([] {
    const Shape space = any_space(4);
    std::vector<int> names(space.size());
    for (int& name : names) name = pick(0, kA | kB) | kOut;
    return engine_agrees({Kind::map, space}, names, any_seed(), true);
  }));
}

TEST_CASE("primitives that are large enough to share between threads keep their order") {
  const Primitive maximum{.kind = Kind::reduce, .space = {100, 1000}, .combine = Combine::maximum};
  const std::vector product{kA | kOut, kA | kB, kB | kOut};
  for (const int seed : {1, 2, 3, 4}) {
    CAPTURE(seed);
    const bool windows = seed % 2 == 0;
    CHECK(engine_agrees({Kind::contract, {101, 40, 131}}, product, seed, windows));
    CHECK(engine_agrees({Kind::contract, {13, 700, 35}}, product, seed, windows));
    CHECK(engine_agrees({Kind::reduce, {20, 30, 300}}, {kA, kA, kA | kOut}, seed, windows));
    CHECK(engine_agrees(maximum, {kA | kOut, kA}, seed, windows));
    CHECK(engine_agrees({Kind::map, {2, 40, 900}}, {kA | kOut, kA | kB | kOut, kA | kOut}, seed,
                        windows));
  }
}

TEST_CASE("a lookup never walks its one-hot space") {
  const int64_t words = 1 << 20, tokens = 1 << 14;
  const Dataflow dataflow{{"embedding"},
                          {{.shape = {tokens}, .lifetime = Lifetime::input},
                           {.shape = {tokens}, .lifetime = Lifetime::input},
                           {.shape = {words}, .lifetime = Lifetime::output}},
                          {{.kind = Kind::lookup,
                            .space = {tokens, words},
                            .inputs = {{0, {0}}, {1, {0}}},
                            .outputs = {{2, {1}}},
                            .index_axis = 1}}};
  TensorValues values{std::vector<float>(tokens, 77), std::vector<float>(tokens, 1), {}};
  ValuesEngine(dataflow, 1).run(values, {});
  CHECK(values[2][77] == tokens);
  CHECK(std::ranges::count(values[2], 0.0f) == words - 1);
}

}  // namespace
}  // namespace wafersim::testing
