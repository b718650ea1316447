#include <fmt/core.h>

#include <algorithm>
#include <atomic>

#include "base/error.h"
#include "base/files.h"
#include "base/hdf5.h"
#include "base/hdf5/handle.h"

namespace wafersim {
namespace {

constexpr size_t kGrowthBytes = 1 << 20;

void ensure_done(bool done, std::string_view what) {
  if (!done) throw_if_out_of_memory();
  ensure(done, what);
}

Hdf5Handle create_in_memory() {
  prepare_hdf5();
  const Hdf5Handle access(H5Pcreate(H5P_FILE_ACCESS));
  H5Pset_fapl_core(*access, kGrowthBytes, /*backing_store=*/false);
  // The library tells open files apart by name, even those that are never on a disk.
  static std::atomic<int64_t> files_made = 0;
  const std::string name = fmt::format("wafersim-in-memory-{}", files_made++);
  Hdf5Handle file(H5Fcreate(name.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, *access));
  ensure_done(file.valid(), "HDF5 cannot make a file in memory");
  return file;
}

Hdf5Handle string_type() {
  Hdf5Handle type(H5Tcopy(H5T_C_S1));
  H5Tset_size(*type, H5T_VARIABLE);
  H5Tset_cset(*type, H5T_CSET_UTF8);
  return type;
}

/// In chunks of whole rows, which fit a reader's default cache.
void ask_for_compression(hid_t creation, std::vector<hsize_t> extents, hsize_t values) {
  constexpr hsize_t kChunkValues = 1 << 16;
  constexpr unsigned kFastestLevel = 1;
  extents[0] = std::clamp<hsize_t>(kChunkValues * extents[0] / values, 1, extents[0]);
  H5Pset_chunk(creation, static_cast<int>(extents.size()), extents.data());
  H5Pset_shuffle(creation);
  H5Pset_deflate(creation, kFastestLevel);
}

template <typename T>
void write_dataset(hid_t file, const std::string& path, const Shape& shape, hid_t type,
                   std::span<const T> values, bool compresses = false) {
  ensure(element_count(shape) == std::ssize(values), "the values do not fill " + path);
  const std::vector<hsize_t> extents(shape.begin(), shape.end());
  const Hdf5Handle space(
      H5Screate_simple(static_cast<int>(extents.size()), extents.data(), nullptr));
  const Hdf5Handle link(H5Pcreate(H5P_LINK_CREATE));
  H5Pset_create_intermediate_group(*link, 1);
  const Hdf5Handle creation(H5Pcreate(H5P_DATASET_CREATE));
  H5Pset_obj_track_times(*creation, false);
  if (compresses && values.size() > 1) ask_for_compression(*creation, extents, values.size());

  const Hdf5Handle dataset(
      H5Dcreate2(file, path.c_str(), type, *space, *link, *creation, H5P_DEFAULT));
  ensure_done(dataset.valid() &&
                  H5Dwrite(*dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()) >= 0,
              "HDF5 cannot write " + path);
}

void write_attribute(hid_t file, const std::string& path, const std::string& name, hid_t type,
                     const void* value) {
  const Hdf5Handle owner(H5Oopen(file, path.c_str(), H5P_DEFAULT));
  const Hdf5Handle space(H5Screate(H5S_SCALAR));
  const Hdf5Handle attribute(
      H5Acreate2(*owner, name.c_str(), type, *space, H5P_DEFAULT, H5P_DEFAULT));
  ensure_done(attribute.valid() && H5Awrite(*attribute, type, value) >= 0,
              fmt::format("HDF5 cannot write the attribute {} of {}", name, path));
}

}  // namespace

Hdf5Writer::Hdf5Writer() : handle_(std::make_shared<Hdf5Handle>(create_in_memory())) {}

void Hdf5Writer::write(const std::string& path, const Shape& shape, std::span<const float> values) {
  write_dataset(**handle_, path, shape, H5T_NATIVE_FLOAT, values, compresses_);
}

void Hdf5Writer::write(const std::string& path, const Shape& shape,
                       std::span<const double> values) {
  write_dataset(**handle_, path, shape, H5T_NATIVE_DOUBLE, values, compresses_);
}

void Hdf5Writer::write(const std::string& path, const Shape& shape,
                       std::span<const int64_t> values) {
  write_dataset(**handle_, path, shape, H5T_NATIVE_INT64, values, compresses_);
}

void Hdf5Writer::write(const std::string& path, const Shape& shape,
                       std::span<const std::string> values) {
  std::vector<const char*> pointers;
  pointers.reserve(values.size());
  for (const std::string& value : values) pointers.push_back(value.c_str());
  write_dataset<const char*>(**handle_, path, shape, *string_type(), pointers);
}

void Hdf5Writer::integer_attribute(const std::string& path, const std::string& name,
                                   int64_t value) {
  write_attribute(**handle_, path, name, H5T_NATIVE_INT64, &value);
}

void Hdf5Writer::string_attribute(const std::string& path, const std::string& name,
                                  const std::string& value) {
  const char* pointer = value.c_str();
  write_attribute(**handle_, path, name, *string_type(), static_cast<const void*>(&pointer));
}

std::string Hdf5Writer::image() const {
  ensure_done(H5Fflush(**handle_, H5F_SCOPE_LOCAL) >= 0, "HDF5 cannot flush a file in memory");
  const ssize_t size = H5Fget_file_image(**handle_, nullptr, 0);
  ensure_done(size > 0, "HDF5 cannot measure a file in memory");
  std::string image(size, '\0');
  ensure_done(H5Fget_file_image(**handle_, image.data(), image.size()) == size,
              "HDF5 cannot copy a file in memory");
  return image;
}

void Hdf5Writer::save(const std::filesystem::path& file) const { write_file(file, image()); }

}  // namespace wafersim
