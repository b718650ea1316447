#include "mapping/code/assembler.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "mapping/code/colours.h"

namespace wafersim {
namespace {

template <typename T>
int append(std::vector<T>& list, T item) {
  list.push_back(std::move(item));
  return static_cast<int>(list.size()) - 1;
}

}  // namespace

int Assembler::add_buffer(TensorId id, const Layout& layout) {
  const Tensor& held = tensor(id);
  return append(program_.code.buffers, {.tensor = id,
                                        .shape = held.shape,
                                        .format = held.format,
                                        .kind = held.kind,
                                        .layout = layout,
                                        .is_resident = held.lifetime == Lifetime::variable,
                                        .mask = held.mask,
                                        .dither = held.dither});
}

int Assembler::add_scratch(TensorId id, const Layout& layout) {
  const int number = add_buffer(id, layout);
  program_.code.buffers[number].kind = MemoryKind::buffers;
  program_.code.buffers[number].is_resident = false;
  return number;
}

int Assembler::add_sums(TensorId id, const Layout& layout, Format format) {
  const int number = add_scratch(id, layout);
  Buffer& sums = program_.code.buffers[number];
  sums.format = format;
  // Those that outlast the turns gather a tensor, such as a gradient, and count as one.
  if (!layout.is_split(Along::turn)) sums.kind = tensor(id).kind;
  return number;
}

int Assembler::add_host_buffer(TensorId id, Format format) {
  const int number = add_buffer(id, {.area = {0, program_.grid.height, program_.grid.width, 1}});
  Buffer& copy = program_.code.buffers[number];
  copy.format = format;
  copy.is_resident = false;
  copy.off_wafer = true;
  return number;
}

Operand Assembler::memory(int id, std::vector<int> axes, std::vector<Window> windows) const {
  return {.id = id,
          .format = buffer(id).format,
          .axes = std::move(axes),
          .windows = std::move(windows)};
}

Operand Assembler::memory(int id) const { return memory(id, all_axes(buffer(id).shape)); }

int Assembler::add_instruction(Instruction instruction) {
  return append(program_.code.instructions, std::move(instruction));
}

Program Assembler::finish() && {
  for (auto& [sweep, routine] : routines_) assign_colours(routine.routes);
  return std::move(*this).finish_without_colours();
}

Program Assembler::finish_without_colours() && {
  // In a round, the newest micro-batch goes through all the stages, and where it passes from one to
  // the next, older ones pass back. Then the stages work on those.
  std::ranges::stable_sort(routines_, {}, [&](const std::pair<int, Routine>& entry) {
    const auto& [sweep, routine] = entry;
    if (!program_.sweeps[sweep].over_samples) return std::tuple(sweep, false, 0, false);
    const bool passes_on = routine.zones.size() > 1;
    return std::tuple(sweep, routine.lag > 0 && !passes_on, std::ranges::min(routine.zones),
                      passes_on);
  });
  program_.routines.reserve(routines_.size());
  for (auto& [sweep, routine] : routines_) {
    ++program_.sweeps[sweep].routines;
    program_.routines.push_back(std::move(routine));
  }
  int first = 0;
  for (Sweep& sweep : program_.sweeps)
    sweep.first_routine = std::exchange(first, first + sweep.routines);
  std::erase_if(program_.sweeps,
                [](const Sweep& sweep) { return sweep.routines == 0 && sweep.store.empty(); });
  return std::move(program_);
}

}  // namespace wafersim
