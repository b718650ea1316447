#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "base/error.h"
#include "base/files.h"
#include "base/hdf5.h"
#include "base/hdf5/handle.h"
#include "base/host_memory.h"
#include "base/text.h"
#include "base/units.h"

namespace wafersim {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDamageFix =
    "copy or write the file again; if h5py wrote it with libver=\"latest\", leave that out";
constexpr std::string_view kElsewhereFix = "copy the data into this file";

Hdf5Handle require_opened(Hdf5Handle handle, const fs::path& file) {
  if (handle.valid()) return handle;
  throw InputError({file}, "is an HDF5 file that is cut off or damaged", kDamageFix);
}

Hdf5Handle open_file(const fs::path& file) {
  require_readable(file);
  prepare_hdf5();
  if (H5Fis_hdf5(file.c_str()) <= 0) {
    throw InputError({file}, "is not an HDF5 file", "name a file that h5py or wafersim wrote");
  }
  const Hdf5Handle access(H5Pcreate(H5P_FILE_ACCESS));
  // Many cluster file systems have no locks.
  H5Pset_file_locking(*access, /*use_file_locking=*/false, /*ignore_when_disabled=*/true);
  return require_opened(Hdf5Handle(H5Fopen(file.c_str(), H5F_ACC_RDONLY, *access)), file);
}

Hdf5Handle open_image(const fs::path& name, std::string& image) {
  prepare_hdf5();
  // The library would copy the image twice. With these, each copy is the image itself.
  using Step = H5FD_file_image_op_t;
  H5FD_file_image_callbacks_t lend{
      .image_malloc = [](size_t, Step, void* bytes) { return bytes; },
      .image_memcpy = [](void* to, const void*, size_t, Step, void*) { return to; },
      .image_realloc = [](void*, size_t, Step, void*) -> void* { return nullptr; },
      .image_free = [](void*, Step, void*) -> herr_t { return 0; },
      .udata_copy = [](void* bytes) { return bytes; },
      .udata_free = [](void*) -> herr_t { return 0; },
      .udata = image.data()};
  const Hdf5Handle access(H5Pcreate(H5P_FILE_ACCESS));
  H5Pset_fapl_core(*access, /*increment=*/1, /*backing_store=*/false);
  H5Pset_file_image_callbacks(*access, &lend);
  if (!image.empty()) H5Pset_file_image(*access, image.data(), image.size());
  // The library tells open files apart by name, and this one must name nothing on a disk.
  const std::string unique = fmt::format("/dev/null/{}", fmt::ptr(image.data()));
  return require_opened(Hdf5Handle(H5Fopen(unique.c_str(), H5F_ACC_RDONLY, *access)), name);
}

herr_t stop_at_external_link(const char* /*parent_file*/, const char* /*parent_group*/,
                             const char* /*child_file*/, const char* /*child_object*/,
                             unsigned* /*flags*/, hid_t /*access*/, void* met) {
  *static_cast<bool*>(met) = true;
  return -1;
}

herr_t collect_name(hid_t /*group*/, const char* name, const H5L_info_t* /*link*/, void* names) {
  static_cast<std::vector<std::string>*>(names)->emplace_back(name);
  return 0;
}

/// Not valid if the path names nothing.
Hdf5Handle open_object(const fs::path& file, hid_t root, const std::string& path) {
  bool external = false;
  const Hdf5Handle access(H5Pcreate(H5P_LINK_ACCESS));
  H5Pset_elink_cb(*access, stop_at_external_link, &external);
  Hdf5Handle object(H5Oopen(root, path.c_str(), *access));
  if (object.valid()) return object;
  if (external) throw InputError({file}, path + " is a link to another file", kElsewhereFix);
  if (H5Lexists(root, path.c_str(), *access) > 0) {
    throw InputError({file}, path + " cannot be opened", kDamageFix);
  }
  return object;
}

/// The values of a dataset or of an attribute, which HDF5 reads by twin sets of functions.
class Values {
 public:
  static Values dataset(const Hdf5Reader& reader, hid_t root, const std::string& path) {
    Hdf5Handle object = open_object(reader.file(), root, path);
    if (H5Iget_type(*object) != H5I_DATASET) refuse_missing(reader, path);
    Values values(reader.file(), path, std::move(object));
    values.check_storage();
    return values;
  }

