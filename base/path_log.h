#pragma once

#include <set>
#include <string>

namespace wafersim {

/// While this lives, it learns the key of each Setting that its thread reads as a path. So whoever
/// moves a document knows which values to restate, and keeps no list of them.
class PathLog {
 public:
  PathLog() { current_ = this; }
  PathLog(const PathLog&) = delete;
  PathLog& operator=(const PathLog&) = delete;
  ~PathLog() { current_ = outer_; }

  static void note(const std::string& key) {
    if (current_ != nullptr) current_->keys_.insert(key);
  }

  const std::set<std::string>& keys() const { return keys_; }

 private:
  static inline thread_local PathLog* current_ = nullptr;

  PathLog* outer_ = current_;
  std::set<std::string> keys_;
};

}  // namespace wafersim
