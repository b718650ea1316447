#pragma once

#include <span>
#include <vector>

#include "mapping/tiled/fusion.h"

namespace wafersim::tiled {

/// Where the tensors of a step are on each chip, when, and what the chips exchange for that.
/// Routines are numbered as the fusions are.
class Residence {
 public:
  /// Both must outlive it.
  Residence(const Schedule& schedule, std::span<const Fusion> fusions);

  std::vector<HbmBlock> blocks(const Sharing& sharing) const;
  /// For each routine.
  std::vector<std::vector<Exchange>> exchanges(const Sharing& sharing) const;
  /// For each tensor, whether it stays in so many bytes of shared memory for all its life. Those
  /// that live the shortest come first.
  std::vector<bool> cached(const Sharing& sharing, int64_t cache_bytes) const;

 private:
  /// What the routines do with one tensor, and with the views of it.
  struct Life {
    TensorId tensor = 0;
    int first = 0;
    int last = 0;
    bool is_written = false;
    bool is_written_in_shards = false;
    bool is_sum_of_shares = false;  ///< Each chip has some of its terms.
    bool is_statistic = false;      ///< Such a sum that the samples need again.
    std::vector<int> whole_readers;
  };

  void note(const Fusion::Value& value, int routine, Life& life) const;
  const Tensor& tensor_of(const Life& life) const {
    return schedule_.dataflow.tensors[life.tensor];
  }
  bool comes_in_shards(const Life& life, Sharding sharding) const;
  bool is_scattered_at_once(const Life& life, Sharding sharding) const;
  HbmBlock whole_block(const Life& life, const Sharing& sharing) const;
  /// The first routine of that sweep or a later one, or else their number.
  int start_of(int sweep) const;

  const Schedule& schedule_;
  std::span<const Fusion> fusions_;
  std::vector<Life> lives_;
};

}  // namespace wafersim::tiled
