#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "base/setting.h"
#include "session/result/json.h"

namespace wafersim {

/// Dotted keys and their values, as `--set` gives them.
using Assignments = std::vector<std::pair<std::string, Setting>>;

/// The entries of a map, with those that are null: they remove a key.
Assignments assignments_in(const Setting& map);

/// A value with its meaning, so that 1e3 and 1000 are the same.
Json json_value(const Setting& setting);

/// The points of a study, in the order of its table: every combination of one of `points` and a
/// value for each key of `vary`, or a sample of those.
class Space {
 public:
  /// Reads `points`, `vary`, `sample` and `seed`.
  explicit Space(Section& study);

  size_t size() const { return points_.size(); }
  Assignments operator[](size_t point) const;

  /// Every key that some point sets.
  const std::vector<std::string>& keys() const { return keys_; }
  bool is_sampled() const { return is_sampled_; }

 private:
  using Axis = std::vector<Assignments>;
  using Places = std::vector<uint32_t>;  ///< One along each axis.

  void add_axis(const Axis& axis);
  void list_all();
  void draw(size_t count, uint64_t seed);

  std::vector<Axis> axes_;
  std::vector<std::string> keys_;
  std::vector<Places> points_;
  bool is_sampled_ = false;
};

}  // namespace wafersim
