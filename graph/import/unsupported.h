#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace wafersim {

/// Gathers what an importer cannot translate, so that the user hears of all of it at once.
class Unsupported {
 public:
  /// `what` is a kind of thing, such as "LSTM" or "Conv with 3 spatial axes", and `where` the name
  /// that the file gives one of them.
  void add(const std::string& what, std::string where);
  bool empty() const { return places_.empty(); }

  /// One for each kind of thing, with the first few places.
  std::vector<std::string> lines() const;
  InputError refusal(const std::filesystem::path& file, std::string_view fix) const;
  /// Throws that, unless nothing was added.
  void refuse_any(const std::filesystem::path& file, std::string_view fix) const;

 private:
  std::map<std::string, std::vector<std::string>> places_;
};

}  // namespace wafersim
