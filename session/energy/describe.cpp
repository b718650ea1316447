#include "session/energy/describe.h"

#include <vector>

#include "base/area.h"
#include "session/energy/model.h"

namespace wafersim {

void describe_energy(const Program& program, const Chip& chip, Result& result) {
  const StepTiming& step = result.performance.value().step;
  const std::vector<PerEvent> events = count_events(program, chip, step);
  const std::vector<Rect> areas = program.areas_of_layers();
  std::vector<Consumer> layers;
  for (size_t i = 0; i < events.size(); ++i) {
    layers.push_back({events[i], double(areas[i].area()) * step.layers[i].bound.total()});
  }
  result.energy = energy_of(layers, chip, program.sharing.systems, double(step.cycles));
}

void describe_energy(const TrafficWorkload& workload, Result& result) {
  Chip mesh = workload.chip;
  mesh.fabric.width = workload.traffic.grid.width;
  mesh.fabric.height = workload.traffic.grid.height;
  const TrafficResult& figures = result.delivery.value().figures;
  Consumer routers;
  routers.events[Event::hop] = double(figures.flit_hops);
  result.area = area_of(mesh);
  result.energy = energy_of({&routers, 1}, mesh, /*chips=*/1, double(figures.cycles));
}

}  // namespace wafersim
