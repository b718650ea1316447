#include "graph/import/keras/objects.h"

#include "base/text.h"

namespace wafersim::keras {

std::string name_of_object(const KerasJson& object) {
  if (object.is_string()) return object;
  const std::string name = text_field(object, "class_name");
  return name == "function" ? text_field(object, "config") : name;
}

Tree typed(const std::string& type, const KerasJson& config, std::string_view defaults) {
  if (!config.is_object()) return type;
  const Tree usual = Tree::parse(defaults);
  Tree map{{"type", type}};
  for (const auto& [key, value] : config.items()) {
    const Tree given = tidied(value);
    const auto found = usual.find(key);
    const bool says_nothing = found != usual.end() && (found->is_null() || *found == given);
    if (!given.is_null() && !says_nothing) map[key] = given;
  }
  return map.size() == 1 ? Tree(type) : map;
}

Tree translate_initializer(const KerasJson& initializer) {
  return typed(snake_case(name_of_object(initializer)), field(initializer, "config"),
               R"({"dtype": null, "input_axes": null, "output_axes": null})");
}

Tree translate_regularizer(const KerasJson& regularizer) {
  const std::string name = name_of_object(regularizer);
  if (name != "L1" && name != "L2" && name != "L1L2") {
    throw Untranslatable("with the regularizer " + in_quotes(name));
  }
  Tree map = typed("l1_l2", field(regularizer, "config"), R"({"l1": 0, "l2": 0})");
  if (!map.is_object()) return nullptr;
  if (map.size() == 2) map["type"] = map.contains("l1") ? "l1" : "l2";
  return map;
}

}  // namespace wafersim::keras
