#include "mapping/pipeline/lowering.h"

#include <algorithm>
#include <deque>
#include <map>

#include "mapping/code/zone.h"
#include "mapping/moments.h"
#include "mapping/routing/paths.h"

namespace wafersim {
namespace {

class PipelineLowering {
 public:
  PipelineLowering(const Dataflow& dataflow, const Staging& staging,
                   const std::vector<PlacedStage>& placed, int64_t micro_batch)
      : staging_(staging),
        placed_(placed),
        micro_batch_(micro_batch),
        assembler_(dataflow, Execution::pipeline),
        prologue_(assembler_.add_phase(1)),
        loop_(assembler_.add_phase(ceil_div(batch_size_of(dataflow), micro_batch))),
        epilogue_(assembler_.add_phase(1)),
        stage_lags_(placed.size(), 1),
        whereabouts_(dataflow.tensors.size()) {
    for (const PlacedStage& stage : placed) {
      zones_.emplace_back(assembler_, stage.area);
      bounds_ = bounds_.hull(stage.area);
    }
  }

  Program lower(const PeSpec& pe) && {
    const std::vector<Moment> moments = moments_of(assembler_.dataflow());
    for (int id = 0; id < std::ssize(moments); ++id) {
      lower_primitive(assembler_.dataflow().primitives[id], staging_.primitives[id], moments[id]);
    }
    std::vector<Rect> areas;
    for (const Zone& zone : zones_) areas.push_back(zone.area());
    lay_edges(areas);
    Program program = std::move(assembler_).finish({bounds_.width, bounds_.height}, areas, pe);
    program.micro_batch = micro_batch_;
    return program;
  }

 private:
  /// The zone that most recently made or received a tensor, and the round in which it did.
  struct Whereabouts {
    std::optional<int> zone;
    int lag = 0;
  };

  /// All transfers from one zone to another share a route, from the corner of the one to every tile
  /// of the other that any of them needs.
  struct Edge {
    int route = 0;
    Rect readers;
    std::vector<int> receives;
  };

  void lower_primitive(Primitive& primitive, const StagedPrimitive& staged, Moment moment) {
    Zone& zone = zones_[staged.stage];
    std::vector<Split> splits;
    if (staged.x_axis) splits.push_back({*staged.x_axis, Along::x, placed_[staged.stage].x_block});
    if (staged.y_axis) splits.push_back({*staged.y_axis, Along::y, placed_[staged.stage].y_block});
    When when{moment == Moment::before_samples ? prologue_ : epilogue_};
    if (moment == Moment::with_samples) {
      splits.push_back({0, Along::turn, micro_batch_});
      when = {loop_, lag_of(primitive, staged.stage)};
    }
    const Layout work = zone.spread(primitive.space, splits);

    std::vector<Operand> inputs;
    for (const Access& input : primitive.inputs) {
      const bool is_move = primitive.kind == Primitive::Kind::move;
      const int buffer = fetch(input.tensor, staged.stage,
                               is_move ? work : work.of_operand(input.axes), when, primitive.layer);
      inputs.push_back(assembler_.memory(buffer, input.axes));
    }
    if (primitive.kind == Primitive::Kind::map || primitive.kind == Primitive::Kind::move) {
      zone.compute(primitive, work, std::move(inputs), when);
    } else {
      zone.sum(primitive, work, std::move(inputs), when, {epilogue_});
    }

    for (const Access& output : primitive.outputs) {
      whereabouts_[output.tensor] = {staged.stage, when.lag};
      const Tensor& tensor = assembler_.tensor(output.tensor);
      if (tensor.lifetime != Lifetime::output) continue;
      const When ready = tensor.batched ? when : When{epilogue_};
      return_to_host(output.tensor, staged.stage,
                     pace_of(work.of_operand(output.axes), ready, primitive.layer));
    }
  }

  /// A stage works on a micro-batch one round after the stage that sends it, so that the transfer
  /// overlaps the work of both.
  int lag_of(const Primitive& primitive, int stage) {
    int& lag = stage_lags_[stage];
    for (const Access& input : primitive.inputs) {
      const Whereabouts& source = whereabouts_[input.tensor];
      if (source.zone && source.zone != stage) lag = std::max(lag, source.lag + 1);
    }
    return lag;
  }

