#include "fabric/packet/traffic.h"

#include <algorithm>
#include <memory>
#include <vector>

#include "base/error.h"
#include "fabric/agenda.h"
#include "fabric/bands.h"
#include "fabric/packet/routers.h"
#include "fabric/packet/source.h"
#include "fabric/packet/watch.h"

namespace wafersim {
namespace {

/// The measured cycles.
struct Window {
  explicit Window(const Traffic& traffic)
      : begin(traffic.cycles / 3), end(begin + traffic.cycles) {}
  bool contains(Cycle cycle) const { return begin <= cycle && cycle < end; }

  Cycle begin;
  Cycle end;
};

/// Counts of what belongs to the window. They are whole numbers, which add up alike in any order.
struct Tally {
  int64_t sources_behind = 0;  ///< That have yet to send all they created before its end.
  int64_t packets_sent = 0;
  int64_t packets_arrived = 0;
  int64_t total_latency = 0;
  int64_t flits_accepted = 0;

  bool all_arrived() const { return sources_behind == 0 && packets_arrived == packets_sent; }

  void operator+=(const Tally& other) {
    sources_behind += other.sources_behind;
    packets_sent += other.packets_sent;
    packets_arrived += other.packets_arrived;
    total_latency += other.total_latency;
    flits_accepted += other.flits_accepted;
  }
};

/// A band of routers with their sources and sinks.
class TrafficBand {
 public:
  TrafficBand(Rect nodes, const Traffic& traffic, const FabricSpec& spec)
      : nodes_(nodes),
        window_(traffic),
        routers_(PacketRouters::make({nodes.width, nodes.height}, spec)),
        ready_sources_(static_cast<int>(nodes.area())) {
    sources_.reserve(nodes.area());
    nodes.for_each_tile([&](Point node) {
      const Cycle created = sources_.emplace_back(traffic, node).created();
      tally_.sources_behind += created < window_.end;
      wake_source(static_cast<int>(sources_.size()) - 1, created);
    });
  }

  void join_south(TrafficBand& neighbour) { routers_->join_south(*neighbour.routers_); }

  Cycle tick(Cycle now) {
    for (const PacketRouters::Delivery& delivery : routers_->receive(now)) sink(delivery.flit, now);
    ready_sources_.run(now, [&](int node) { run_source(node, now); });
    const Cycle next = routers_->forward(now);
    return next != kNever ? next : ready_sources_.next();
  }

  const Tally& tally() const { return tally_; }
  int load() const { return routers_->load(); }
  const PacketRouters& routers() const { return *routers_; }
  void note(Cycle now, Snapshot& snapshot) { routers_->note(nodes_, now, snapshot); }

 private:
  void wake_source(int node, Cycle when) {
    if (when != kNever) ready_sources_.add(node, when);
  }

  void run_source(int node, Cycle now) {
    PacketSource& source = sources_[node];
    const Cycle created = source.created();
    const Flit flit = source.front();
    if (routers_->inject(node, flit, now)) {
      source.pop();
      tally_.packets_sent += flit.is_tail && window_.contains(created);
      tally_.sources_behind -= created < window_.end && source.created() >= window_.end;
    }
    wake_source(node, std::max(now + 1, source.created()));
  }

  void sink(const Flit& flit, Cycle now) {
    tally_.flits_accepted += window_.contains(now);
    const Cycle latency = Flit::payload_of(now - flit.payload);
    if (flit.is_tail && window_.contains(now - latency)) {
      ++tally_.packets_arrived;
      tally_.total_latency += latency;
    }
  }

  Rect nodes_;
  Window window_;
  std::unique_ptr<PacketRouters> routers_;
  std::vector<PacketSource> sources_;
  Agenda ready_sources_;
  Tally tally_;
};

/// How long the window's packets are waited for. Past saturation the sources' queues grow without
/// bound, and so would the wait. Below it, this is far more than any packet needs.
Cycle drain_cycles(const Traffic& traffic, const FabricSpec& spec) {
  constexpr int kPatience = 4;
  const Cycle slowest_stage =
      std::max({spec.hop_latency, spec.injection_latency, spec.ejection_latency}) +
      spec.credit_latency;
  const Cycle lone_packet =
      slowest_stage * (Cycle{traffic.packet_flits} + traffic.grid.width + traffic.grid.height);
  return kPatience * (traffic.cycles + lone_packet);
}

/// Warms up, measures, and follows the measured packets to their ends while traffic goes on.
class TrafficRun final : public Clocked {
 public:
  TrafficRun(const Traffic& traffic, const FabricSpec& spec, int band_rows, Parallelism parallelism)
      : traffic_(traffic),
        window_(traffic),
        deadline_(window_.end + drain_cycles(traffic, spec)),
        bands_(traffic.grid, band_rows, parallelism, traffic, spec) {}

