#include "fuzz/described_hdf5.h"

#include <cstdlib>
#include <ranges>
#include <span>
#include <string>
#include <vector>

#include "base/hdf5/handle.h"

namespace wafersim {
namespace {

using Words = std::vector<std::string>;

/// A larger dataset is left unwritten, so that it claims a size and takes none.
constexpr hssize_t kMostValues = 1 << 16;
/// Datasets between these sizes are left out: they fit in memory, so a reader rightly takes it.
constexpr hssize_t kMostValuesRead = 1 << 20;
constexpr hssize_t kLeastValuesRefused = hssize_t{1} << 38;
constexpr size_t kFixedTextBytes = 64;

Words split(std::string_view text, char separator) {
  Words words;
  for (const auto word : std::views::split(text, separator)) {
    words.emplace_back(word.begin(), word.end());
  }
  return words;
}

Hdf5Handle type_named(const std::string& name) {
  if (name == "V2") return Hdf5Handle(H5Tcreate(H5T_OPAQUE, 2));
  if (name == "S") return Hdf5Handle(H5Tcreate(H5T_STRING, kFixedTextBytes));
  if (name == "O") return Hdf5Handle(H5Tcreate(H5T_STRING, H5T_VARIABLE));
  if (name == "f8") return Hdf5Handle(H5Tcopy(H5T_NATIVE_DOUBLE));
  if (name == "i8") return Hdf5Handle(H5Tcopy(H5T_NATIVE_INT64));
  return Hdf5Handle(H5Tcopy(name == "u1" ? H5T_NATIVE_UINT8 : H5T_NATIVE_FLOAT));
}

Hdf5Handle space_of(std::string_view text) {
  std::vector<hsize_t> extents;
  for (const std::string& extent : split(text, ',')) {
    extents.push_back(std::strtoull(extent.c_str(), nullptr, 10));
  }
  return Hdf5Handle(H5Screate_simple(int(extents.size()), extents.data(), nullptr));
}

/// Gives `write` a type in memory, and `count` values of it.
void fill(hid_t type, hssize_t count, std::span<const std::string> values, const auto& write) {
  if (values.empty() || count < 1 || count > kMostValues) return;
  std::vector<const char*> texts;
  std::vector<double> numbers;
  std::string padded;
  for (hssize_t i = 0; i < count; ++i) texts.push_back(values[i % values.size()].c_str());
  if (H5Tis_variable_str(type) > 0) {
    if (count <= std::ssize(values)) write(type, texts.data());
  } else if (H5Tget_class(type) == H5T_STRING || H5Tget_class(type) == H5T_OPAQUE) {
    for (const char* text : texts) {
      const size_t end = padded.size() + H5Tget_size(type);
      padded.append(text).resize(end);
    }
    write(type, padded.data());
  } else {
    for (const char* text : texts) numbers.push_back(std::strtod(text, nullptr));
    write(H5T_NATIVE_DOUBLE, numbers.data());
  }
}

void add_line(hid_t file, const Words& parts) {
  const Hdf5Handle type = type_named(parts[1]);
  const Hdf5Handle space = space_of(parts[2]);
  const hssize_t count = H5Sget_simple_extent_npoints(*space);
  if (count > kMostValuesRead && count < kLeastValuesRefused) return;
  const auto values = std::span(parts).subspan(3);
  const Hdf5Handle parents(H5Pcreate(H5P_LINK_CREATE));
  H5Pset_create_intermediate_group(*parents, 1);

  const size_t at = parts[0].find('@');
  const std::string path = parts[0].substr(0, at);
  if (at == std::string::npos) {
    const Hdf5Handle dataset(
        H5Dcreate2(file, path.c_str(), *type, *space, *parents, H5P_DEFAULT, H5P_DEFAULT));
    fill(*type, count, values, [&](hid_t memory_type, const void* data) {
      H5Dwrite(*dataset, memory_type, H5S_ALL, H5S_ALL, H5P_DEFAULT, data);
    });
    return;
  }
  const Hdf5Handle group(H5Gcreate2(file, path.c_str(), *parents, H5P_DEFAULT, H5P_DEFAULT));
  if (count < 0 || count > kMostValues) return;
  const Hdf5Handle owner(H5Oopen(file, path.c_str(), H5P_DEFAULT));
  const Hdf5Handle attribute(
      H5Acreate2(*owner, parts[0].c_str() + at + 1, *type, *space, H5P_DEFAULT, H5P_DEFAULT));
  fill(*type, count, values,
       [&](hid_t memory_type, const void* data) { H5Awrite(*attribute, memory_type, data); });
}

}  // namespace

void write_described_hdf5(const std::filesystem::path& file, std::string_view description) {
  prepare_hdf5();
  const Hdf5Handle out(H5Fcreate(file.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
  for (const std::string& line : split(description, '\n')) {
    if (const Words parts = split(line, '\t'); parts.size() >= 3) add_line(*out, parts);
  }
}

}  // namespace wafersim
