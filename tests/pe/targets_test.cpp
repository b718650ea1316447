#include <set>

#include "base/error.h"
#include "pe/vector/matrix_kernel.h"
#include "tests/support/numerics.h"

namespace wafersim::testing {
namespace {

TEST_CASE("forcing a target changes the code that runs, for as long as it is forced") {
  const int usual_width = product_tile(1).columns;
  std::set<int> widths;
  on_every_target([&] { widths.insert(product_tile(1).columns); });
  CHECK(*widths.rbegin() == usual_width);
  CHECK(product_tile(1).columns == usual_width);
  // Only the portable target may have the width of another.
  CHECK(widths.size() + 1 >= vector_targets().size());
  CHECK_THROWS_AS(ForcedVectorTarget("abacus"), InternalError);
}

}  // namespace
}  // namespace wafersim::testing
