#include "mapping/streaming/lowering.h"

#include <algorithm>

#include "mapping/code/zone.h"
#include "mapping/moments.h"

namespace wafersim {
namespace {

/// A turn of a product has about this many multiply-adds, against which its set-up is small.
constexpr int64_t kProductsPerTurn = 2048;

Rect area_for(const Dataflow& dataflow, const StreamingPlan& plan) {
  int64_t columns = 1;
  for (const Tensor& tensor : dataflow.tensors) {
    if (!tensor.batched || tensor.shape.size() == 1) continue;
    const int64_t features = tensor.shape.back();
    columns = std::max(columns, ceil_div(features, plan.feature_block(features)));
  }
  return {0, 0, static_cast<int>(columns),
          static_cast<int>(ceil_div(batch_size_of(dataflow), plan.samples))};
}

class StreamingLowering {
 public:
  StreamingLowering(const Dataflow& dataflow, const StreamingPlan& plan)
      : plan_(plan),
        assembler_(dataflow, Execution::weight_streaming),
        zone_(assembler_, area_for(dataflow, plan), Root::host_ports),
        lines_(zone_.collectives()),
        from_host_(assembler_.add_route({.sources = ports_below(zone_.area()),
                                         .path = {{0, -1}},
                                         .readers = {0, -rows(), 1, rows()}})) {}

  Program lower(const PeSpec& pe) && {
    StoreWork store;
    const std::vector<Moment> moments = moments_of(assembler_.dataflow());
    for (int id = 0; id < std::ssize(moments); ++id) {
      Primitive& primitive = assembler_.dataflow().primitives[id];
      if (moments[id] != Moment::with_samples) {
        (moments[id] == Moment::before_samples ? store.before : store.after).push_back(id);
      } else if (primitive.kind == Primitive::Kind::contract) {
        lower_product(primitive);
      } else {
        lower_in_place(primitive);
      }
    }
    const Rect with_ports = zone_.area().hull(ports_below(zone_.area()));
    Program program =
        std::move(assembler_).finish({with_ports.width, rows()}, {&with_ports, 1}, pe);
    program.micro_batch = batch_size_of(program.dataflow);
    program.store = std::move(store);
    return program;
  }

 private:
  int rows() const { return zone_.area().height; }
  Rect ports_below(const Rect& area) const { return {area.x, rows(), area.width, 1}; }
  bool is_batched(const Access& access) const { return assembler_.tensor(access.tensor).batched; }

  /// Samples along y, and along x one axis of features, if there is one.
  std::vector<Split> splits_for(const Shape& space, int feature_axis) const {
    std::vector<Split> splits{{0, Along::y, plan_.samples}};
    if (feature_axis > 0) {
      splits.push_back({feature_axis, Along::x, plan_.feature_block(space[feature_axis])});
    }
    return splits;
  }

  Layout usual_layout(const Shape& space) const {
    return zone_.spread(space, splits_for(space, static_cast<int>(space.size()) - 1));
  }

  /// Anything but a product works where its operands usually lie.
  void lower_in_place(Primitive& primitive) {
    const When now{assembler_.add_phase(1)};
    const Pace whole{.when = now, .layer = primitive.layer};
    const bool is_move = primitive.kind == Primitive::Kind::move;
    const Layout work = is_move ? zone_.spread(primitive.space, splits_for(primitive.space, 0))
                                : usual_layout(primitive.space);
    std::vector<Operand> inputs;
    for (const Access& input : primitive.inputs) {
      const Layout wanted = is_move ? work : work.of_operand(input.axes);
      inputs.push_back(assembler_.memory(fetch(input.tensor, wanted, whole, whole), input.axes));
    }
    if (primitive.kind == Primitive::Kind::reduce) {
      zone_.sum(primitive, work, std::move(inputs), now, now);
    } else {
      zone_.compute(primitive, work, std::move(inputs), now);
    }
    for (const Access& output : primitive.outputs) return_if_wanted(output.tensor, whole);
  }

