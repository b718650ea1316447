#include "graph/import/onnx/stored_tensor.h"

#include <fmt/ranges.h>
#include <onnx/onnx_pb.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <fstream>

#include "base/error.h"
#include "base/text.h"
#include "graph/import/companion.h"
#include "graph/limits.h"
#include "pe/format.h"

namespace wafersim {
namespace {

namespace fs = std::filesystem;
using onnx::TensorProto;
using Reader = operators::StoredArray::Reader;

static_assert(std::endian::native == std::endian::little, "ONNX's raw data is little-endian");

/// How the elements of one type lie in raw data.
struct RawType {
  int number;
  int64_t bytes;
  double (*decode)(const char*);
};

template <typename T>
double load(const char* bytes) {
  T element;
  std::memcpy(&element, bytes, sizeof element);
  return static_cast<double>(element);
}

template <const Format& format>
double load_narrow(const char* bytes) {
  return decode(format, static_cast<uint32_t>(load<uint16_t>(bytes)));
}

constexpr RawType kRawTypes[] = {
    {TensorProto::FLOAT, 4, load<float>},
    {TensorProto::DOUBLE, 8, load<double>},
    {TensorProto::FLOAT16, 2, load_narrow<kFloat16>},
    {TensorProto::BFLOAT16, 2, load_narrow<kBFloat16>},
    {TensorProto::INT8, 1, load<int8_t>},
    {TensorProto::UINT8, 1, load<uint8_t>},
    {TensorProto::INT16, 2, load<int16_t>},
    {TensorProto::UINT16, 2, load<uint16_t>},
    {TensorProto::INT32, 4, load<int32_t>},
    {TensorProto::UINT32, 4, load<uint32_t>},
    {TensorProto::INT64, 8, load<int64_t>},
    {TensorProto::UINT64, 8, load<uint64_t>},
    {TensorProto::BOOL, 1, load<uint8_t>},
};

/// Elements in memory. One that is narrower than its stride lies in the first bytes.
struct Elements {
  const char* first;
  int64_t bytes;
  int64_t stride;
};

template <typename T>
Elements elements_in(const google::protobuf::RepeatedField<T>& field) {
  constexpr int64_t kStride = sizeof(T);
  return {reinterpret_cast<const char*>(field.data()), field.size() * kStride, kStride};
}

Elements elements_in(const TensorProto& tensor, const RawType& type) {
  if (tensor.has_raw_data())
    return {tensor.raw_data().data(), std::ssize(tensor.raw_data()), type.bytes};
  switch (tensor.data_type()) {
    case TensorProto::FLOAT: return elements_in(tensor.float_data());
    case TensorProto::DOUBLE: return elements_in(tensor.double_data());
    case TensorProto::INT64: return elements_in(tensor.int64_data());
    case TensorProto::UINT32:
    case TensorProto::UINT64: return elements_in(tensor.uint64_data());
    default: return elements_in(tensor.int32_data());
  }
}

class TensorReader {
 public:
  TensorReader(std::shared_ptr<const TensorProto> tensor, const RawType& type, const fs::path& file)
      : tensor_(std::move(tensor)), type_(type), file_(file) {}

  Shape shape() const {
    const Shape shape(tensor_->dims().begin(), tensor_->dims().end());
    const auto is_fit = [](int64_t extent) { return extent >= 0 && extent <= kMaxWeightElements; };
    if (shape.size() <= kMaxAxes && std::ranges::all_of(shape, is_fit) &&
        size_of(shape) <= kMaxWeightElements) {
      return shape;
    }
    refuse(fmt::format("has a shape that is negative, or beyond {} axes or {} elements", kMaxAxes,
                       kMaxWeightElements));
  }

  std::function<Reader()> from_memory(int64_t count) const {
    const Elements elements = elements_in(*tensor_, type_);
    if (elements.bytes != count * elements.stride) {
      refuse(fmt::format("has {} elements for its shape {}", elements.bytes / elements.stride,
                         shape()));
    }
    auto read = [tensor = tensor_, elements, decode = type_.decode](int64_t place) {
      return decode(elements.first + place * elements.stride);
    };
    return [read] { return read; };
  }

  std::function<Reader()> from_companion(int64_t count) const {
    const fs::path path = companion_of(file_, external("location").value_or(""));
    const int64_t bytes = count * type_.bytes;
    const int64_t offset = external_number("offset", 0);
    if (const int64_t length = external_number("length", bytes); length != bytes) {
      refuse(fmt::format("has {} bytes, but its shape {} needs {}", length, shape(), bytes));
    }
    if (offset > static_cast<int64_t>(fs::file_size(path)) - bytes) {
      refuse(fmt::format("lies beyond the end of {}", in_quotes(path.filename().string())));
    }
    return [=, type = type_]() -> Reader {
      auto held = std::make_shared<std::vector<char>>(bytes);
      if (!std::ifstream(path, std::ios::binary).seekg(offset).read(held->data(), bytes)) {
        throw InputError({path}, "cannot be read to its end", "copy it again, with its model");
      }
      return [=](int64_t place) { return type.decode(held->data() + place * type.bytes); };
    };
  }

 private:
  std::optional<std::string> external(std::string_view key) const {
    for (const auto& entry : tensor_->external_data()) {
      if (entry.key() == key) return entry.value();
    }
    return {};
  }

  int64_t external_number(std::string_view key, int64_t fallback) const {
    const std::optional<std::string> text = external(key);
    if (!text) return fallback;
    int64_t number = -1;
    const char* end = text->data() + text->size();
    if (std::from_chars(text->data(), end, number).ptr == end && number >= 0) return number;
    refuse(fmt::format("has the {} {}, which is no count of bytes", key, in_quotes(*text)));
  }

  [[noreturn]] void refuse(const std::string& cause) const {
    throw InputError({file_}, fmt::format("the tensor {} {}", in_quotes(tensor_->name()), cause),
                     "the file is damaged or cut off: copy or export it again");
  }

  std::shared_ptr<const TensorProto> tensor_;
  RawType type_;
  const fs::path& file_;
};

}  // namespace

std::optional<operators::StoredArray> stored_tensor(std::shared_ptr<const TensorProto> tensor,
                                                    const fs::path& file) {
  const auto* type = std::ranges::find(kRawTypes, tensor->data_type(), &RawType::number);
  if (type == std::end(kRawTypes)) return {};
  operators::StoredArray stored{.name = tensor->name(),
                                .type = *operators::element_type_numbered(type->number)};
  const bool is_external = tensor->data_location() == TensorProto::EXTERNAL;
  const TensorReader reader(std::move(tensor), *type, file);
  stored.shape = reader.shape();
  const auto count = static_cast<int64_t>(size_of(stored.shape));
  stored.open = is_external ? reader.from_companion(count) : reader.from_memory(count);
  return stored;
}

}  // namespace wafersim
