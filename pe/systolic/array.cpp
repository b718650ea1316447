#include "pe/systolic/array.h"

#include <algorithm>
#include <boost/dynamic_bitset.hpp>
#include <optional>
#include <vector>

#include "base/error.h"

namespace wafersim {
namespace {

/// What the controller starts at the north-west corner in one cycle.
struct Command {
  static constexpr int64_t kNone = -1;

  int64_t fold = kNone;  ///< A step of this fold enters.
  int64_t step = 0;
  bool is_last_step = false;
  int64_t loaded_fold = kNone;  ///< A row of this fold's factors enters, the lowest first.
  int loaded_row = 0;

  bool flows() const { return fold != kNone; }
  bool is_first_step() const { return flows() && step == 0; }
  bool loads() const { return loaded_fold != kNone; }
  bool ends_load() const { return loads() && loaded_row == 0; }
};

/// The delay line that skews the commands along the edges.
class Skew {
 public:
  explicit Skew(int length) : commands_(2 * static_cast<size_t>(length)), length_(length) {}

  void push(const Command& command) {
    newest_ = (newest_ == 0 ? length_ : newest_) - 1;
    // Stored twice, so that reading never wraps.
    commands_[newest_] = commands_[newest_ + length_] = command;
  }
  const Command& ago(int cycles) const { return commands_[newest_ + cycles]; }

 private:
  std::vector<Command> commands_;
  int length_;
  int newest_ = 0;
};

/// One bit of each cell, row after row.
using Plane = boost::dynamic_bitset<>;

/// The control bits of all the cells.
class Wavefronts {
 public:
  explicit Wavefronts(const MatrixUnitSpec& array)
      : rows_(array.rows), cols_(array.cols), loads_(array.stationary != Stationary::outputs) {
    for (Plane* plane : {&eastbound, &southbound, &starts, &ends, &loading, &latches, &loaded})
      plane->resize(static_cast<size_t>(rows_) * cols_);
  }

  /// Everything that flows moves on by one cell.
  void advance(const Skew& skew) {
    move_east(eastbound, [&](int row) { return skew.ago(row).flows(); });
    move_east(starts, [&](int row) { return skew.ago(row).is_first_step(); });
    move_south(southbound, [&](int col) { return skew.ago(col).flows(); });
    ensure(eastbound == southbound, "an operand misses its partner in a systolic array");
    if (loads_) {
      advance_load(skew);
    } else {
      move_east(ends, [&](int row) { return skew.ago(row).is_last_step; });
    }
  }

  /// Whether no cell has anything to pass to another.
  bool is_drained() const { return eastbound.find_first() >= eastbound.size() - 1; }

  Plane eastbound;   ///< The cell has an operand from the west.
  Plane southbound;  ///< And one from the north.
  Plane starts;      ///< They are the first of a fold.
  Plane ends;        ///< They are its last, so a stationary sum leaves.
  Plane loading;     ///< A factor is passing down to its cell.
  Plane latches;     ///< It has arrived.
  Plane loaded;      ///< The cell has the factor of its next fold.

 private:
  void advance_load(const Skew& skew) {
    ensure(starts.is_subset_of(loaded), "a fold starts before its factors are loaded");
    loaded -= starts;
    loading -= latches;
    move_south(loading, [&](int col) { return skew.ago(col).loads(); });
    move_east(latches, [&](int /*row*/) { return skew.ago(0).ends_load(); });
    ensure(latches.is_subset_of(loading) && !latches.intersects(loaded),
           "a load overwrites factors that are still needed");
    loaded |= latches;
  }

  void move_east(Plane& plane, auto enters) const {
    plane <<= 1;
    for (int row = 0; row < rows_; ++row) plane[static_cast<size_t>(row) * cols_] = enters(row);
  }

  void move_south(Plane& plane, auto enters) const {
    plane <<= cols_;
    for (int col = 0; col < cols_; ++col) plane[col] = enters(col);
  }

  int rows_;
  int cols_;
  bool loads_;
};

/// The registers of all the cells, which do what the control bits say.
class Registers {
 public:
  Registers(const MatrixUnitSpec& array, ArrayData& data)
      : array_(array), data_(data), cells_(static_cast<size_t>(array.rows) * array.cols) {}