  static Values attribute(const Hdf5Reader& reader, hid_t root, const std::string& path,
                          const std::string& name) {
    const std::string title = fmt::format("the attribute {} of {}", in_quotes(name), path);
    Hdf5Handle object(H5Aopen(*open_object(reader.file(), root, path), name.c_str(), H5P_DEFAULT));
    if (!object.valid()) {
      throw InputError({reader.file()}, title + " is missing", "check that it is the right file");
    }
    return {reader.file(), title, std::move(object)};
  }

  const Values& single() const {
    if (count_ != 1) refuse("is not a single value", "store one value in it");
    return *this;
  }

  int64_t stored_bytes() const { return static_cast<int64_t>(H5Dget_storage_size(*object_)); }

  const Shape& shape() const { return shape_; }
  bool are_strings() const { return H5Tget_class(*type_) == H5T_STRING; }

  std::optional<Hdf5Number> number_type() const {
    if (are_integers()) return Hdf5Number();
    if (are_bfloat16()) return Hdf5Number{.exponent_bits = 8, .fraction_bits = 7};
    if (H5Tget_class(*type_) != H5T_FLOAT) return std::nullopt;
    size_t exponent_bits = 0;
    size_t fraction_bits = 0;
    H5Tget_fields(*type_, nullptr, nullptr, &exponent_bits, nullptr, &fraction_bits);
    return Hdf5Number{static_cast<int>(exponent_bits), static_cast<int>(fraction_bits)};
  }

  void select_rows(int64_t first, int64_t count) {
    const int64_t rows = shape_.empty() ? 0 : shape_[0];
    if (shape_.empty() || first < 0 || count < 0 || count > rows - first) {
      refuse(fmt::format("has {} rows, so not {} from row {}", rows, count, first),
             "give it a row for each sample");
    }
    std::vector<hsize_t> start(shape_.size());
    std::vector<hsize_t> extents(shape_.begin(), shape_.end());
    start[0] = first;
    extents[0] = count;
    H5Sselect_hyperslab(*space_, H5S_SELECT_SET, start.data(), nullptr, extents.data(), nullptr);
    count_ = rows == 0 ? 0 : count_ / rows * count;
  }

  template <typename Number>
  std::vector<Number> numbers(hid_t memory_type) const {
    if (!are_integers()) {
      if (std::is_integral_v<Number>) refuse("does not hold integers", "store it as int64");
      if (are_bfloat16()) return widened<Number>();
      if (!number_type()) refuse("does not hold numbers", "store it as float32");
    }
    return read<Number>(memory_type);
  }

  std::vector<std::string> strings() const {
    std::vector<std::string> strings;
    if (count_ == 0) return strings;  // h5py gives an empty list the type of floats.
    if (!are_strings()) refuse("does not hold text", "store it as strings");
    if (H5Tis_variable_str(*type_) > 0) {
      for (char* text : read<char*>(*type_)) {
        strings.emplace_back(text == nullptr ? "" : text);
        H5free_memory(text);
      }
    } else {
      const size_t width = H5Tget_size(*type_);
      const std::vector<char> bytes = read<char>(*type_, static_cast<int64_t>(width));
      for (size_t at = 0; at < bytes.size(); at += width) {
        strings.emplace_back(&bytes[at], strnlen(&bytes[at], width));
      }
    }
    return strings;
  }

 private:
  Values(fs::path file, std::string title, Hdf5Handle object)
      : file_(std::move(file)),
        title_(std::move(title)),
        object_(std::move(object)),
        type_(is_dataset() ? H5Dget_type(*object_) : H5Aget_type(*object_)),
        space_(is_dataset() ? H5Dget_space(*object_) : H5Aget_space(*object_)) {
    std::array<hsize_t, H5S_MAX_RANK> extents{};
    const int rank = H5Sget_simple_extent_dims(*space_, extents.data(), nullptr);
    if (rank < 0 || !type_.valid()) refuse("cannot be read", kDamageFix);
    shape_.assign(extents.begin(), extents.begin() + rank);
    if (H5Sget_simple_extent_type(*space_) == H5S_NULL) shape_ = {0};
    for (const int64_t extent : shape_) {
      if (extent < 0 || __builtin_mul_overflow(count_, extent, &count_)) {
        refuse("has an impossible shape", kDamageFix);
      }
    }
  }

