#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>

struct zip;

namespace wafersim::keras {

/// A zip file, whose members are read into memory and never written anywhere.
class ZipArchive {
 public:
  explicit ZipArchive(std::filesystem::path file);

  bool has(const std::string& member) const;
  /// A member that is missing, damaged or unpacks to more than `most_bytes` is an InputError.
  std::string read(const std::string& member, int64_t most_bytes) const;

 private:
  std::filesystem::path file_;
  std::unique_ptr<zip, void (*)(zip*)> archive_;
};

}  // namespace wafersim::keras
