#include "mapping/lower/cell_routine.h"

#include <algorithm>
#include <utility>

#include "mapping/plan/lines.h"

namespace wafersim {
namespace {

constexpr std::array kLines{Along::x, Along::y};

int zone_at(const Program& program, const Rect& area) {
  return static_cast<int>(std::ranges::find(program.zones, area, &Zone::area) -
                          program.zones.begin());
}

/// The indices from `first` to `last`, counted from the start of each block of a split.
Split range_of(Split split, int64_t first, int64_t last) {
  split.before = -first;
  split.after = last - (split.block - 1);
  return split;
}

}  // namespace

CellRoutine::CellRoutine(Assembler& assembler, Slot slot, const Layout& work, const Shape& space,
                         std::span<const Transfer> transfers, int64_t turns)
    : assembler_(assembler),
      digits_(digits_for(assembler, transfers)),
      tiles_(Rect::at(work.area.first())),
      turns_(turns),
      writer_(assembler, slot.sweep, outline(slot, work, space, transfers)),
      before_(writer_.add_phase(1)),
      loop_(writer_.add_phase(turns)) {
  for (const Along line : kLines) {
    if (digits_[index_of(line)]) tiles_ = tiles_of(work, space, line);
  }
}

CellRoutine::Digits CellRoutine::digits_for(const Assembler& assembler,
                                            std::span<const Transfer> transfers) {
  Digits digits;
  for (const Transfer& transfer : transfers) {
    const Buffer& source = assembler.buffer(transfer.source);
    const Buffer& target = assembler.buffer(transfer.target);
    const bool is_comparable = source.layout.area == target.layout.area && !source.off_wafer &&
                               source.shape == target.shape;
    const size_t shared =
        is_comparable ? wafersim::shared_digits(source.layout, target.layout, transfer.line) : 0;
    std::optional<size_t>& least = digits[index_of(transfer.line)];
    least = std::min(least.value_or(shared), shared);
  }
  return digits;
}

Routine CellRoutine::outline(Slot slot, const Layout& work, const Shape& space,
                             std::span<const Transfer> transfers) const {
  const auto pitch_and_repeats = [&](Along line) {
    const std::optional<size_t> digits = digits_[index_of(line)];
    if (digits == 0U) return std::pair(1, 1);
    const int64_t pitch = digits ? work.splits_along(line)[*digits - 1].period : 1;
    return std::pair(static_cast<int>(pitch),
                     static_cast<int>(ceil_div(span_of(work, space, line), pitch)));
  };
  Routine routine{
      .zones = {zone_at(assembler_.program(), work.area)}, .lag = slot.lag, .layer = slot.layer};
  std::tie(routine.pitch.x, routine.repeats.width) = pitch_and_repeats(Along::x);
  std::tie(routine.pitch.y, routine.repeats.height) = pitch_and_repeats(Along::y);
  for (const Transfer& transfer : transfers) {
    const Buffer& source = assembler_.buffer(transfer.source);
    if (source.off_wafer || source.layout.area == work.area) continue;
    routine.zones.push_back(zone_at(assembler_.program(), source.layout.area));
  }
  return routine;
}

/// Those that have something along a line of the first cell, on the lines that have work.
Rect CellRoutine::tiles_of(const Layout& layout, const Shape& shape, Along line) const {
  const int span = span_of(layout, shape, line, shared_digits(line));
  return line == Along::x ? Rect{layout.area.x, tiles_.y, span, tiles_.height}
                          : Rect{tiles_.x, layout.area.y, tiles_.width, span};
}

Rect CellRoutine::tiles_of(const Buffer& buffer, Along line) const {
  return tiles_of(buffer.layout, buffer.shape, line);
}

void CellRoutine::compute(Instruction instruction, int lag) {
  writer_.emit({loop_, lag}, tiles_, std::move(instruction));
}

/// What each line carries, as one of the two buffers sees it.
Layout CellRoutine::lines_of(const Transfer& transfer, int end) const {
  const Buffer& source = assembler_.buffer(transfer.source);
  const Buffer& target = assembler_.buffer(transfer.target);
  const Buffer& guide = source.shape != target.shape       ? assembler_.buffer(end)
                        : transfer.how || target.off_wafer ? source
                                                           : target;
  Layout lines = with_digits(guide.layout, transfer.line, shared_digits(transfer.line));
  if (target.off_wafer) keep_first_copy(lines, Along::x);
  return lines;
}

Pace CellRoutine::pace_of(const Layout& lines, bool has_pieces, int lag) const {
  if (has_pieces || turns_ == 1) return {{loop_, lag}, lines};
  return {{before_}, lines, turns_};
}

void CellRoutine::transfer(const Transfer& transfer, int lag) {
  const Buffer& source = assembler_.buffer(transfer.source);
  Rect senders = transfer.how ? tiles_ : tiles_of(source, transfer.line);
  const bool all_have_it =
      source.layout.splits_along(transfer.line).size() <= shared_digits(transfer.line);
  if (!transfer.how && all_have_it) senders = slice(senders, transfer.line, 0, 1);
  deliver(transfer, senders, lag);
}

void CellRoutine::reduce(const Transfer& transfer, ReduceAlgorithm algorithm) {
  Collectives lines(writer_, tiles_);
  lines.reduce_in_place(transfer.source, tiles_, transfer.line, transfer.how.value(), algorithm,
                        {loop_});
  deliver(transfer, lines.ends_of(tiles_, transfer.line), 0);
}

void CellRoutine::deliver(const Transfer& transfer, const Rect& senders, int lag) {
  const Buffer& source = assembler_.buffer(transfer.source);
  const Buffer& target = assembler_.buffer(transfer.target);
  const auto pace_for = [&](int end) {
    return pace_of(lines_of(transfer, end), assembler_.buffer(end).layout.is_split(Along::turn),
                   lag);
  };
  const Rect readers = tiles_of(target, transfer.line);
  Collectives lines(writer_, senders);
  Sink sink{.id = transfer.target,
            .over_shares = transfer.over_shares ? transfer.how : std::nullopt};
  if (senders == readers && length_along(senders, transfer.line) == 1 &&
      source.shape == target.shape) {
    lines.send(transfer.source, senders, sink,
               pace_of(lines_of(transfer, transfer.target), true, lag));
    return;
  }

  const Sink route = onto_route(lines.route_to(readers, senders, transfer.line), target.format);
  lines.receive(route, readers, sink, pace_for(transfer.target));
  lines.chain(transfer.source, senders, transfer.line, transfer.how, route,
              pace_for(transfer.source), transfer.how ? transfer.joins_format : source.format);
}

Operand CellRoutine::stream_weights(int source, const Layout& pieces,
                                    const std::vector<int>& axes) {
  const Buffer& weights = assembler_.buffer(source);
  const Rect ports = tiles_of(weights, Along::y);
  Collectives lines(writer_, ports);
  const Sink route{Sink::Kind::indexed, lines.route_to(tiles_, ports, Along::y), weights.format};

  // In the order of the product's space, which is that of its sums.
  Pace pace = pace_of(pieces.without(Along::y), false, 0);
  pace.axes = all_axes(weights.shape);
  std::ranges::sort(pace.axes, {}, [&](int axis) { return axes[axis]; });
  lines.send(source, ports, route, pace);
  Operand stream{
      .kind = Operand::Kind::indexed, .id = route.id, .format = route.format, .axes = axes};
  std::ranges::sort(stream.axes);
  return stream;
}

void CellRoutine::add_halo(const Transfer& transfer) {
  const Buffer& source = assembler_.buffer(transfer.source);
  const Buffer& target = assembler_.buffer(transfer.target);
  const Along line = transfer.line;
  const Rect tiles = tiles_.hull(tiles_of(source, line));
  const Split own = source.layout.splits_along(line).back();
  const Split wanted = target.layout.splits_along(line).back();
  const int64_t first = wanted.origin(0);
  const int64_t last = first + wanted.extent() - 1;
  const auto pace_for = [&](int64_t from, int64_t to) {
    Layout edge = with_digits(target.layout, line, shared_digits(line));
    edge.splits.push_back(range_of(own, from, to));
    return Pace{{loop_}, edge};
  };

  const int pairs = length_along(tiles, line) - 1;
  Collectives forwards(writer_, tiles);
  Collectives backwards(writer_, tiles, Root::north_west);
  const Rect lower = slice(tiles, line, 0, pairs);
  const Rect upper = slice(tiles, line, 1, pairs);
  const bool looks_back = first < 0 && pairs > 0;
  const bool looks_ahead = last >= own.block && pairs > 0;
  const auto link = [&](Collectives& lines) {
    return onto_route(lines.chain_route(line), source.format);
  };
  const int64_t back_end = std::min<int64_t>(last, -1);
  const int64_t ahead_start = std::max(first, own.block);
  if (looks_back) {
    forwards.send(transfer.source, lower, link(forwards),
                  pace_for(first + own.block, back_end + own.block));
  }
  if (looks_ahead) {
    backwards.send(transfer.source, upper, link(backwards),
                   pace_for(ahead_start - own.block, last - own.block));
  }
  const Sink halo{.id = transfer.target};
  forwards.send(transfer.source, tiles, halo, pace_for(0, own.block - 1));
  if (looks_back) forwards.receive(link(forwards), upper, halo, pace_for(first, back_end));
  if (looks_ahead) backwards.receive(link(backwards), lower, halo, pace_for(ahead_start, last));
}

}  // namespace wafersim
