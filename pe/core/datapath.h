#pragma once

#include <optional>
#include <vector>

#include "pe/arithmetic.h"
#include "pe/core/memory.h"
#include "pe/core/sequencer.h"

namespace wafersim {

/// The values of one job, as a dataflow PE computes them. It has no clock: a job on memory is done
/// in one go, and a job with a stream one element at a time, as the engine lets it.
class Datapath {
 public:
  Datapath(const Code& code, const Job& job, Point tile, Memory& memory);

  /// Takes the next element of the stream that comes in, if there is one, and gives the element for
  /// the stream that goes out, if there is one.
  float stream_element(float arrived);

  /// Does what is left: everything, if the job has no stream.
  void finish(RandomKey key);

 private:
  void start_sums();
  float& sum_at(const PerAxis& index);
  void sum_over(const Box& box, std::optional<float> streamed_weight);
  void map(RandomKey key);
  void copy_element(float value);

  const Instruction& instruction_;
  Memory& memory_;
  int64_t turn_;
  Box block_;
  std::vector<Descriptor> inputs_;  ///< Those in memory; likewise the outputs.
  std::vector<Descriptor> outputs_;
  const Operand* stream_;
  PerAxis index_;
  std::vector<float> sums_;  ///< float32 accumulators, one for each element of the output's block.
};

}  // namespace wafersim
