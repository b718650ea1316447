#include "mapping/code/assembler.h"

#include "mapping/code/sram_allocation.h"
#include "mapping/code/tile_classes.h"

namespace wafersim {
namespace {

template <typename T>
int append(std::vector<T>& list, T item) {
  list.push_back(std::move(item));
  return static_cast<int>(list.size()) - 1;
}

}  // namespace

Assembler::Assembler(Dataflow dataflow, Execution execution)
    : program_{.dataflow = std::move(dataflow), .execution = execution} {}

int Assembler::add_phase(int64_t turns) { return append(turns_, turns); }

int Assembler::add_route(Route route) { return append(program_.routes, std::move(route)); }

int Assembler::add_buffer(TensorId id, const Layout& layout) {
  const Tensor& held = tensor(id);
  return append(program_.code.buffers, {.tensor = id,
                                        .shape = held.shape,
                                        .format = held.format,
                                        .kind = held.kind,
                                        .layout = layout,
                                        .is_resident = held.lifetime == Lifetime::variable &&
                                                       program_.execution == Execution::pipeline});
}

int Assembler::add_scratch(TensorId id, const Layout& layout) {
  const int number = add_buffer(id, layout);
  program_.code.buffers[number].kind = MemoryKind::buffers;
  program_.code.buffers[number].is_resident = false;
  return number;
}

int Assembler::add_sums(TensorId id, const Layout& layout) {
  const int number = add_scratch(id, layout);
  Buffer& sums = program_.code.buffers[number];
  sums.format = kFloat32;
  // Those that outlast the turns gather a tensor, such as a gradient, and count as one.
  if (layout.split(Along::turn) == nullptr) sums.kind = tensor(id).kind;
  return number;
}

int Assembler::add_host_buffer(TensorId id, const Rect& ports) {
  const int number = add_buffer(id, {.area = ports});
  program_.code.buffers[number].off_wafer = true;
  return number;
}

Operand Assembler::memory(int id, std::vector<int> axes) const {
  return {.id = id, .format = buffer(id).format, .axes = std::move(axes)};
}

Operand Assembler::memory(int id) const { return memory(id, all_axes(buffer(id).shape)); }

int Assembler::emit(When when, const Rect& tiles, Instruction instruction) {
  instruction.lag = when.lag;
  placements_.push_back({tiles, when.phase});
  return append(program_.code.instructions, std::move(instruction));
}

Program Assembler::finish(Size grid, std::span<const Rect> zones, const PeSpec& pe) && {
  program_.grid = grid;
  for (const Rect& zone : zones) add_tile_classes(program_, zone, placements_, turns_, pe);
  allocate_sram(program_, placements_, turns_, pe);
  return std::move(program_);
}

}  // namespace wafersim
