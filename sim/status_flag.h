#pragma once

#include "sim/dataflow.h"

namespace wafersim {

/// Sets the status flag just as a primitive reads it, so that later faults do not change it.
inline void set_status_flag(const Dataflow& dataflow, const Primitive& reader, bool raised,
                            TensorValues& values) {
  for (const Access& input : reader.inputs) {
    if (dataflow.tensors[input.tensor].is_status_flag)
      values[input.tensor] = {raised ? 1.0F : 0.0F};
  }
}

/// Only the values engine counts faults, so the cycle engine is given the flag that it found.
inline void copy_status_flag(const Dataflow& dataflow, const TensorValues& from, TensorValues& to) {
  for (size_t id = 0; id < dataflow.tensors.size(); ++id) {
    if (dataflow.tensors[id].is_status_flag) to[id] = from[id];
  }
}

}  // namespace wafersim