  /// One operand stays where it lies. The other passes every column, a piece in each turn: weights
  /// from the store, or for their gradient, a tensor from along the row.
  void lower_product(Primitive& primitive) {
    const auto staying_power = [&](const Access& access) {
      return std::pair(is_batched(access), primitive.space[access.axes.back()]);
    };
    const bool first_stays =
        staying_power(primitive.inputs[0]) >= staying_power(primitive.inputs[1]);
    const Access& stays = primitive.inputs[first_stays ? 0 : 1];
    const Access& passes = primitive.inputs[first_stays ? 1 : 0];
    const Access& output = primitive.outputs[0];
    const int piece_axis = *std::ranges::find_if(
        passes.axes, [&](int axis) { return std::ranges::count(stays.axes, axis) == 0; });

    Layout work = zone_.spread(primitive.space, splits_for(primitive.space, stays.axes.back()));
    const int64_t piece = piece_size(primitive, work, piece_axis, passes);
    work.splits.push_back({piece_axis, Along::turn, piece});
    const When before{assembler_.add_phase(1)};
    const int loop = assembler_.add_phase(ceil_div(primitive.space[piece_axis], piece));
    const auto all_at_once = [&](const Access& access) {
      Pace pace = pace_of(work.of_operand(access.axes), before, primitive.layer);
      pace.turn.reset();
      return pace;
    };

    const Pace whole{.when = before, .layer = primitive.layer};
    const int resident = fetch(stays.tensor, work.of_operand(stays.axes), whole, whole);
    const Layout pieces = work.of_operand(passes.axes);
    Operand passing;
    if (is_batched(passes)) {
      const Pace each_turn = pace_of(pieces, {loop}, primitive.layer);
      if (!zone_.has(passes.tensor)) {
        fetch(passes.tensor, usual_layout(assembler_.tensor(passes.tensor).shape), whole, whole);
      }
      passing = assembler_.memory(
          zone_.fetch(passes.tensor, pieces, all_at_once(passes), each_turn), passes.axes);
    } else {
      send_from_host(passes.tensor, pieces, all_at_once(passes), Operand::Kind::indexed);
      passing = {.kind = Operand::Kind::indexed,
                 .id = from_host_,
                 .format = assembler_.tensor(passes.tensor).format,
                 .axes = slowest_first(passes.axes, piece_axis)};
    }

    Sink sink;
    if (is_batched(output)) {
      const Layout home = usual_layout(assembler_.tensor(output.tensor).shape);
      sink = lines_.spread_into(zone_.add_copy(output.tensor, home), Along::x, all_at_once(output));
    } else {
      sink = receive_at_host(output.tensor, work.of_operand(output.axes), all_at_once(output));
    }
    // One round late, so that the next piece is on its way meanwhile.
    const When late{loop, 1};
    zone_.sum(primitive, work, {assembler_.memory(resident, stays.axes), passing}, late, late,
              sink);
    if (is_batched(output)) {
      return_if_wanted(output.tensor,
                       {.when = {assembler_.add_phase(1)}, .layer = primitive.layer});
    }
  }

  int64_t piece_size(const Primitive& primitive, const Layout& work, int piece_axis,
                     const Access& passes) const {
    Shape slice = work.block_shape(primitive.space);
    slice[piece_axis] = 1;
    const auto elements_of = [&](const Access& access) {
      int64_t count = 1;
      for (const int axis : access.axes) count *= slice[axis];
      return count;
    };
    int64_t bytes = elements_of(primitive.outputs[0]) * kFloat32.bytes();
    if (is_batched(passes)) {
      bytes += elements_of(passes) * assembler_.tensor(passes.tensor).format.bytes();
    }
    const int64_t piece = std::min(ceil_div(kProductsPerTurn, element_count(slice)),
                                   plan_.scratch_bytes / (2 * bytes));
    // An even number, so that the wavelets of the pieces are those of the whole.
    return std::max<int64_t>(piece - piece % 2, 2);
  }

  int fetch(TensorId tensor, const Layout& wanted, const Pace& send, const Pace& receive) {
    if (zone_.has(tensor)) return zone_.fetch(tensor, wanted, send, receive);
    send_from_host(tensor, wanted, send, Operand::Kind::packed);
    // The store's tensors are sent again when they are next needed.
    const int buffer = assembler_.tensor(tensor).batched ? zone_.add_copy(tensor, wanted)
                                                         : assembler_.add_buffer(tensor, wanted);
    lines_.receive(from_host_, wanted.area, buffer, wanted.without(Along::y), receive);
    return buffer;
  }

  void send_from_host(TensorId tensor, const Layout& layout, const Pace& pace, Operand::Kind kind) {
    const Rect ports = ports_below(layout.area);
    lines_.send(assembler_.add_host_buffer(tensor, ports), ports,
                {.is_route = true, .id = from_host_}, layout.without(Along::y), pace, kind);
  }

  /// The ports take what comes down the columns of a layout.
  Sink receive_at_host(TensorId tensor, const Layout& layout, const Pace& pace) {
    const Rect ports = ports_below(layout.area);
    const int route = lines_.chain_route(Along::y);
    lines_.receive(route, ports, assembler_.add_host_buffer(tensor, ports),
                   layout.without(Along::y), pace);
    return {.is_route = true, .id = route};
  }

  /// The host wants the outputs, and the store every sum over the batch.
  void return_if_wanted(TensorId id, const Pace& pace) {
    const Tensor& tensor = assembler_.tensor(id);
    if (tensor.batched && tensor.lifetime != Lifetime::output) return;
    const int buffer = zone_.home_of(id);
    const Layout layout = assembler_.buffer(buffer).layout;
    lines_.chain(buffer, layout.area, Along::y, std::nullopt, receive_at_host(id, layout, pace),
                 layout.without(Along::y), pace);
  }

  const StreamingPlan& plan_;
  Assembler assembler_;
  Zone zone_;
  Collectives& lines_;
  int from_host_;
};

}  // namespace

Program lower_to_weight_streaming(const Dataflow& dataflow, const StreamingPlan& plan,
                                  const PeSpec& pe) {
  return StreamingLowering(dataflow, plan).lower(pe);
}

}  // namespace wafersim
