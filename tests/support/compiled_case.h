#pragma once

#include <fmt/format.h>

#include <random>
#include <string>

#include "base/chip_file.h"
#include "graph/step/step_graph.h"
#include "mapping/compile.h"
#include "tests/support/random_model.h"

namespace wafersim::testing {

/// A workload in the few keys that mapping and timing depend on.
struct Case {
  std::string model;
  std::string precision = "{}";
  std::string optimizer = "sgd";
  std::string arch = "cs2";
  std::string arch_overrides = "{}";
  Mode mode = Mode::train;
  int64_t batch = 8;
  MappingOptions options;
  double weight_sparsity = 0;

  std::string describe() const {
    const Size grid = options.grid.value_or(Size{});
    return fmt::format(
        "model: {}\nprecision: {}\noptimizer: {}\narch: {} {}\n{} batch {}, {} on {}x{}, {} "
        "systems, {} stages, sparsity {}",
        model, precision, optimizer, arch, arch_overrides, kModeNames[static_cast<int>(mode)],
        batch, options.execution ? name_of(*options.execution) : "auto", grid.width, grid.height,
        options.systems, options.least_stages, weight_sparsity);
  }

  Chip chip() const { return load_chip(yaml(arch), yaml(arch_overrides)); }

  StepGraph step_graph() const {
    Model network = read_model(yaml(model));
    network.weight_sparsity = weight_sparsity;
    return build_step_graph(network, read_precision(yaml(precision), network, chip().numerics),
                            read_optimizer(yaml(optimizer)), mode, batch);
  }

  Program program() const { return compile(step_graph().graph, chip(), options); }

 private:
  static Setting yaml(const std::string& text) { return Setting::parse(text, "test"); }
};

inline std::string mlp(int inputs, const std::vector<int>& widths) {
  std::vector<std::string> layers;
  for (const int width : widths) {
    layers.push_back(fmt::format("{{type: dense, units: {}, activation: relu}}", width));
  }
  return fmt::format("{{input: {{shape: [{}]}}, layers: [{}], loss: mean_squared_error}}", inputs,
                     fmt::join(layers, ", "));
}

/// Draws small networks, batches, grids and chips.
class RandomCases {
 public:
  explicit RandomCases(uint32_t seed) : random_(seed) {}

  Case next() {
    const Execution execution = one_in(2) ? Execution::pipeline : Execution::weight_streaming;
    return {
        .model = model(),
        .precision = pick({"{}", "{loss_scale: dynamic}", "{policy: float32}", "{policy: float16}",
                           "{policy: mixed_bfloat16}", "{policy: mixed_cbfloat16, loss_scale: 8}"}),
        .optimizer = pick({"sgd", "{type: sgd, momentum: 0.9}", "adam", "rmsprop"}),
        .arch = pick({"cs2", "cs2", "cs3"}),
        .arch_overrides =
            one_in(2) ? "{}"
                      : pick({"{fabric: {hop_latency: 5}}", "{pe: {lanes: 1}}",
                              "{fabric: {link_bits: 16}}", "{fabric: {link_bits: 64}}",
                              "{fabric: {buffer_flits: 1}}", "{pe: {background_threads: 4}}",
                              "{io: {bytes_per_second: 1e9}}"}),
        .mode = one_in(4) ? (one_in(2) ? Mode::eval : Mode::predict) : Mode::train,
        .batch = between(1, 40),
        .options = {.execution = execution,
                    .grid = Size{between(1, 14), between(1, 14)},
                    .systems =
                        execution == Execution::weight_streaming && one_in(4) ? between(2, 5) : 1,
                    .least_stages = between(1, 4)},
    };
  }

  /// The same with a graph of every kind of layer, and so with fewer samples.
  Case next_graph() {
    Case drawn = next();
    drawn.model = RandomModel(random_(), between(2, 6)).text();
    drawn.batch = between(1, 6);
    return drawn;
  }

  /// Gives a case formats, roundings, accumulators and a matrix unit that few workloads have.
  Case with_rare_arithmetic(Case drawn) {
    drawn.arch_overrides = fmt::format(
        "{{numerics: {{formats: {{float16: {}, bfloat16: {}, "
        "e3m4: {{exponent_bits: 3, fraction_bits: 4, infinity: false, overflow: saturate}}, "
        "e5m6: {{exponent_bits: 5, fraction_bits: 6, bias: 9, subnormals: flushed}}, "
        "e8m10: {{exponent_bits: 8, fraction_bits: 10}}}}, {}}}}}",
        pick({"{}", "{overflow: saturate, nan: zero}"}), pick({"{}", "{subnormals: flushed}"}),
        pick({"", "", "matrix_format: bfloat16",
              "matrix_format: float16, precision_mode: allow_fp32_to_fp16, status_flag: true"}));
    drawn.precision =
        fmt::format("{{policy: {}, rounding: {}, accumulate: {}, loss_scale: {}}}",
                    pick({"float32", "bfloat16", "float16", "mixed_float16", "mixed_bfloat16",
                          "mixed_float8_e4m3", "mixed_float8_e5m2", "float8_e5m2", "mixed_e3m4",
                          "e5m6", "mixed_e8m10"}),
                    pick({"nearest_even", "stochastic"}),
                    pick({"float32", "mixed", "bfloat16", "float16", "e5m6"}), pick({"none", "8"}));
    if (one_in(6)) drawn.weight_sparsity = 0.5;
    return drawn;
  }

 private:
  int between(int least, int most) {
    return least + static_cast<int>(random_() % (most - least + 1));
  }
  bool one_in(int chances) { return between(1, chances) == 1; }
  std::string pick(std::initializer_list<const char*> choices) {
    return choices.begin()[between(0, static_cast<int>(choices.size()) - 1)];
  }

  std::string model() {
    std::vector<std::string> layers;
    const bool has_rows = one_in(5);
    const std::string shape = has_rows ? fmt::format("{}, {}", between(2, 4), between(1, 9))
                                       : std::to_string(between(1, 48));
    if (one_in(6)) layers.emplace_back("{type: dropout, rate: 0.25}");
    for (int hidden = between(0, 3); hidden > 0; --hidden) {
      layers.push_back(fmt::format("{{type: dense, units: {}, activation: {}, use_bias: {}}}",
                                   between(1, has_rows ? 12 : 64),
                                   pick({"relu", "relu", "tanh", "linear", "gelu", "softmax"}),
                                   !one_in(5)));
      if (one_in(6)) layers.emplace_back("{type: dropout, rate: 0.5}");
    }
    if (has_rows) layers.emplace_back("{type: flatten}");
    layers.push_back(fmt::format("{{type: dense, units: {}}}", between(2, 12)));
    return fmt::format(
        "{{input: {{shape: [{}]}}, layers: [{}], loss: {}}}", shape, fmt::join(layers, ", "),
        pick({"softmax_cross_entropy", "mean_squared_error", "mean_absolute_error"}));
  }

  std::mt19937 random_;
};

}  // namespace wafersim::testing
