#pragma once

#include <deque>
#include <map>
#include <tuple>
#include <vector>

#include "base/chip.h"
#include "mapping/plan/grain.h"
#include "mapping/plan/groundwork.h"

namespace wafersim {

/// What a primitive takes on a zone, for one share of the batch.
struct Effort {
  Spread spread;  ///< The best of its ways to spread.
  /// For each of its routines, the time of the busiest PE, ramp or port, and the way along its
  /// routes.
  double cycles = 0;
  int64_t scratch_bytes = 0;
  int64_t operations = 0;  ///< In the code of one PE.
};

/// Sizes up primitives by lowering each on its own.
class Probe {
 public:
  /// A zone's size, its samples, the panels, and whether there are shares.
  using Situation = std::tuple<int, int, int64_t, int, bool>;
  /// Probes with the same chip and scratch can share these.
  struct Findings {
    std::map<std::vector<int64_t>, int> kinds;  ///< Numbers the primitives by their traits.
    std::map<Situation, std::vector<const Effort*>>
        by_situation;  ///< Of each kind, if it is known.
    std::deque<Effort> efforts;
  };

  /// Products get `scratch_bytes` for their pieces. The other arguments must outlive it.
  Probe(const Groundwork& groundwork, const Chip& chip, int64_t scratch_bytes, Findings& findings);

  const Groundwork& groundwork() const { return groundwork_; }
  int64_t scratch_bytes() const { return scratch_bytes_; }

  const Effort& effort(int primitive, const Grain& grain, const Sharing& sharing);

 private:
  Effort best_effort(int id, const Grain& grain, const Sharing& sharing) const;
  Effort try_out(int id, const Spread& spread, const Grain& grain, const Sharing& sharing) const;

  const Groundwork& groundwork_;
  Chip chip_;
  int64_t scratch_bytes_;
  Findings& findings_;
  std::vector<int> kinds_;  ///< Of each primitive.
  /// The one that was asked about last, as the next question is nearly always about it too.
  decltype(Findings::by_situation)::iterator situation_;
};

/// A time for which a tensor lies on a zone, in places of a list of primitives.
struct Stay {
  TensorId tensor = 0;
  int first = 0;
  int last = 0;
  int64_t copies = 1;
};

/// The most SRAM that is in use at once. `beside` gives the bytes that are in use at each place
/// apart from the tensors.
int64_t peak_of(const std::vector<Stay>& stays, std::vector<int64_t> beside, const Grain& grain,
                const Groundwork& groundwork);

/// The cycles before tiles that are to exchange wavelets may start.
double cycles_to_launch(const Rect& area, Execution execution, const Chip& chip);
/// From a link of a chain taking an element to the next one taking it.
double cycles_per_link(const Chip& chip);

}  // namespace wafersim
