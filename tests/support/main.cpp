#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <cstdlib>

int main(int argc, char** argv) {
  // Property tests repeat from run to run, unless the caller asks for other cases.
  setenv("RC_PARAMS", "seed=1", /*overwrite=*/0);
  return doctest::Context(argc, argv).run();
}
