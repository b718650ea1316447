#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "fabric/mesh.h"
#include "fabric/wait.h"
#include "pe/core/datapath.h"
#include "pe/core/sequencer.h"

namespace wafersim {

/// What a core does in a cycle, for whoever looks on.
struct CoreState {
  /// A core that only moves wavelets, or waits to, is receiving or sending.
  enum class Phase : uint8_t { setup, arithmetic, receiving, sending, idle };
  static constexpr size_t kBusyPhases = 4;

  Phase phase = Phase::idle;
  std::optional<Opcode> opcode;  ///< Of the main thread's instruction, as is the turn.
  int64_t turn = 0;
  int background_threads = 0;
  Cycle changes_at = kNever;  ///< Even if the core does not tick then.
};

/// A dataflow PE or a host port on its ramp, cycle by cycle.
///
/// Background threads move wavelets as these come and go. When one adds, it has first claim on the
/// datapath, and whatever the main thread is doing ends that much later.
class Core final : public Clocked {
 public:
  /// With no memory it keeps time but computes no values. The arguments must outlive it.
  Core(const Code& code, std::span<const Loop> loops, const PeSpec& pe, Point tile, Mesh& mesh,
       const Workplace& workplace);

  Cycle tick(Cycle now) override;

  Point tile() const { return sequencer_.tile(); }
  bool finished() const { return sequencer_.finished() && !main_; }
  /// When it last had something to do.
  double active_until() const { return busy_until_; }
  const Spent& spent() const { return sequencer_.spent(); }
  /// Cycles in which it did no work, while a stream had data and waited to send it.
  double stalled_on_send() const { return stalled_on_send_; }
  void add_waits(std::span<const Route> routes, std::vector<Wait>& waits) const;
  /// Once it has had any tick of that cycle.
  CoreState state(Cycle now) const;

 private:
  /// One end of a stream, and the wavelet that is being unpacked or packed there.
  template <typename Queue>
  struct StreamEnd {
    Queue queue;
    Format format;
    int per_wavelet = 0;  ///< 0 if the instruction has no such stream.
    Wavelet wavelet = 0;
    int elements = 0;  ///< Still in the wavelet, or already in it.

    bool exists() const { return per_wavelet > 0; }
  };

  struct Thread {
    StreamEnd<InputQueue> in;
    StreamEnd<OutputQueue> out;
    int64_t elements_left = 0;  ///< Of its streams.
    int64_t turn_elements = 0;  ///< Each turn that it carries ends with a whole wavelet.
    int64_t left_in_turn = 0;
    double element_cycles = 0;
    std::unique_ptr<Datapath> datapath;  ///< Made at its first use, as most threads mostly wait.
    Job job;

    bool has_data_to_send() const {
      return out.exists() && (!in.exists() || in.elements > 0 || in.queue.has_arrived());
    }
  };

  double setup_until() const;
  void run_main(Cycle now);
  std::unique_ptr<Thread> start(const Job& job) const;
  void occupy(Cycle now, double cycles);
  void run_background(Cycle now);
  void retire(const Thread& thread, Cycle now);
  bool move_element(Thread& thread, Cycle now);
  static bool fill(StreamEnd<InputQueue>& in);
  float compute_element(Thread& thread) const;
  Datapath& datapath_of(Thread& thread) const;
  void count_stall(Cycle until, bool on_send);

  // What every tick reads comes first, to share cache lines.
  double busy_until_ = 0;
  Cycle wanted_ = kNever;  ///< The next tick that this one found a need for.
  Cycle promised_ = 0;     ///< A tick that was asked for earlier.
  std::unique_ptr<Thread> main_;
  std::vector<std::unique_ptr<Thread>> background_;  ///< The one that has waited longest is first.
  Throttle background_arithmetic_;
  bool has_values_;
  Cycle counted_until_ = 0;
  double stalled_on_send_ = 0;
  bool waits_to_send_ = false;
  bool may_issue_ = true;  ///< False from a refusal by the sequencer until a thread ends.

  const Code& code_;
  Sequencer sequencer_;
  Mesh& mesh_;
  Workplace workplace_;
};

}  // namespace wafersim
