#include "pe/core/sequencer.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace wafersim {
namespace {

bool same_queue(const Operand* a, const Operand* b) {
  return a != nullptr && b != nullptr && a->id == b->id;
}

}  // namespace

Sequencer::Sequencer(const Code& code, std::span<const Loop> loops, const PeSpec& pe, Point tile,
                     UnitTiming timing)
    : code_(&code), loops_(loops), pe_(&pe), tile_(tile), timing_(timing) {
  enter_loop();
}

std::optional<Job> Sequencer::issue() {
  for (; loop_ < loops_.size(); step()) {
    const Loop& loop = loops_[loop_];
    Job job{.instruction = loop.body[next_]};
    const Instruction& next = instruction(job);
    job.turn = round_ - next.lag;
    if (job.turn < 0 || job.turn >= loop.turns || job.turn % next.period != 0) continue;
    if (must_wait(next, job.turn)) {
      waited_ = true;
      return std::nullopt;
    }
    job.cost = cost_of(*code_, next, *pe_, timing_);
    if (std::exchange(waited_, false)) job.cost.setup += pe_->task_switch_cycles;
    if (std::exchange(branched_, false)) job.cost.setup += pe_->branch_cycles;
    if (next.in_background()) running_.push_back({job.instruction, job.turn});
    spent_.arithmetic += job.cost.arithmetic;
    spent_.setup += job.cost.setup + job.cost.dispatch;
    step();
    return job;
  }
  return std::nullopt;
}

void Sequencer::retire(int instruction) {
  running_.erase(std::ranges::find(running_, instruction, &Running::instruction));
}

Sequencer::Position Sequencer::position() const {
  const size_t before = loop_ < loops_.size() ? round_ % period_ * loops_[loop_].body.size() : 0;
  return {loop_, before + next_, waited_, branched_};
}

int64_t Sequencer::rounds_alike(int64_t since) const {
  if (loop_ == loops_.size()) return 0;
  const Loop& loop = loops_[loop_];
  int64_t alike = std::numeric_limits<int64_t>::max();
  for (const int id : loop.body) {
    // Rounds change where an instruction joins in, and where it drops out.
    const int64_t first = code_->instructions[id].lag;
    for (const int64_t change : {first, first + loop.turns}) {
      if (change >= since * period_ - 1) alike = std::min(alike, (change - round_ - 1) / period_);
    }
  }
  return std::max<int64_t>(alike, 0);
}

bool Sequencer::repeats(int instruction) const {
  if (loop_ == loops_.size() || loops_[loop_].turns == 1) return false;
  return std::ranges::count(loops_[loop_].body, instruction) > 0;
}

void Sequencer::skip_rounds(int64_t rounds, const Spent& cost) {
  round_ += rounds * period_;
  spent_.arithmetic += cost.arithmetic;
  spent_.setup += cost.setup;
  for (Running& running : running_) {
    if (repeats(running.instruction)) running.turn += rounds * period_;
  }
}

void Sequencer::enter_loop() {
  if (loop_ == loops_.size()) return;
  const Loop& loop = loops_[loop_];
  const auto lag_of = [&](int id) { return code_->instructions[id].lag; };
  const auto [earliest, latest] = std::ranges::minmax(loop.body, {}, lag_of);
  round_ = lag_of(earliest);
  end_round_ = lag_of(latest) + loop.turns;
  period_ = 1;
  for (const int id : loop.body) period_ = std::max(period_, code_->instructions[id].period);
}

void Sequencer::step() {
  if (++next_ < loops_[loop_].body.size()) return;
  next_ = 0;
  if (++round_ < end_round_) {
    branched_ = loops_[loop_].turns > 1;
  } else {
    ++loop_;
    enter_loop();
  }
}

bool Sequencer::must_wait(const Instruction& next, int64_t turn) const {
  if (next.in_background() && std::ssize(running_) >= pe_->background_threads) return true;
  const auto all_taken = [&](auto stream, const std::vector<int>& queues) {
    const auto has_one = [&](const Running& running) {
      return (code_->instructions[running.instruction].*stream)() != nullptr;
    };
    return (next.*stream)() != nullptr &&
           std::ranges::count_if(running_, has_one) >= std::ssize(queues);
  };
  if (all_taken(&Instruction::stream_in, pe_->input_queue_words) ||
      all_taken(&Instruction::stream_out, pe_->output_queue_words)) {
    return true;
  }
  return std::ranges::any_of(running_, [&](const Running& running) {
    const Instruction& other = code_->instructions[running.instruction];
    const auto shared = [&](std::span<const Operand> ours, std::span<const Operand> theirs) {
      const bool in_every_slot = next.turns_carried > 1 || other.turns_carried > 1;
      return share_a_slot(ours, turn, theirs, in_every_slot ? turn : running.turn);
    };
    return same_queue(next.stream_in(), other.stream_in()) ||
           same_queue(next.stream_out(), other.stream_out()) ||
           shared(next.inputs, other.outputs) || shared(next.outputs, other.inputs) ||
           shared(next.outputs, other.outputs);
  });
}

bool Sequencer::share_a_slot(std::span<const Operand> these, int64_t our_turn,
                             std::span<const Operand> those, int64_t their_turn) const {
  for (const Operand& ours : these) {
    for (const Operand& theirs : those) {
      if (ours.is_stream() || theirs.is_stream() || ours.id != theirs.id) continue;
      const Buffer& buffer = code_->buffers[ours.id];
      const int64_t apart = our_turn / buffer.turns_per_slot - their_turn / buffer.turns_per_slot;
      if (!buffer.off_wafer && apart % buffer.slots_for_turns() == 0) return true;
    }
  }
  return false;
}

}  // namespace wafersim
