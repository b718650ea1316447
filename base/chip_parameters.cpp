#include "base/chip_parameters.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <limits>
#include <utility>

#include "base/numerics_file.h"

namespace wafersim {
namespace {

constexpr int kMostCycles = 100'000;
constexpr int kMostUnits = 4096;
constexpr int kMostLinkBits = 65536;
constexpr int64_t kMostSramBytes = int64_t{1} << 30;
constexpr int64_t kMostCount = std::numeric_limits<int64_t>::max();
constexpr double kMostRate = 1e18;
constexpr double kMostCoefficient = 1e9;

/// The names of an enum's values, in their order. Each value may also have a second spelling.
template <size_t kValues, size_t kSpellings = 1>
struct EnumNames {
  std::array<std::string_view, kValues * kSpellings> names;
};

constexpr EnumNames<2> kRouterNames{{"colour", "packet"}};
constexpr EnumNames<3> kPeKindNames{{"dataflow", "systolic", "cube"}};
constexpr EnumNames<3, 2> kStationaryNames{
    {"ws", "os", "is", "weight_stationary", "output_stationary", "input_stationary"}};

void visit_fabric(auto& fabric, auto& visit) {
  visit("router", fabric.router, kRouterNames);
  visit("width", fabric.width, 1, kMostFabricSide);
  visit("height", fabric.height, 1, kMostFabricSide);
  visit("hop_latency", fabric.hop_latency, 1, 1000);
  visit("buffer_flits", fabric.buffer_flits, 1, kMostUnits);
  if (fabric.router == RouterKind::packet) {
    visit("flit_bits", fabric.link_bits, 1, kMostLinkBits);
    visit("virtual_channels", fabric.virtual_channels, 1, kMostVirtualChannels);
    visit("injection_latency", fabric.injection_latency, 1, 1000);
    visit("ejection_latency", fabric.ejection_latency, 1, 1000);
    visit("credit_latency", fabric.credit_latency, 1, 1000);
  } else {
    visit("link_bits", fabric.link_bits, 1, kMostLinkBits);
    visit("link_duty", fabric.link_duty, 0.001, 1);
    visit("colours", fabric.colours, 1, 32);
    visit("ramp_latency", fabric.ramp_latency, 1, 1000);
    visit("route_switch_cycles", fabric.route_switch_cycles, 0, kMostCycles);
  }
}

void visit_dataflow_lanes(auto& pe, auto& visit) {
  visit("runtime_bytes", pe.runtime_bytes, 0, kMostSramBytes);
  visit("instruction_bytes", pe.instruction_bytes, 0, kMostUnits);
  visit("float32_multipliers", pe.float32_multipliers, 1, kMostUnits);
  visit("compare_lanes", pe.compare_lanes, 1, kMostUnits);
  visit("sram_banks", pe.sram_banks, 1, kMostUnits);
  visit("data_task_cycles", pe.data_task_cycles, 0, kMostCycles);
}

void visit_matrix_units(PeKind kind, auto& matrix, auto& visit) {
  visit("matrix_units", matrix.count, 1, 64);
  visit("array_rows", matrix.rows, 1, kMostUnits);
  visit("array_cols", matrix.cols, 1, kMostUnits);
  visit("operand_bits", matrix.operand_bits, 16, 32);
  visit("takes_every_product", matrix.takes_every_product);
  if (kind == PeKind::systolic) {
    visit("dataflow", matrix.stationary, kStationaryNames);
    visit("double_buffered", matrix.double_buffered);
    return;
  }
  visit("array_depth", matrix.depth, 1, kMostUnits);
  // Each half of a buffer holds at least what the cube takes, or gives, in a cycle.
  const int64_t side = std::max(matrix.rows, matrix.cols);
  visit("operand_buffer_bytes", matrix.operand_buffer_bytes,
        2 * side * matrix.depth * ((matrix.operand_bits + 7) / 8), kMostSramBytes);
  visit("result_buffer_bytes", matrix.result_buffer_bytes,
        int64_t{2} * matrix.rows * matrix.cols * int{sizeof(float)}, kMostSramBytes);
  visit("buffer_bytes_per_cycle", matrix.buffer_bytes_per_cycle, 0.001, 1e6);
}

void visit_vector_unit(auto& vector, auto& visit) {
  visit("sublanes", vector.sublanes, 1, kMostUnits);
  visit("lane_bits", vector.lane_bits, 16, 32);
  visit("lane_granule", vector.lane_granule, 1, kMostUnits);
  visit("vector_alus", vector.alus, 1, 64);
  visit("lane_reduction_cycles", vector.lane_reduction_cycles, 0, kMostCycles);
}

void visit_pe(auto& pe, auto& visit) {
  visit("kind", pe.kind, kPeKindNames);
  visit("sram_bytes", pe.sram_bytes, 1, kMostSramBytes);
  visit("lanes", pe.lanes, 1, kMostUnits);
  if (pe.kind == PeKind::dataflow) {
    visit_dataflow_lanes(pe, visit);
  } else {
    visit_matrix_units(pe.kind, pe.matrix, visit);
    visit_vector_unit(pe.vector, visit);
    visit("kernel_cycles", pe.kernel_cycles, 0, kMostCycles);
  }
  visit("divide_operations", pe.divide_operations, 1, kMostUnits);
  visit("transcendental_operations", pe.transcendental_operations, 1, kMostUnits);
  visit("sram_bytes_per_cycle", pe.sram_bytes_per_cycle, 0.001, 1e6);
  visit("result_latency", pe.result_latency, 1, 1000);
  visit("dependent_cycles", pe.dependent_cycles, 1, kMostCycles);
  visit("load_cycles", pe.load_cycles, 1, kMostCycles);
  visit("issue_cycles", pe.issue_cycles, 0, kMostCycles);
  visit("setup_cycles", pe.setup_cycles, 0, kMostCycles);
  visit("launch_cycles", pe.launch_cycles, 0, kMostCycles);
  visit("task_switch_cycles", pe.task_switch_cycles, 0, kMostCycles);
  visit("branch_cycles", pe.branch_cycles, 0, kMostCycles);
  visit("background_threads", pe.background_threads, 1, 32);
  visit("input_queue_words", pe.input_queue_words, 1, kMostUnits);
  visit("output_queue_words", pe.output_queue_words, 1, kMostUnits);
}

void visit_weight_store(auto& io, auto& visit) {
  visit("store_bytes_per_second", io.store_bytes_per_second, 1e3, kMostRate);
  visit("store_bytes", io.store_bytes, 0, kMostCount);
  visit("store_layer_seconds", io.store_layer_seconds, 0, 10);
  visit("tree_level_seconds", io.tree_level_seconds, 0, 10);
}

void visit_hbm(auto& hbm, auto& visit) {
  visit("bytes", hbm.bytes, 1, kMostCount);
  visit("bytes_per_second", hbm.bytes_per_second, 1e3, kMostRate);
  visit("duty", hbm.duty, 0.001, 1);
  visit("latency_cycles", hbm.latency_cycles, 0, kMostCycles);
  visit("cache_bytes", hbm.cache_bytes, 0, kMostCount);
  visit("cache_bytes_per_second", hbm.cache_bytes_per_second, hbm.cache_bytes > 0 ? 1e3 : 0,
        kMostRate);
}

void visit_cluster(auto& cluster, auto& visit) {
  visit("dimensions", cluster.dimensions, 1, 6);
  visit("most_chips", cluster.most_chips, 1, 1 << 20);
  visit("link_bytes_per_second", cluster.link_bytes_per_second, 1e3, kMostRate);
  visit("link_latency_seconds", cluster.link_latency_seconds, 0, 10);
}

void visit_area(const Chip& chip, auto& area, auto& visit) {
  visit("link_um2_per_bit", area.link_um2_per_bit, 1e-6, kMostCoefficient);
  visit("buffer_um2_per_bit", area.buffer_um2_per_bit, 0, kMostCoefficient);
  visit("fill", area.fill, 0.001, 1);
  visit("periphery_mm2", area.periphery_mm2, 0, kMostCoefficient);
  if (chip.fabric.router == RouterKind::packet) return;
  visit("sram_um2_per_byte", area.sram_um2_per_byte, 0, kMostCoefficient);
  visit("lane_um2", area.lane_um2, 0, kMostCoefficient);
  visit("multiplier_um2", area.multiplier_um2, 0, kMostCoefficient);
  visit("control_um2", area.control_um2, 0, kMostCoefficient);
}

void visit_energy(const Chip& chip, auto& energy, auto& visit) {
  const auto cost = [&](std::string_view key, auto& value) {
    visit(key, value, 0, kMostCoefficient);
  };
  visit("volts", energy.volts, 0.1, 10);
  visit("volts_at_hz", energy.volts_at_hz, 1e3, 1e12);
  visit("volts_per_ghz", energy.volts_per_ghz, 0, 10);
  cost("leakage_watts_per_mm2", energy.leakage_watts_per_mm2);
  cost("clock_pj_per_mm2", energy.clock_pj_per_mm2);
  cost("hop_pj_per_bit", energy.hop_pj_per_bit);
  cost("hop_pj_per_bit_mm", energy.hop_pj_per_bit_mm);
  if (chip.fabric.router == RouterKind::packet) return;
  cost("add16_pj", energy.add16_pj);
  cost("add32_pj", energy.add32_pj);
  cost("multiply16_pj", energy.multiply16_pj);
  cost("multiply32_pj", energy.multiply32_pj);
  cost("sram_pj_per_byte", energy.sram_pj_per_byte);
  cost("sram_pj_per_byte_mm", energy.sram_pj_per_byte_mm);
  cost("host_pj_per_byte", energy.host_pj_per_byte);
  cost("cluster_pj_per_byte", energy.cluster_pj_per_byte);
  cost("port_idle_pj_per_byte", energy.port_idle_pj_per_byte);
  cost("system_watts", energy.system_watts);
  if (chip.pe.kind == PeKind::dataflow) return cost("store_pj_per_byte", energy.store_pj_per_byte);
  cost("matrix16_pj", energy.matrix16_pj);
  cost("matrix32_pj", energy.matrix32_pj);
  cost("cache_pj_per_byte", energy.cache_pj_per_byte);
  cost("hbm_pj_per_byte", energy.hbm_pj_per_byte);
}

void visit_costs(auto& chip, auto& visit) {
  visit.group("area", [&] { visit_area(chip, chip.area, visit); });
  visit.group("energy", [&] { visit_energy(chip, chip.energy, visit); });
}

/// Every parameter that the chip uses, with its key and its sensible values. Reading and describing
/// both walk this.
void visit_parameters(auto& chip, auto& visit) {
  visit("clock_hz", chip.clock_hz, 1e3, 1e12);
  visit.group("fabric", [&] { visit_fabric(chip.fabric, visit); });
  if (chip.fabric.router == RouterKind::packet) return visit_costs(chip, visit);
  visit.group("pe", [&] { visit_pe(chip.pe, visit); });
  const bool is_wafer = chip.pe.kind == PeKind::dataflow;
  visit.group("io", [&] {
    visit("bytes_per_second", chip.io.bytes_per_second, 1e3, kMostRate);
    if (is_wafer) visit_weight_store(chip.io, visit);
  });
  if (!is_wafer) {
    visit.group("hbm", [&] { visit_hbm(chip.hbm, visit); });
    visit.group("cluster", [&] { visit_cluster(chip.cluster, visit); });
  }
  visit_costs(chip, visit);
  visit("numerics", chip.numerics);
  visit("rules", chip.rules, &ChipVocabulary::rules);
}

using Names = std::vector<std::string_view> ChipVocabulary::*;

class Reader {
 public:
  Reader(Section& top, const ChipVocabulary& vocabulary)
      : section_(&top), vocabulary_(vocabulary) {}

