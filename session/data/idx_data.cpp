// IDX, the format of MNIST: two zero bytes, the element's type, the number of axes, each axis's
// length in four bytes, then the elements. All numbers are big-endian.

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>

#include "base/files.h"
#include "session/data/sources.h"

namespace wafersim {
namespace {

template <typename T>
T big_endian(const char* bytes) {
  static_assert(std::endian::native == std::endian::little);
  std::array<char, sizeof(T)> reversed;
  std::reverse_copy(bytes, bytes + sizeof(T), reversed.begin());
  return std::bit_cast<T>(reversed);
}

template <typename T>
void convert(const char* bytes, std::span<float> out) {
  for (size_t i = 0; i < out.size(); ++i) out[i] = float(big_endian<T>(bytes + i * sizeof(T)));
}

void convert_pixels(const char* bytes, std::span<float> out) {
  static constexpr auto kLevels = [] {
    std::array<float, 256> levels;
    for (int level = 0; level < 256; ++level) levels[level] = float(level) / 255;
    return levels;
  }();
  for (size_t i = 0; i < out.size(); ++i) out[i] = kLevels[uint8_t(bytes[i])];
}

struct ElementType {
  char code;
  int64_t bytes;
  void (*convert)(const char*, std::span<float>);
};

constexpr char kUnsignedByte = 0x08;
constexpr ElementType kTypes[] = {
    {kUnsignedByte, 1, convert<uint8_t>}, {0x09, 1, convert<int8_t>}, {0x0B, 2, convert<int16_t>},
    {0x0C, 4, convert<int32_t>},          {0x0D, 4, convert<float>},  {0x0E, 8, convert<double>}};

struct IdxArray {
  ElementType type;
  Shape shape;
  std::string bytes;  ///< The whole file.

  int64_t header_bytes() const { return 4 + 4 * std::ssize(shape); }

  Field into_field() && {
    const int64_t size = element_count(shape) / shape.front();
    return {size, [array = std::move(*this)](int64_t row, std::span<float> out) {
              const int64_t at = array.header_bytes() + row * std::ssize(out) * array.type.bytes;
              array.type.convert(&array.bytes[at], out);
            }};
  }
};

IdxArray read_array(const std::filesystem::path& file) {
  std::string bytes = read_file_unpacked(file, kMostDataBytes);
  const bool has_magic = bytes.size() >= 4 && bytes[0] == 0 && bytes[1] == 0;
  const auto type = std::ranges::find(kTypes, has_magic ? bytes[2] : 0, &ElementType::code);
  if (type == std::end(kTypes)) {
    throw InputError({file}, "is not an IDX file",
                     "name a file such as train-images-idx3-ubyte.gz");
  }

  const int axes = uint8_t(bytes[3]);
  IdxArray array{*type, Shape(axes), std::move(bytes)};
  const int64_t data_bytes = std::ssize(array.bytes) - array.header_bytes();
  if (data_bytes < 0) throw InputError({file}, "is cut off", "copy or download it again");

  auto promised = double(type->bytes);  // A damaged header may overflow any integer.
  for (int axis = 0; axis < axes; ++axis) {
    array.shape[axis] = big_endian<uint32_t>(&array.bytes[4 + 4 * axis]);
    promised *= double(array.shape[axis]);
  }
  if (promised != double(data_bytes)) {
    throw InputError(
        {file},
        fmt::format("is cut off or damaged: shape {} takes {:.0f} bytes, and it has {}",
                    array.shape, promised, data_bytes),
        "copy or download it again");
  }
  // An empty axis would let the others be of any length.
  if (data_bytes == 0) throw InputError({file}, "holds no data", "name a file that has rows");
  return array;
}

}  // namespace

Dataset read_idx_data(const IdxSource& source, const SampleSpec& spec) {
  if (spec.inputs.size() > 1 || spec.labels.size() > 1) {
    throw InputError({source.images}, "the model takes several inputs or labels, and IDX has one",
                     "store them in an HDF5 file, and name it as data.hdf5");
  }
  if (!spec.labels.empty() && !source.labels) {
    throw InputError({source.images}, "the images have no labels",
                     "add `labels: FILE` under `idx`");
  }
  const InputSpec& input = spec.inputs.front();
  IdxArray images = read_array(source.images);
  input.check_shape(images.shape, {source.images}, "the file");
  if (images.type.code == kUnsignedByte && !input.whole) images.type.convert = convert_pixels;
  Dataset dataset{.rows = images.shape.front()};
  dataset.inputs.push_back(std::move(images).into_field());
  input.check(dataset.inputs.front(), dataset.rows, {source.images});

  for (const LabelSpec& label : spec.labels) {
    IdxArray labels = read_array(*source.labels);
    label.check_shape(labels.shape, dataset.rows, {*source.labels}, "the file");
    dataset.labels.push_back(std::move(labels).into_field());
    label.check(dataset.labels.back(), dataset.rows, {*source.labels});
  }
  return dataset;
}

}  // namespace wafersim
