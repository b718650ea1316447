#include "sim/memory_use.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <span>
#include <tuple>

namespace wafersim {
namespace {

/// A buffer, and the tiles on which it counts.
struct Holding {
  const Buffer* buffer;
  int64_t tiles;

  int64_t bytes() const { return buffer->bytes() * tiles; }
};

HbmBlock span_of(const HbmBlock& block) { return block; }
HbmBlock span_of(const Holding& holding) {
  const Buffer& buffer = *holding.buffer;
  return {buffer.tensor, holding.bytes(), buffer.first_routine, buffer.last_routine};
}

/// Keeps the holdings or blocks of the routine in which they take the most.
template <typename Item>
void keep_fullest_routine(std::vector<Item>& items) {
  std::vector<std::pair<int, int64_t>> changes;
  for (const Item& item : items) {
    const HbmBlock span = span_of(item);
    changes.emplace_back(span.first_routine, span.bytes);
    changes.emplace_back(span.last_routine + 1, -span.bytes);
  }
  std::ranges::sort(changes);
  int fullest = 0;
  int64_t most = 0;
  int64_t bytes = 0;
  for (const auto& [routine, more] : changes) {
    bytes += more;
    if (bytes > most) std::tie(most, fullest) = std::pair(bytes, routine);
  }
  std::erase_if(items, [&](const Item& item) {
    const HbmBlock span = span_of(item);
    return fullest < span.first_routine || fullest > span.last_routine;
  });
}

int64_t highest_address(const Zone& zone, std::span<const Buffer* const> buffers) {
  int64_t highest = zone.code_bytes;
  for (const Buffer* buffer : buffers) {
    highest = std::max(highest, buffer->address + buffer->bytes());
  }
  return highest;
}

/// For each tensor, the bytes that it takes in the weight store. Inputs and outputs that only
/// ports touch are the host's. What is spilled and taken back within a sweep needs room for one
/// micro-batch of each replica.
std::vector<int64_t> bytes_in_store(const Program& program) {
  const std::vector<Tensor>& tensors = program.dataflow.tensors;
  std::vector<int64_t> bytes(tensors.size());
  std::vector<const Sweep*> first_sweep(tensors.size());
  program.for_each_routine([&](const Routine& routine, const Sweep& sweep) {
    program.for_each_host_buffer(routine, [&](const Buffer& buffer, bool /*is_written*/) {
      const Tensor& tensor = tensors[buffer.tensor];
      if (tensor.lifetime == Lifetime::input || tensor.lifetime == Lifetime::output) return;
      const Sweep*& first = first_sweep[buffer.tensor];
      if (first == nullptr) first = &sweep;
      int64_t needed = element_count(tensor.shape) * buffer.format.bytes();
      if (tensor.batched && first == &sweep) {
        const int64_t samples = program.sharing.samples * program.sharing.replicas();
        needed = needed / tensor.shape[0] * std::min(samples, tensor.shape[0]);
      }
      bytes[buffer.tensor] = std::max(bytes[buffer.tensor], needed);
    });
  });
  for (const Sweep& sweep : program.sweeps) {
    for (const int id : sweep.store) {
      const Primitive& primitive = program.dataflow.primitives[id];
      for (const auto* operands : {&primitive.inputs, &primitive.outputs}) {
        for (const Access& access : *operands) {
          bytes[access.tensor] = std::max(bytes[access.tensor], tensors[access.tensor].bytes());
        }
      }
    }
  }
  return bytes;
}

int64_t& part_of(BytesByKind& bytes, MemoryKind kind) { return bytes[static_cast<int>(kind)]; }

void add_layers(const Program& program, MemoryUse& use) {
  const std::vector<Tensor>& tensors = program.dataflow.tensors;
  std::vector<std::vector<Holding>> by_layer(use.layers.size());
  for (const Buffer& buffer : program.code.buffers) {
    if (buffer.off_wafer) continue;
    by_layer[tensors[buffer.tensor].layer].push_back(
        {&buffer, buffer.layout.area.area() * program.sharing.panels});
  }
  for (size_t layer = 0; layer < by_layer.size(); ++layer) {
    keep_fullest_routine(by_layer[layer]);
    for (const Holding& holding : by_layer[layer]) {
      part_of(use.layers[layer].on_wafer, holding.buffer->kind) += holding.bytes();
    }
  }
  const std::vector<int64_t> stored = bytes_in_store(program);
  for (size_t id = 0; id < tensors.size(); ++id) {
    part_of(use.layers[tensors[id].layer].in_store, tensors[id].kind) += stored[id];
    use.store_bytes += stored[id];
  }
}

MemoryUse use_of_hbm(const Program& program) {
  const std::vector<Tensor>& tensors = program.dataflow.tensors;
  MemoryUse use{.by_layer = std::vector<int64_t>(program.dataflow.layers.size())};
  for (const Buffer& buffer : program.code.buffers) {
    if (buffer.off_wafer || buffer.address + buffer.bytes() <= use.peak_bytes_per_pe) continue;
    use.peak_bytes_per_pe = buffer.address + buffer.bytes();
    use.peak_layer = program.routines[buffer.first_routine].layer;
  }
  std::vector<std::vector<HbmBlock>> by_layer(use.by_layer.size());
  for (const HbmBlock& block : program.hbm) by_layer[tensors[block.tensor].layer].push_back(block);
  for (const std::vector<HbmBlock>& blocks : by_layer) {
    use.layers.push_back({.in_hbm = bytes_at_fullest(blocks, tensors)});
  }
  std::vector<HbmBlock> fullest = program.hbm;
  keep_fullest_routine(fullest);
  for (const HbmBlock& block : fullest) use.by_layer[tensors[block.tensor].layer] += block.bytes;
  use.by_kind = bytes_at_fullest(fullest, tensors);
  use.total_bytes = total_of(use.by_kind);
  return use;
}

}  // namespace

BytesByKind bytes_at_fullest(std::span<const HbmBlock> blocks, const std::vector<Tensor>& tensors) {
  std::vector<HbmBlock> fullest(blocks.begin(), blocks.end());
  keep_fullest_routine(fullest);
  BytesByKind bytes{};
  for (const HbmBlock& block : fullest) part_of(bytes, tensors[block.tensor].kind) += block.bytes;
  return bytes;
}

int64_t total_of(const BytesByKind& bytes) {
  return std::accumulate(bytes.begin(), bytes.end(), int64_t{0});
}

std::vector<std::vector<const Buffer*>> buffers_by_zone(const Program& program) {
  std::vector<std::vector<const Buffer*>> buffers(program.zones.size());
  std::map<Rect, std::vector<int>> zones_under;
  for (const Buffer& buffer : program.code.buffers) {
    if (buffer.off_wafer) continue;
    const auto [entry, is_new] = zones_under.try_emplace(buffer.layout.area);
    for (int zone = 0; is_new && zone < std::ssize(buffers); ++zone) {
      if (program.zones[zone].area.overlaps(buffer.layout.area)) entry->second.push_back(zone);
    }
    for (const int zone : entry->second) buffers[zone].push_back(&buffer);
  }
  return buffers;
}

std::vector<int64_t> highest_addresses(const Program& program) {
  std::vector<int64_t> addresses;
  for (const std::vector<const Buffer*>& buffers : buffers_by_zone(program)) {
    addresses.push_back(highest_address(program.zones[addresses.size()], buffers));
  }
  return addresses;
}

MemoryUse memory_use(const Program& program) {
  if (program.has_hbm()) return use_of_hbm(program);
  const size_t layers = program.dataflow.layers.size();
  MemoryUse use{.by_layer = std::vector<int64_t>(layers),
                .layers = std::vector<MemoryUse::Layer>(layers)};
  const int panels = program.sharing.panels;
  const auto buffers = buffers_by_zone(program);
  for (size_t i = 0; i < buffers.size(); ++i) {
    const Zone& zone = program.zones[i];
    std::vector<Holding> holdings;
    for (const Buffer* buffer : buffers[i]) {
      holdings.push_back({buffer, buffer->layout.area.intersection(zone.area).area() * panels});
    }
    keep_fullest_routine(holdings);

    std::map<int, int64_t> on_one_pe;
    part_of(use.by_kind, MemoryKind::code) += zone.code_bytes * zone.area.area() * panels;
    for (const Holding& holding : holdings) {
      const int layer = program.dataflow.tensors[holding.buffer->tensor].layer;
      part_of(use.by_kind, holding.buffer->kind) += holding.bytes();
      use.by_layer[layer] += holding.bytes();
      on_one_pe[layer] += holding.buffer->bytes();
    }
    const int64_t highest = highest_address(zone, buffers[i]);
    if (highest <= use.peak_bytes_per_pe) continue;
    use.peak_bytes_per_pe = highest;
    const auto most = std::ranges::max_element(on_one_pe, {}, [](auto of) { return of.second; });
    use.peak_layer = most == on_one_pe.end() ? 0 : most->first;
  }
  use.total_bytes = total_of(use.by_kind);
  add_layers(program, use);
  return use;
}

}  // namespace wafersim
