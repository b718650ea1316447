#pragma once

#include <set>
#include <string>
#include <vector>

#include "graph/import/operators/node_graph.h"

namespace wafersim::operators {

/// The nodes that a body's outputs need, and what they read.
struct Schedule {
  std::vector<const Node*> nodes;  ///< Each after those that it reads, and otherwise as given.
  std::set<std::string> read;
  /// The values that decide a setting, such as a shape or a scale, and so are no weights.
  std::set<std::string> settings;
};

/// Throws Malformed at a cycle, or at a value that is made twice.
Schedule schedule_of(const Body& body);

/// A node's inputs, and all that its branches read.
std::vector<std::string> names_read_by(const Node& node);

}  // namespace wafersim::operators
