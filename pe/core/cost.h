#pragma once

#include <utility>
#include <vector>

#include "base/chip.h"
#include "pe/code.h"

namespace wafersim {

/// What an instruction asks of its PE if no operand is late. Both timed engines go by this alone.
struct Cost {
  double setup = 0;       ///< Cycles of the main thread before the first element.
  double arithmetic = 0;  ///< Cycles of the datapath.
  double dispatch = 0;    ///< Cycles spent between elements, on starting the tasks that data wakes.
  int64_t stream_elements = 0;  ///< Of all the turns that it carries, as are the wavelets.
  int64_t wavelets_in = 0;
  int64_t wavelets_out = 0;
};

/// How the time of a product on a matrix unit is found. Both ways give the same.
enum class UnitTiming : uint8_t {
  counted,  ///< From its folds, at once.
  stepped,  ///< By running the unit cycle by cycle, as the cycle engine does.
};

/// It goes by the padded block, so it is the same on every tile and in every turn.
Cost cost_of(const Code& code, const Instruction& instruction, const PeSpec& pe,
             UnitTiming timing = UnitTiming::counted);

/// The most multiply-adds that a PE can do in a cycle, on operands and sums of these formats.
double products_per_cycle(Format a, Format b, Format sums, const PeSpec& pe);

/// The pairs of buffers that an instruction reads side by side, element for element. On a
/// dataflow PE its rate halves if those of a pair start in the same bank.
std::vector<std::pair<int, int>> read_side_by_side(const Instruction& instruction);
bool same_bank(int64_t address, int64_t other_address, const PeSpec& pe);

/// The operations that an instruction issues, each of which takes room in the code.
int operation_count(const Instruction& instruction);

/// A host port runs tile code too, but only its link limits it.
const PeSpec& host_port_spec();

}  // namespace wafersim
