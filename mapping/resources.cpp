#include "mapping/resources.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "mapping/routing/colours.h"

namespace wafersim {
namespace {

/// The last tile of a line may end a chain and take its own part of the broadcast at once. While
/// weights stream, one more stream stays open all through a loop. Others can wait their turn.
int streams_at_once(const Program& program) {
  return program.execution == Execution::pipeline ? 2 : 3;
}

}  // namespace

std::optional<DoesNotFit> claim_fabric_resources(Program& program, const Chip& chip) {
  struct Need {
    std::string_view what;
    std::string_view key;
    int64_t needed;
    int64_t available;
  };
  const int streams = streams_at_once(program);
  const std::array<Need, 4> needs{{
      {"colours", "fabric.colours", assign_colours(program.routes), chip.fabric.colours},
      {"background threads", "pe.background_threads", streams, chip.pe.background_threads},
      {"input queues", "pe.input_queue_words", streams, std::ssize(chip.pe.input_queue_words)},
      {"output queues", "pe.output_queue_words", streams - 1,
       std::ssize(chip.pe.output_queue_words)},
  }};
  const Need& worst =
      *std::ranges::max_element(needs, {}, [](const Need& n) { return n.needed - n.available; });
  if (worst.needed <= worst.available) return std::nullopt;
  return DoesNotFit(
      fmt::format("the {} mapping needs {} {}, and the chip has {}", name_of(program.execution),
                  worst.needed, worst.what, worst.available),
      {.fix = fmt::format("give the chip more with arch.{}", worst.key)});
}

}  // namespace wafersim
