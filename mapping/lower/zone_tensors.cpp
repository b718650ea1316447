#include "mapping/lower/zone_tensors.h"

#include <algorithm>
#include <utility>

#include "mapping/plan/lines.h"

namespace wafersim {
namespace {

/// Repeating more than this over the host's link takes longer than a routine to spread it does.
constexpr int64_t kRepeatedBytes = 1 << 18;

bool serves_in_full(const Layout& held, const Layout& wanted) {
  return serves(held, wanted, Along::x) && serves(held, wanted, Along::y);
}

/// A layout of the shape `from` as one of `to`, without the digits from the first on each line that
/// has no counterpart there. With `to` the same as `from`, it is the part that they have in common.
Layout matching_part(Layout layout, const Shape& from, const Shape& to, bool translate) {
  std::array<bool, 4> lost{};
  std::erase_if(layout.splits, [&](const Split& split) {
    return lost[static_cast<int>(split.along)] |=
           same_axis_in(to, from, split.axis) == Spread::kNone;
  });
  if (translate) {
    for (Split& split : layout.splits) split.axis = same_axis_in(to, from, split.axis);
  }
  return layout;
}

}  // namespace

Instruction copy_of(const Assembler& assembler, int source, int target) {
  const Buffer& to = assembler.buffer(target);
  return {.space = to.shape,
          .work = to.layout,
          .inputs = {assembler.memory(source)},
          .outputs = {assembler.memory(target)}};
}

Layout ZoneTensors::home_layout(TensorId tensor) const {
  const Tensor& held = assembler_.tensor(tensor);
  return grain_.layout_of(held.shape, groundwork_.spreads.tensors[tensor], held.batched);
}

int ZoneTensors::make_home(TensorId tensor) {
  return homes_[tensor] = assembler_.add_buffer(tensor, home_layout(tensor));
}

int ZoneTensors::at_home(TensorId tensor, Slot slot) {
  if (has(tensor)) return homes_[tensor];
  const int buffer = from_host(tensor, home_layout(tensor), slot);
  if (!groundwork_.is_borrowed(tensor)) homes_[tensor] = buffer;
  return buffer;
}

int ZoneTensors::fetch(TensorId tensor, const Layout& wanted, Slot slot) {
  const bool comes_by_home =
      is_worth_sending_once(tensor, wanted) && home_layout(tensor).is_split(Along::x);
  if (groundwork_.is_borrowed(tensor) && !has(tensor) && !comes_by_home)
    return from_host(tensor, wanted, slot);
  return rearrange(at_home(tensor, slot), wanted, slot);
}

bool ZoneTensors::is_worth_sending_once(TensorId tensor, const Layout& layout) const {
  const Tensor& sent = assembler_.tensor(tensor);
  const int64_t bytes = block_elements(layout.without(Along::y), sent.shape) * sent.format.bytes();
  return !layout.is_split(Along::x) && bytes * (grain_.area.width - 1) > kRepeatedBytes;
}

int ZoneTensors::from_host(TensorId tensor, const Layout& layout, Slot slot) {
  const int target = assembler_.add_scratch(tensor, layout);
  if (is_worth_sending_once(tensor, layout)) {
    Layout first_column = layout;
    keep_first_copy(first_column, Along::x);
    run({from_host(tensor, first_column, slot), target, Along::x}, slot);
    return target;
  }
  const int source = assembler_.add_host_buffer(tensor, assembler_.tensor(tensor).format);
  run({source, target, Along::y}, slot);
  return target;
}

int ZoneTensors::rearrange(int source, const Layout& wanted, Slot slot,
                           std::optional<Along> left_out) {
  for (const Along line : {Along::y, Along::x}) {
    const Layout held = assembler_.buffer(source).layout;
    if (line == left_out || serves(held, wanted, line)) continue;
    const bool is_last = serves(held, wanted, across(line));
    const int target = assembler_.add_scratch(assembler_.buffer(source).tensor,
                                              is_last ? wanted : moved_along(held, wanted, line));
    run({std::exchange(source, target), target, line}, slot);
  }
  return source;
}

void ZoneTensors::run(const Transfer& transfer, Slot slot) {
  const Buffer& source = assembler_.buffer(transfer.source);
  const Buffer& target = assembler_.buffer(transfer.target);
  Layout work = target.off_wafer ? source.layout : target.layout;
  if (target.off_wafer) keep_first_copy(work, Along::x);
  CellRoutine routine(assembler_, slot, work, target.shape, {&transfer, 1});
  if (source.layout.area == target.layout.area && source.shape == target.shape &&
      adds_near_halo(source.layout, target.layout, transfer.line)) {
    routine.add_halo(transfer);
  } else {
    routine.transfer(transfer);
  }
  std::move(routine).finish();
}

void ZoneTensors::copy(int source, int target, Slot slot) {
  const Buffer& to = assembler_.buffer(target);
  Instruction instruction = copy_of(assembler_, source, target);
  if (assembler_.buffer(source).shape != to.shape) instruction.inputs[0].axes.clear();
  CellRoutine routine(assembler_, slot, to.layout, to.shape, {});
  routine.compute(std::move(instruction));
  std::move(routine).finish();
}

int ZoneTensors::buffer_for(TensorId tensor, const Layout& layout) {
  if (!has(tensor)) return assembler_.add_buffer(tensor, layout);
  const int home = homes_[tensor];
  return assembler_.buffer(home).layout == layout ? home : assembler_.add_scratch(tensor, layout);
}

void ZoneTensors::settle(int buffer, Slot slot) {
  const TensorId tensor = assembler_.buffer(buffer).tensor;
  const Layout home = home_layout(tensor);
  if (assembler_.buffer(buffer).layout != home) buffer = rearrange(buffer, home, slot);
  if (!has(tensor) && assembler_.buffer(buffer).layout == home) homes_[tensor] = buffer;
  const int target = has(tensor) ? homes_[tensor] : make_home(tensor);
  if (target != buffer) copy(buffer, target, slot);
}

/// Both shapes have their elements in the same order. So what the rows have in common can stay, and
/// each row passes all of its part along, unless the columns agree as well.
void ZoneTensors::reshape(TensorId from, TensorId to, Slot slot) {
  const Shape& old_shape = assembler_.tensor(from).shape;
  const Shape& new_shape = assembler_.tensor(to).shape;
  const Layout home = home_layout(from);
  const Layout common = matching_part(home, old_shape, new_shape, false);
  const Layout translated = matching_part(home, old_shape, new_shape, true);
  const Layout rows_in_common = moved_along(home, common, Along::y);
  const int source = fetch(from, rows_in_common, slot);

  const bool columns_agree = serves_in_full(rows_in_common, common);
  const int target = buffer_for(
      to, columns_agree ? translated : moved_along(translated, home_layout(to), Along::x));
  if (columns_agree) {
    copy(source, target, slot);
  } else {
    run({source, target, Along::x}, slot);
  }
  settle(target, slot);
}

void ZoneTensors::send_to_host(TensorId tensor, Slot slot) {
  run({homes_.at(tensor), assembler_.add_host_buffer(tensor, assembler_.tensor(tensor).format),
       Along::y},
      slot);
}

void ZoneTensors::carry_to(ZoneTensors& neighbour, TensorId tensor, Slot slot) {
  const Along line = neighbour.grain_.area.y == grain_.area.y ? Along::x : Along::y;
  const int target = assembler_.add_buffer(tensor, neighbour.home_layout(tensor));
  assembler_.buffer(target).is_resident = false;
  neighbour.homes_[tensor] = target;
  run({homes_.at(tensor), target, line}, slot);
}

}  // namespace wafersim
