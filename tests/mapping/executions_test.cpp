#include "mapping/executions.h"

#include <doctest/doctest.h>

#include "tests/support/compiled_case.h"

namespace wafersim::testing {
namespace {

bool finds_room(const auto& mapper) {
  try {
    mapper();
    return true;
  } catch (const DoesNotFit&) {
    return false;
  }
}

TEST_CASE("no shortcut turns away a model for which either execution has room") {
  for (const int hidden : {30, 3000}) {
    int fitting = 0;
    for (const int sram_bytes : {4200, 6000, 9000, 14'000, 100'000}) {
      Case job{.model = mlp(20, {hidden, 10}),
               .arch_overrides = fmt::format("{{pe: {{sram_bytes: {}}}}}", sram_bytes),
               .options = {.grid = Size{2, 2}}};
      INFO(job.describe());
      const auto fits_as = [&](std::optional<Execution> execution) {
        job.options.execution = execution;
        const bool fits = finds_room([&] { job.program(); });
        CHECK(fits ==
              finds_room([&] { fit_onto_wafer(job.step_graph().graph, job.chip(), job.options); }));
        return fits;
      };
      const bool pipelined = fits_as(Execution::pipeline);
      const bool streamed = fits_as(Execution::weight_streaming);
      CHECK(fits_as(std::nullopt) == (pipelined || streamed));
      fitting += streamed ? 1 : 0;
    }
    CHECK(fitting > 0);
    CHECK(fitting < 5);
  }
}

}  // namespace
}  // namespace wafersim::testing
