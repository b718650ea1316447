#include "mapping/code/collectives.h"

#include <algorithm>

namespace wafersim {
namespace {

Point step_along(Along line) { return line == Along::x ? Point{1, 0} : Point{0, 1}; }

int length_along(const Rect& area, Along line) {
  return line == Along::x ? area.width : area.height;
}

/// Without the last tile of each line.
Rect shortened(const Rect& area, Along line) {
  return area.intersection(area.shifted(Point{} - step_along(line)));
}

}  // namespace

Rect first_across(const Rect& area, Along line) {
  return line == Along::x ? Rect{area.x, area.y, 1, area.height}
                          : Rect{area.x, area.y, area.width, 1};
}

Rect last_across(const Rect& area, Along line) {
  const Rect first = first_across(area, line);
  return first.shifted(area.last() - first.last());
}

std::vector<int> slowest_first(std::vector<int> axes, int slowest) {
  std::ranges::stable_partition(axes, [&](int axis) { return axis == slowest; });
  return axes;
}

Collectives::Collectives(Assembler& assembler, const Rect& area, bool reaches_host)
    : assembler_(assembler), area_(area), reaches_host_(reaches_host) {}

void Collectives::chain(int buffer, const Rect& tiles, Along line, std::optional<Combine> how,
                        Sink sink, const Layout& lines, const Pace& pace) {
  if (length_along(tiles, line) == 1) {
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
  emit(Opcode::copy, {own}, link, buffer, first_across(tiles, line), lines, pace);
  relay(shortened(shortened(tiles, line), line).shifted(step_along(line)), link);
  relay(last_across(tiles, line), output_to(sink, buffer, pace));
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
        .sources = line == Along::y && reaches_host_ ? area_ : shortened(area_, line),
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
    const Rect roots = last_across(area_, line);
    route = assembler_.add_route(
        {.sources = roots, .readers = Rect::between(area_.first() - roots.first(), {})});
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
