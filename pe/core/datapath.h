#pragma once

#include <vector>

#include "pe/arithmetic.h"
#include "pe/core/memory.h"
#include "pe/core/sequencer.h"

namespace wafersim {

/// What makes the values of one tile's code its own.
struct Workplace {
  Memory* memory = nullptr;
  Point tile;  ///< On the program's grid.
  int64_t share = 0;
  RandomKey key;
};

/// The values of one job, as a dataflow PE computes them. It has no clock: a job on memory is done
/// in one go, and a job with a stream one element at a time, as the engine lets it.
class Datapath {
 public:
  /// The code and the workplace must outlive it.
  Datapath(const Code& code, const Job& job, const Workplace& workplace);

  /// Takes the next element of the stream that comes in, if there is one, and gives the element for
  /// the stream that goes out, if there is one.
  float stream_element(float arrived);

  /// Does what is left: everything, if the job has no stream.
  void finish();

 private:
  /// An operand in memory, and the part of the work's block in which the tile holds it.
  struct Held {
    Descriptor where;
    Box box;
  };

  /// An operand's elements over a box of the space, each of them once.
  struct Registers {
    Registers(const Descriptor& operand, const Box& walked, float value);
    float& operator[](const PerAxis& index);

    Box box;  ///< With one index along the axes that the operand lacks.
    PerAxis strides{};
    int64_t first = 0;  ///< The offset of the box's origin.
    std::vector<float> values;
  };

  void enter_turn(int64_t turn);
  float take_element(float arrived);
  void skip_masked();
  void advance_stream();
  Box held_by_all_inputs(Box box) const;
  Registers load(const Descriptor& operand, const Box& box) const;
  void store(const Descriptor& operand, Registers& registers);

  void start_sums();
  bool goes_on() const;
  void take_weight(float weight);
  void add_product(float& sum, float a, float b) const;
  void finish_sums();
  void map();
  float load_element(const PerAxis& index) const;
  void store_element(const PerAxis& index, float value);

  const Code& code_;
  const Instruction& instruction_;
  const Workplace& workplace_;
  const Operand* stream_;
  int64_t turn_ = 0;
  Block block_;
  std::vector<Held> inputs_;  ///< Those in memory; likewise the outputs.
  std::vector<Held> outputs_;
  PerAxis index_{};  ///< Of the stream's next element.
  bool is_past_block_ = false;
  bool gathers_ = false;             ///< What it writes is joined with what is there.
  int64_t taken_ = 0;                ///< Of this turn's elements, if it skips some.
  std::vector<Registers> operands_;  ///< Of a sum: its inputs in memory, and last the sums.
};

}  // namespace wafersim
