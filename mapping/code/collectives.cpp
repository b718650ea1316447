#include "mapping/code/collectives.h"

#include <algorithm>
#include <cmath>

namespace wafersim {
namespace {

int length_along(const Rect& area, Along line) {
  return line == Along::x ? area.width : area.height;
}

Rect slice(const Rect& area, Along line, int first, int count) {
  return line == Along::x ? Rect{area.x + first, area.y, count, area.height}
                          : Rect{area.x, area.y + first, area.width, count};
}

/// How many tiles make one chain.
int group_size(ReduceAlgorithm algorithm, int length) {
  if (algorithm == ReduceAlgorithm::chain) return length;
  return algorithm == ReduceAlgorithm::tree ? 2 : static_cast<int>(std::ceil(std::sqrt(length)));
}

}  // namespace

Rect last_across(const Rect& area, Along line) {
  return slice(area, line, length_along(area, line) - 1, 1);
}

std::vector<int> slowest_first(std::vector<int> axes, int slowest) {
  std::ranges::stable_partition(axes, [&](int axis) { return axis == slowest; });
  return axes;
}

Collectives::Collectives(Assembler& assembler, const Rect& area, Root root)
    : assembler_(assembler), area_(area), root_(root) {}

Point Collectives::step_along(Along line) const {
  const int step = root_ == Root::north_west ? -1 : 1;
  return line == Along::x ? Point{step, 0} : Point{0, step};
}

Rect Collectives::part(const Rect& tiles, Along line, int first, int count) const {
  if (root_ == Root::north_west) first = length_along(tiles, line) - first - count;
  return slice(tiles, line, first, count);
}

void Collectives::chain(int buffer, const Rect& tiles, Along line, std::optional<Combine> how,
                        Sink sink, const Layout& lines, const Pace& pace) {
  const int length = length_along(tiles, line);
  if (length == 1) {
    send(buffer, tiles, sink, lines, pace);
    return;
  }

  const Operand own = assembler_.memory(buffer);
  const Operand link = stream(chain_route(line), buffer, own.format, pace);
  const auto relay = [&](const Rect& relays, const Operand& output) {
    if (relays.empty()) return;
    emit(how ? Opcode::join : Opcode::insert, {link, own}, output, buffer, relays, lines, pace,
         how.value_or(Combine::sum));
  };
  emit(Opcode::copy, {own}, link, buffer, part(tiles, line, 0), lines, pace);
  relay(part(tiles, line, 1, length - 2), link);
  relay(part(tiles, line, length - 1), output_to(sink, buffer, pace));
}

void Collectives::reduce_in_place(int buffer, const Rect& tiles, Along line,
                                  ReduceAlgorithm algorithm, const Pace& pace) {
  const Layout layout = assembler_.buffer(buffer).layout;
  const int group = group_size(algorithm, length_along(tiles, line));
  std::vector<int> holders(length_along(tiles, line));
  std::iota(holders.begin(), holders.end(), 0);
  while (holders.size() > 1) {
    std::vector<int> ends;
    for (std::span<const int> rest(holders); !rest.empty();) {
      const auto members = rest.first(std::min<size_t>(group, rest.size()));
      const int count = static_cast<int>(members.size());
      if (count > 1 && members.back() - members.front() < count) {
        chain(buffer, part(tiles, line, members.front(), count), line, Combine::sum, {.id = buffer},
              layout, pace);
      } else if (count > 1) {
        chain_apart(buffer, tiles, line, members, pace);
      }
      ends.push_back(members.back());
      rest = rest.subspan(count);
    }
    holders = std::move(ends);
  }
}

/// Tiles that are not neighbours need a route of their own from each to the next.
void Collectives::chain_apart(int buffer, const Rect& tiles, Along line,
                              std::span<const int> members, const Pace& pace) {
  const Layout layout = assembler_.buffer(buffer).layout;
  const Operand own = assembler_.memory(buffer);
  std::vector<Operand> inputs{own};
  for (size_t i = 0; i < members.size(); ++i) {
    const Rect here = part(tiles, line, members[i]);
    Operand output = own;
    if (i + 1 < members.size()) {
      const Point jump = part(tiles, line, members[i + 1]).first() - here.first();
      const int route =
          assembler_.add_route({.sources = here, .path = {jump}, .readers = Rect::at(jump)});
      output = stream(route, buffer, own.format, pace);
    }
    emit(i == 0 ? Opcode::copy : Opcode::join, inputs, output, buffer, here, layout, pace);
    inputs = {output, own};
  }
}

Sink Collectives::spread_into(int buffer, Along line, const Pace& pace) {
  const Layout layout = assembler_.buffer(buffer).layout;
  if (length_along(layout.area, line) == 1) return {.id = buffer};

  // The route is as long as the rectangle, so tiles beyond the layout take it too and keep nothing.
  const Rect tiles = line == Along::x
                         ? Rect{area_.x, layout.area.y, area_.width, layout.area.height}
                         : Rect{layout.area.x, area_.y, layout.area.width, area_.height};
  const int route = broadcast_route(line);
  receive(route, tiles, buffer, layout.without(line), pace);
  return {.is_route = true, .id = route};
}

int Collectives::receive(int route, const Rect& tiles, int buffer, const Layout& lines,
                         const Pace& pace) {
  const Operand own = assembler_.memory(buffer);
  return emit(Opcode::copy, {stream(route, buffer, own.format, pace)}, own, buffer, tiles, lines,
              pace);
}

void Collectives::send(int buffer, const Rect& tiles, Sink sink, const Layout& lines,
                       const Pace& pace, Operand::Kind kind) {
  Operand output = output_to(sink, buffer, pace);
  if (sink.is_route) output.kind = kind;
  emit(Opcode::copy, {assembler_.memory(buffer)}, output, buffer, tiles, lines, pace);
}

int Collectives::chain_route(Along line) {
  std::optional<int>& route = chains_[static_cast<int>(line)];
  if (!route) {
    const Point step = step_along(line);
    route = assembler_.add_route({
        .sources = line == Along::y && root_ == Root::host_ports
                       ? area_
                       : part(area_, line, 0, length_along(area_, line) - 1),
        .path = {step},
        .readers = Rect::at(step),
        .is_chain = true,
    });
  }
  return *route;
}

int Collectives::broadcast_route(Along line) {
  std::optional<int>& route = broadcasts_[static_cast<int>(line)];
  if (!route) {
    const Rect roots = part(area_, line, length_along(area_, line) - 1);
    const Point far_end = part(area_, line, 0).first() - roots.first();
    route = assembler_.add_route({.sources = roots, .readers = Rect::between(far_end, {})});
  }
  return *route;
}

Operand Collectives::stream(int route, int buffer, Format format, const Pace& pace) const {
  return {.kind = Operand::Kind::packed,
          .id = route,
          .format = format,
          .axes = slowest_first(all_axes(assembler_.buffer(buffer).shape), pace.slowest_axis)};
}

Operand Collectives::output_to(Sink sink, int buffer, const Pace& pace) const {
  if (!sink.is_route) return assembler_.memory(sink.id);
  // Sums are rounded to the tensor's own format as they leave.
  return stream(sink.id, buffer, assembler_.tensor(assembler_.buffer(buffer).tensor).format, pace);
}

int Collectives::emit(Opcode opcode, std::vector<Operand> inputs, Operand output, int buffer,
                      const Rect& tiles, const Layout& lines, const Pace& pace, Combine how) {
  Layout work = lines.without(Along::turn);
  if (pace.turn) work.splits.push_back(*pace.turn);
  return assembler_.emit(pace.when, tiles,
                         {.opcode = opcode,
                          .space = assembler_.buffer(buffer).shape,
                          .work = std::move(work),
                          .inputs = std::move(inputs),
                          .outputs = {std::move(output)},
                          .combine = how,
                          .layer = pace.layer});
}

}  // namespace wafersim
