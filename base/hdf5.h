#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/shape.h"

// A `path` names a dataset or a group, like "/weights/hidden1/kernel"; "/" is the file's root.

namespace wafersim {

class Hdf5Handle;

/// The most values that one read gives: 8 GiB as floats.
inline constexpr int64_t kMostHdf5Values = int64_t{1} << 31;

/// How a dataset stores its numbers. Integers have neither field.
struct Hdf5Number {
  int exponent_bits = 0;
  int fraction_bits = 0;
};

/// Reads an HDF5 file. Whatever is missing, damaged, of the wrong type or kept in another file is
/// an InputError. Numbers of any type are converted; integers are read only from integers.
/// Opaque values of two bytes are bfloat16, as h5py stores them.
class Hdf5Reader {
 public:
  explicit Hdf5Reader(std::filesystem::path file);
  /// Reads the bytes of a file, such as a member of an archive. `name` stands for it in errors.
  Hdf5Reader(std::filesystem::path name, std::string image);

  const std::filesystem::path& file() const { return file_; }

  bool has_dataset(const std::string& path) const;
  bool has_group(const std::string& path) const;
  /// The names in a group, sorted.
  std::vector<std::string> list(const std::string& group) const;
  /// The path of every dataset, sorted group by group. A group with several names is entered once.
  std::vector<std::string> datasets() const;

  /// Empty for a scalar.
  Shape shape(const std::string& path) const;
  /// Nothing if it holds no numbers.
  std::optional<Hdf5Number> number_type(const std::string& path) const;
  /// What its values take in the file, which is nothing if they were never written.
  int64_t stored_bytes(const std::string& path) const;

  std::vector<float> floats(const std::string& path) const;
  /// `count` places along the first axis.
  std::vector<float> float_rows(const std::string& path, int64_t first, int64_t count) const;
  std::vector<double> doubles(const std::string& path) const;
  std::vector<double> double_rows(const std::string& path, int64_t first, int64_t count) const;
  std::vector<int64_t> integers(const std::string& path) const;
  std::vector<std::string> strings(const std::string& path) const;

  bool has_attribute(const std::string& path, const std::string& name) const;
  int64_t integer_attribute(const std::string& path, const std::string& name) const;
  std::string string_attribute(const std::string& path, const std::string& name) const;
  std::vector<std::string> strings_attribute(const std::string& path,
                                             const std::string& name) const;

 private:
  std::filesystem::path file_;
  std::shared_ptr<std::string> image_;  ///< Outlives the handle, which reads from it.
  std::shared_ptr<const Hdf5Handle> handle_;
};

/// Builds an HDF5 file in memory, so that it reaches the disk whole or not at all. Groups are made
/// as paths need them. The same calls give the same bytes.
class Hdf5Writer {
 public:
  Hdf5Writer();

  /// Has the datasets that follow compressed, in a way that every HDF5 library reads.
  void compress() { compresses_ = true; }

  void write(const std::string& path, const Shape& shape, std::span<const float> values);
  void write(const std::string& path, const Shape& shape, std::span<const double> values);
  void write(const std::string& path, const Shape& shape, std::span<const int64_t> values);
  void write(const std::string& path, const Shape& shape, std::span<const std::string> values);

  /// Each attaches a value to a dataset or a group that is there.
  void integer_attribute(const std::string& path, const std::string& name, int64_t value);
  void string_attribute(const std::string& path, const std::string& name, const std::string& value);

  /// The bytes of the file.
  std::string image() const;
  /// As write_file does.
  void save(const std::filesystem::path& file) const;

 private:
  std::shared_ptr<const Hdf5Handle> handle_;
  bool compresses_ = false;
};

}  // namespace wafersim
