#pragma once

#include <source_location>
#include <stdexcept>
#include <string>
#include <string_view>

namespace wafersim {

/// Where a piece of input came from: a file and its line, or a flag such as `--set run.steps=5`.
struct Origin {
  std::string source;
  int line = 0;  ///< From 1; 0 if the source has no lines.
};

/// Input that the user must change. Reads "source:line: cause", then the fix on its own line.
class InputError : public std::runtime_error {
 public:
  InputError(const Origin& origin, std::string_view cause, std::string_view fix);

  /// The origin and the cause, without the fix.
  const std::string& problem() const { return problem_; }
  const std::string& fix() const { return fix_; }

 private:
  std::string problem_;
  std::string fix_;
};

/// A fault of wafersim itself.
class InternalError : public std::logic_error {
 public:
  explicit InternalError(std::string_view what,
                         std::source_location where = std::source_location::current());
};

/// Checks an invariant, in every build.
inline void ensure(bool holds, std::string_view what,
                   std::source_location where = std::source_location::current()) {
  if (!holds) throw InternalError(what, where);
}

}  // namespace wafersim
