#include "pe/core/datapath.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "pe/walk.h"

namespace wafersim {
namespace {

bool sums(Opcode opcode) {
  return opcode == Opcode::contract || opcode == Opcode::reduce || opcode == Opcode::lookup;
}

/// What changes no value that it is joined with, not even a zero's sign.
float neutral_of(Combine how) { return how == Combine::sum ? -0.0f : identity_of(how); }

/// Joins two values, of which a sum is kept in `format`.
float join_in(Format format, Combine how, float total, float value) {
  const float joined = combine(how, total, value);
  return format == kFloat32 || how != Combine::sum ? joined
                                                   : block_result(round_to(format, joined));
}

/// Rounds an element of an operand's tensor, if that is done stochastically. Memory and streams
/// round what is left to the nearest.
float dithered(float value, Format format, const Code& code, const Operand& operand,
               const PerAxis& index, RandomKey key) {
  const Buffer& buffer = code.buffers[operand.id];
  if (buffer.dither == 0 || format == kFloat32) return value;
  int64_t place = 0;
  for (size_t axis = 0; axis < operand.axes.size(); ++axis) {
    place = place * buffer.shape[axis] + index[operand.axes[axis]];
  }
  return round_to(format, value, {key, buffer.dither}, place);
}

Box intersection(Box box, const Box& other) {
  if (other.size() == 0) return other;
  for (int axis = 0; axis < other.rank; ++axis) {
    box.clip(axis, other.origin[axis], other.extent[axis]);
  }
  return box;
}

}  // namespace

Datapath::Registers::Registers(const Descriptor& operand, const Box& walked, float value)
    : box(walked) {
  int64_t count = 1;
  for (int axis = box.rank - 1; axis >= 0; --axis) {
    if (operand.varies_along(axis)) {
      strides[axis] = count;
    } else {
      box.extent[axis] = std::min<int64_t>(box.extent[axis], 1);
    }
    count *= box.extent[axis];
  }
  first = offset_of(box.origin, strides);
  values.assign(count, value);
}

float& Datapath::Registers::operator[](const PerAxis& index) {
  return values[offset_of(index, strides) - first];
}

Datapath::Datapath(const Code& code, const Job& job, const Workplace& workplace)
    : code_(code),
      instruction_(code.instructions[job.instruction]),
      workplace_(workplace),
      stream_(instruction_.stream_in() != nullptr ? instruction_.stream_in()
                                                  : instruction_.stream_out()) {
  enter_turn(job.turn * instruction_.turns_carried);
  if (sums(instruction_.opcode)) start_sums();
}

void Datapath::enter_turn(int64_t turn) {
  const Place place{workplace_.tile, turn, workplace_.share};
  turn_ = turn;
  block_ = instruction_.work.block(instruction_.space, place);
  index_ = block_.padded.origin;
  is_past_block_ = false;
  taken_ = 0;
  gathers_ = instruction_.gathers_blocks
                 ? instruction_.work.follows_another(instruction_.outputs[0].axes, place)
                 : instruction_.gathers_shares && place.share > 0;
  const auto describe = [&](const std::vector<Operand>& operands, std::vector<Held>& held) {
    held.clear();
    for (const Operand& operand : operands) {
      if (operand.is_stream()) continue;
      const Descriptor where(code_.buffers[operand.id], operand, instruction_.space, block_.padded,
                             place);
      held.push_back({where, where.mask(block_.valid)});
    }
  };
  describe(instruction_.inputs, inputs_);
  describe(instruction_.outputs, outputs_);
}

float Datapath::stream_element(float arrived) {
  const Skipping& skipping = instruction_.skipping;
  skip_masked();
  const float value = is_past_block_ ? 0 : take_element(arrived);
  if (skipping.is_on() ? ++taken_ == skipping.elements : is_past_block_) {
    skip_masked();
    ensure(is_past_block_, "a block keeps more elements than its stream has room for");
    if ((turn_ + 1) % instruction_.turns_carried != 0) enter_turn(turn_ + 1);
  }
  return value;
}

void Datapath::skip_masked() {
  for (; !is_past_block_ && !instruction_.skipping.mask.keeps(index_); advance_stream()) {
    if (instruction_.opcode == Opcode::contract) continue;
    if (!outputs_.empty() && outputs_[0].box.contains(index_)) store_element(index_, 0);
  }
}

float Datapath::take_element(float arrived) {
  float value = instruction_.stream_in() != nullptr ? arrived : neutral_of(instruction_.combine);
  if (instruction_.opcode == Opcode::contract) {
    take_weight(arrived);
  } else {
    if (!inputs_.empty() && inputs_[0].box.contains(index_)) {
      const float own = load_element(index_);
      value = instruction_.opcode == Opcode::join
                  ? join_in(instruction_.sum_format, instruction_.combine, value, own)
                  : own;
    }
    if (const Operand* out = instruction_.stream_out(); out != nullptr && !inputs_.empty()) {
      value =
          dithered(value, out->format, code_, instruction_.inputs.back(), index_, workplace_.key);
    }
    if (!outputs_.empty() && outputs_[0].box.contains(index_)) store_element(index_, value);
  }
  advance_stream();
  return value;
}

void Datapath::advance_stream() {
  const Box& padded = block_.padded;
  for (const int axis : std::views::reverse(stream_->axes)) {
    if (++index_[axis] < padded.origin[axis] + padded.extent[axis]) return;
    index_[axis] = padded.origin[axis];
  }
  is_past_block_ = true;
}

void Datapath::finish() {
  if (sums(instruction_.opcode)) {
    finish_sums();
  } else if (instruction_.opcode == Opcode::map) {
    map();
  } else if (stream_ == nullptr) {
    held_by_all_inputs(outputs_[0].box).for_each_index([&](const PerAxis& index) {
      store_element(index, load_element(index));
    });
  }
}

Box Datapath::held_by_all_inputs(Box box) const {
  for (const Held& input : inputs_) box = intersection(box, input.box);
  return box;
}

Datapath::Registers Datapath::load(const Descriptor& operand, const Box& box) const {
  const float padding =
      instruction_.opcode == Opcode::reduce ? identity_of(instruction_.combine) : 0;
  Registers registers(operand, box, padding);
  registers.box.for_each_index([&](const PerAxis& index) {
    const int64_t offset = operand.offset(index);
    if (offset == Window::kPadding) return;
    registers[index] = workplace_.memory->load(operand.buffer(), offset);
  });
  return registers;
}

void Datapath::store(const Descriptor& operand, Registers& registers) {
  operand.mask(registers.box).for_each_index([&](const PerAxis& index) {
    workplace_.memory->store(operand.buffer(), operand.offset(index),
                             operand.keeps(index) ? registers[index] : 0);
  });
}

void Datapath::start_sums() {
  const Descriptor& output = outputs_[0].where;
  // A result is written even if none of its terms is valid, or another copy has them.
  Layout all_copies = instruction_.work;
  std::erase_if(all_copies.splits,
                [](const Split& split) { return split.axis == Split::kFirstCopy; });
  Box results =
      all_copies.block(instruction_.space, {workplace_.tile, turn_, workplace_.share}).valid;
  for (int axis = 0; axis < results.rank; ++axis) {
    if (!output.varies_along(axis)) results.extent[axis] = 1;
  }
  results = output.mask(results);
  block_.valid = held_by_all_inputs(outputs_[0].box);

  for (const Held& input : inputs_) operands_.push_back(load(input.where, block_.valid));
  operands_.push_back(goes_on() ? load(output, results)
                                : Registers(output, results, identity_of(instruction_.combine)));
}

bool Datapath::goes_on() const {
  if (!instruction_.accumulates) return false;
  const Layout& work = instruction_.work;
  if (!work.is_split(Along::turn)) return turn_ > 0;
  return work.follows_another(instruction_.outputs[0].axes, {work.area.first(), turn_});
}

void Datapath::take_weight(float weight) {
  Box vector = block_.valid;
  for (const int axis : stream_->axes) vector.clip(axis, index_[axis], 1);
  vector.for_each_index([&](const PerAxis& index) {
    add_product(operands_.back()[index], operands_[0][index], weight);
  });
}

void Datapath::add_product(float& sum, float a, float b) const {
  sum = multiply_add(sum, a, b);
  if (instruction_.sum_format != kFloat32) sum = round_to(instruction_.sum_format, sum);
}

void Datapath::finish_sums() {
  Registers& totals = operands_.back();
  const Format format = instruction_.sum_format;
  const auto take_term = [&](const PerAxis& index) {
    float& total = totals[index];
    const float first = operands_[0][index];
    if (instruction_.opcode == Opcode::contract) {
      add_product(total, first, operands_[1][index]);
    } else if (instruction_.opcode == Opcode::reduce) {
      total = join_in(format, instruction_.combine, total, first);
    } else if (first == static_cast<float>(index[instruction_.index_axis])) {
      total = join_in(format, Combine::sum, total, round_to(format, operands_[1][index]));
    }
  };
  if (stream_ == nullptr) block_.valid.for_each_index(take_term);
  if (instruction_.combine == Combine::sum) {
    for (float& total : totals.values) total = total == 0 ? 0 : total;
  }
  const Operand& output = instruction_.outputs[0];
  totals.box.for_each_index([&](const PerAxis& index) {
    totals[index] = dithered(totals[index], output.format, code_, output, index, workplace_.key);
  });
  store(outputs_[0].where, totals);
}

void Datapath::map() {
  const Box box = held_by_all_inputs(block_.valid);
  if (box.size() == 0) return;
  std::vector<Registers> registers;
  registers.reserve(inputs_.size() + outputs_.size());
  std::vector<Strided<const float>> inputs;
  std::vector<Strided<float>> outputs;
  for (const Held& input : inputs_) {
    const Registers& loaded = registers.emplace_back(load(input.where, box));
    inputs.push_back({loaded.values.data(), loaded.strides});
  }
  for (const Held& output : outputs_) {
    Registers& made = registers.emplace_back(output.where, box, 0);
    outputs.push_back({made.values.data(), made.strides});
  }
  evaluate(instruction_.expression, instruction_.space, box, inputs, outputs, workplace_.key);
  for (size_t i = 0; i < outputs_.size(); ++i) {
    store(outputs_[i].where, registers[inputs_.size() + i]);
  }
}

float Datapath::load_element(const PerAxis& index) const {
  const Descriptor& input = inputs_[0].where;
  return workplace_.memory->load(input.buffer(), input.offset(index));
}

void Datapath::store_element(const PerAxis& index, float value) {
  const Descriptor& output = outputs_[0].where;
  const Format format = output.buffer().format;
  const int64_t offset = output.offset(index);
  if (gathers_) {
    value = join_in(format, instruction_.combine, workplace_.memory->load(output.buffer(), offset),
                    value);
  }
  value = dithered(value, format, code_, instruction_.outputs[0], index, workplace_.key);
  workplace_.memory->store(output.buffer(), offset, output.keeps(index) ? value : 0);
}

}  // namespace wafersim
