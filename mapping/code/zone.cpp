#include "mapping/code/zone.h"

#include <algorithm>

#include "base/error.h"

namespace wafersim {
namespace {

Along across(Along line) { return line == Along::x ? Along::y : Along::x; }

/// Whether, as far as one direction goes, every tile of `wanted` finds its block in `held`.
bool serves(const Layout& held, const Layout& wanted, Along along) {
  if (const Split* split = held.split(along)) {
    return wanted.split(along) != nullptr && *wanted.split(along) == *split;
  }
  if (along == Along::turn) return true;
  return along == Along::x ? held.area.width >= wanted.area.width
                           : held.area.height >= wanted.area.height;
}

bool serves(const Layout& held, const Layout& wanted) {
  return serves(held, wanted, Along::x) && serves(held, wanted, Along::y) &&
         serves(held, wanted, Along::turn);
}

/// The same tensor with nothing split along a direction, on the last tile of each line.
Layout gathered(const Layout& layout, Along line) {
  Layout result = layout.without(line);
  result.area = last_across(layout.area, line);
  return result;
}

/// The tiles that hold a tensor along `line`, on the lines that `lines` covers.
Rect holders(const Layout& held, Along line, const Rect& lines) {
  const Rect own = held.split(line) != nullptr ? held.area : last_across(held.area, line);
  return line == Along::x ? Rect{own.x, lines.y, own.width, lines.height}
                          : Rect{lines.x, own.y, lines.width, own.height};
}

}  // namespace

Pace pace_of(const Layout& operand, When when, int layer) {
  const Split* turn = operand.split(Along::turn);
  if (turn == nullptr) return {.when = when, .layer = layer};
  return {.when = when, .turn = *turn, .slowest_axis = turn->axis, .layer = layer};
}

Zone::Zone(Assembler& assembler, const Rect& area, Root root)
    : assembler_(assembler), area_(area), collectives_(assembler, area, root) {}

Layout Zone::spread(const Shape& space, const std::vector<Split>& splits) const {
  Layout layout;
  Point first = area_.last();
  for (const Split& split : splits) {
    if (split.along != Along::turn) {
      const auto blocks = static_cast<int>(ceil_div(space[split.axis], split.block));
      if (blocks == 1) continue;
      (split.along == Along::x ? first.x : first.y) -= blocks - 1;
    }
    layout.splits.push_back(split);
  }
  layout.area = Rect::between(first, area_.last());
  ensure(area_.contains(layout.area), "a layout is larger than its zone");
  return layout;
}

int Zone::add_copy(TensorId tensor, const Layout& layout) {
  return copies_[tensor].emplace_back(assembler_.add_buffer(tensor, layout));
}

int Zone::fetch(TensorId tensor, const Layout& wanted, const Pace& send, const Pace& receive) {
  std::vector<int>& copies = copies_.at(tensor);
  for (const int copy : copies) {
    if (serves(assembler_.buffer(copy).layout, wanted)) return copy;
  }
  const int moved = move(copies.front(), wanted, send, receive);
  // Pieces of a tensor that was sent whole last only for their own loop.
  if (send.turn == receive.turn) copies.push_back(moved);
  return moved;
}

int Zone::move(int source, const Layout& wanted, const Pace& send, const Pace& receive) {
  const Layout held = assembler_.buffer(source).layout;
  if (serves(held, wanted, Along::y)) return move_along(Along::x, source, wanted, send, receive);
  if (serves(held, wanted, Along::x)) return move_along(Along::y, source, wanted, send, receive);
  // By way of the last row.
  const Layout between = gathered(held.split(Along::y) != nullptr ? held : wanted, Along::y);
  return move(move(source, between, send, send), wanted, send, receive);
}

int Zone::move_along(Along line, int source, const Layout& wanted, const Pace& send,
                     const Pace& receive) {
  const int target = assembler_.add_buffer(assembler_.buffer(source).tensor, wanted);
  const Sink sink = collectives_.spread_into(target, line, receive);
  collectives_.chain(source, holders(assembler_.buffer(source).layout, line, wanted.area), line,
                     std::nullopt, sink, wanted.without(line), sink.is_route ? send : receive);
  return target;
}

void Zone::send_away(TensorId tensor, int route, const Pace& pace) {
  int source = home_of(tensor);
  Layout held = assembler_.buffer(source).layout;
  if (held.split(Along::x) != nullptr && held.split(Along::y) != nullptr) {
    held = gathered(held, Along::y);
    source = move(source, held, pace, pace);
  }
  const Along line = held.split(Along::y) != nullptr ? Along::y : Along::x;
  collectives_.chain(source, holders(held, line, last_across(area_, across(line))), line,
                     std::nullopt, {.is_route = true, .id = route}, held.without(line), pace);
}

int Zone::output_buffer(TensorId tensor, const Layout& layout) {
  if (!has(tensor)) return add_copy(tensor, layout);
  const int home = home_of(tensor);
  ensure(assembler_.buffer(home).layout == layout, "a variable is written where it does not lie");
  return home;
}

void Zone::compute(const Primitive& primitive, const Layout& work, std::vector<Operand> inputs,
                   When when) {
  Instruction instruction{
      .opcode = primitive.kind == Primitive::Kind::map ? Opcode::map : Opcode::copy,
      .space = primitive.space,
      .work = work,
      .inputs = std::move(inputs),
      .expression = primitive.expression,
      .layer = primitive.layer};
  for (const Access& output : primitive.outputs) {
    const int buffer = output_buffer(output.tensor, work.of_operand(output.axes));
    instruction.outputs.push_back(assembler_.memory(buffer, output.axes));
  }
  assembler_.emit(when, work.area, std::move(instruction));
}

void Zone::sum(Primitive& primitive, const Layout& work, std::vector<Operand> inputs, When when,
               When afterwards, std::optional<Sink> sink) {
  const Access& output = primitive.outputs[0];
  Layout held = work.of_operand(output.axes);
  const auto is_summed = [&](Along along) {
    return work.split(along) != nullptr && held.split(along) == nullptr;
  };
  std::vector<Along> chains;
  for (const Along line : {Along::x, Along::y}) {
    if (!is_summed(line)) continue;
    chains.push_back(line);
    primitive.order.insert(primitive.order.begin(),
                           {.cuts = {{work.split(line)->axis, work.split(line)->block}}});
  }
  const bool over_turns = is_summed(Along::turn) && assembler_.turns(when.phase) > 1;
  const bool is_final = chains.empty() && !over_turns && !sink;

  int sums = is_final ? add_copy(output.tensor, held) : assembler_.add_sums(output.tensor, held);
  assembler_.emit(
      when, work.area,
      {.opcode = primitive.kind == Primitive::Kind::contract ? Opcode::contract : Opcode::reduce,
       .space = primitive.space,
       .work = work,
       .inputs = std::move(inputs),
       .outputs = {assembler_.memory(sums, output.axes)},
       .combine = primitive.combine,
       .accumulates = over_turns,
       .layer = primitive.layer});
  if (is_final) return;

  const Pace pace = pace_of(held, is_summed(Along::turn) ? afterwards : when, primitive.layer);
  const auto final_sink = [&](const Layout& layout) {
    return sink ? *sink : Sink{.id = add_copy(output.tensor, layout)};
  };
  if (chains.empty()) {
    collectives_.send(sums, held.area, final_sink(held), held, pace);
  }
  for (const Along line : chains) {
    const Layout ends = gathered(held, line);
    const Sink next = line == chains.back() ? final_sink(ends)
                                            : Sink{.id = assembler_.add_sums(output.tensor, ends)};
    collectives_.chain(sums, held.area, line, primitive.combine, next, held, pace);
    sums = next.id;
    held = ends;
  }
}

}  // namespace wafersim
