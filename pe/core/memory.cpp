#include "pe/core/memory.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"

namespace wafersim {
namespace {

/// All ones is a NaN in every format, so a read of what nothing wrote cannot pass unseen.
constexpr uint8_t kUnwritten = 0xff;

}  // namespace

Descriptor::Descriptor(const Buffer& buffer, const std::vector<int>& axes, const Box& work,
                       Point tile, int64_t turn)
    : buffer_(&buffer), held_(work) {
  base_ = (buffer.slot_address(turn) - buffer.address) / buffer.format.bytes();
  int64_t stride = 1;
  const auto lay_out = [&](int axis, int64_t origin, int64_t room) {
    strides_[axis] = stride;
    base_ -= origin * stride;
    stride *= room;
  };

  if (axes.size() != buffer.shape.size()) {
    for (int axis = work.rank - 1; axis >= 0; --axis) {
      lay_out(axis, work.origin[axis], work.extent[axis]);
    }
    return;
  }

  const Box own = buffer.layout.block(buffer.shape, tile, turn);
  const Shape room = buffer.layout.block_shape(buffer.shape);
  std::fill_n(held_.extent.begin(), held_.rank, 1);
  for (int i = own.rank - 1; i >= 0; --i) {
    const int axis = axes[i];
    lay_out(axis, own.origin[i], room[i]);
    const int64_t end =
        std::min(own.origin[i] + own.extent[i], work.origin[axis] + work.extent[axis]);
    held_.origin[axis] = std::max(own.origin[i], work.origin[axis]);
    held_.extent[axis] = std::max<int64_t>(end - held_.origin[axis], 0);
  }
  if (!buffer.layout.area.contains(tile)) held_ = Box{.rank = 1};
}

int64_t Descriptor::offset(const PerAxis& index) const {
  return std::inner_product(index.begin(), index.begin() + held_.rank, strides_.begin(), base_);
}

Sram::Sram(int64_t first, int64_t end) : first_(first), bytes_(end - first, kUnwritten) {}

float Sram::load(const Descriptor& where, const PerAxis& index) const {
  const Format format = where.buffer().format;
  uint32_t bits = 0;
  std::memcpy(&bits, &bytes_[place_of(where, index)], format.bytes());
  return decode(format, bits);
}

void Sram::store(const Descriptor& where, const PerAxis& index, float value) {
  const Format format = where.buffer().format;
  const uint32_t bits = encode(format, value);
  std::memcpy(&bytes_[place_of(where, index)], &bits, format.bytes());
}

int64_t Sram::place_of(const Descriptor& where, const PerAxis& index) const {
  const Buffer& buffer = where.buffer();
  const int64_t byte = where.offset(index) * buffer.format.bytes();
  const int64_t start = buffer.address - first_;
  ensure(byte >= 0 && byte < buffer.bytes() && start >= 0 &&
             start + buffer.bytes() <= std::ssize(bytes_),
         "an instruction reaches outside its buffer");
  return start + byte;
}

float HostMemory::load(const Descriptor& where, const PerAxis& index) const {
  return (*tensors_)[where.buffer().tensor].at(where.offset(index));
}

void HostMemory::store(const Descriptor& where, const PerAxis& index, float value) {
  const Buffer& buffer = where.buffer();
  (*tensors_)[buffer.tensor].at(where.offset(index)) = round_to(buffer.format, value);
}

}  // namespace wafersim
