#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"

namespace wafersim {

struct YamlNode;

/// A value of a YAML document that knows its dotted key and where it was written, so that every
/// complaint about it can say so. Immutable and cheap to copy. A reader of the wrong type throws
/// InputError.
class Setting {
 public:
  /// A null value from nowhere.
  Setting();
  /// A tree that was built, not parsed.
  explicit Setting(std::shared_ptr<const YamlNode> node, std::string key = {});

  static Setting load(const std::filesystem::path& file);
  /// `source` names the text in errors; paths in it are relative to `folder`.
  static Setting parse(std::string_view text, const std::string& source,
                       const std::filesystem::path& folder = {});

  /// A copy in which a dotted key, such as `model.layers.0.units`, has this value. Missing maps
  /// are made on the way, the number after a list's last adds an item, and a null value removes.
  Setting with(std::string_view dotted_key, const Setting& value) const;
  /// A copy with the keys of `other` laid over these, map by map. A null value removes.
  Setting overlaid(const Setting& other) const;

  /// The value as it was written, for whoever writes it out again.
  const YamlNode& node() const { return *node_; }
  const Origin& origin() const;
  const std::string& key() const { return key_; }
  bool is_null() const;
  bool is_list() const;
  bool is_map() const;
  bool is_number() const;

  bool boolean() const;
  int64_t integer(int64_t least, int64_t most) const;
  /// A finite number.
  double number() const;
  double number(double least, double most) const;
  std::string text() const;
  /// Resolved against the folder of the file in which it was written.
  std::filesystem::path path() const;
  /// The position of this text among `names`; any other text is refused with the nearest.
  size_t choice(std::span<const std::string_view> names) const;
  std::vector<Setting> items() const;
  /// The keys and values of a map whose keys the user chooses, in the order of the text.
  std::vector<std::pair<std::string, Setting>> entries() const;

  /// Throws an InputError at this value, which reads "source:line: key: cause".
  [[noreturn]] void refuse(std::string_view cause, std::string_view fix) const;

 private:
  friend class Section;
  Setting child(std::string_view name, std::shared_ptr<const YamlNode> node) const;
  [[noreturn]] void refuse_type(std::string_view expected, std::string_view fix) const;

  std::shared_ptr<const YamlNode> node_;
  std::string key_;
};

/// Reads a map, and remembers which keys were asked for: those are the known ones.
class Section {
 public:
  /// A null setting reads as an empty map.
  explicit Section(Setting map);

  /// Nothing if the key is absent or null.
  std::optional<Setting> find(std::string_view key);
  /// If the key is absent but a misspelling of it is there, the error names that.
  Setting require(std::string_view key);
  /// The map under a key; empty if there is none.
  Section section(std::string_view key);

  bool boolean(std::string_view key, bool fallback);
  int64_t integer(std::string_view key, int64_t fallback, int64_t least, int64_t most);
  double number(std::string_view key, double fallback, double least, double most);
  std::string text(std::string_view key, std::string_view fallback);

  /// Refuses any key that nobody asked for, suggesting the nearest known one.
  void finish() const;

  const Setting& setting() const { return map_; }

 private:
  [[noreturn]] void refuse_unknown(std::string_view name, std::string_view fix) const;

  Setting map_;
  std::vector<std::string> known_;
};

}  // namespace wafersim
