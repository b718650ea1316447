#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/shape.h"
#include "graph/import/keras/json.h"

namespace wafersim::keras {

struct KerasWeight {
  std::string name;
  Shape shape;
  bool trained = true;
};

/// A layer or a model, as Keras holds them: one object, however often it is called or listed.
struct KerasLayer {
  enum class Kind : uint8_t { input, layer, operation, sequential, functional, custom };

  /// A layer in the list of a model, or inside a wrapper.
  struct Member {
    std::shared_ptr<KerasLayer> layer;
    const KerasJson* entry;  ///< Has the calls that this model makes of it.
  };

  Kind kind = Kind::layer;
  std::string class_name;
  std::string name;
  const KerasJson* entry = nullptr;
  std::vector<Member> members;
  int depth = 0;              ///< Of the models within it.
  std::string archive_group;  ///< Where a `.keras` file keeps its weights.

  // The translation fills these in.
  std::vector<KerasWeight> weights;  ///< Its own, in the order in which Keras makes them.
  std::string new_name;              ///< Of the layer that has them; empty if no output needs it.

  const KerasJson& config() const { return field(*entry, "config"); }
  bool is_model() const { return kind == Kind::sequential || kind == Kind::functional; }
  bool trainable() const { return field(config(), "trainable") != false; }
};

/// Reads a serialized layer or model, and all within it. They point into `entry`.
std::shared_ptr<KerasLayer> read_hierarchy(const KerasJson& entry, int major_version);

}  // namespace wafersim::keras
