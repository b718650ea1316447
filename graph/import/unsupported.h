#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace wafersim {

/// Gathers what an importer cannot translate, so that the user hears of all of it at once.
class Unsupported {
 public:
  /// `what` is a kind of thing, such as "LSTM" or "Conv with 3 spatial axes", and `where` the name
  /// that the file gives one of them.
  void add(const std::string& what, std::string where);
  bool empty() const { return places_.empty(); }

  /// Throws an InputError, unless nothing was added.
  void refuse_any(const std::filesystem::path& file, std::string_view fix) const;

 private:
  std::map<std::string, std::vector<std::string>> places_;
};

}  // namespace wafersim
