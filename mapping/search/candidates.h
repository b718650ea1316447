#pragma once

#include <map>
#include <optional>
#include <vector>

#include "mapping/compile.h"
#include "mapping/plan/groundwork.h"
#include "mapping/recompute.h"
#include "mapping/search/probe.h"

namespace wafersim {

/// What every mapping of a step has to keep to.
struct MappingTask {
  const Dataflow& dataflow;
  const Chip& chip;
  const MappingOptions& options;
  Size most_tiles;
};

/// The SRAM that a candidate may count on, on each PE.
struct SramBudget {
  int64_t bytes = 0;
  bool is_frugal = false;  ///< Products take the smallest pieces, however slow that makes them.
};

/// What simple bounds say of a candidate.
struct Estimate {
  double cycles = 0;
  int64_t pes = 0;
  int64_t bytes = 0;  ///< On the fullest PE.
};

/// The mappings of one execution, as a table with several axes in which neighbours are alike.
class Candidates {
 public:
  using Cell = std::vector<int>;

  virtual ~Candidates() = default;

  /// The length of each axis of the table.
  virtual Cell size() const = 0;
  virtual std::vector<Cell> starts() const = 0;
  /// A bound that takes no time to find.
  virtual double least_cycles(const Cell& /*cell*/) { return 0; }
  /// Nothing if the cell stands for no mapping.
  virtual std::optional<Estimate> estimate(const Cell& cell, SramBudget budget) = 0;
  /// Its addresses may lie beyond the SRAM.
  virtual Program build(const Cell& cell, SramBudget budget) = 0;
  /// Says so if no cell could fit, which spares the search.
  virtual std::optional<DoesNotFit> hopeless() const = 0;
};

using Recomputing = std::optional<Recomputation>;

/// A step's groundwork and probes, with and without recomputation. Each is made on first use.
class Variants {
 public:
  Variants(const MappingTask& task, Execution execution) : task_(task), execution_(execution) {}

  const Groundwork& groundwork(Recomputing recomputing);
  Probe& probe(Recomputing recomputing, SramBudget budget);

 private:
  MappingTask task_;
  Execution execution_;
  std::map<Recomputing, Groundwork> groundworks_;
  std::map<std::pair<Recomputing, bool>, Probe> probes_;
  std::map<bool, Probe::Findings> findings_;  ///< By being frugal.
};

/// `most`, half of it, a quarter and so on, down to 1.
std::vector<int64_t> halvings(int64_t most);

/// The smallest rectangle on which these tensors have the blocks that they have on `grain`.
Size used_part(const Grain& grain, const Groundwork& groundwork);

}  // namespace wafersim
