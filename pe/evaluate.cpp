// The interpreter behind `evaluate`. It takes the box in strips, and runs each step over a whole
// strip, so that choosing a step's function costs little and its arguments are still in the cache.

#include <algorithm>
#include <vector>

#include "pe/arithmetic.h"
#include "pe/random.h"
#include "pe/vector/aligned_floats.h"
#include "pe/vector/elementwise.h"
#include "pe/vector/short_runs.h"
#include "pe/walk.h"

namespace wafersim {
namespace {

constexpr int64_t kStripLength = 512;

std::span<const int> arguments_of(const Step& step) {
  return std::span(step.arguments).first(argument_count(step.function));
}

/// What the interpreter knows of a step.
struct Slot {
  VectorArgument value;  ///< If it is the same all over the box, it is computed once.
  float* strip;          ///< Room for the value.
  Walk walk;             ///< Over an input's elements, or the numbers behind an index or any noise.
  size_t last_use;       ///< The last step that reads it. One past the last step if it is a result.
  int64_t period;        ///< Of an input that repeats so soon that it is read just once; else 0.
  bool rounds;           ///< Whether rounding could change it.
};

/// Memory that a thread keeps from call to call, because most boxes are too small to pay for it.
struct Workspace {
  std::vector<Slot> slots;
  std::vector<Walk> output_walks;
  std::vector<float*> spare_strips;
  AlignedFloats memory;
  std::array<uint32_t, kStripLength> places{};  ///< Of the strip that is rounded stochastically.
};

class Interpreter {
 public:
  Interpreter(const Expression& expression, const Shape& space, const Box& box,
              std::span<const Strided<const float>> inputs, std::span<const Strided<float>> outputs,
              RandomKey key, Workspace& workspace)
      : steps_(expression.steps),
        results_(expression.results),
        space_(space),
        box_(box),
        inputs_(inputs),
        outputs_(outputs),
        key_(key),
        workspace_(workspace),
        slots_(workspace.slots) {}

  NumericCounts run() {
    const int64_t size = box_.size();
    if (size == 0) return {};
    analyse();
    assign_strips();

    // A uniform step's fault is the fault of every element, however the space is cut into boxes.
    NumericCounts once;
    for (size_t step = 0; step < steps_.size(); ++step) {
      if (slots_[step].value.uniform) once += compute(step, 1);
      if (slots_[step].period > 0) load_periods(steps_[step], slots_[step]);
    }
    NumericCounts counts{once.overflows * size, once.underflows * size, once.nans * size,
                         once.saturations * size, once.zeroed_nans * size};

    for (int64_t done = 0; done < size; done += kStripLength) {
      const int64_t count = std::min(kStripLength, size - done);
      for (size_t step = 0; step < steps_.size(); ++step) {
        Slot& slot = slots_[step];
        if (slot.period > 0) {
          slot.value.data = slot.strip + done % slot.period;
        } else if (!slot.value.uniform) {
          counts += compute(step, count);
        }
      }
      // Outputs may replace inputs, so none is written before every step has run.
      for (size_t output = 0; output < outputs_.size(); ++output) store(output, count);
    }
    return counts;
  }

 private:
  void analyse() {
    if (slots_.size() < steps_.size()) slots_.resize(steps_.size());
    for (size_t index = 0; index < steps_.size(); ++index) {
      const Step& step = steps_[index];
      Slot& slot = slots_[index];
      slot.last_use = index;
      slot.rounds = needs_rounding(step);
      slot.value.uniform = true;
      for (const int argument : arguments_of(step)) {
        slots_[argument].last_use = index;
        slot.value.uniform &= slots_[argument].value.uniform;
      }
      if (argument_count(step.function) == 0 && step.function != Function::constant) {
        slot.walk.restart(box_, strides_of(step));
        slot.value.uniform = slot.walk.repeats();
      } else if (is_stochastic(step, slot)) {
        slot.walk.restart(box_, row_major_strides(space_));
        slot.value.uniform = false;
      }
      const bool is_periodic = step.function == Function::input && !slot.value.uniform &&
                               box_.size() > 2 * kStripLength && slot.walk.period() <= kStripLength;
      slot.period = is_periodic ? slot.walk.period() : 0;
    }
    for (const int result : results_) slots_[result].last_use = steps_.size();

    workspace_.output_walks.clear();
    for (const Strided<float>& output : outputs_) {
      workspace_.output_walks.emplace_back(box_, output.strides);
    }
  }