  [[noreturn]] static void refuse_missing(const Hdf5Reader& reader, const fs::path& path) {
    const std::string group = path.has_parent_path() ? path.parent_path() : "/";
    const std::string name = path.filename();
    std::vector<std::string> others;
    if (reader.has_group(group)) others = reader.list(group);
    std::erase(others, name);
    std::string fix = "add it";
    if (!others.empty()) {
      others.resize(std::min<size_t>(others.size(), 20));
      fix += fmt::format("; {} holds {}", group, fmt::join(others, ", "));
    }
    throw InputError({reader.file()}, "there is no dataset " + path.string(), fix);
  }

  [[noreturn]] void refuse(std::string_view cause, std::string_view fix) const {
    throw InputError({file_}, fmt::format("{} {}", title_, cause), fix);
  }

  bool is_dataset() const { return H5Iget_type(*object_) == H5I_DATASET; }

  /// h5py stores booleans as an enumeration.
  bool are_integers() const {
    return H5Tget_class(*type_) == H5T_INTEGER || H5Tget_class(*type_) == H5T_ENUM;
  }

  bool are_bfloat16() const {
    return H5Tget_class(*type_) == H5T_OPAQUE && H5Tget_size(*type_) == sizeof(uint16_t);
  }

  void check_storage() const {
    const Hdf5Handle creation(H5Dget_create_plist(*object_));
    if (H5Pget_external_count(*creation) > 0 || H5Pget_layout(*creation) == H5D_VIRTUAL) {
      refuse("keeps its values in other files", kElsewhereFix);
    }
    for (int i = 0; i < H5Pget_nfilters(*creation); ++i) {
      std::array<char, 64> name{};
      const H5Z_filter_t filter = H5Pget_filter2(*creation, i, nullptr, nullptr, nullptr,
                                                 name.size(), name.data(), nullptr);
      if (H5Zfilter_avail(filter) <= 0) {
        refuse(fmt::format("is compressed with {} (filter {}), which this HDF5 library lacks",
                           in_quotes(name.data()), filter),
               "write it with compression=\"gzip\", or with none");
      }
    }
  }

  /// A bfloat16 is the upper half of a float.
  template <typename Number>
  std::vector<Number> widened() const {
    const std::vector<uint16_t> halves = read<uint16_t>(*type_);
    std::vector<Number> values(halves.size());
    std::ranges::transform(halves, values.begin(), [](uint32_t half) {
      return static_cast<Number>(std::bit_cast<float>(half << 16));
    });
    return values;
  }

  template <typename T>
  std::vector<T> read(hid_t memory_type, int64_t per_value = 1) const {
    if (count_ > kMostHdf5Values / per_value) {
      refuse(fmt::format("is too large: at most {} values are read at once",
                         format_exact(kMostHdf5Values / per_value)),
             "use a part of it");
    }
    require_host_memory(double(count_ * per_value) * sizeof(T), {file_}, title_,
                        "use a part of it");
    std::vector<T> values(count_ * per_value);
    if (values.empty()) return values;
    void* const out = static_cast<void*>(values.data());
    // With the file's own shape in memory, the library copies whole runs and not single values.
    std::vector<hsize_t> extents(shape_.begin(), shape_.end());
    if (!extents.empty()) extents[0] = count_ / (element_count(shape_) / shape_[0]);
    const Hdf5Handle memory(
        H5Screate_simple(static_cast<int>(extents.size()), extents.data(), nullptr));
    errno = 0;
    const herr_t status = is_dataset()
                              ? H5Dread(*object_, memory_type, *memory, *space_, H5P_DEFAULT, out)
                              : H5Aread(*object_, memory_type, out);
    if (status >= 0) return values;
    throw_if_out_of_memory();
    refuse("cannot be read", kDamageFix);
  }

  fs::path file_;
  std::string title_;
  Hdf5Handle object_;
  Hdf5Handle type_;
  Hdf5Handle space_;
  Shape shape_;
  int64_t count_ = 1;  ///< Of the selected values.
};

}  // namespace

