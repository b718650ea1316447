#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace wafersim {

/// A file or a folder, with as much of its content as tells one kind from another.
struct FileSample {
  std::filesystem::path path;
  bool is_folder = false;
  std::string extension;  ///< In lower case, with its dot.
  std::string head;       ///< The first bytes of a regular file.

  static FileSample of(const std::filesystem::path& path);
};

/// Why a file that is known, such as a pickle, cannot be read, and what to give in its place.
struct Unreadable {
  std::string cause;
  std::string fix;
};

std::optional<Unreadable> why_unreadable(const FileSample& file);

// Content decides, and the name only where a damaged or plain file says nothing. Each test may
// count on those above it having failed.

bool is_keras(const FileSample& file);
bool is_onnx(const FileSample& file);
bool is_hugging_face(const FileSample& file);
bool is_model_zoo(const FileSample& file);
bool is_scale_sim(const FileSample& file);

bool is_zip(const FileSample& file);
bool is_hdf5(const FileSample& file);
bool is_json(const FileSample& file);

}  // namespace wafersim
