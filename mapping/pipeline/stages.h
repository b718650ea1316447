#pragma once

#include <vector>

#include "mapping/search/probe.h"

namespace wafersim {

/// Layers that follow each other and share a rectangle.
struct Stage {
  std::vector<int> primitives;  ///< In the timetable's order.
  double work = 0;              ///< Its cycles for a micro-batch, on a rectangle of the usual size.

  /// A tensor's time on the stage, in places of `primitives`.
  struct Guest {
    Stay stay;
    bool lasts = false;    ///< It keeps its bytes while other micro-batches come and go.
    int rounds = 1;        ///< For which it waits, with one more micro-batch each.
    bool crosses = false;  ///< To or from another stage, with each micro-batch.
  };
  std::vector<Guest> guests;
};

/// The link at which each stage starts, and then the number of links.
using Cuts = std::vector<int>;

/// A model as a chain that can be cut into stages. A link is a layer that has work for the samples,
/// with any layers after it that have none.
class LayerChain {
 public:
  /// Weighs the layers on a rectangle of about the size that a stage will have.
  LayerChain(Probe& probe, const Grain& usual, const Sharing& sharing, const Chip& chip);

  int links() const { return static_cast<int>(work_before_.size()) - 1; }
  int link_of(int primitive) const {
    return link_of_layer_[groundwork_.dataflow.primitives[primitive].layer];
  }
  /// These two are in cycles for a micro-batch, and have an entry for the end too. A cut takes the
  /// time of the stages on both its sides.
  const std::vector<double>& work_before() const { return work_before_; }
  const std::vector<double>& cut_before() const { return cut_before_; }

  /// Into stages of about equal work, where few bytes pass between them.
  Cuts even_cuts(int stages) const;
  std::vector<Stage> stages_of(const Cuts& cuts) const;

 private:
  void add_guests(std::vector<Stage>& stages, const std::vector<int>& stage_of_link) const;

  const Groundwork& groundwork_;
  std::vector<int> link_of_layer_;
  std::vector<double> work_before_{0};
  std::vector<int64_t> bytes_across_;  ///< For each sample, in a cut before each link.
  std::vector<double> cut_before_;
};

inline int64_t sample_bytes(const Tensor& batched) { return batched.bytes() / batched.shape[0]; }

/// Whether a tensor that these two primitives use lives from the forward pass into the backward.
inline bool awaits_gradient(int first, int last, const Timetable& timetable) {
  return first < timetable.first_backward && last >= timetable.first_backward;
}

/// To take so many bytes of each sample to the next stage.
double cycles_to_carry(int64_t bytes, const Grain& grain, const Chip& chip);

}  // namespace wafersim