  /// From the south-east corner, so that each cell still finds its neighbours' old values.
  void advance(const Wavefronts& bits, const Skew& skew) {
    for (int row = array_.rows - 1; row >= 0; --row) {
      for (int col = array_.cols - 1; col >= 0; --col) {
        const size_t at = static_cast<size_t>(row) * array_.cols + col;
        const Command& command = skew.ago(row + col);
        if (bits.eastbound[at]) multiply(at, row, col, bits, command);
        if (bits.loading[at]) {
          const Command& load = skew.ago(col);
          cells_[at].loading = row > 0 ? cells_[at - array_.cols].loading
                                       : data_.held(load.loaded_fold, load.loaded_row, col);
        }
        if (bits.latches[at]) cells_[at].next = cells_[at].loading;
      }
    }
  }

 private:
  struct Cell {
    float eastbound = 0;
    float southbound = 0;
    float held = 0;
    float next = 0;
    float loading = 0;
  };

  void multiply(size_t at, int row, int col, const Wavefronts& bits, const Command& command) {
    const auto [fold, step] = std::pair(command.fold, command.step);
    Cell& cell = cells_[at];
    cell.eastbound = col > 0 ? cells_[at - 1].eastbound : data_.from_west(fold, step, row);
    cell.southbound =
        row > 0 ? cells_[at - array_.cols].southbound : data_.from_north(fold, step, col);
    if (array_.stationary == Stationary::outputs) {
      if (bits.starts[at]) cell.held = data_.held(fold, row, col);
      cell.held += cell.eastbound * cell.southbound;
      if (bits.ends[at]) data_.to_south(fold, row, col, cell.held);
    } else {
      if (bits.starts[at]) cell.held = cell.next;
      cell.southbound += cell.eastbound * cell.held;
      if (row == array_.rows - 1) data_.to_south(fold, step, col, cell.southbound);
    }
  }

  const MatrixUnitSpec& array_;
  ArrayData& data_;
  std::vector<Cell> cells_;
};

/// Feeds the folds in order, going by what it sees in the cells.
class Controller {
 public:
  Controller(Folds folds, const MatrixUnitSpec& array) : folds_(folds), array_(array) {}

  bool has_fed_all() const { return fold_ == folds_.count; }

  Command next(const Wavefronts& bits) {
    Command command;
    const bool loads = array_.stationary != Stationary::outputs;
    if (!has_fed_all() && (step_ > 0 || (loads ? bits.loaded[0] : may_follow(bits)))) flow(command);
    if (loads && loaded_fold_ < folds_.count && (loaded_rows_ > 0 || may_load(bits, command)))
      load(command);
    return command;
  }

 private:
  /// Stationary sums share their column's way out, so a fold stays a column's length behind.
  bool may_follow(const Wavefronts& bits) const {
    if (!array_.double_buffered) return bits.is_drained();
    for (int row = 0; row + 1 < array_.rows; ++row) {
      if (bits.starts[static_cast<size_t>(row) * array_.cols]) return false;
    }
    return true;
  }

  /// With a second register, a load follows the front of the fold that empties it.
  bool may_load(const Wavefronts& bits, const Command& command) const {
    if (array_.double_buffered) return command.is_first_step() || !bits.loaded[0];
    return !command.flows() && bits.is_drained();
  }

  void flow(Command& command) {
    command.fold = fold_;
    command.step = step_;
    command.is_last_step = ++step_ == folds_.steps;
    if (!command.is_last_step) return;
    ++fold_;
    step_ = 0;
  }

  void load(Command& command) {
    command.loaded_fold = loaded_fold_;
    command.loaded_row = array_.rows - ++loaded_rows_;
    if (!command.ends_load()) return;
    ++loaded_fold_;
    loaded_rows_ = 0;
  }

  Folds folds_;
  const MatrixUnitSpec& array_;
  int64_t fold_ = 0;
  int64_t step_ = 0;
  int64_t loaded_fold_ = 0;
  int loaded_rows_ = 0;
};

}  // namespace

int64_t run_array(Folds folds, const MatrixUnitSpec& array, ArrayData* data) {
  Controller controller(folds, array);
  Skew skew(array.rows + array.cols);
  Wavefronts bits(array);
  std::optional<Registers> registers;
  if (data != nullptr) registers.emplace(array, *data);

  int64_t cycles = 0;
  for (; !controller.has_fed_all() || !bits.is_drained(); ++cycles) {
    skew.push(controller.next(bits));
    bits.advance(skew);
    if (registers) registers->advance(bits, skew);
  }
  return cycles;
}

}  // namespace wafersim
