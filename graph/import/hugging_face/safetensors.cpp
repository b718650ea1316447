#include "graph/import/hugging_face/safetensors.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>
#include <string_view>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "graph/import/companion.h"
#include "graph/import/hugging_face/json.h"
#include "graph/limits.h"

// A file is the length of its header in 8 bytes, the header in JSON, and the tensors' bytes.

namespace wafersim {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

static_assert(std::endian::native == std::endian::little);

constexpr int64_t kMostHeaderBytes = 16 << 20;

template <typename Element>
std::vector<Element> read_elements(const fs::path& file, int64_t first_byte, int64_t count) {
  std::vector<Element> elements(count);
  std::ifstream in(file, std::ios::binary);
  in.seekg(first_byte)
      .read(reinterpret_cast<char*>(elements.data()), count * int64_t{sizeof(Element)});
  if (!in) refuse_damaged(file, "is cut off");
  return elements;
}

std::optional<Format> format_of(std::string_view dtype) {
  if (dtype == "F32") return kFloat32;
  if (dtype == "F16") return kFloat16;
  if (dtype == "BF16") return kBFloat16;
  return std::nullopt;
}

/// Nothing unless the entry has a list of whole numbers under this key.
std::optional<Shape> counts_at(const Json& entry, const char* key) {
  if (!entry.contains(key) || !entry[key].is_array()) return std::nullopt;
  Shape counts;
  for (const Json& item : entry[key]) {
    if (!item.is_number_unsigned() || item.get<int64_t>() < 0) return std::nullopt;
    counts.push_back(item.get<int64_t>());
  }
  return counts;
}

StoredTensor read_entry(const fs::path& file, const std::string& name, const Json& entry,
                        int64_t start, int64_t bytes) {
  const auto shape = counts_at(entry, "shape");
  const auto offsets = counts_at(entry, "data_offsets");
  if (!shape || !offsets || offsets->size() != 2 || !entry.value("dtype", Json()).is_string()) {
    refuse_damaged(file, in_quotes(name) + " lacks a sound dtype, shape or data_offsets");
  }
  const int64_t first = offsets->front();
  const int64_t end = offsets->back();
  if (first > end || end > bytes) {
    refuse_damaged(file, fmt::format("is cut off: {} lies in bytes {} to {} of {}", in_quotes(name),
                                     first, end, bytes));
  }
  const std::string dtype = entry["dtype"];
  const std::optional<Format> format = format_of(dtype);
  if (format && size_of(*shape) * format->bytes() != static_cast<double>(end - first)) {
    refuse_damaged(file, fmt::format("the shape of {} does not fit its {} bytes", in_quotes(name),
                                     end - first));
  }
  return {file, dtype, format, *shape, start + first};
}

/// The format has no checksum, so this is all that shows a file to be longer than it should be.
void require_filled(const fs::path& file, std::vector<Shape> offsets, int64_t bytes) {
  std::ranges::sort(offsets);
  offsets.push_back({bytes, bytes});
  for (int64_t filled = 0; const Shape& next : offsets) {
    if (next[0] != filled) refuse_damaged(file, "its tensors overlap, or leave bytes unused");
    filled = next[1];
  }
}

std::set<std::string> shards_in(const fs::path& index) {
  const Json places = parse_json_object(read_file(index, kMostHeaderBytes), index)["weight_map"];
  if (!places.is_object()) refuse_damaged(index, "has no weight_map");
  std::set<std::string> shards;
  for (const Json& shard : places) {
    if (!shard.is_string()) refuse_damaged(index, "its weight_map holds more than names of files");
    shards.insert(shard.get<std::string>());
  }
  return shards;
}

}  // namespace

std::vector<float> StoredTensor::read() const {
  ensure(format.has_value(), "only numbers of a known format are read");
  const int64_t count = element_count(shape);
  if (format == kFloat32) return read_elements<float>(file, first_byte, count);
  std::vector<float> values;
  values.reserve(count);
  for (const uint16_t bits : read_elements<uint16_t>(file, first_byte, count)) {
    values.push_back(decode(*format, bits));
  }
  return values;
}

StoredTensors list_safetensors(const fs::path& file) {
  require_readable(file);
  constexpr int64_t kLengthBytes = 8;
  const auto size = static_cast<int64_t>(fs::file_size(file));
  const int64_t length = read_elements<int64_t>(file, 0, 1).front();
  if (length < 0 || length > kMostHeaderBytes) {
    refuse_damaged(file, fmt::format("is no safetensors file, or its header is over {} MiB",
                                     kMostHeaderBytes >> 20));
  }
  const std::vector<char> text = read_elements<char>(file, kLengthBytes, length);
  const Json header = parse_json_object({text.data(), text.size()}, file);

  const int64_t start = kLengthBytes + length;
  StoredTensors tensors;
  std::vector<Shape> offsets;
  for (const auto& item : header.items()) {
    if (item.key() == "__metadata__") continue;
    tensors[item.key()] = read_entry(file, item.key(), item.value(), start, size - start);
    offsets.push_back(counts_at(item.value(), "data_offsets").value());
  }
  require_filled(file, std::move(offsets), size - start);
  return tensors;
}

std::optional<StoredTensors> list_safetensors_beside(const fs::path& config) {
  constexpr char kWhole[] = "model.safetensors";
  constexpr char kIndex[] = "model.safetensors.index.json";
  const auto is_there = [&](const char* name) {
    return fs::exists(fs::symlink_status(config.parent_path() / name));
  };
  if (is_there(kWhole)) return list_safetensors(companion_of(config, kWhole));
  if (!is_there(kIndex)) return std::nullopt;

  StoredTensors tensors;
  for (const std::string& shard : shards_in(companion_of(config, kIndex))) {
    const fs::path file = companion_of(config, shard);
    StoredTensors more = list_safetensors(file);
    tensors.merge(more);
    if (!more.empty()) refuse_damaged(file, in_quotes(more.begin()->first) + " is in two shards");
  }
  return tensors;
}

}  // namespace wafersim
