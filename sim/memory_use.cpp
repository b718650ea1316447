#include "sim/memory_use.h"

#include <algorithm>
#include <map>
#include <set>

namespace wafersim {
namespace {

std::vector<const Buffer*> buffers_on(const Program& program, const TileClass& tiles) {
  std::vector<const Buffer*> buffers;
  for (const Buffer& buffer : program.code.buffers) {
    if (!buffer.off_wafer && buffer.layout.area.overlaps(tiles.area)) buffers.push_back(&buffer);
  }
  return buffers;
}

/// Keeps the buffers of the phase in which they take the most.
void keep_fullest_phase(std::vector<const Buffer*>& buffers) {
  std::map<int, int64_t> change;
  for (const Buffer* buffer : buffers) {
    change[buffer->first_phase] += buffer->bytes();
    change[buffer->last_phase + 1] -= buffer->bytes();
  }
  int fullest = 0;
  int64_t most = 0;
  int64_t bytes = 0;
  for (const auto& [phase, more] : change) {
    bytes += more;
    if (bytes > most) std::tie(most, fullest) = std::pair(bytes, phase);
  }
  std::erase_if(buffers, [&](const Buffer* buffer) {
    return fullest < buffer->first_phase || fullest > buffer->last_phase;
  });
}

int64_t store_bytes(const Program& program) {
  std::set<TensorId> held;
  for (const auto* part : {&program.store.before, &program.store.after}) {
    for (const int id : *part) {
      const Primitive& primitive = program.dataflow.primitives[id];
      for (const Access& access : primitive.inputs) held.insert(access.tensor);
      for (const Access& access : primitive.outputs) held.insert(access.tensor);
    }
  }
  for (const Buffer& buffer : program.code.buffers) {
    if (buffer.off_wafer && buffer.kind == MemoryKind::weights) held.insert(buffer.tensor);
  }
  int64_t bytes = 0;
  for (const TensorId id : held) bytes += program.dataflow.tensors[id].bytes();
  return bytes;
}

}  // namespace

int64_t highest_address(const Program& program, const TileClass& tiles) {
  int64_t highest = tiles.code_bytes;
  for (const Buffer* buffer : buffers_on(program, tiles)) {
    highest = std::max(highest, buffer->address + buffer->bytes());
  }
  return highest;
}

MemoryUse memory_use(const Program& program) {
  const size_t layers = program.dataflow.layers.size();
  MemoryUse use{.by_layer = std::vector<int64_t>(layers), .store_bytes = store_bytes(program)};
  for (const TileClass& tiles : program.classes) {
    if (program.is_host_port(tiles)) continue;
    std::vector<const Buffer*> buffers = buffers_on(program, tiles);
    keep_fullest_phase(buffers);

    const int64_t count = tiles.area.area();
    std::vector<int64_t> by_layer(layers);
    use.by_kind[static_cast<int>(MemoryKind::code)] += tiles.code_bytes * count;
    for (const Buffer* buffer : buffers) {
      use.by_kind[static_cast<int>(buffer->kind)] += buffer->bytes() * count;
      by_layer[program.dataflow.tensors[buffer->tensor].layer] += buffer->bytes();
    }
    for (size_t layer = 0; layer < layers; ++layer) use.by_layer[layer] += by_layer[layer] * count;

    const int64_t highest = highest_address(program, tiles);
    if (highest > use.peak_bytes_per_pe) {
      use.peak_bytes_per_pe = highest;
      use.peak_layer = static_cast<int>(std::ranges::max_element(by_layer) - by_layer.begin());
    }
  }
  use.total_bytes = std::accumulate(use.by_kind.begin(), use.by_kind.end(), int64_t{0});
  return use;
}

}  // namespace wafersim
