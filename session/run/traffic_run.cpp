#include "session/run/traffic_run.h"

#include "session/energy/describe.h"
#include "session/storage/results_file.h"
#include "session/waves/vcd.h"

namespace wafersim {

void run_traffic(const TrafficWorkload& workload, int threads, const ModelDir& folder,
                 Result& result) {
  const TrafficResult figures = simulate_traffic(workload.traffic, workload.chip, {threads});
  save_counters(folder, figures, result);
  result.delivery = {figures, double(figures.cycles) / workload.chip.clock_hz};
  describe_energy(workload, result);
  write_vcd(workload, result);
  if (figures.mean_packet_latency) return;
  result.warn("no-latency",
              "the fabric is saturated, or no packet was sent, so there is no mean latency",
              "choose a traffic.rate above 0 and below the accepted rate at saturation");
}

}  // namespace wafersim
