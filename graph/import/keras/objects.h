#pragma once

#include <string>
#include <string_view>

#include "graph/import/keras/json.h"

// Keras's small objects, each of which becomes a name or a map with `type`.

namespace wafersim::keras {

/// The name of a class or a function, however it was serialized.
std::string name_of_object(const KerasJson& object);

/// Leaves out the arguments that are null, and those that `defaults`, a JSON map, has with the same
/// value or with null, which stands for any.
Tree typed(const std::string& type, const KerasJson& config, std::string_view defaults);

Tree translate_initializer(const KerasJson& initializer);
/// Null if it adds nothing to the loss.
Tree translate_regularizer(const KerasJson& regularizer);

}  // namespace wafersim::keras
