#include "sim/cycle/memories.h"

#include "pe/arithmetic.h"
#include "sim/memory_use.h"

namespace wafersim {

template <typename Visit>
void Memories::for_each_resident_element(int replica, Visit visit) {
  for (const Buffer& buffer : program_.code.buffers) {
    if (!buffer.is_resident || buffer.off_wafer) continue;
    const Operand all{.axes = all_axes(buffer.shape)};
    const Box whole = Box::whole(buffer.shape);
    std::vector<float>& values = values_[buffer.tensor];
    buffer.layout.area.for_each_tile([&](Point tile) {
      const Descriptor where(buffer, all, buffer.shape, whole, {tile});
      Memory& sram = of(replica, tile);
      where.mask(whole).for_each_index([&](const PerAxis& index) {
        visit(sram, buffer, where.offset(index), values.at(whole.place_of(index)));
      });
    });
  }
}

Memories::Memories(const Program& program, TensorValues& values)
    : program_(program),
      values_(values),
      host_(values),
      srams_(program.sharing.replicas() * program.grid.area()) {
  const std::vector<int64_t> ends = highest_addresses(program);
  for (int replica = 0; replica < program.sharing.replicas(); ++replica) {
    for (size_t i = 0; i < ends.size(); ++i) {
      const Zone& zone = program.zones[i];
      zone.area.for_each_tile(
          [&](Point tile) { sram_at(replica, tile).emplace(zone.code_bytes, ends[i]); });
    }
    for_each_resident_element(replica, [](Memory& sram, const Buffer& buffer, int64_t offset,
                                          float& value) { sram.store(buffer, offset, value); });
  }
  for (const Buffer& buffer : program.code.buffers) {
    if (buffer.off_wafer) values[buffer.tensor].resize(element_count(buffer.shape));
  }
}

void Memories::save_variables() {
  for_each_resident_element(0, [](Memory& sram, const Buffer& buffer, int64_t offset,
                                  float& value) { value = sram.load(buffer, offset); });
}

Memory& Memories::of(int replica, Point tile) {
  if (program_.is_host_port(tile)) return host_;
  return sram_at(replica, tile).value();
}

void Memories::round_sums_of(const Routine& routine, bool was_last, RandomKey key) {
  program_.for_each_host_buffer(routine, [&](const Buffer& buffer, bool written) {
    if (!was_last && !program_.dataflow.tensors[buffer.tensor].batched) return;
    const Format format = program_.dataflow.tensors[buffer.tensor].format;
    if (written && format != buffer.format) {
      round_in_place(format, values_[buffer.tensor], {key, buffer.dither}, 0);
    }
  });
}

std::optional<Sram>& Memories::sram_at(int replica, Point tile) {
  const Size grid = program_.grid;
  return srams_.at(replica * grid.area() + grid.number_of(tile));
}

}  // namespace wafersim
