#include "fabric/core.h"

#include <algorithm>

namespace wafersim {

Core::Core(const Code& code, std::span<const Loop> loops, const PeSpec& pe, Point tile, Mesh& mesh,
           Memory* memory, RandomKey key)
    : code_(code), sequencer_(code, loops, pe, tile), mesh_(mesh), memory_(memory), key_(key) {}

Cycle Core::tick(Cycle now) {
  wanted_ = kNever;
  run_main(now);
  run_background(now);
  const auto free_cycle = static_cast<Cycle>(busy_until_);
  if (free_cycle > now) wanted_ = std::min(wanted_, free_cycle);
  if (wanted_ == kNever || (promised_ > now && promised_ <= wanted_)) return kNever;
  return promised_ = wanted_;
}

void Core::run_main(Cycle now) {
  while (static_cast<Cycle>(busy_until_) <= now) {
    if (!main_) {
      const std::optional<Job> job = sequencer_.issue();
      if (!job) return;
      main_ = start(*job);
      occupy(now, job->cost.setup + (main_->elements_left == 0 ? job->cost.arithmetic : 0));
    } else if (sequencer_.instruction(main_->job).in_background()) {
      background_.push_back(std::move(*main_));
      main_.reset();
    } else if (main_->elements_left > 0) {
      if (!fill(main_->in, now)) return;
      compute_element(*main_);
      occupy(now, main_->element_cycles);
    } else {
      if (main_->datapath) main_->datapath->finish(key_);
      main_.reset();
    }
  }
}

Core::Thread Core::start(const Job& job) const {
  const Instruction& instruction = sequencer_.instruction(job);
  const Point tile = sequencer_.tile();
  Thread thread{.job = job, .elements_left = job.cost.stream_elements};
  if (const Operand* in = instruction.stream_in()) {
    thread.in = {.operand = in, .queue = mesh_.input_queue(tile, in->id)};
  }
  if (const Operand* out = instruction.stream_out()) {
    thread.out = {.operand = out, .queue = mesh_.output_queue(tile, out->id)};
  }
  if (thread.elements_left > 0) {
    thread.element_cycles =
        (job.cost.arithmetic + job.cost.dispatch) / static_cast<double>(thread.elements_left);
  }
  if (memory_ != nullptr) thread.datapath = std::make_unique<Datapath>(code_, job, tile, *memory_);
  return thread;
}

void Core::occupy(Cycle now, double cycles) {
  busy_until_ = std::max(busy_until_, static_cast<double>(now)) + cycles;
}

void Core::run_background(Cycle now) {
  auto next = background_.begin();
  for (size_t left = background_.size(); left > 0; --left) {
    bool moved = false;
    while (next->elements_left > 0 && move_element(*next, now)) moved = true;
    if (next->elements_left == 0) {
      sequencer_.retire(next->job.instruction);
      busy_until_ = std::max(busy_until_, static_cast<double>(now + 1));
      next = background_.erase(next);
    } else if (moved) {
      std::rotate(next, next + 1, background_.end());
    } else {
      ++next;
    }
  }
}

bool Core::move_element(Thread& thread, Cycle now) {
  StreamEnd& out = thread.out;
  const bool sends = out.operand != nullptr &&
                     (out.elements + 1 == out.operand->per_wavelet() || thread.elements_left == 1);
  if (sends && !mesh_.can_send(out.queue, now)) return false;
  if (thread.element_cycles > 0 && !background_arithmetic_.is_free(now)) {
    wanted_ = std::min(wanted_, background_arithmetic_.free_cycle());
    return false;
  }
  if (thread.in.operand != nullptr && !fill(thread.in, now)) return false;

  background_arithmetic_.book(now, thread.element_cycles);
  if (busy_until_ > static_cast<double>(now)) busy_until_ += thread.element_cycles;
  const float value = compute_element(thread);
  if (out.operand == nullptr) return true;

  const Format format = out.operand->format;
  if (thread.datapath) out.wavelet |= encode(format, value) << (out.elements * format.bits());
  ++out.elements;
  if (sends) {
    mesh_.send(out.queue, std::exchange(out.wavelet, 0), now);
    out.elements = 0;
  }
  return true;
}

bool Core::fill(StreamEnd& in, Cycle now) {
  if (in.elements > 0) return true;
  if (!mesh_.can_receive(in.queue, now)) return false;
  in.wavelet = mesh_.receive(in.queue, now);
  in.elements = in.operand->per_wavelet();
  return true;
}

float Core::compute_element(Thread& thread) {
  --thread.elements_left;
  StreamEnd& in = thread.in;
  float arrived = 0;
  if (in.operand != nullptr) {
    const Format format = in.operand->format;
    const int place = in.operand->per_wavelet() - in.elements--;
    const uint64_t mask = (uint64_t{1} << format.bits()) - 1;
    if (thread.datapath) arrived = decode(format, in.wavelet >> (place * format.bits()) & mask);
  }
  return thread.datapath ? thread.datapath->stream_element(arrived) : 0;
}

void Core::add_waits(std::span<const Route> routes, std::vector<Wait>& waits) const {
  const Point tile = sequencer_.tile();
  const auto add = [&](const Thread& thread) {
    const int instruction = thread.job.instruction;
    const std::optional<Point> blocker =
        thread.out.operand == nullptr ? std::nullopt : mesh_.blocker_of(thread.out.queue);
    if (blocker) {
      waits.push_back({tile, instruction, true, *blocker});
    } else if (thread.in.operand != nullptr) {
      const Point source = routes[thread.in.operand->id].source_of(tile).value();
      waits.push_back({tile, instruction, false, source});
    }
  };
  if (main_) add(*main_);
  std::ranges::for_each(background_, add);
}

}  // namespace wafersim