  void group(std::string_view key, const std::function<void()>& visit_members) {
    Section inner = section_->section(key);
    Section* outer = std::exchange(section_, &inner);
    visit_members();
    section_ = outer;
    inner.finish();
  }

  template <std::integral Integer>
  void operator()(std::string_view key, Integer& value, int64_t least, int64_t most) {
    value = static_cast<Integer>(section_->require(key).integer(least, most));
  }

  void operator()(std::string_view key, double& value, double least, double most) {
    value = section_->require(key).number(least, most);
  }

  void operator()(std::string_view key, bool& value) { value = section_->require(key).boolean(); }

  /// The first value is the default.
  template <typename Enum, size_t kValues, size_t kSpellings>
  void operator()(std::string_view key, Enum& value, const EnumNames<kValues, kSpellings>& known) {
    if (const auto name = section_->find(key))
      value = static_cast<Enum>(name->choice(known.names) % kValues);
  }

  void operator()(std::string_view key, std::vector<int>& values, int least, int most) {
    const Setting list = section_->require(key);
    for (const Setting& item : list.items())
      values.push_back(static_cast<int>(item.integer(least, most)));
    if (values.empty()) list.refuse("the list is empty", "give at least one number");
  }

  void operator()(std::string_view key, NumericsSpec& numerics) {
    numerics = read_numerics(section_->section(key));
  }

