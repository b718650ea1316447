#include "graph/layers/layer_type.h"

#include <algorithm>

#include "graph/choice.h"

namespace wafersim {
namespace {

struct Spelling {
  std::string_view name;
  const LayerType* type;
};

std::vector<Spelling> layer_spellings() {
  std::vector<Spelling> spellings;
  for (const LayerType& type : all_layers()) {
    spellings.push_back({type.name, &type});
    if (!type.alias.empty()) spellings.push_back({type.alias, &type});
  }
  std::ranges::sort(spellings, {}, &Spelling::name);
  ensure(std::ranges::adjacent_find(spellings, {}, &Spelling::name) == spellings.end(),
         "two types of layer have one name");
  return spellings;
}

}  // namespace

const LayerType& read_layer_type(const Setting& name) {
  static const std::vector<Spelling> spellings = layer_spellings();
  return *choose(name, spellings).type;
}

}  // namespace wafersim
