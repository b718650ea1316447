#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/setting.h"
#include "graph/import/translation.h"
#include "graph/import/unsupported.h"

// For importers of files that are maps of settings. Every key ends up translated, known to be
// harmless, named in the assumptions, or refused.

namespace wafersim {

/// What reading such a file has found, beside the workload.
struct ConfigReport {
  Unsupported unsupported;
  std::vector<std::string> assumptions;
  std::vector<std::string> left_out;  ///< Keys that change values, but hardly the work.
  std::vector<std::string> ignored;   ///< Keys that are no part of the model.

  void assume(std::string what) { assumptions.push_back(std::move(what)); }
  /// The assumptions, and a line for each list of keys.
  std::vector<std::string> stated() const;
};

/// The spellings of one key, of which the first that the file has counts; or a list of words.
struct Names : std::vector<std::string_view> {
  Names(const char* name) : vector{name} {}
  Names(std::initializer_list<std::string_view> names) : vector(names) {}

  bool contains(std::string_view name) const;
};

/// One map of the file. A null value counts as absent, and a value of the wrong type or out of
/// range is an InputError at once.
class ConfigKeys {
 public:
  ConfigKeys(Setting map, ConfigReport& report);

  const Setting& setting() const { return map_; }
  ConfigReport& report() const { return *report_; }

  /// These two do not count as reading a key.
  bool has(const Names& key) const { return peek(key).has_value(); }
  bool has_null(std::string_view key) const;

  std::optional<Setting> find(const Names& key);
  Setting require(const Names& key);
  ConfigKeys section(const Names& key);

  /// From 1 to kMaxUnits.
  int64_t size(const Names& key);
  int64_t size(const Names& key, int64_t usual);
  /// Not negative.
  double number(const Names& key, double usual);
  bool flag(const Names& key, bool usual);
  /// In lower case.
  std::string word(const Names& key, std::string_view usual);
  /// Likewise, but a word that is not `known` is refused, and gives the first of those.
  std::string one_of(const Names& key, const Names& known);
  /// wafersim's name for an activation of PyTorch's model libraries. Any other is refused.
  std::string activation(const Names& key, std::string_view usual);

  /// Refuses a key, if it is there, by its name and value.
  void refuse(const Names& key);
  /// Refuses each key that is there with anything but this value.
  void insist(const Names& keys, bool value);
  void insist_on_number(const Names& keys, double value);

  // In the names that these take, `*` stands for any text.

  void harmless(const Names& patterns);
  void leave_out(const Names& patterns);

  /// For the keys that nothing has read, unless they are null or empty.
  void refuse_rest();
  void ignore_rest();

 private:
  std::optional<Setting> peek(const Names& key) const;
  /// Those that are not empty. All count as read from now on.
  std::vector<Setting> take_unread(const Names& patterns);

  Setting map_;
  ConfigReport* report_;
  std::vector<std::pair<std::string, Setting>> entries_;
  std::set<std::string, std::less<>> read_;
};

/// Keeps a workload short: sets a key, unless the value is the one that it has when left out.
void set_unless(Tree& map, const std::string& key, const Tree& value, const Tree& usual);

/// Translates `image_size`, `patch_size` and `num_channels`, which both libraries' ViTs have.
void read_image_sizes(ConfigKeys& config, Tree& transformer);

}  // namespace wafersim
