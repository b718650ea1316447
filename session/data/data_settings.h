#pragma once

#include <filesystem>
#include <optional>
#include <variant>

#include "base/setting.h"
#include "session/data/dataset.h"

namespace wafersim {

struct SyntheticSource {
  std::optional<int64_t> rows;
};

struct CsvSource {
  std::filesystem::path file;
  /// Each is a column's name, a list of names, or null.
  Setting label;
  Setting features;
};

struct IdxSource {
  std::filesystem::path images;
  std::optional<std::filesystem::path> labels;
};

struct Hdf5Source {
  std::filesystem::path file;
};

/// A file whose bytes are a language model's tokens.
struct TextSource {
  std::filesystem::path file;
};

/// A workload file names one of the sources above, and a program may bring its own rows.
using DataSource =
    std::variant<SyntheticSource, CsvSource, IdxSource, Hdf5Source, TextSource, Dataset>;

/// A workload's `data` or `eval_data`.
struct DataSettings {
  DataSource source;
  int64_t batch_size = 32;
  int64_t shuffle = 0;
  bool repeat = true;
  bool drop_remainder = true;
};

DataSettings read_data_settings(const Setting& setting);

/// Whether giving this value to this key of `data` chooses where the rows come from.
bool chooses_source(std::string_view key, const Setting& value);

/// `data` without the keys that name a source, except `kept`.
Setting without_sources(Setting data, std::string_view kept = {});

}  // namespace wafersim
