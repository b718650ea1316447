#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace wafersim {

/// The SHA-256 digest of bytes that are given piece by piece.
class Sha256 {
 public:
  Sha256();

  Sha256& add(std::string_view bytes);
  /// Adds the values' bytes as they lie in memory.
  Sha256& add(std::span<const float> values);

  /// The digest of all that was added so far, as 64 lower-case digits.
  std::string hex() const;

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

}  // namespace wafersim
