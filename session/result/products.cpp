#include "session/result/products.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "pe/core/cost.h"

namespace wafersim {

Products count_products(const Program& program, const PeSpec& pe) {
  const Dataflow& dataflow = program.dataflow;
  std::vector<bool> in_store(dataflow.primitives.size());
  for (const Sweep& sweep : program.sweeps) {
    for (const int id : sweep.store) in_store[id] = true;
  }

  Products products{.flops_by_layer = std::vector<double>(dataflow.layers.size())};
  for (size_t id = 0; id < in_store.size(); ++id) {
    const Primitive& primitive = dataflow.primitives[id];
    if (primitive.kind != Primitive::Kind::contract || in_store[id]) continue;
    const Access& a = primitive.inputs[0];
    const Access& b = primitive.inputs[1];
    const double terms =
        std::accumulate(primitive.space.begin(), primitive.space.end(), 1.0, std::multiplies<>()) /
        double(std::max(spacing_of(a.windows), spacing_of(b.windows)));
    const double count = terms * primitive.performed.density();
    products.dense_flops += 2 * terms;
    products.flops_by_layer[primitive.layer] += 2 * count;
    products.flops += 2 * count;
    products.pe_cycles +=
        count / products_per_cycle(dataflow.tensors[a.tensor].format,
                                   dataflow.tensors[b.tensor].format, primitive.sum_format, pe);
  }
  return products;
}

}  // namespace wafersim
