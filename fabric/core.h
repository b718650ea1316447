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

/// A dataflow PE or a host port on its ramp, cycle by cycle.
///
/// Background threads move wavelets as these come and go. When one adds, it has first claim on the
/// datapath, and whatever the main thread is doing ends that much later.
class Core final : public Clocked {
 public:
  /// With no memory it keeps time but computes no values. The arguments must outlive it.
  Core(const Code& code, std::span<const Loop> loops, const PeSpec& pe, Point tile, Mesh& mesh,
       Memory* memory, RandomKey key);

  Cycle tick(Cycle now) override;

  bool finished() const { return sequencer_.finished() && !main_; }
  /// When it last had something to do.
  double active_until() const { return busy_until_; }
  const Spent& spent() const { return sequencer_.spent(); }
  void add_waits(std::span<const Route> routes, std::vector<Wait>& waits) const;

 private:
  /// One end of a stream, and the wavelet that is being unpacked or packed there.
  struct StreamEnd {
    const Operand* operand = nullptr;
    Mesh::QueueId queue = 0;
    Wavelet wavelet = 0;
    int elements = 0;  ///< Still in the wavelet, or already in it.
  };

  struct Thread {
    Job job;
    StreamEnd in;
    StreamEnd out;
    int64_t elements_left = 0;  ///< Of its streams.
    double element_cycles = 0;
    std::unique_ptr<Datapath> datapath;
  };

  void run_main(Cycle now);
  Thread start(const Job& job) const;
  void occupy(Cycle now, double cycles);
  void run_background(Cycle now);
  bool move_element(Thread& thread, Cycle now);
  bool fill(StreamEnd& in, Cycle now);
  static float compute_element(Thread& thread);

  const Code& code_;
  Sequencer sequencer_;
  Mesh& mesh_;
  Memory* memory_;
  RandomKey key_;

  std::optional<Thread> main_;
  double busy_until_ = 0;
  std::vector<Thread> background_;  ///< The one that has waited longest comes first.
  Throttle background_arithmetic_;
  Cycle wanted_ = kNever;  ///< The next tick that this one found a need for.
  Cycle promised_ = 0;     ///< A tick that was asked for earlier.
};

}  // namespace wafersim
