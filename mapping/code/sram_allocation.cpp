#include "mapping/code/sram_allocation.h"

#include <algorithm>
#include <limits>

#include "pe/core/cost.h"

namespace wafersim {
namespace {

/// How the code uses a buffer.
struct Usage {
  int first_phase = std::numeric_limits<int>::max();
  int last_phase = 0;
  int first_lag = std::numeric_limits<int>::max();
  int last_lag = 0;
  int64_t turns = 1;
  std::vector<int> read_beside;  ///< Buffers that should start in another bank.
};

std::vector<Usage> usage_of_buffers(const Code& code, std::span<const Placement> placements,
                                    std::span<const int64_t> turns) {
  std::vector<Usage> usages(code.buffers.size());
  for (size_t id = 0; id < placements.size(); ++id) {
    const Instruction& instruction = code.instructions[id];
    const int phase = placements[id].phase;
    const int background = instruction.in_background() ? 1 : 0;
    const auto note = [&](const Operand& operand, int extra_rounds) {
      if (operand.is_stream()) return;
      Usage& usage = usages[operand.id];
      usage.first_phase = std::min(usage.first_phase, phase);
      // A transfer that starts before a loop may go on all through it.
      usage.last_phase = std::max(usage.last_phase, phase + (turns[phase] == 1 ? background : 0));
      usage.first_lag = std::min(usage.first_lag, instruction.lag);
      usage.last_lag = std::max(usage.last_lag, instruction.lag + extra_rounds);
      usage.turns = std::max(usage.turns, turns[phase]);
    };
    // One more slot lets the next turn be written while a background thread still reads this one.
    for (const Operand& input : instruction.inputs) note(input, background);
    for (const Operand& output : instruction.outputs) note(output, 0);
    const Box largest = Box::whole(instruction.work.block_shape(instruction.space));
    for (const auto& [a, b] : read_side_by_side(instruction, largest)) {
      usages[a].read_beside.push_back(b);
      usages[b].read_beside.push_back(a);
    }
  }
  return usages;
}

void size_buffer(Buffer& buffer, const Usage& usage, int phases, const PeSpec& pe) {
  const int64_t bytes =
      element_count(buffer.layout.block_shape(buffer.shape)) * buffer.format.bytes();
  // Every slot then starts in the same bank.
  buffer.slot_bytes = round_up(bytes, std::lcm(kWaveletBytes, pe.sram_banks * kBankBytes));
  if (buffer.layout.split(Along::turn) != nullptr) {
    buffer.slots = std::min<int64_t>(usage.last_lag - usage.first_lag + 1, usage.turns);
  }
  buffer.first_phase = buffer.is_resident ? 0 : usage.first_phase;
  buffer.last_phase = buffer.is_resident ? phases - 1 : usage.last_phase;
}

int64_t end_of_code(const Program& program, const Rect& area) {
  int64_t end = 0;
  for (const TileClass& tiles : program.classes) {
    if (tiles.area.overlaps(area)) end = std::max(end, tiles.code_bytes);
  }
  return round_up(end, kWaveletBytes);
}

/// The next address that is aligned to the elements, in the bank that the fewest rivals start in.
int64_t least_contended(int64_t lowest, const Buffer& buffer, const std::vector<int64_t>& rivals,
                        const PeSpec& pe) {
  const auto clashes = [&](int64_t address) {
    return std::ranges::count_if(rivals,
                                 [&](int64_t rival) { return same_bank(address, rival, pe); });
  };
  const int step = buffer.format.bytes();
  int64_t best = round_up(lowest, step);
  for (int64_t address = best; address < lowest + pe.sram_banks * kBankBytes; address += step) {
    if (clashes(address) < clashes(best)) best = address;
  }
  return best;
}

}  // namespace

void allocate_sram(Program& program, std::span<const Placement> placements,
                   std::span<const int64_t> turns, const PeSpec& pe) {
  const std::vector<Usage> usages = usage_of_buffers(program.code, placements, turns);
  std::vector<Buffer*> waiting;
  for (size_t id = 0; id < usages.size(); ++id) {
    Buffer& buffer = program.code.buffers[id];
    if (buffer.off_wafer) continue;
    size_buffer(buffer, usages[id], static_cast<int>(turns.size()), pe);
    waiting.push_back(&buffer);
  }

  // What most tiles have for longest goes lowest, which leaves the fewest holes.
  std::ranges::stable_sort(waiting, std::greater<>(), [](const Buffer* buffer) {
    return std::tuple(buffer->layout.area.area(), buffer->last_phase - buffer->first_phase,
                      buffer->bytes());
  });
  std::vector<const Buffer*> by_address;
  std::vector<bool> is_placed(usages.size());
  for (Buffer* buffer : waiting) {
    std::vector<int64_t> rivals;
    for (const int id : usages[buffer - program.code.buffers.data()].read_beside) {
      if (is_placed[id]) rivals.push_back(program.code.buffers[id].address);
    }
    buffer->address =
        least_contended(end_of_code(program, buffer->layout.area), *buffer, rivals, pe);
    for (const Buffer* other : by_address) {
      if (other->address >= buffer->address + buffer->bytes()) break;
      if (!buffer->collides_with(*other)) continue;
      buffer->address = least_contended(other->address + other->bytes(), *buffer, rivals, pe);
    }
    is_placed[buffer - program.code.buffers.data()] = true;
    by_address.insert(std::ranges::upper_bound(by_address, buffer->address, {}, &Buffer::address),
                      buffer);
  }
}

}  // namespace wafersim
