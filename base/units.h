#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Quantities as short text for people, to three significant digits.

namespace wafersim {

/// "512 B", "48 KiB", "1.5 GiB".
std::string format_bytes(double bytes);
/// "950", "35.6 k", "175 G".
std::string format_count(double count);
/// With the unit "FLOP", "2.53 PFLOP/s"; with a word such as "samples", "1.2 M samples/s".
std::string format_rate(double per_second, std::string_view unit);
/// "850 ns", "12.5 ms", "3.2 min", "41 days".
std::string format_seconds(double seconds);
/// Every digit: "49,152".
std::string format_exact(int64_t count);

}  // namespace wafersim
