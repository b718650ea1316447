#include "sim/stream/signature.h"

#include <map>
#include <utility>

#include "pe/core/cost.h"
#include "sim/binary.h"

namespace wafersim {
namespace {

/// Numbers things in the order in which they are first met.
class Renumbering {
 public:
  /// The new number, and whether it was given just now.
  std::pair<int, bool> operator()(int id) {
    const auto [entry, is_new] = numbers_.try_emplace(id, numbers_.size());
    return {entry->second, is_new};
  }

 private:
  std::map<int, int> numbers_;
};

class Signer {
 public:
  Signer(const Cell& cell, const Chip& chip) : code_(cell.code()) {
    write_(cell.grid, cell.link_sharers, cell.routine.hbm_share, cell.routes, cell.classes.size());
    for (const TileClass& tiles : cell.classes) {
      write_(tiles.area, tiles.loops.size());
      for (const Loop& loop : tiles.loops) {
        write_(loop.turns, loop.body.size());
        for (const int id : loop.body) sign_instruction(id, cell.spec_of(tiles, chip));
      }
    }
  }

  std::string take() && { return std::move(write_).take(); }

 private:
  void sign_instruction(int id, const PeSpec& pe) {
    const auto [number, is_new] = instructions_(id);
    write_(number);
    if (!is_new) return;
    const Instruction& instruction = code_.instructions[id];
    write_(cost_of(code_, instruction, pe), instruction.in_background(), instruction.lag,
           instruction.turns_carried, instruction.period);
    for (const auto* operands : {&instruction.inputs, &instruction.outputs}) {
      write_(operands->size());
      for (const Operand& operand : *operands) sign_operand(operand);
    }
  }

  void sign_operand(const Operand& operand) {
    write_(operand.kind);
    if (operand.is_stream()) return write_(operand.id);
    const Buffer& buffer = code_.buffers[operand.id];
    write_(buffers_(operand.id).first, buffer.off_wafer, buffer.slots_for_turns(),
           buffer.turns_per_slot);
  }

  const Code& code_;
  binary::Writer write_;
  Renumbering instructions_;
  Renumbering buffers_;
};

}  // namespace

std::string signature_of(const Cell& cell, const Chip& chip) { return Signer(cell, chip).take(); }

}  // namespace wafersim
