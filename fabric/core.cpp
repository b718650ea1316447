#include "fabric/core.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "fabric/turns.h"

namespace wafersim {

Core::Core(const Code& code, std::span<const Loop> loops, const PeSpec& pe, Point tile, Mesh& mesh,
           const Workplace& workplace)
    : has_values_(workplace.memory != nullptr),
      code_(code),
      sequencer_(code, loops, pe, tile, UnitTiming::stepped),
      mesh_(mesh),
      workplace_(workplace) {}

Cycle Core::tick(Cycle now) {
  count_stall(now, waits_to_send_);
  wanted_ = kNever;
  run_main(now);
  run_background(now);
  const auto free_cycle = static_cast<Cycle>(busy_until_);
  if (free_cycle > now) wanted_ = std::min(wanted_, free_cycle);
  if (wanted_ == kNever || (promised_ > now && promised_ <= wanted_)) return kNever;
  return promised_ = wanted_;
}

void Core::run_main(Cycle now) {
  while (may_issue_ && static_cast<Cycle>(busy_until_) <= now) {
    if (!main_) {
      const std::optional<Job> job = sequencer_.issue();
      may_issue_ = job.has_value();
      if (!job) return;
      main_ = start(*job);
      occupy(now, job->cost.setup + (main_->elements_left == 0 ? job->cost.arithmetic : 0));
    } else if (sequencer_.instruction(main_->job).in_background()) {
      background_.push_back(std::move(main_));
    } else if (main_->elements_left > 0) {
      if (!fill(main_->in)) return;
      compute_element(*main_);
      occupy(now, main_->element_cycles);
    } else {
      if (has_values_) datapath_of(*main_).finish();
      main_.reset();
    }
  }
}

std::unique_ptr<Core::Thread> Core::start(const Job& job) const {
  const Instruction& instruction = sequencer_.instruction(job);
  const Point tile = sequencer_.tile();
  auto thread =
      std::make_unique<Thread>(Thread{.elements_left = job.cost.stream_elements, .job = job});
  if (const Operand* in = instruction.stream_in()) {
    thread->in = {mesh_.input_queue(tile, in->id), in->format, in->per_wavelet()};
  }
  if (const Operand* out = instruction.stream_out()) {
    thread->out = {mesh_.output_queue(tile, out->id), out->format, out->per_wavelet()};
  }
  if (thread->elements_left > 0) {
    thread->turn_elements = thread->elements_left / instruction.turns_carried;
    thread->left_in_turn = thread->turn_elements;
    thread->element_cycles =
        (job.cost.arithmetic + job.cost.dispatch) / static_cast<double>(thread->elements_left);
  }
  return thread;
}

void Core::occupy(Cycle now, double cycles) {
  busy_until_ = std::max(busy_until_, static_cast<double>(now)) + cycles;
}

[[gnu::flatten]] void Core::run_background(Cycle now) {
  bool some_ended = false;
  waits_to_send_ = false;
  serve_in_turn(std::span(background_), [&](const std::unique_ptr<Thread>& thread) {
    bool moved = false;
    while (thread->elements_left > 0 && move_element(*thread, now)) moved = true;
    if (thread->elements_left == 0) {
      retire(*thread, now);
      some_ended = true;
    } else if (thread->has_data_to_send()) {
      waits_to_send_ = true;
    }
    return moved;
  });
  if (some_ended)
    std::erase_if(background_, [](const auto& thread) { return thread->elements_left == 0; });
}

void Core::retire(const Thread& thread, Cycle now) {
  sequencer_.retire(thread.job.instruction);
  may_issue_ = true;
  count_stall(now + 1, thread.out.exists());
  busy_until_ = std::max(busy_until_, static_cast<double>(now + 1));
}

bool Core::move_element(Thread& thread, Cycle now) {
  StreamEnd<OutputQueue>& out = thread.out;
  const bool sends =
      out.exists() && (out.elements + 1 == out.per_wavelet || thread.left_in_turn == 1);
  if (sends && !out.queue.can_send()) return false;
  if (thread.element_cycles > 0 && !background_arithmetic_.is_free(now)) {
    wanted_ = std::min(wanted_, background_arithmetic_.free_cycle());
    return false;
  }
  if (thread.in.exists() && !fill(thread.in)) return false;

  background_arithmetic_.book(now, thread.element_cycles);
  if (busy_until_ > static_cast<double>(now)) busy_until_ += thread.element_cycles;
  const float value = compute_element(thread);
  if (!out.exists()) return true;

  if (has_values_) out.wavelet |= encode(out.format, value) << (out.elements * out.format.bits());
  ++out.elements;
  if (sends) {
    out.queue.send(std::exchange(out.wavelet, 0));
    out.elements = 0;
  }
  return true;
}

bool Core::fill(StreamEnd<InputQueue>& in) {
  if (in.elements > 0) return true;
  if (!in.queue.can_receive()) return false;
  in.wavelet = in.queue.receive();
  in.elements = in.per_wavelet;
  return true;
}

float Core::compute_element(Thread& thread) const {
  --thread.elements_left;
  StreamEnd<InputQueue>& in = thread.in;
  const int place = in.exists() ? in.per_wavelet - in.elements-- : 0;
  if (--thread.left_in_turn == 0) {
    thread.left_in_turn = thread.turn_elements;
    in.elements = 0;
  }
  if (!has_values_) return 0;
  const uint64_t mask = (uint64_t{1} << in.format.bits()) - 1;
  const float arrived =
      in.exists() ? decode(in.format, in.wavelet >> (place * in.format.bits()) & mask) : 0;
  return datapath_of(thread).stream_element(arrived);
}

Datapath& Core::datapath_of(Thread& thread) const {
  if (!thread.datapath) {
    thread.datapath = std::make_unique<Datapath>(code_, thread.job, workplace_);
  }
  return *thread.datapath;
}

void Core::count_stall(Cycle until, bool on_send) {
  const auto since = static_cast<double>(std::exchange(counted_until_, until));
  if (!on_send) return;
  const double stalled_from = std::max({since, busy_until_, background_arithmetic_.free_at()});
  stalled_on_send_ += std::max(static_cast<double>(until) - stalled_from, 0.0);
}

CoreState Core::state(Cycle now) const {
  using enum CoreState::Phase;
  CoreState state{.background_threads = static_cast<int>(background_.size())};
  if (main_) {
    state.opcode = sequencer_.instruction(main_->job).opcode;
    state.turn = main_->job.turn;
  }
  const auto lasts = [&](CoreState::Phase phase, double until) {
    if (until <= static_cast<double>(now)) return false;
    state.phase = phase;
    state.changes_at = whole_cycles(until);
    return true;
  };
  if (lasts(arithmetic, background_arithmetic_.free_at())) return state;
  if (main_ && (lasts(setup, setup_until()) || lasts(arithmetic, busy_until_))) return state;
  if (!finished()) state.phase = waits_to_send_ ? sending : receiving;
  return state;
}

/// Of the main thread's job, which there must be.
double Core::setup_until() const {
  const Cost& cost = main_->job.cost;
  if (cost.stream_elements == 0) return busy_until_ - cost.arithmetic;
  return main_->elements_left == cost.stream_elements ? busy_until_ : 0;
}

void Core::add_waits(std::span<const Route> routes, std::vector<Wait>& waits) const {
  const Point tile = sequencer_.tile();
  const auto add = [&](const Thread& thread) {
    const int instruction = thread.job.instruction;
    const std::optional<Point> blocker =
        thread.out.exists() ? mesh_.blocker_of(thread.out.queue) : std::nullopt;
    if (blocker) {
      waits.push_back({tile, instruction, true, *blocker});
    } else if (const Operand* in = sequencer_.instruction(thread.job).stream_in()) {
      waits.push_back({tile, instruction, false, routes[in->id].source_of(tile).value()});
    }
  };
  if (main_) add(*main_);
  for (const std::unique_ptr<Thread>& thread : background_) add(*thread);
}

}  // namespace wafersim
