#include "mapping/resources.h"

#include <fmt/core.h>

#include <algorithm>

#include "mapping/routing/colours.h"
#include "sim/tally.h"

namespace wafersim {
namespace {

/// The last tile of a line may send a broadcast and take its own part of it at once. While weights
/// stream, one more transfer stays open all through a loop. Other instructions can wait their turn.
int threads_needed(const Program& program) {
  return program.execution == Execution::pipeline ? 2 : 3;
}

}  // namespace

std::optional<DoesNotFit> claim_fabric_resources(Program& program, const Chip& chip) {
  struct Need {
    std::string_view key;
    int64_t needed;
    int64_t available;
  };
  std::vector<Need> needs{
      {"fabric.colours", assign_colours(program.routes), chip.fabric.colours},
      {"pe.background_threads", threads_needed(program), chip.pe.background_threads}};
  const std::vector<Tally> tallies = tally_classes(program, chip);
  for (size_t i = 0; i < tallies.size(); ++i) {
    if (program.is_host_port(program.classes[i])) continue;
    needs.push_back({"pe.input_queues", std::ssize(tallies[i].received), chip.pe.input_queues});
    needs.push_back({"pe.output_queues", std::ssize(tallies[i].sent), chip.pe.output_queues});
  }

  const Need& worst =
      *std::ranges::max_element(needs, {}, [](const Need& n) { return n.needed - n.available; });
  if (worst.needed <= worst.available) return std::nullopt;
  return DoesNotFit(
      fmt::format("the {} mapping needs {} to be {}, and it is {}", name_of(program.execution),
                  worst.key, worst.needed, worst.available),
      {.fix = fmt::format("raise arch.{}, or try the other run.execution", worst.key)});
}

}  // namespace wafersim
