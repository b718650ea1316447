#include "pe/core/datapath.h"

#include <ranges>

namespace wafersim {
namespace {

template <typename Visit>
void for_each_index(const Box& box, Visit visit) {
  if (box.size() == 0) return;
  PerAxis index = box.origin;
  do {
    visit(index);
  } while (box.advance(index));
}

/// Strides for an operand's block on its own, in row-major order.
PerAxis dense_strides(const Descriptor& operand) {
  PerAxis strides{};
  int64_t stride = 1;
  for (int axis = operand.held().rank - 1; axis >= 0; --axis) {
    if (operand.has_axis(axis)) strides[axis] = stride;
    stride *= operand.held().extent[axis];
  }
  return strides;
}

std::vector<float> load_block(const Memory& memory, const Descriptor& operand) {
  std::vector<float> values;
  for_each_index(operand.held(),
                 [&](const PerAxis& index) { values.push_back(memory.load(operand, index)); });
  return values;
}

void store_block(Memory& memory, const Descriptor& operand, const std::vector<float>& values) {
  auto value = values.begin();
  for_each_index(operand.held(),
                 [&](const PerAxis& index) { memory.store(operand, index, *value++); });
}

bool sums(Opcode opcode) { return opcode == Opcode::contract || opcode == Opcode::reduce; }

}  // namespace

Datapath::Datapath(const Code& code, const Job& job, Point tile, Memory& memory)
    : instruction_(code.instructions[job.instruction]),
      memory_(memory),
      turn_(job.turn),
      block_(instruction_.work.block(instruction_.space, tile, job.turn)),
      stream_(instruction_.stream_in() != nullptr ? instruction_.stream_in()
                                                  : instruction_.stream_out()),
      index_(block_.origin) {
  const auto describe = [&](const std::vector<Operand>& operands, std::vector<Descriptor>& into) {
    for (const Operand& operand : operands) {
      if (operand.is_stream()) continue;
      into.emplace_back(code.buffers[operand.id], operand.axes, block_, tile, turn_);
    }
  };
  describe(instruction_.inputs, inputs_);
  describe(instruction_.outputs, outputs_);
  if (sums(instruction_.opcode)) start_sums();
}

float Datapath::stream_element(float arrived) {
  float value = arrived;
  if (instruction_.opcode == Opcode::contract) {
    Box vector = block_;
    for (const int axis : stream_->axes) {
      vector.origin[axis] = index_[axis];
      vector.extent[axis] = 1;
    }
    sum_over(vector, arrived);
  } else {
    if (!inputs_.empty() && inputs_[0].held().contains(index_)) {
      const float own = memory_.load(inputs_[0], index_);
      value =
          instruction_.opcode == Opcode::join ? combine(instruction_.combine, arrived, own) : own;
    }
    if (!outputs_.empty()) copy_element(value);
  }

  for (const int axis : std::views::reverse(stream_->axes)) {
    if (++index_[axis] < block_.origin[axis] + block_.extent[axis]) break;
    index_[axis] = block_.origin[axis];
  }
  return value;
}

void Datapath::finish(RandomKey key) {
  if (sums(instruction_.opcode)) {
    if (stream_ == nullptr) sum_over(block_, std::nullopt);
    store_block(memory_, outputs_[0], sums_);
  } else if (instruction_.opcode == Opcode::map) {
    map(key);
  } else if (stream_ == nullptr) {
    do {
      copy_element(memory_.load(inputs_[0], index_));
    } while (block_.advance(index_));
  }
}

void Datapath::start_sums() {
  if (instruction_.accumulates && turn_ > 0) {
    sums_ = load_block(memory_, outputs_[0]);
  } else {
    sums_.assign(outputs_[0].held().size(), identity_of(instruction_.combine));
  }
}

float& Datapath::sum_at(const PerAxis& index) {
  const Descriptor& output = outputs_[0];
  int64_t offset = 0;
  for (int axis = 0; axis < block_.rank; ++axis) {
    if (!output.has_axis(axis)) continue;
    offset = offset * block_.extent[axis] + index[axis] - block_.origin[axis];
  }
  return sums_[offset];
}

void Datapath::sum_over(const Box& box, std::optional<float> streamed_weight) {
  for_each_index(box, [&](const PerAxis& index) {
    float& sum = sum_at(index);
    const float value = memory_.load(inputs_[0], index);
    if (instruction_.opcode == Opcode::reduce) {
      sum = combine(instruction_.combine, sum, value);
    } else {
      sum = multiply_add(sum, value,
                         streamed_weight ? *streamed_weight : memory_.load(inputs_[1], index));
    }
  });
}

void Datapath::map(RandomKey key) {
  std::vector<std::vector<float>> blocks;
  blocks.reserve(inputs_.size() + outputs_.size());
  std::vector<Strided<const float>> inputs;
  std::vector<Strided<float>> outputs;
  for (const Descriptor& input : inputs_) {
    inputs.push_back(
        {blocks.emplace_back(load_block(memory_, input)).data(), dense_strides(input)});
  }
  for (const Descriptor& output : outputs_) {
    outputs.push_back({blocks.emplace_back(block_.size()).data(), dense_strides(output)});
  }
  evaluate(instruction_.expression, instruction_.space, block_, inputs, outputs, key);
  for (size_t i = 0; i < outputs_.size(); ++i) {
    store_block(memory_, outputs_[i], blocks[inputs_.size() + i]);
  }
}

void Datapath::copy_element(float value) {
  if (outputs_[0].held().contains(index_)) memory_.store(outputs_[0], index_, value);
}

}  // namespace wafersim
