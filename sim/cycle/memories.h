#pragma once

#include <optional>
#include <vector>

#include "pe/arithmetic.h"
#include "pe/core/memory.h"
#include "sim/program.h"

namespace wafersim {

/// The SRAM of every PE of every replica, and the host's memory.
class Memories {
 public:
  /// Both must outlive it. Variables that live on the wafer come with the program and leave with a
  /// checkpoint. Neither is part of a step, so they do not go through the fabric.
  Memories(const Program& program, TensorValues& values);
  void save_variables();

  Memory& of(int replica, Point tile);

  /// After a micro-batch, gives the sums that the ports have finished gathering their tensors'
  /// formats: those of each sample, and after the last micro-batch the others too.
  void round_sums_of(const Routine& routine, bool was_last, RandomKey key);

 private:
  std::optional<Sram>& sram_at(int replica, Point tile);
  template <typename Visit>
  void for_each_resident_element(int replica, Visit visit);

  const Program& program_;
  TensorValues& values_;
  HostMemory host_;
  std::vector<std::optional<Sram>> srams_;
};

}  // namespace wafersim