  Cycle tick(Cycle now) override {
    const Cycle next = bands_.run(now, /*most_cycles=*/1);
    cycles_ = now + 1;
    if (cycles_ < window_.end) return std::min(next, window_.end - 1);
    return tally().all_arrived() || cycles_ >= deadline_ ? kNever : next;
  }

  TrafficResult result() const {
    const auto ratio = [](double dividend, double divisor) { return dividend / divisor; };
    const Tally total = tally();
    TrafficResult result{.cycles = cycles_, .links = {.routers = traffic_.grid}};
    for (const TrafficBand& band : bands_) band.routers().append_counters(result.links);
    result.flit_hops = result.links.hops();
    if (total.all_arrived() && total.packets_arrived > 0) {
      result.mean_packet_latency = ratio(total.total_latency, total.packets_arrived);
    }
    result.accepted_rate = ratio(total.flits_accepted, traffic_.grid.area() * traffic_.cycles);
    return result;
  }

  Snapshot snapshot(const Rect& routers, Cycle now) {
    Snapshot seen(routers);
    bands_.for_each_near(routers, [&](TrafficBand& band) { band.note(now, seen); });
    return seen;
  }

 private:
  Tally tally() const {
    Tally total;
    for (const TrafficBand& band : bands_) total += band.tally();
    return total;
  }

  const Traffic& traffic_;
  Window window_;
  Cycle deadline_;
  Bands<TrafficBand> bands_;
  Cycle cycles_ = 0;
};

struct WatchedTraffic final : Clocked {
  WatchedTraffic(TrafficRun& traffic, Rect area, const TrafficWatcher& watcher)
      : run(traffic), routers(area), look(watcher) {}

  Cycle tick(Cycle now) override {
    const Cycle next = run.tick(now);
    return look(now, run.snapshot(routers, now)) ? next : kNever;
  }

  TrafficRun& run;
  Rect routers;
  const TrafficWatcher& look;
};

/// Every cut costs time, so each thread gets one band, if that is enough work to pay for meeting
/// the others in every cycle.
int rows_per_band(Size grid, int threads) {
  constexpr int kFewestRouters = 2048;
  const auto bands = static_cast<int>(
      std::max<int64_t>(1, std::min<int64_t>(threads, grid.area() / kFewestRouters)));
  return (grid.height + bands - 1) / bands;
}

void check(const Traffic& traffic, const FabricSpec& spec) {
  const Rect nodes{0, 0, traffic.grid.width, traffic.grid.height};
  ensure(spec.router == RouterKind::packet, "traffic needs packet routers");
  ensure(!nodes.empty() && Rect{0, 0, spec.width, spec.height}.contains(nodes),
         "traffic needs a grid within the fabric");
  ensure(traffic.rate >= 0 && traffic.rate <= 1 && traffic.packet_flits > 0 && traffic.cycles > 0,
         "traffic needs a rate from 0 to 1, flits and cycles");
  ensure(traffic.pattern != TrafficPattern::transpose || nodes.width == nodes.height,
         "transpose needs a square grid");
  ensure(traffic.pattern != TrafficPattern::hotspot || nodes.contains(traffic.hotspot_node),
         "a hotspot lies within the grid");
}

}  // namespace

TrafficResult simulate_traffic(const Traffic& traffic, const Chip& chip, Parallelism parallelism) {
  check(traffic, chip.fabric);
  TrafficRun run(traffic, chip.fabric, rows_per_band(traffic.grid, parallelism.threads),
                 parallelism);
  Clock clock;
  clock.attach("packet_mesh", run);
  clock.run();
  return run.result();
}

void watch_traffic(const Traffic& traffic, const Chip& chip, Rect routers,
                   const TrafficWatcher& look) {
  check(traffic, chip.fabric);
  TrafficRun run(traffic, chip.fabric, traffic.grid.height, {});
  WatchedTraffic watched(run, routers, look);
  Clock clock;
  clock.attach("packet_mesh", watched);
  clock.run();
}

}  // namespace wafersim
