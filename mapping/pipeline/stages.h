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
    bool arrives = false;  ///< From another stage, with each micro-batch.
  };
  std::vector<Guest> guests;
};

/// Cuts the layers into stages of about equal work, where few bytes pass between them.
class StageCutter {
 public:
  /// Weighs the layers on a rectangle of about the size that a stage will have.
  StageCutter(Probe& probe, const Grain& usual, const Sharing& sharing);

  int most_stages() const { return static_cast<int>(working_layers_.size()); }
  std::vector<Stage> cut(int count) const;

 private:
  std::vector<int> stage_of_layers(int stages) const;
  void add_guests(std::vector<Stage>& stages, const std::vector<int>& stage_of_layer) const;

  const Groundwork& groundwork_;
  std::vector<double> work_;         ///< Of each layer.
  std::vector<double> crossing_;     ///< The bytes that a cut just before each layer would cross.
  std::vector<int> working_layers_;  ///< Those that have work, with one of which each stage starts.
};

}  // namespace wafersim
