#pragma once

#include <algorithm>
#include <array>
#include <boost/preprocessor/seq/for_each.hpp>
#include <boost/preprocessor/stringize.hpp>
#include <boost/preprocessor/variadic/to_seq.hpp>
#include <ranges>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "sim/binary.h"

/// Plain data in a form that outlives changes to its types. Numbers and lists are as in `binary`.
/// A struct starts with the names of its fields, and an enumerator is its name. So both may be
/// reordered or added to: a field that the bytes lack keeps its default.
///
/// Names cost little, since each text is spelt out at its first use and from then on is a number.
namespace wafersim::named {

/// Given for each struct and enumeration by the two macros at the end.
template <typename T>
struct Members;

/// The bytes have a field or an enumerator that the types lack.
class UnknownName : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <typename T>
concept Plain = std::is_arithmetic_v<T> || std::is_same_v<T, std::string>;

class Writer {
 public:
  template <typename T>
  void operator()(const T& value) {
    if constexpr (Plain<T>) {
      write_(value);
    } else if constexpr (std::is_enum_v<T>) {
      write_name(Members<T>::name_of(value));
    } else if constexpr (std::ranges::range<T>) {
      write_(std::ssize(value));
      for (const auto& item : value) (*this)(item);
    } else {
      write_name(Members<T>::kNames);
      Members<T>::visit(value, [&](std::string_view, const auto& field) { (*this)(field); });
    }
  }
  std::string take() && { return std::move(write_).take(); }

 private:
  void write_name(std::string_view name) {
    const auto known = std::ranges::find(names_, name);
    write_(known - names_.begin());
    if (known == names_.end()) write_(names_.emplace_back(name));
  }

  binary::Writer write_;
  std::vector<std::string_view> names_;
};

/// Throws UnknownName, or std::out_of_range if the bytes make no sense.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : read_(bytes), most_items_(bytes.size()) {}

  template <typename T>
  void operator()(T& value) {
    if constexpr (Plain<T>) {
      read_(value);
    } else if constexpr (std::is_enum_v<T>) {
      value = enumerator<T>(read_name());
    } else if constexpr (std::ranges::range<T>) {
      read_list(value);
    } else if (const std::string_view names = read_name(); names == Members<T>::kNames) {
      Members<T>::visit(value, [&](std::string_view, auto& field) { (*this)(field); });
    } else {
      read_by_name(value, std::string(names));
    }
  }
  bool at_end() const { return read_.at_end(); }

 private:
  /// It lasts until the next is read.
  std::string_view read_name() {
    size_t number = 0;
    read_(number);
    if (number == names_.size()) read_(names_.emplace_back());
    return names_.at(number);
  }

  template <typename Enum>
  static Enum enumerator(std::string_view name) {
    const auto found = std::ranges::find(Members<Enum>::kAll, name, Members<Enum>::name_of);
    if (found == Members<Enum>::kAll.end()) throw UnknownName(std::string(name));
    return *found;
  }

  template <typename List>
  void read_list(List& list) {
    size_t size = 0;
    read_(size);
    if (size > most_items_) throw std::out_of_range("the lists are longer than the data");
    most_items_ -= size;
    if constexpr (requires { list.resize(size); }) list.resize(size);
    if (size > list.size()) throw std::out_of_range("an array is too long");
    for (size_t i = 0; i < size; ++i) (*this)(list[i]);
  }

  template <typename Struct>
  void read_by_name(Struct& value, std::string_view names) {
    while (!names.empty()) {
      const std::string_view stored = names.substr(0, names.find(' '));
      names.remove_prefix(std::min(stored.size() + 1, names.size()));
      bool is_known = false;
      Members<Struct>::visit(value, [&](std::string_view name, auto& field) {
        if (name == stored) (*this)(field);
        is_known |= name == stored;
      });
      if (!is_known) throw UnknownName(std::string(stored));
    }
  }

  binary::Reader read_;
  size_t most_items_;
  std::vector<std::string> names_;
};

template <typename T>
std::string bytes_of(const T& value) {
  Writer write;
  write(value);
  return std::move(write).take();
}

}  // namespace wafersim::named

#define WAFERSIM_EACH(macro, ...) \
  BOOST_PP_SEQ_FOR_EACH(macro, , BOOST_PP_VARIADIC_TO_SEQ(__VA_ARGS__))
#define WAFERSIM_WORD(r, data, name) BOOST_PP_STRINGIZE(name) " "
#define WAFERSIM_VISIT(r, data, name) visit(BOOST_PP_STRINGIZE(name), object.name);
#define WAFERSIM_VALUE(r, data, name) Enum::name,
#define WAFERSIM_CASE(r, data, name) \
  case Enum::name: return BOOST_PP_STRINGIZE(name);

/// Lists all the fields of a struct, in any order.
#define WAFERSIM_STORED_STRUCT(Type, ...)                                                  \
  template <>                                                                              \
  struct named::Members<Type> {                                                            \
    static constexpr std::string_view kNames = WAFERSIM_EACH(WAFERSIM_WORD, __VA_ARGS__);  \
    static_assert(size_t(std::ranges::count(kNames, ' ')) == binary::count_fields<Type>(), \
                  "list each field of " #Type);                                            \
    static void visit(auto& object, const auto& visit) {                                   \
      WAFERSIM_EACH(WAFERSIM_VISIT, __VA_ARGS__)                                           \
    }                                                                                      \
  }

/// Lists all the values of an enumeration. The switch has the compiler warn of a missing one.
#define WAFERSIM_STORED_ENUM(Type, ...)                                           \
  template <>                                                                     \
  struct named::Members<Type> {                                                   \
    using Enum = Type;                                                            \
    static constexpr std::array kAll{WAFERSIM_EACH(WAFERSIM_VALUE, __VA_ARGS__)}; \
    static std::string_view name_of(Enum value) {                                 \
      switch (value) { WAFERSIM_EACH(WAFERSIM_CASE, __VA_ARGS__) }                \
      return {};                                                                  \
    }                                                                             \
  }
