#include "base/text.h"

#include <doctest/doctest.h>

#include "base/nearest.h"
#include "base/units.h"

namespace wafersim {
namespace {

TEST_CASE("quantities take the largest unit that they fill") {
  CHECK(format_bytes(0) == "0 B");
  CHECK(format_bytes(1000) == "1000 B");
  CHECK(format_bytes(49152) == "48 KiB");
  CHECK(format_bytes(1.5 * 0x1p30) == "1.5 GiB");
  CHECK(format_count(999) == "999");
  CHECK(format_count(35'587) == "35.6 k");
  CHECK(format_count(999'700) == "1 M");
  CHECK(format_rate(2.534e15, "FLOP") == "2.53 PFLOP/s");
  CHECK(format_rate(12, "B") == "12 B/s");
  CHECK(format_rate(1.2e6, "samples") == "1.2 M samples/s");
  CHECK(format_seconds(0) == "0 s");
  CHECK(format_seconds(12.5e-6) == "12.5 µs");
  CHECK(format_seconds(90) == "1.5 min");
  CHECK(format_exact(-100'000) == "-100,000");
  CHECK(format_exact(1'234'567) == "1,234,567");
}

TEST_CASE("a name is suggested for a slip or an abbreviation, and not for a stranger") {
  constexpr std::string_view kNames[] = {"batch_size", "shuffle", "repeat", "csv"};
  CHECK(nearest("bacth_size", kNames) == "batch_size");
  CHECK(nearest("BatchSize", kNames) == "batch_size");
  CHECK(nearest("batch", kNames) == "batch_size");
  CHECK(nearest("cvs", kNames) == "csv");
  CHECK_FALSE(nearest("epochs", kNames));
  CHECK(suggest("epochs", kNames) == "use one of: batch_size, shuffle, repeat, csv");
  CHECK(misspells("hieght", "height"));
  CHECK_FALSE(misspells("width", "height"));
}

TEST_CASE("input in a message is one short line of whole characters") {
  CHECK(in_quotes("a\nb") == "'a b'");
  const std::string almost_too_long(59, 'x');
  CHECK(in_quotes(almost_too_long + "éé") == "'" + almost_too_long + "é...'");
}

}  // namespace
}  // namespace wafersim
