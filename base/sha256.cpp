#include "base/sha256.h"

#include <fmt/format.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include <array>

#include "base/error.h"

namespace wafersim {

Sha256::Sha256() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  ensure(context_ && EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr) == 1,
         "OpenSSL cannot start a digest");
}

Sha256& Sha256::add(std::string_view bytes) {
  ensure(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) == 1,
         "OpenSSL cannot extend a digest");
  return *this;
}

Sha256& Sha256::add(std::span<const float> values) {
  return add(std::string_view(reinterpret_cast<const char*>(values.data()), values.size_bytes()));
}

std::string Sha256::hex() const {
  // Finishing spends a context, so a copy is finished.
  const Sha256 copy;
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  ensure(EVP_MD_CTX_copy_ex(copy.context_.get(), context_.get()) == 1 &&
             EVP_DigestFinal_ex(copy.context_.get(), digest.data(), nullptr) == 1,
         "OpenSSL cannot finish a digest");
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace wafersim
