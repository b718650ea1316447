#pragma once

#include <optional>
#include <vector>

#include "pe/expression.h"
#include "pe/layout.h"
#include "pe/tensor.h"

namespace wafersim {

inline constexpr int kWaveletBytes = 4;
/// SRAM goes on to its next bank after this many bytes.
inline constexpr int kBankBytes = 2;

/// Memory for a tensor's blocks, at the same address on every tile of the layout's area. A padded
/// block is in row-major order. Turns use the slots in rotation if they choose the block, and
/// otherwise micro-batches do.
struct Buffer {
  TensorId tensor = 0;
  Shape shape;
  Format format;
  MemoryKind kind = MemoryKind::buffers;
  Layout layout;
  bool is_resident = false;  ///< A variable lives here, from step to step.
  bool off_wafer = false;    ///< The host's own copy of the whole tensor. It has no address.
  int64_t address = 0;
  int64_t slot_bytes = 0;
  int64_t slots = 1;
  int first_routine = 0;  ///< Outside these routines its bytes may hold something else.
  int last_routine = 0;
  SparsityMask mask;  ///< The tensor's, as is the next.
  int dither = 0;
  int64_t turns_per_slot = 1;  ///< So many turns in a row have the same block.

  int64_t bytes() const { return slots * slot_bytes; }
  int64_t slots_for_turns() const { return layout.is_split(Along::turn) ? slots : 1; }
  /// Only a program without replicas has slots for micro-batches, so a share is one.
  int64_t slot_address(const Place& place) const {
    if (slots == 1) return address;
    const int64_t block = layout.is_split(Along::turn) ? place.turn / turns_per_slot : place.share;
    return address + block % slots * slot_bytes;
  }

  /// Whether both need the same bytes of some PE at the same time.
  bool collides_with(const Buffer& other) const {
    return first_routine <= other.last_routine && other.first_routine <= last_routine &&
           address < other.address + other.bytes() && other.address < address + bytes() &&
           layout.area.overlaps(other.layout.area);
  }
};

/// A vector in memory, or a stream of wavelets.
struct Operand {
  enum class Kind : uint8_t {
    memory,
    packed,   ///< A stream with as many elements in each wavelet as fit.
    indexed,  ///< A stream with one element in each wavelet, which activates a task of its own.
  };

  Kind kind = Kind::memory;
  int id = 0;  ///< The buffer, or the route of a stream.
  Format format;
  /// In memory, the space's axis for each of the buffer's; a buffer of another shape that is read
  /// straight through names none. In a stream, its axes from the slowest to the fastest.
  std::vector<int> axes;
  std::vector<Window> windows;  ///< On an input in memory of a contract, a map or a reduce.

  bool is_stream() const { return kind != Kind::memory; }
  int per_wavelet() const { return kind == Kind::packed ? kWaveletBytes / format.bytes() : 1; }
};

/// A tile *holds* an element if it is valid in both the instruction's block and the buffer's. It
/// reads and writes no others. A sum leaves out the terms that are not valid in its block, but
/// writes all the results that are valid along the output's axes, if only with the identity.
enum class Opcode : uint8_t {
  contract,  ///< A block product. The second input may be an indexed stream.
  map,       ///< An element-wise expression.
  reduce,    ///< Joins along the axes that the output lacks.
  lookup,    ///< A gather or a scatter: compares its first input with each index along an axis.
  /// A send, a receive or a cast. For what it does not hold it sends what changes no join: -0 for a
  /// sum, and minus infinity for a maximum.
  copy,
  join,    ///< Passes a stream on, joined with the elements that it holds: a link of a chain.
  insert,  ///< Passes a stream on, with the elements that it holds put in their places.
};

/// An operation of the scalar code that prepares a vector instruction.
enum class ScalarStep : uint8_t {
  load,        ///< A word from SRAM into a register.
  integer,     ///< Arithmetic or a comparison on registers.
  descriptor,  ///< A register into the address of a descriptor.
};

/// Has an instruction work only on what a mask keeps: of its stream, or else of its results. The
/// rest counts as 0 and takes no wavelet and no time.
struct Skipping {
  SparsityMask mask;  ///< Over the instruction's space.
  /// What a turn is padded to with idle elements, so that it costs the same on all tiles.
  int64_t elements = 0;

  bool is_on() const { return !mask.empty(); }
};

/// A vector instruction. Every tile that has it walks its own padded block of the space, so it
/// costs the same on all of them and in every turn.
struct Instruction {
  Opcode opcode = Opcode::copy;
  Shape space;
  Layout work;
  std::vector<Operand> inputs;
  std::vector<Operand> outputs;
  Expression expression;
  Combine combine = Combine::sum;
  int index_axis = 0;            ///< Of a lookup.
  Format sum_format = kFloat32;  ///< Of its running sums, or of what it joins.
  /// After the turn that has their first terms, its sums go on from the output's values.
  bool accumulates = false;
  /// A copy or a chain's end that, after the first share, joins what it writes with what is there.
  bool gathers_shares = false;
  /// A transfer that runs once, in the background, can carry the blocks of all the turns of the
  /// loop that follows it. The stream of each turn is padded to whole wavelets.
  int64_t turns_carried = 1;
  std::vector<ScalarStep> prologue;  ///< Runs before it, in every turn.
  int lag = 0;                       ///< It starts this many rounds late, which pipelines a loop.
  Skipping skipping;
  /// It runs only the turns that are multiples of this, as if it stood in an outer loop. The
  /// periods of a loop all divide the longest.
  int64_t period = 1;
  /// A copy that joins what it writes with what is there, unless its block is the first along the
  /// axes that the output lacks.
  bool gathers_blocks = false;

  int64_t runs_in(int64_t turns) const { return ceil_div(turns, period); }

  /// Null if there is none. An instruction has at most one each way.
  const Operand* stream_in() const { return first_stream(inputs); }
  const Operand* stream_out() const { return first_stream(outputs); }

  /// Whatever waits on the fabric leaves the main thread free, except for a product.
  bool in_background() const {
    return opcode != Opcode::contract && (stream_in() != nullptr || stream_out() != nullptr);
  }

 private:
  static const Operand* first_stream(const std::vector<Operand>& operands) {
    for (const Operand& operand : operands) {
      if (operand.is_stream()) return &operand;
    }
    return nullptr;
  }
};

/// A counted loop. Round r runs turn r - lag of each instruction that has such a turn.
struct Loop {
  int64_t turns = 1;
  std::vector<int> body;  ///< Instructions.
};

/// What the loops of all tiles refer to by number.
struct Code {
  std::vector<Buffer> buffers;
  std::vector<Instruction> instructions;
};

}  // namespace wafersim
