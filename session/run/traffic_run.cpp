#include "session/run/traffic_run.h"

namespace wafersim {

void run_traffic(const TrafficWorkload& workload, int threads, Result& result) {
  const TrafficResult figures = simulate_traffic(workload.traffic, workload.chip, threads);
  result.delivery = {figures, double(figures.cycles) / workload.chip.clock_hz};
  if (figures.mean_packet_latency) return;
  result.warn("no-latency",
              "the fabric is saturated, or no packet was sent, so there is no mean latency",
              "choose a traffic.rate above 0 and below the accepted rate at saturation");
}

}  // namespace wafersim
