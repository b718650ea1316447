#pragma once

#include <bit>
#include <cstdint>
#include <ranges>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

/// A compact form of plain data: numbers, enumerations, ranges, and structs of those. An integer
/// takes as many bytes as it needs, and a struct is its fields in order.
namespace wafersim::binary {

/// Stands for any field while those of a struct are counted.
struct AnyField {
  template <typename T>
  operator T() const;  // NOLINT(google-explicit-constructor)
};

template <typename Struct, typename... Fields>
consteval size_t count_fields() {
  if constexpr (requires { Struct{Fields{}..., AnyField{}}; }) {
    return count_fields<Struct, Fields..., AnyField>();
  }
  return sizeof...(Fields);
}

/// Calls `visit` once, with all the fields of a struct.
template <typename Struct>
void with_fields(Struct& object, auto&& visit) {
  constexpr size_t kCount = count_fields<std::remove_const_t<Struct>>();
  static_assert(kCount >= 1 && kCount <= 18);
#define WAFERSIM_FIELDS(count, ...)  \
  if constexpr (kCount == (count)) { \
    auto& [__VA_ARGS__] = object;    \
    visit(__VA_ARGS__);              \
  }
  WAFERSIM_FIELDS(1, a)
  WAFERSIM_FIELDS(2, a, b)
  WAFERSIM_FIELDS(3, a, b, c)
  WAFERSIM_FIELDS(4, a, b, c, d)
  WAFERSIM_FIELDS(5, a, b, c, d, e)
  WAFERSIM_FIELDS(6, a, b, c, d, e, f)
  WAFERSIM_FIELDS(7, a, b, c, d, e, f, g)
  WAFERSIM_FIELDS(8, a, b, c, d, e, f, g, h)
  WAFERSIM_FIELDS(9, a, b, c, d, e, f, g, h, i)
  WAFERSIM_FIELDS(10, a, b, c, d, e, f, g, h, i, j)
  WAFERSIM_FIELDS(11, a, b, c, d, e, f, g, h, i, j, k)
  WAFERSIM_FIELDS(12, a, b, c, d, e, f, g, h, i, j, k, l)
  WAFERSIM_FIELDS(13, a, b, c, d, e, f, g, h, i, j, k, l, m)
  WAFERSIM_FIELDS(14, a, b, c, d, e, f, g, h, i, j, k, l, m, n)
  WAFERSIM_FIELDS(15, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o)
  WAFERSIM_FIELDS(16, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p)
  WAFERSIM_FIELDS(17, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q)
  WAFERSIM_FIELDS(18, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r)
#undef WAFERSIM_FIELDS
}

/// The integer that has the bits of a floating-point number.
template <typename Float>
using BitsOf = std::conditional_t<sizeof(Float) == sizeof(int32_t), int32_t, int64_t>;

inline constexpr int kDigitBits = 7;
inline constexpr uint8_t kMoreDigits = 1 << kDigitBits;

class Writer {
 public:
  void operator()(const auto&... values) { (write(values), ...); }
  std::string take() && { return std::move(bytes_); }

 private:
  template <typename T>
  void write(const T& value) {
    if constexpr (std::is_floating_point_v<T>) {
      write_integer(std::bit_cast<BitsOf<T>>(value));
    } else if constexpr (std::is_scalar_v<T>) {
      write_integer(static_cast<int64_t>(value));
    } else if constexpr (std::ranges::range<T>) {
      write_integer(std::ssize(value));
      for (const auto& item : value) write(item);
    } else {
      with_fields(value, *this);
    }
  }

  /// The sign goes into the lowest bit, so that small negative numbers are short too.
  void write_integer(int64_t number) {
    uint64_t rest = static_cast<uint64_t>(number) << 1 ^ static_cast<uint64_t>(number >> 63);
    for (; rest >= kMoreDigits; rest >>= kDigitBits) {
      bytes_.push_back(static_cast<char>(rest | kMoreDigits));
    }
    bytes_.push_back(static_cast<char>(rest));
  }

  std::string bytes_;
};

/// Throws std::out_of_range if the bytes end too soon.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  void operator()(auto&... values) { (read(values), ...); }
  bool at_end() const { return rest_.empty(); }

 private:
  template <typename T>
  void read(T& value) {
    if constexpr (std::is_floating_point_v<T>) {
      value = std::bit_cast<T>(static_cast<BitsOf<T>>(read_integer()));
    } else if constexpr (std::is_scalar_v<T>) {
      value = static_cast<T>(read_integer());
    } else if constexpr (std::ranges::range<T>) {
      const auto size = static_cast<size_t>(read_integer());
      if (size > rest_.size()) throw std::out_of_range("a list is longer than the data");
      if constexpr (requires { value.resize(size); }) value.resize(size);
      for (auto& item : value) read(item);
    } else {
      with_fields(value, *this);
    }
  }

  int64_t read_integer() {
    uint64_t bits = 0;
    for (int shift = 0; shift < 64; shift += kDigitBits) {
      const auto digit = static_cast<uint8_t>(rest_.at(0));
      rest_.remove_prefix(1);
      bits |= uint64_t{digit} % kMoreDigits << shift;
      if (digit < kMoreDigits) break;
    }
    return static_cast<int64_t>(bits >> 1 ^ -(bits & 1));
  }

  std::string_view rest_;
};

template <typename T>
std::string bytes_of(const T& value) {
  Writer write;
  write(value);
  return std::move(write).take();
}

}  // namespace wafersim::binary
