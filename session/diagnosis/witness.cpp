#include "session/diagnosis/witness.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/units.h"

namespace wafersim {
namespace {

PerAxis index_of(int64_t place, const Shape& shape) {
  PerAxis index{};
  for (size_t axis = shape.size(); axis-- > 0; place /= shape[axis])
    index[axis] = place % shape[axis];
  return index;
}

/// What a map reads at an index of its space.
float operand_at(const OpTrace& trace, const Access& input, const PerAxis& index) {
  const Shape& shape = trace.step.as_run.tensors[input.tensor].shape;
  int64_t place = 0;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    int64_t along = index[input.axes[axis]];
    const auto window = std::ranges::find(input.windows, axis, &Window::axis);
    if (window != input.windows.end()) {
      along =
          window->index(along, window->tap == Window::kNoTap ? 0 : index[window->tap], shape[axis]);
      if (along == Window::kPadding) return 0;
    }
    place = place * shape[axis] + along;
  }
  return (*trace.values[input.tensor].run)[place];
}

double largest_magnitude(const std::vector<float>& values) {
  float largest = 0;
  for (const float value : values) largest = std::max(largest, std::abs(value));
  return largest;
}

std::vector<double> operands_at(const OpTrace& trace, int64_t place) {
  const Primitive& op = trace.op();
  std::vector<double> operands;
  for (const Access& input : op.inputs) {
    operands.push_back(op.kind == Primitive::Kind::map
                           ? operand_at(trace, input, index_of(place, op.space))
                           : largest_magnitude(*trace.values[input.tensor].run));
  }
  return operands;
}

std::string number(double value) {
  return std::isnan(value) ? "NaN" : fmt::format("{:.7g}", value);
}

/// The name of an input, a scalar or a weight, if the op only rounds one.
std::optional<std::string> name_of_rounded(const OpTrace& trace) {
  if (function_of(trace.op()) != Function::cast) return std::nullopt;
  const Tensor& source = trace.step.as_run.tensors[trace.op().inputs[0].tensor];
  if (source.lifetime == Lifetime::variable) return source.name;
  if (source.lifetime == Lifetime::input) return source.name.substr(0, source.name.find('/'));
  return std::nullopt;
}

std::string name_of_op(const Primitive& op) {
  if (const auto function = function_of(op)) return std::string(name_of(*function));
  if (op.kind == Primitive::Kind::contract) return "product";
  return op.combine == Combine::sum ? "sum" : "largest";
}

std::string formula(Function function, const std::vector<double>& operands) {
  constexpr std::pair<Function, const char*> kSigns[] = {{Function::add, " + "},
                                                         {Function::subtract, " - "},
                                                         {Function::multiply, " * "},
                                                         {Function::divide, " / "}};
  const auto numbers = operands | std::views::transform(number);
  for (const auto& [signed_function, sign] : kSigns) {
    if (function == signed_function) return fmt::format("{}", fmt::join(numbers, sign));
  }
  return fmt::format("{}({})", name_of(function), fmt::join(numbers, ", "));
}

std::string sum_in_words(const OpTrace& trace, const std::vector<double>& operands) {
  const Primitive& op = trace.op();
  const int64_t terms = element_count(op.space) / element_count(trace.tensor().shape);
  const std::string sizes = op.kind == Primitive::Kind::contract
                                ? formula(Function::multiply, operands)
                                : number(operands.back());
  if (terms == 1) return "a product of up to " + sizes;
  return fmt::format("a sum of {} terms of up to {}", format_exact(terms), sizes);
}

std::string in_words(const OpTrace& trace, const Witness& witness) {
  const std::string exact = number(witness.exact);
  const std::string result = number(witness.result);
  const Primitive& op = trace.op();
  const std::string rounding =
      op.sum_format == kFloat32
          ? fmt::format("which is {} in {}", result, name_of(trace.tensor().format))
          : fmt::format("but comes to {} with running sums in {}", result, name_of(op.sum_format));
  const std::string rest = result == exact ? exact : fmt::format("{}, {}", exact, rounding);

  const std::string becomes =
      fmt::format("{} is {} in {}", exact, result, name_of(trace.tensor().format));

  const auto function = function_of(op);
  if (const auto name = name_of_rounded(trace)) return fmt::format("{} holds {}", *name, rest);
  if (function == Function::constant) return "the constant " + becomes;
  if (function == Function::cast) return "the value " + becomes;
  return fmt::format(
      "{} is {}",
      function ? formula(*function, witness.operands) : sum_in_words(trace, witness.operands),
      rest);
}

Witness witness_at(const OpTrace& trace, int64_t place) {
  Witness witness{.op = name_of_op(trace.op()),
                  .operands = operands_at(trace, place),
                  .exact = trace.exact()[place],
                  .result = (*trace.result().run)[place]};
  witness.text = in_words(trace, witness);
  return witness;
}

/// The first place with the highest score.
int64_t best_place(const OpTrace& trace, const auto& score) {
  const auto places = std::views::iota(int64_t{0}, std::ssize(*trace.result().run));
  return *std::ranges::max_element(places, {}, score);
}

}  // namespace

Witness witness_of_range(const OpTrace& trace) {
  const std::vector<float>& run = *trace.result().run;
  const std::vector<float>& exact = trace.exact();
  const float largest = trace.tensor().format.largest();
  return witness_at(trace, best_place(trace, [&](int64_t place) {
                      if (std::isfinite(run[place]) && std::abs(exact[place]) <= largest) return 0;
                      if (trace.op().kind != Primitive::Kind::map) return 1;
                      const std::vector<double> operands = operands_at(trace, place);
                      const auto any = [&](auto is) { return std::ranges::any_of(operands, is); };
                      if (any([](double x) { return std::isnan(x); })) return 1;
                      const bool passed_on =
                          !std::isnan(exact[place]) && any([](double x) { return std::isinf(x); });
                      return passed_on ? 1 : 2;
                    }));
}

Witness witness_of_error(const OpTrace& trace) {
  const std::vector<float>& run = *trace.result().run;
  const std::vector<float>& exact = trace.exact();
  return witness_at(trace, best_place(trace, [&](int64_t place) {
                      return std::fmax(std::abs(run[place] - exact[place]), 0.0f);
                    }));
}

Witness witness_of_underflow(const OpTrace& trace) {
  const std::vector<float>& run = *trace.result().run;
  const std::vector<float>& exact = trace.exact();
  return witness_at(trace, best_place(trace, [&](int64_t place) {
                      return run[place] == 0 ? std::fmax(std::abs(exact[place]), 0.0f) : 0;
                    }));
}

Witness witness_of_stall(const OpTrace& trace) {
  const std::vector<float>& old = *trace.values[trace.role().replaces].run;
  const std::vector<float>& next = *trace.result().run;
  const std::vector<float>& exact = *trace.result().local;
  const int64_t place = best_place(trace, [&](int64_t i) {
    return next[i] == old[i] ? std::fmax(std::abs(exact[i] - old[i]), 0.0f) : 0;
  });
  const double step = double(exact[place]) - old[place];
  return {.op = "update",
          .operands = {old[place], step},
          .exact = exact[place],
          .result = next[place],
          .text = fmt::format("{} holds {}, and a step of {:.3g} leaves it there in {}",
                              trace.tensor().name, number(old[place]), step,
                              name_of(trace.tensor().format))};
}

}  // namespace wafersim
