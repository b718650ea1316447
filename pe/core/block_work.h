#pragma once

#include <optional>

#include "base/chip.h"
#include "pe/code.h"

// How much work an instruction's block is, whichever datapath does it.

namespace wafersim {

Format wider(Format a, Format b);

/// Inputs and constants are none.
bool is_operation(const Step& step);

/// Of a step's arguments and its result.
Format widest_format(const Step& step, const Expression& expression);

/// The multiply-adds that a function takes; nothing if it needs no multiplier.
std::optional<int> multiply_adds_of(Function function, const PeSpec& pe);

Box padded_block(const Instruction& instruction);

int64_t elements_of(const Operand& operand, const Box& block);
/// The same with the halo that its windows reach.
int64_t elements_in_reach(const Operand& operand, const Box& block);

/// Of a sum's terms, only one in so many meets an element and is issued.
int64_t terms_per_issue(const Instruction& instruction);

/// The stream of an instruction, or else its results.
const Operand& skipped_operand(const Instruction& instruction);

/// How many of an operand's elements a turn works on.
int64_t elements_taken(const Instruction& instruction, const Operand& operand, const Box& block);

/// The elements of the block that are worked on.
int64_t elements_issued(const Instruction& instruction, const Box& block);

/// The elements of the rows that a lookup's indices name.
int64_t looked_up_elements(const Instruction& lookup, const Box& block);

/// The traffic of SRAM if each operand passes once, and a sum that goes on twice. Of a lookup's
/// table, only the rows that it names do.
double bytes_in_one_pass(const Instruction& instruction, const Box& block);

/// Whether a copy joins what it writes with what is there.
inline bool gathers(const Instruction& transfer) {
  return transfer.gathers_shares || transfer.gathers_blocks;
}

/// The additions that a copy or a link of a chain makes for each element.
inline int joins_per_element(const Instruction& transfer) {
  return (transfer.opcode == Opcode::join ? 1 : 0) + (gathers(transfer) ? 1 : 0);
}

}  // namespace wafersim