  void operator()(std::string_view key, std::vector<std::string>& values, Names names) {
    const auto list = section_->find(key);
    if (!list) return;
    for (const Setting& item : list->items()) {
      const std::string name = read_name(item, names);
      if (std::ranges::count(values, name) > 0)
        item.refuse(name + " is listed twice", "remove one");
      values.push_back(name);
    }
  }

 private:
  std::string read_name(const Setting& name, Names names) const {
    const auto& known = vocabulary_.*names;
    return known.empty() ? name.text() : std::string(known[name.choice(known)]);
  }

  Section* section_;
  const ChipVocabulary& vocabulary_;
};

class Describer {
 public:
  void group(std::string_view key, const std::function<void()>& visit_members) {
    const std::string outer = std::exchange(prefix_, fmt::format("{}{}.", prefix_, key));
    visit_members();
    prefix_ = outer;
  }

  void operator()(std::string_view key, const auto& value, auto... /*limits*/) {
    text_ += fmt::format("{}{}: {}\n", prefix_, key, value);
  }

  template <typename Enum, size_t kValues, size_t kSpellings>
  void operator()(std::string_view key, const Enum& value, EnumNames<kValues, kSpellings> known) {
    (*this)(key, known.names[static_cast<size_t>(value)]);
  }

  void operator()(std::string_view /*key*/, const NumericsSpec& numerics) {
    text_ += describe(numerics);
  }

  template <typename Item>
  void operator()(std::string_view key, const std::vector<Item>& values, auto... /*limits*/) {
    (*this)(key, fmt::format("[{}]", fmt::join(values, ", ")));
  }

  const std::string& text() const { return text_; }

 private:
  std::string prefix_;
  std::string text_;
};

}  // namespace

void read_parameters(Section& keys, const ChipVocabulary& vocabulary, Chip& chip) {
  Reader reader(keys, vocabulary);
  visit_parameters(chip, reader);
}

std::string describe(const Chip& chip) {
  Describer describer;
  visit_parameters(chip, describer);
  return describer.text();
}

}  // namespace wafersim
