#include "session/data/data_settings.h"

#include <fmt/core.h>

#include <algorithm>

namespace wafersim {
namespace {

constexpr std::string_view kSourceKeys[] = {"csv", "idx", "hdf5", "text", "synthetic"};
constexpr int64_t kMostBatchSize = 1 << 24;
constexpr int64_t kMostRows = int64_t{1} << 32;

void refuse_two_sources(const Setting& data) {
  std::string first;
  for (const auto& [key, value] : data.entries()) {
    if (!chooses_source(key, value)) continue;
    if (!first.empty()) {
      value.refuse(fmt::format("the rows already come from `{}`", first), "keep one of the two");
    }
    first = key;
  }
}

IdxSource read_idx_source(const Setting& setting) {
  Section idx(setting);
  IdxSource source{.images = idx.require("images").path()};
  if (const auto labels = idx.find("labels")) source.labels = labels->path();
  idx.finish();
  return source;
}

}  // namespace

DataSettings read_data_settings(const Setting& setting) {
  Section data(setting);
  DataSettings settings;
  settings.batch_size = data.integer("batch_size", settings.batch_size, 1, kMostBatchSize);
  settings.shuffle = data.integer("shuffle", settings.shuffle, 0, kMostRows);
  settings.repeat = data.boolean("repeat", settings.repeat);
  settings.drop_remainder = data.boolean("drop_remainder", settings.drop_remainder);

  const auto csv = data.find("csv");
  const auto label = data.find("label");
  const auto features = data.find("features");
  const auto idx = data.find("idx");
  const auto hdf5 = data.find("hdf5");
  const auto text = data.find("text");
  const auto synthetic = data.find("synthetic");
  const auto rows = data.find("rows");
  data.find("sequence_length");  // The model reads it.
  data.finish();
  refuse_two_sources(setting);

  if (csv) {
    settings.source =
        CsvSource{csv->path(), label.value_or(Setting()), features.value_or(Setting())};
  } else if (idx) {
    settings.source = read_idx_source(*idx);
  } else if (hdf5) {
    settings.source = Hdf5Source{hdf5->path()};
  } else if (text) {
    settings.source = TextSource{text->path()};
  } else if (synthetic && !synthetic->boolean()) {
    synthetic->refuse("the rows have no other source",
                      "name a file with `csv`, `idx`, `hdf5` or `text`");
  } else if (const auto& columns = label ? label : features; columns && !synthetic) {
    columns->refuse("names columns, but there is no table", "name the file with `csv`");
  } else if (rows) {
    settings.source = SyntheticSource{rows->integer(1, kMostRows)};
  }
  if (rows && !std::holds_alternative<SyntheticSource>(settings.source)) {
    rows->refuse("is for synthetic data only, since a file is read whole", "remove it");
  }
  return settings;
}

bool chooses_source(std::string_view key, const Setting& value) {
  if (value.is_null() || std::ranges::count(kSourceKeys, key) == 0) return false;
  return key != "synthetic" || value.boolean();
}

Setting without_sources(Setting data, std::string_view kept) {
  for (const std::string_view key : kSourceKeys) {
    if (key != kept) data = data.with(key, Setting());
  }
  return kept == "synthetic" ? data : data.with("rows", Setting());
}

}  // namespace wafersim
