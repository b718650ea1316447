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

/// Memory for a tensor's blocks, at the same address on every tile of the layout. A block is in
/// row-major order. If turns choose the block, they use the slots in rotation.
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
  int first_phase = 0;  ///< Outside these phases its bytes may hold something else.
  int last_phase = 0;

  int64_t bytes() const { return slots * slot_bytes; }
  int64_t slot_address(int64_t turn) const { return address + turn % slots * slot_bytes; }

  /// Whether both need the same bytes of some PE at the same time.
  bool collides_with(const Buffer& other) const {
    return first_phase <= other.last_phase && other.first_phase <= last_phase &&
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

  bool is_stream() const { return kind != Kind::memory; }
  int per_wavelet() const { return kind == Kind::packed ? kWaveletBytes / format.bytes() : 1; }
};

enum class Opcode : uint8_t {
  contract,  ///< A block product with float32 sums. The second input may be an indexed stream.
  map,       ///< An element-wise expression.
  reduce,    ///< Joins along the axes that the output lacks.
  copy,      ///< Writes those elements of its input that the output holds: a send or a receive.
  join,      ///< Joins a stream with memory, element by element: a link of a reducing chain.
  insert,    ///< Passes a stream on, with the elements that it holds in memory put in their places.
};

/// An operation of the scalar code that prepares a vector instruction.
enum class ScalarStep : uint8_t {
  load,        ///< A word from SRAM into a register.
  integer,     ///< Arithmetic or a comparison on registers.
  descriptor,  ///< A register into the address of a descriptor.
};

/// A vector instruction. Every tile that has it walks its own block of the space.
struct Instruction {
  Opcode opcode = Opcode::copy;
  Shape space;
  Layout work;
  std::vector<Operand> inputs;
  std::vector<Operand> outputs;
  Expression expression;
  Combine combine = Combine::sum;
  bool accumulates = false;  ///< After the first turn, its sums go on from the output's values.
  std::vector<ScalarStep> prologue;  ///< Runs before it, in every turn.
  int lag = 0;                       ///< It starts this many rounds late, which pipelines a loop.
  int layer = 0;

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
  int phase = 0;  ///< Numbers the loops of the whole program in the order in which they start.
  int64_t turns = 1;
  std::vector<int> body;  ///< Instructions.
};

/// What the loops of all tiles refer to by number.
struct Code {
  std::vector<Buffer> buffers;
  std::vector<Instruction> instructions;
};

}  // namespace wafersim
