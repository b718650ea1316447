#include <algorithm>
#include <cmath>

#include "base/chip_file.h"
#include "base/shipped.h"
#include "tests/support/refusal.h"
#include "tests/support/scratch.h"

namespace wafersim {
namespace {

Chip chip(const std::string& name) { return load_chip(Setting::parse(name, "--arch")); }

/// A shipped chip as `--set KEY=VALUE` changes it.
Chip chip_with(const std::string& name, const std::string& key, const std::string& value,
               const ChipVocabulary& names = {}) {
  const Setting workload = Setting().with(key, Setting::parse(value, "--set"));
  return load_chip(Setting::parse(name, "--arch"), Section(workload).find("arch"), names);
}

Chip cs2_with(const std::string& key, const std::string& value, const ChipVocabulary& names = {}) {
  return chip_with("cs2", key, value, names);
}

TEST_CASE("every shipped chip loads, and differs from the others") {
  std::vector<std::string> seen;
  for (const ChipListing& listing : shipped_chips()) {
    const Chip loaded = chip(listing.name);
    CHECK(loaded.name == listing.name);
    CHECK(std::ranges::count(seen, describe(loaded)) == 0);
    seen.push_back(describe(loaded));
  }
  CHECK(seen.size() >= 3);

  const Chip cs3 = chip("cs3");
  CHECK(cs3.clock_hz == 750e6);
  CHECK(cs3.fabric.hop_latency == 2);
  CHECK(cs3.fabric.colours == 24);
  CHECK(cs3.io.store_bytes == 4'000'000'000'000);
  CHECK(cs3.numerics.loss_scaling[0].spec.minimum == 0x1p-14);
}

TEST_CASE("docs/chips.md explains every key") {
  const std::string page = read_file(WAFERSIM_SOURCE_DIR "/docs/chips.md", 1 << 20);
  for (const char* name : {"cs2", "mesh", "tpu-v4", "ascend-910"}) {
    for (const auto& [key, value] : Setting::parse(describe(chip(name)), name).entries()) {
      CAPTURE(key);
      CHECK(page.find('`' + key + '`') != std::string::npos);
    }
  }
}

TEST_CASE("a chip has only the keys that its kind of router uses") {
  CHECK(chip("cs2").fabric.router == RouterKind::colour);
  CHECK(chip("mesh").fabric.router == RouterKind::packet);
  CHECK(chip_with("mesh", "arch.fabric.virtual_channels", "4").fabric.virtual_channels == 4);
  CHECK_REFUSED(cs2_with("arch.fabric.virtual_channels", "4"),
                "unknown key 'arch.fabric.virtual_channels'");
  CHECK_REFUSED(chip_with("mesh", "arch.fabric.colours", "4"), "unknown key 'arch.fabric.colours'");
  CHECK_REFUSED(chip_with("mesh", "arch.pe.lanes", "4"), "unknown key 'arch.pe'");
}

TEST_CASE("a chip has only the keys that its kind of PE uses") {
  CHECK(chip_with("systolic", "arch.pe.array_rows", "8").pe.matrix.rows == 8);
  for (const char* name : {"os", "output_stationary"}) {
    CHECK(chip_with("tpu-v3", "arch.pe.dataflow", name).pe.matrix.stationary ==
          Stationary::outputs);
  }
  CHECK_REFUSED(chip_with("systolic", "arch.pe.dataflow", "rs"), "unknown value 'rs'");
  CHECK_REFUSED(chip_with("ascend-910", "arch.pe.result_buffer_bytes", "2047"), "from 2048");
  for (const auto& [name, key] : {std::pair<const char*, std::string>{"cs2", "arch.hbm"},
                                  {"tpu-v3", "arch.pe.sram_banks"},
                                  {"tpu-v3", "arch.pe.array_depth"},
                                  {"tpu-v3", "arch.io.store_bytes"},
                                  {"ascend-910", "arch.pe.dataflow"}}) {
    CHECK_REFUSED(chip_with(name, key, "1"), "unknown key '" + key);
  }
}

TEST_CASE("an override changes its own parameter and no other") {
  const auto parameters = [](const Chip& of) { return Setting::parse(describe(of), "").entries(); };
  const auto before = parameters(chip("cs2"));
  for (const auto& [key, value] : before) {
    if (!value.is_number() || key.starts_with("numerics")) continue;
    const double changed = key == "fabric.link_duty" ? 0.5 : std::floor(value.number()) + 1;
    const auto after = parameters(cs2_with("arch." + key, std::to_string(changed)));
    for (size_t i = 0; i < before.size(); ++i) {
      if (!before[i].second.is_number()) continue;
      CHECK(after[i].second.number() ==
            (before[i].first == key ? changed : before[i].second.number()));
    }
  }
}

TEST_CASE("a senseless override is refused where it was given") {
  CHECK_REFUSED(cs2_with("arch.pe.lane", "2"),
                "--set: unknown key 'arch.pe.lane'\n  fix: did you mean 'lanes'?");
  CHECK_REFUSED(cs2_with("arch.pe.array_rows", "8"), "unknown key 'arch.pe.array_rows'");
  CHECK_REFUSED(cs2_with("arch.pe.lanes", "0"), "--set: arch.pe.lanes: 0 is out of range");
  CHECK_REFUSED(cs2_with("arch.clock_hz", "850MHz"), "with no unit");
  CHECK_REFUSED(cs2_with("arch.numerics.loss_scaling.initial", "65536"), "to 32768");
  CHECK_REFUSED(cs2_with("arch.rules", "[a, a]"), "a is listed twice");
  CHECK_REFUSED(cs2_with("arch.base", "cs3"), "cannot name a chip");
  CHECK_REFUSED(cs2_with("arch", "cs3"), "choose the chip with run.arch");
  CHECK_REFUSED(cs2_with("arch.rules", "[fixed-bach]", {.rules = {"fixed-batch"}}),
                "did you mean 'fixed-batch'?");
  CHECK_REFUSED(cs2_with("arch.numerics.policy", "half"), "unknown value 'half'");
}

TEST_CASE("a chip file starts from its base, which is relative to it") {
  const Scratch scratch;
  scratch.write("chips/wide.yaml", "base: cs3\nname: wide\npe: {lanes: 16}\n");
  const Chip mine = chip(scratch.write("chips/mine.yaml", "base: wide.yaml\nrules: []\n"));
  CHECK(mine.name == "mine");
  CHECK(mine.pe.lanes == 16);
  CHECK(mine.fabric.width == 755);
  CHECK(mine.rules.empty());
  CHECK(describe(chip(scratch.write("twin.yaml", "base: cs2\n"))) == describe(chip("cs2")));

  scratch.write("b.yaml", "\nbase: ./a.yaml\n");
  CHECK_REFUSED(chip(scratch.write("a.yaml", "base: b.yaml\n")), "b.yaml:2: base: ");
  CHECK_REFUSED(chip(scratch.write("c.yaml", "base: cs-2\n")), "did you mean 'cs2'?");
  CHECK_REFUSED(chip(scratch.write("d.yaml", "clock_hz: 1e9\n")), "fabric.width is missing");
  CHECK_REFUSED(chip(scratch / "absent.yaml"), "absent.yaml: no such file");
}

TEST_CASE("shipped workloads are found by name") {
  CHECK(exists(shipped_or_own_file(Shipped::workload, "iris", "iris", {})));
  CHECK_REFUSED(shipped_or_own_file(Shipped::workload, "irsi", "irsi", {}), "did you mean 'iris'?");
}

}  // namespace
}  // namespace wafersim
