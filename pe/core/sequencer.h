#pragma once

#include <optional>
#include <span>
#include <vector>

#include "pe/core/cost.h"

namespace wafersim {

/// One turn of one instruction, on one tile.
struct Job {
  int instruction = 0;
  int64_t turn = 0;
  Cost cost;
};

/// Cycles that a PE has spent.
struct Spent {
  double arithmetic = 0;
  double setup = 0;  ///< With branches, changes of task and dispatch.
};

/// A PE's control: which instruction comes next, and whether it may start. It has no clock.
///
/// The main thread runs a task to its end. A task ends at an instruction that needs what a
/// background thread still has: its memory, its queue, or the thread itself. The end of that
/// background instruction activates the next task. The dependences come from the buffers and their
/// slots, where a compiler would find them too, so they are the same on every tile.
class Sequencer {
 public:
  /// The arguments must outlive it.
  Sequencer(const Code& code, std::span<const Loop> loops, const PeSpec& pe, Point tile,
            UnitTiming timing = UnitTiming::counted);

  /// The main thread's next job, or nothing if it has finished or must wait for `retire`.
  /// The job's set-up includes any branch or change of task that led to it.
  std::optional<Job> issue();
  /// A background instruction has ended.
  void retire(int instruction);
  bool finished() const { return loop_ == loops_.size() && running_.empty(); }

  const Instruction& instruction(const Job& job) const {
    return code_->instructions[job.instruction];
  }
  const Spent& spent() const { return spent_; }
  Point tile() const { return tile_; }

  /// Where the main thread is, leaving out the round. From here on, a round is as many of the
  /// loop's own as its longest period, so that one round is like the next.
  struct Position {
    size_t loop = 0;
    size_t next = 0;
    bool waited = false;
    bool branched = false;
  };
  Position position() const;
  int64_t round() const { return round_ / period_; }
  /// How many more rounds will do just what every round since `since` did.
  int64_t rounds_alike(int64_t since) const;
  /// Whether the loop that the main thread is in has this instruction.
  bool repeats(int instruction) const;
  /// Moves on as if that many rounds had run, at that cost.
  void skip_rounds(int64_t rounds, const Spent& cost);

 private:
  struct Running {
    int instruction;
    int64_t turn;
  };

  void enter_loop();
  void step();
  bool must_wait(const Instruction& next, int64_t turn) const;
  bool share_a_slot(std::span<const Operand> these, int64_t our_turn,
                    std::span<const Operand> those, int64_t their_turn) const;

  const Code* code_;
  std::span<const Loop> loops_;
  const PeSpec* pe_;
  Point tile_;
  UnitTiming timing_;
  size_t loop_ = 0;
  size_t next_ = 0;
  int64_t round_ = 0;
  int64_t end_round_ = 0;
  int64_t period_ = 1;  ///< The longest in the loop.
  bool waited_ = false;
  bool branched_ = false;
  std::vector<Running> running_;
  Spent spent_;
};

}  // namespace wafersim