  static bool is_stochastic(const Step& step, const Slot& slot) {
    return step.dither != 0 && slot.rounds;
  }

  PerAxis strides_of(const Step& step) const {
    if (step.function == Function::input) return inputs_[step.parameter].strides;
    if (step.function == Function::random) return row_major_strides(space_);
    PerAxis along_axis{};
    along_axis[step.parameter] = 1;
    return along_axis;
  }

  bool needs_rounding(const Step& step) const {
    if (step.format == kFloat32) return false;
    // An input is not rounded, so it may hold any float.
    const auto fits = [&](int argument) {
      const Step& source = steps_[argument];
      return source.function != Function::input && step.format.holds(source.format);
    };
    switch (step.function) {
      case Function::input:
      case Function::not_finite:
      case Function::less:
      case Function::equal: return false;
      case Function::cast:
      case Function::negate:
      case Function::abs:
      case Function::maximum:
      case Function::minimum: return !std::ranges::all_of(arguments_of(step), fits);
      case Function::select: return !std::ranges::all_of(arguments_of(step).subspan(1), fits);
      default: return true;
    }
  }

  /// Hands a strip on once its step has been read for the last time, to keep few in the cache.
  void assign_strips() {
    const int64_t length = std::min(kStripLength, ceil_div(box_.size(), kMaxLanes) * kMaxLanes);
    float* fresh = workspace_.memory.reserve(std::ssize(steps_) * 2 * length);
    std::vector<float*>& spare = workspace_.spare_strips;
    spare.clear();
    for (size_t index = 0; index < steps_.size(); ++index) {
      Slot& slot = slots_[index];
      if (slot.period > 0) {
        slot.strip = fresh;
        fresh += 2 * length;
      } else if (slot.value.uniform || spare.empty()) {
        slot.strip = fresh;
        fresh += slot.value.uniform ? kMaxLanes : length;
      } else {
        slot.strip = spare.back();
        spare.pop_back();
      }
      for (const int argument : arguments_of(steps_[index])) {
        Slot& source = slots_[argument];
        if (source.last_use != index || source.value.uniform || source.period > 0) continue;
        spare.push_back(source.strip);
        source.last_use = 0;  // This step may name it again.
      }
    }
  }

  /// Gives a step its next `count` values.
  NumericCounts compute(size_t index, int64_t count) {
    const Step& step = steps_[index];
    Slot& slot = slots_[index];
    const std::span<const int> arguments = arguments_of(step);
    slot.value.data = slot.strip;
    if (arguments.empty()) {
      generate(step, slot, count);
      if (slot.value.uniform) std::fill_n(slot.strip + 1, kMaxLanes - 1, slot.strip[0]);
      if (!slot.rounds) return {};
      return round_vectors(step.format, slot.strip, slot.strip, count).counts;
    }
    std::array<VectorArgument, 3> values;
    std::ranges::transform(arguments, values.begin(), [&](int i) { return slots_[i].value; });
    if (!is_stochastic(step, slot)) {
      return apply_vectors(step.function, slot.rounds ? step.format : kFloat32, values, slot.strip,
                           count);
    }
    NumericCounts counts = apply_vectors(step.function, kFloat32, values, slot.strip, count);
    const VectorNoise noise{{key_, step.dither}, next_places(slot, count)};
    return counts += round_vectors(step.format, slot.strip, slot.strip, count, noise).counts;
  }

