#include "pe/core/memory.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"

namespace wafersim {
namespace {

/// All ones is a NaN in every format, so a read of what nothing wrote cannot pass unseen.
constexpr uint8_t kUnwritten = 0xff;

/// A size that the compiler knows makes this one move, and no call.
void copy_element(void* to, const void* from, int bytes) {
  switch (bytes) {
    case 1: std::memcpy(to, from, 1); break;
    case 2: std::memcpy(to, from, 2); break;
    default: std::memcpy(to, from, 4); break;
  }
}

}  // namespace

Descriptor::Descriptor(const Buffer& buffer, const Operand& operand, const Shape& space,
                       const Box& work, const Place& place)
    : buffer_(&buffer),
      operand_(&operand),
      room_(Box::whole(buffer.shape)),
      valid_(room_),
      slot_start_((buffer.slot_address(place) - buffer.address) / buffer.format.bytes()) {
  if (!buffer.off_wafer) {
    const Block own = buffer.layout.block(buffer.shape, place);
    room_ = own.padded;
    valid_ = own.valid;
    // Through windows, a block with no element may still give padding.
    is_absent_ =
        !buffer.layout.area.contains(place.tile) || (valid_.size() == 0 && operand.windows.empty());
  }
  if (reads_straight_through()) {
    room_ = buffer.off_wafer ? Box::whole(space) : work;
    varying_axes_ = ~0U;
  }
  for (const int axis : operand.axes) varying_axes_ |= 1U << axis;
  for (const Window& window : operand.windows) {
    if (window.tap != Window::kNoTap) varying_axes_ |= 1U << window.tap;
  }
}

Box Descriptor::mask(Box box) const {
  if (is_absent_) return Box{.rank = std::max(box.rank, 1)};
  if (reads_straight_through()) return box;
  for (int own = 0; own < valid_.rank; ++own) {
    if (window_on(own) != nullptr) continue;
    box.clip(operand_->axes[own], valid_.origin[own], valid_.extent[own]);
  }
  return box;
}

bool Descriptor::keeps(const PerAxis& index) const {
  if (buffer_->mask.empty()) return true;
  PerAxis own{};
  for (size_t axis = 0; axis < operand_->axes.size(); ++axis)
    own[axis] = index[operand_->axes[axis]];
  return buffer_->mask.keeps(own);
}

int64_t Descriptor::offset(const PerAxis& index) const {
  if (reads_straight_through()) return slot_start_ + room_.place_of(index);
  PerAxis own{};
  for (int axis = 0; axis < room_.rank; ++axis) own[axis] = index[operand_->axes[axis]];
  for (const Window& window : operand_->windows) {
    const int64_t tap = window.tap == Window::kNoTap ? 0 : index[window.tap];
    own[window.axis] = window.index(own[window.axis], tap, buffer_->shape[window.axis]);
    if (own[window.axis] == Window::kPadding) return Window::kPadding;
  }
  ensure(operand_->windows.empty() || valid_.contains(own), "a window reaches beyond its halo");
  return slot_start_ + room_.place_of(own);
}

const Window* Descriptor::window_on(int axis) const {
  const auto found = std::ranges::find(operand_->windows, axis, &Window::axis);
  return found == operand_->windows.end() ? nullptr : &*found;
}

Sram::Sram(int64_t first, int64_t end) : first_(first), bytes_(end - first, kUnwritten) {}

float Sram::load(const Buffer& buffer, int64_t offset) const {
  uint32_t bits = 0;
  copy_element(&bits, &bytes_[place_of(buffer, offset)], buffer.format.bytes());
  return decode(buffer.format, bits);
}

void Sram::store(const Buffer& buffer, int64_t offset, float value) {
  const uint32_t bits = encode(buffer.format, value);
  copy_element(&bytes_[place_of(buffer, offset)], &bits, buffer.format.bytes());
}

int64_t Sram::place_of(const Buffer& buffer, int64_t offset) const {
  const int64_t byte = offset * buffer.format.bytes();
  const int64_t start = buffer.address - first_;
  ensure(byte >= 0 && byte < buffer.bytes() && start >= 0 &&
             start + buffer.bytes() <= std::ssize(bytes_),
         "an instruction reaches outside its buffer");
  return start + byte;
}

float HostMemory::load(const Buffer& buffer, int64_t offset) const {
  return (*tensors_)[buffer.tensor].at(offset);
}

void HostMemory::store(const Buffer& buffer, int64_t offset, float value) {
  (*tensors_)[buffer.tensor].at(offset) = round_to(buffer.format, value);
}

}  // namespace wafersim
