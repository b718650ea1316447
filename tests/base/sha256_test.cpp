#include "base/sha256.h"

#include <doctest/doctest.h>

#include <vector>

namespace wafersim {
namespace {

TEST_CASE("digests are those of FIPS 180, however the bytes are cut") {
  Sha256 digest;
  CHECK(digest.hex() == "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
  CHECK(digest.add("a").add("bc").hex() ==
        "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

TEST_CASE("floats are digested as their bytes") {
  CHECK(Sha256().add(std::vector{1.0F}).hex() ==
        Sha256().add(std::string_view("\0\0\x80\x3f", 4)).hex());
}

}  // namespace
}  // namespace wafersim