  const uint32_t* next_places(Slot& slot, int64_t count) const {
    const int64_t first = offset_of(box_.origin, row_major_strides(space_));
    const int64_t stride = slot.walk.stride();
    uint32_t* next = workspace_.places.data();
    slot.walk.take(count, [&](int64_t offset, int64_t length) {
      for (int64_t i = 0; i < length; ++i)
        *next++ = static_cast<uint32_t>(first + offset + i * stride);
    });
    return workspace_.places.data();
  }

  /// For the functions without arguments.
  void generate(const Step& step, Slot& slot, int64_t count) {
    if (step.function == Function::constant) {
      slot.strip[0] = step.constant;
    } else if (step.function == Function::index) {
      const int64_t first = box_.origin[step.parameter];
      fill(slot, count, [=](int64_t offset) { return static_cast<float>(first + offset); });
    } else if (step.function == Function::random) {
      const RandomStream stream(key_, step.parameter);
      const int64_t first = offset_of(box_.origin, strides_of(step));
      fill(slot, count,
           [&](int64_t offset) { return stream.uniform(first + offset, step.format); });
    } else {
      load(inputs_[step.parameter].data, slot, count);
    }
  }

  template <typename ValueAt>
  static void fill(Slot& slot, int64_t count, ValueAt value_at) {
    float* next = slot.strip;
    const int64_t stride = slot.walk.stride();
    slot.walk.take(count, [&](int64_t offset, int64_t length) {
      for (int64_t i = 0; i < length; ++i) *next++ = value_at(offset + i * stride);
    });
  }

  /// So many that a whole strip can start anywhere in the first.
  void load_periods(const Step& step, Slot& slot) const {
    gather(inputs_[step.parameter].data, slot, slot.period + kStripLength);
  }

  void load(const float* input, Slot& slot, int64_t count) const {
    // A result is copied, since another output may replace the input before this one is written.
    const bool in_place = slot.walk.stride() == 1 && slot.walk.rest_of_run() >= count &&
                          count % kMaxLanes == 0 && slot.last_use < steps_.size();
    if (!in_place) return gather(input, slot, count);
    slot.walk.take(count, [&](int64_t offset, int64_t) { slot.value.data = input + offset; });
  }

  static void gather(const float* input, Slot& slot, int64_t count) {
    float* next = slot.strip;
    if (slot.walk.stride() == 1) {
      slot.walk.take(count, [=](int64_t offset, int64_t length) mutable {
        copy_run(input + offset, length, next);
        next += length;
      });
    } else if (slot.walk.stride() == 0) {
      slot.walk.take(count, [=](int64_t offset, int64_t length) mutable {
        fill_run(input[offset], length, next);
        next += length;
      });
    } else {
      fill(slot, count, [=](int64_t offset) { return input[offset]; });
    }
  }

  void store(size_t output, int64_t count) {
    const VectorArgument value = slots_[results_[output]].value;
    const int64_t value_stride = value.uniform ? 0 : 1;
    const float* next = value.data;
    Walk& walk = workspace_.output_walks[output];
    const int64_t stride = walk.stride();
    walk.take(count, [&](int64_t offset, int64_t length) {
      float* const run = outputs_[output].data + offset;
      if (stride == 1 && value_stride == 1) {
        copy_run(next, length, run);
      } else {
        for (int64_t i = 0; i < length; ++i) run[i * stride] = next[i * value_stride];
      }
      next += length * value_stride;
    });
  }

  std::span<const Step> steps_;
  std::span<const int> results_;
  const Shape& space_;
  const Box& box_;
  std::span<const Strided<const float>> inputs_;
  std::span<const Strided<float>> outputs_;
  RandomKey key_;
  Workspace& workspace_;
  std::vector<Slot>& slots_;
};

}  // namespace

NumericCounts evaluate(const Expression& expression, const Shape& space, const Box& box,
                       std::span<const Strided<const float>> inputs,
                       std::span<const Strided<float>> outputs, RandomKey key) {
  thread_local Workspace workspace;
  return Interpreter(expression, space, box, inputs, outputs, key, workspace).run();
}

}  // namespace wafersim