Hdf5Reader::Hdf5Reader(fs::path file)
    : file_(std::move(file)), handle_(std::make_shared<Hdf5Handle>(open_file(file_))) {}

Hdf5Reader::Hdf5Reader(fs::path name, std::string image)
    : file_(std::move(name)),
      image_(std::make_shared<std::string>(std::move(image))),
      handle_(std::make_shared<Hdf5Handle>(open_image(file_, *image_))) {}

bool Hdf5Reader::has_dataset(const std::string& path) const {
  return H5Iget_type(*open_object(file_, **handle_, path)) == H5I_DATASET;
}

bool Hdf5Reader::has_group(const std::string& path) const {
  return H5Iget_type(*open_object(file_, **handle_, path)) == H5I_GROUP;
}

std::vector<std::string> Hdf5Reader::list(const std::string& group) const {
  const Hdf5Handle object = open_object(file_, **handle_, group);
  if (H5Iget_type(*object) != H5I_GROUP) {
    throw InputError({file_}, "there is no group " + group, "check that it is the right file");
  }
  std::vector<std::string> names;
  if (H5Literate(*object, H5_INDEX_NAME, H5_ITER_INC, nullptr, collect_name, &names) < 0) {
    throw InputError({file_}, group + " cannot be read", kDamageFix);
  }
  return names;
}

std::vector<std::string> Hdf5Reader::datasets() const {
  std::vector<std::string> paths;
  if (H5Lvisit(**handle_, H5_INDEX_NAME, H5_ITER_INC, collect_name, &paths) < 0) {
    throw InputError({file_}, "its groups cannot be read", kDamageFix);
  }
  for (std::string& path : paths) path.insert(0, "/");
  std::erase_if(paths, [&](const std::string& path) { return !has_dataset(path); });
  return paths;
}

Shape Hdf5Reader::shape(const std::string& path) const {
  return Values::dataset(*this, **handle_, path).shape();
}

std::optional<Hdf5Number> Hdf5Reader::number_type(const std::string& path) const {
  return Values::dataset(*this, **handle_, path).number_type();
}

int64_t Hdf5Reader::stored_bytes(const std::string& path) const {
  return Values::dataset(*this, **handle_, path).stored_bytes();
}

std::vector<float> Hdf5Reader::floats(const std::string& path) const {
  return Values::dataset(*this, **handle_, path).numbers<float>(H5T_NATIVE_FLOAT);
}

std::vector<float> Hdf5Reader::float_rows(const std::string& path, int64_t first,
                                          int64_t count) const {
  Values values = Values::dataset(*this, **handle_, path);
  values.select_rows(first, count);
  return values.numbers<float>(H5T_NATIVE_FLOAT);
}

std::vector<double> Hdf5Reader::doubles(const std::string& path) const {
  return Values::dataset(*this, **handle_, path).numbers<double>(H5T_NATIVE_DOUBLE);
}

std::vector<double> Hdf5Reader::double_rows(const std::string& path, int64_t first,
                                            int64_t count) const {
  Values values = Values::dataset(*this, **handle_, path);
  values.select_rows(first, count);
  return values.numbers<double>(H5T_NATIVE_DOUBLE);
}

std::vector<int64_t> Hdf5Reader::integers(const std::string& path) const {
  return Values::dataset(*this, **handle_, path).numbers<int64_t>(H5T_NATIVE_INT64);
}

std::vector<std::string> Hdf5Reader::strings(const std::string& path) const {
  return Values::dataset(*this, **handle_, path).strings();
}

bool Hdf5Reader::has_attribute(const std::string& path, const std::string& name) const {
  return H5Aexists(*open_object(file_, **handle_, path), name.c_str()) > 0;
}

int64_t Hdf5Reader::integer_attribute(const std::string& path, const std::string& name) const {
  return Values::attribute(*this, **handle_, path, name)
      .single()
      .numbers<int64_t>(H5T_NATIVE_INT64)
      .front();
}

std::string Hdf5Reader::string_attribute(const std::string& path, const std::string& name) const {
  return Values::attribute(*this, **handle_, path, name).single().strings().front();
}

std::vector<std::string> Hdf5Reader::strings_attribute(const std::string& path,
                                                       const std::string& name) const {
  return Values::attribute(*this, **handle_, path, name).strings();
}

}  // namespace wafersim
