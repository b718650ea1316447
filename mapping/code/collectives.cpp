#include "mapping/code/collectives.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace wafersim {

int group_size(ReduceAlgorithm algorithm, int length) {
  if (algorithm == ReduceAlgorithm::chain) return length;
  return algorithm == ReduceAlgorithm::tree ? 2 : static_cast<int>(std::ceil(std::sqrt(length)));
}

Collectives::Collectives(RoutineWriter& writer, const Rect& area, Root root)
    : writer_(writer), assembler_(writer.assembler()), area_(area), root_(root) {}

Rect Collectives::part(const Rect& tiles, Along line, int first, int count) const {
  if (root_ == Root::north_west) first = length_along(tiles, line) - first - count;
  return slice(tiles, line, first, count);
}

Rect Collectives::ends_of(const Rect& tiles, Along line) const {
  return part(tiles, line, length_along(tiles, line) - 1);
}

void Collectives::chain(int buffer, const Rect& tiles, Along line, std::optional<Combine> how,
                        Sink sink, const Pace& pace, Format on_the_way) {
  const Operand own = assembler_.memory(buffer);
  const Combine combine = how.value_or(Combine::sum);
  const int length = length_along(tiles, line);
  if (length == 1) {
    emit(Opcode::copy, {own}, sink, buffer, tiles, pace, combine);
    return;
  }

  const Sink link = onto_route(chain_route(line), on_the_way);
  const auto relay = [&](const Rect& relays, Sink next) {
    if (relays.empty()) return;
    emit(how ? Opcode::join : Opcode::insert, {operand_for(link, buffer, pace), own}, next, buffer,
         relays, pace, combine, how ? on_the_way : kFloat32);
  };
  emit(Opcode::copy, {own}, link, buffer, part(tiles, line, 0), pace, combine);
  relay(part(tiles, line, 1, length - 2), link);
  relay(ends_of(tiles, line), sink);
}

void Collectives::reduce_in_place(int buffer, const Rect& tiles, Along line, Combine how,
                                  ReduceAlgorithm algorithm, When when) {
  const Pace pace{when, assembler_.buffer(buffer).layout};
  const int group = group_size(algorithm, length_along(tiles, line));
  std::vector<int> holders(length_along(tiles, line));
  std::iota(holders.begin(), holders.end(), 0);
  while (holders.size() > 1) {
    std::vector<int> ends;
    for (std::span<const int> rest(holders); !rest.empty();) {
      const auto members = rest.first(std::min<size_t>(group, rest.size()));
      const int count = static_cast<int>(members.size());
      if (count > 1 && members.back() - members.front() < count) {
        chain(buffer, part(tiles, line, members.front(), count), line, how, {.id = buffer}, pace,
              assembler_.buffer(buffer).format);
      } else if (count > 1) {
        chain_apart(buffer, tiles, line, how, members, pace);
      }
      ends.push_back(members.back());
      rest = rest.subspan(count);
    }
    holders = std::move(ends);
  }
}

/// Tiles that are not neighbours need a route of their own from each to the next.
void Collectives::chain_apart(int buffer, const Rect& tiles, Along line, Combine how,
                              std::span<const int> members, const Pace& pace) {
  const Operand own = assembler_.memory(buffer);
  std::vector<Operand> inputs{own};
  for (size_t i = 0; i < members.size(); ++i) {
    const Rect here = part(tiles, line, members[i]);
    Sink next{.id = buffer};
    if (i + 1 < members.size()) {
      next = onto_route(route_to(part(tiles, line, members[i + 1]), here, line), own.format);
    }
    emit(i == 0 ? Opcode::copy : Opcode::join, inputs, next, buffer, here, pace, how);
    inputs = {operand_for(next, buffer, pace), own};
  }
}

int Collectives::route_to(const Rect& readers, const Rect& tiles, Along line) {
  Route route{.sources = ends_of(tiles, line)};
  const Rect first_line = slice(readers, line == Along::x ? Along::y : Along::x, 0, 1);
  route.readers = first_line.shifted(Point{} - route.sources.first());
  const Point entry{std::clamp(0, route.readers.x, route.readers.last().x),
                    std::clamp(0, route.readers.y, route.readers.last().y)};
  if (entry != Point{}) route.path = {entry};
  return writer_.add_route(std::move(route));
}

void Collectives::receive(Sink route, const Rect& tiles, Sink buffer, const Pace& pace) {
  emit(Opcode::copy, {operand_for(route, buffer.id, pace)}, buffer, buffer.id, tiles, pace,
       Combine::sum);
}

void Collectives::send(int buffer, const Rect& tiles, Sink sink, const Pace& pace) {
  emit(Opcode::copy, {assembler_.memory(buffer)}, sink, buffer, tiles, pace, Combine::sum);
}

int Collectives::chain_route(Along line) {
  std::optional<int>& route = chains_[static_cast<int>(line)];
  if (!route) {
    const int forwards = root_ == Root::north_west ? -1 : 1;
    const Point step = line == Along::x ? Point{forwards, 0} : Point{0, forwards};
    route = writer_.add_route({.sources = part(area_, line, 0, length_along(area_, line) - 1),
                               .path = {step},
                               .readers = Rect::at(step),
                               .is_chain = true});
  }
  return *route;
}

Operand Collectives::operand_for(Sink sink, int buffer, const Pace& pace) const {
  if (sink.kind == Sink::Kind::buffer) return assembler_.memory(sink.id);
  return {.kind = sink.kind == Sink::Kind::packed ? Operand::Kind::packed : Operand::Kind::indexed,
          .id = sink.id,
          .format = sink.format,
          .axes = pace.axes.empty() ? all_axes(assembler_.buffer(buffer).shape) : pace.axes};
}

/// Between the weight store and the PEs, masked weights start no task and masked gradients are not
/// summed. Weights that come packed have no room for an index, so all of them come.
Skipping Collectives::skipping_for(const std::vector<Operand>& inputs, Sink sink, int buffer,
                                   const Pace& pace) const {
  const Tensor& tensor = assembler_.tensor(assembler_.buffer(buffer).tensor);
  const bool has_stream = sink.kind != Sink::Kind::buffer || inputs[0].is_stream();
  if (tensor.mask.empty() || !has_stream ||
      assembler_.program().execution != Execution::weight_streaming ||
      (sink.kind != Sink::Kind::indexed && tensor.kind != MemoryKind::gradients)) {
    return {};
  }
  return {tensor.mask, tensor.mask.most_kept(pace.lines.block_shape(tensor.shape))};
}

void Collectives::emit(Opcode opcode, std::vector<Operand> inputs, Sink sink, int buffer,
                       const Rect& tiles, const Pace& pace, Combine how, Format sum_format) {
  Skipping skipping = skipping_for(inputs, sink, buffer, pace);
  writer_.emit(pace.when, tiles,
               {.opcode = opcode,
                .space = assembler_.buffer(buffer).shape,
                .work = pace.lines,
                .inputs = std::move(inputs),
                .outputs = {operand_for(sink, buffer, pace)},
                .combine = sink.over_shares.value_or(how),
                .sum_format = sum_format,
                .gathers_shares = sink.over_shares.has_value(),
                .turns_carried = pace.turns_carried,
                .skipping = std::move(skipping)});
}

}  // namespace wafersim