  int fetch(TensorId id, int stage, const Layout& wanted, When when, int layer) {
    Zone& zone = zones_[stage];
    const Tensor& tensor = assembler_.tensor(id);
    // What is the same for all samples comes once, before them.
    if (when.phase == loop_ && !tensor.batched) when = {prologue_};
    if (tensor.lifetime == Lifetime::variable && !zone.has(id)) zone.add_copy(id, wanted);

    if (!zone.has(id)) {
      // What comes only once lands on the corner, so that the route need not grow for it.
      const Layout landing = tensor.batched ? wanted : zone.spread(tensor.shape, {});
      const When sent{when.phase, tensor.batched ? when.lag - 1 : 0};
      carry_to(stage, zone.add_copy(id, landing), pace_of(landing, sent, layer));
      whereabouts_[id] = {stage, sent.lag};
    }
    const Pace pace = pace_of(wanted, when, layer);
    return zone.fetch(id, wanted, pace, pace);
  }

  /// From the zone that had it last, which for the host's scalars makes a bucket brigade.
  void carry_to(int stage, int buffer, const Pace& pace) {
    const TensorId tensor = assembler_.buffer(buffer).tensor;
    const std::optional<int> source = whereabouts_[tensor].zone;
    const int from = source ? *source : port_below(stage);
    Edge& edge = edge_between(from, stage);
    if (source) {
      zones_[from].send_away(tensor, edge.route, pace);
    } else {
      const Rect port = zones_[from].area();
      zones_[from].collectives().send(assembler_.add_host_buffer(tensor, port), port,
                                      {.is_route = true, .id = edge.route}, {.area = port}, pace);
    }
    receive(edge, stage, buffer, pace);
  }

  void return_to_host(TensorId tensor, int stage, const Pace& pace) {
    const int port = port_below(stage);
    Edge& edge = edge_between(stage, port);
    zones_[stage].send_away(tensor, edge.route, pace);
    receive(edge, port, assembler_.add_host_buffer(tensor, zones_[port].area()), pace);
  }

  void receive(Edge& edge, int zone, int buffer, const Pace& pace) {
    const Rect tiles = assembler_.buffer(buffer).layout.area;
    edge.readers = edge.readers.hull(tiles);
    edge.receives.push_back(
        zones_[zone].collectives().receive(edge.route, tiles, buffer, {.area = tiles}, pace));
  }

  Edge& edge_between(int from, int to) {
    const auto [edge, is_new] = edges_.try_emplace({from, to});
    if (is_new) {
      edge->second.route = assembler_.add_route({.sources = Rect::at(zones_[from].area().last())});
    }
    return edge->second;
  }

  /// The zone of the host port in the column of a stage's corner.
  int port_below(int stage) {
    const Rect port = Rect::at({zones_[stage].area().last().x, bounds_.height});
    const auto found = std::ranges::find(zones_, port, &Zone::area);
    if (found != zones_.end()) return static_cast<int>(found - zones_.begin());
    zones_.emplace_back(assembler_, port);
    return static_cast<int>(zones_.size()) - 1;
  }

  void lay_edges(const std::vector<Rect>& areas) {
    PathFinder finder(areas, bounds_.height);
    for (const auto& [zones, edge] : edges_) {
      for (const int receive : edge.receives) assembler_.set_tiles(receive, edge.readers);
      Route& route = assembler_.route(edge.route);
      const Point source = route.sources.first();
      route.readers = edge.readers.shifted(Point{} - source);
      route.path = finder.find(source, edge.readers);
    }
  }

  const Staging& staging_;
  const std::vector<PlacedStage>& placed_;
  int64_t micro_batch_;
  Assembler assembler_;
  int prologue_;
  int loop_;
  int epilogue_;
  Rect bounds_;
  std::deque<Zone> zones_;  ///< The stages, then the host ports that are in use.
  std::vector<int> stage_lags_;
  std::vector<Whereabouts> whereabouts_;
  std::map<std::pair<int, int>, Edge> edges_;
};

}  // namespace

Program lower_to_pipeline(const Dataflow& dataflow, const Staging& staging,
                          const std::vector<PlacedStage>& placed, int64_t micro_batch,
                          const PeSpec& pe) {
  return PipelineLowering(dataflow, staging, placed, micro_batch).lower(pe);
}

}  // namespace wafersim
