#include "graph/import/scale_sim/topology.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>
#include <utility>

#include "base/csv/layout.h"
#include "base/csv/numbers.h"
#include "base/csv/records.h"
#include "base/error.h"
#include "base/text.h"
#include "base/text_file.h"
#include "graph/import/scale_sim/columns.h"
#include "graph/import/unsupported.h"
#include "graph/limits.h"

namespace wafersim {
namespace {

constexpr int64_t kMostTopologyBytes = 4 << 20;
constexpr int64_t kMostTopologyRows = 10'000;
constexpr char kFix[] =
    "a SCALE-Sim topology has the columns Layer, M, N, K, or else Layer name, IFMAP Height, IFMAP "
    "Width, Filter Height, Filter Width, Channels, Num Filter, Strides. For a table of data, name "
    "a "
    "model and add --set data.csv=FILE";

/// Sizes are whole, which tells what the mark in "1,024" or "3,0" means, but not that in "1,000".
std::set<int64_t> sizes_meant_by(std::string_view cell) {
  std::set<int64_t> sizes;
  for (const char mark : {'.', ','}) {
    const double number = read_cell_number(cell, mark).value_or(0);
    if (number >= 1 && number <= kMaxUnits && number == std::floor(number)) {
      sizes.insert(static_cast<int64_t>(number));
    }
  }
  return sizes;
}

/// The share of zeros where N of every M weights are kept. A spreadsheet takes 2:4 for a time of
/// day, and saves it as 2:04 or 02:04:00.
std::optional<double> sparsity_meant_by(std::string_view cell) {
  if (std::ranges::count(cell, ':') == 2 && cell.ends_with(":00")) cell.remove_suffix(3);
  const size_t colon = cell.find(':');
  if (colon == std::string_view::npos) return std::nullopt;
  const double kept = parse_decimal(cell.substr(0, colon)).value_or(0);
  const double of = parse_decimal(cell.substr(colon + 1)).value_or(0);
  return kept >= 1 && kept <= of && of <= kMaxUnits ? std::optional(1 - kept / of) : std::nullopt;
}

size_t first_filled(const CsvRecord& record) {
  return std::ranges::find_if(record.cells, [](const auto& cell) { return !cell.empty(); }) -
         record.cells.begin();
}

bool is_total(const CsvRecord& record) {
  const std::string name = lower_case(record.cells[first_filled(record)]);
  return name == "total" || name == "total:" || name == "totals" || name == "grand total";
}

/// Of a row with no header above it: nothing unless it is a name and then 3 or 7 sizes.
std::optional<TopologyColumns> columns_of_bare_row(const CsvRecord& record) {
  const size_t name = first_filled(record);
  size_t sizes = 0;
  while (name + sizes + 1 < record.cells.size() &&
         !sizes_meant_by(record.cells[name + sizes + 1]).empty()) {
    ++sizes;
  }
  if (sizes != 3 && sizes != 7) return std::nullopt;
  TopologyColumns columns = TopologyColumns::in_order(sizes == 3, name);
  columns.assumption = "columns in SCALE-Sim's order, since no header names them";
  return columns;
}

class TopologyReader {
 public:
  explicit TopologyReader(std::filesystem::path file) : file_(std::move(file)) {}

  Topology read() && {
    const std::string bytes = read_text_file(file_, kMostTopologyBytes);
    const std::string_view text = as_text(bytes, file_);
    CsvRecords records(text, find_csv_layout(text).separator);
    for (CsvRecord record; records.next(record);) take(record);
    if (open_title_ > 0) refuse("a last row with a name and no sizes", open_title_);
    faults_.refuse_any(file_, kFix);
    if (topology_.rows.empty()) throw InputError({file_}, "has no row that is a layer", kFix);

    topology_.of_products = columns_->of_products;
    if (!columns_->assumption.empty()) topology_.assumptions.push_back(columns_->assumption);
    if (!unread_.empty()) {
      topology_.assumptions.push_back(fmt::format(
          "ignored: column{} {}", unread_.size() > 1 ? "s" : "", fmt::join(unread_, ", ")));
    }
    return std::move(topology_);
  }

 private:
  void refuse(const std::string& what, int line) {
    faults_.add(what, fmt::format("line {}", line));
  }

  void take(const CsvRecord& record) {
    if (!record.well_quoted) return refuse("a quote that does not end its cell", record.line);
    if (record.cells.size() > kMostCsvColumns)
      return refuse("a row of too many cells", record.line);
    const auto header = TopologyColumns::of_header(record.cells);
    if (header && (!columns_ || header->of_products == columns_->of_products)) {
      columns_ = header;
      return;
    }
    if (header) return refuse("both convolutions and products", record.line);
    if (record.cells[first_filled(record)].starts_with('#') && record.filled_cells() < 4) return;
    if (!columns_) return take_before_header(record);
    if (is_total(record)) {
      topology_.assumptions.push_back(fmt::format("line {} is a total, not a layer", record.line));
      return;
    }
    open_title_ = record.filled_cells() == 1 ? record.line : 0;
    if (open_title_ == 0) take_layer(record);
  }

  /// A title, unless it has sizes. Then it is the first layer, or a faulty one.
  void take_before_header(const CsvRecord& record) {
    columns_ = columns_of_bare_row(record);
    if (columns_) return take_layer(record);
    const auto is_size = [](const std::string& cell) { return !sizes_meant_by(cell).empty(); };
    if (std::ranges::count_if(record.cells, is_size) >= 3) {
      refuse("numbers under no header of a topology", record.line);
    }
  }

  void take_layer(const CsvRecord& record) {
    if (std::ssize(topology_.rows) == kMostTopologyRows) {
      throw InputError({file_, record.line},
                       fmt::format("there are over {} layers", kMostTopologyRows),
                       "split the table");
    }
    TopologyRow& row = topology_.rows.emplace_back();
    if (columns_->name) row.name = cell(record, *columns_->name);
    bool sound = true;
    for (const auto& column : columns_->numbers) sound = read_size(record, column, row) && sound;
    if (sound && (row.filter_height > row.height || row.filter_width > row.width)) {
      refuse("a filter that is larger than its input", record.line);
    }
    if (row.batch != topology_.rows.front().batch) {
      refuse("another batch size than the first layer's", record.line);
    }
    read_other_cells(record, row);
  }

  static std::string cell(const CsvRecord& record, size_t place) {
    return place < record.cells.size() ? record.cells[place] : "";
  }

  bool read_size(const CsvRecord& record, const TopologyColumns::Number& column, TopologyRow& row) {
    const std::string text = cell(record, column.cell);
    if (text.empty() && column.optional) return true;
    const std::set<int64_t> sizes = sizes_meant_by(text);
    if (sizes.size() == 1) {
      row.*column.field = *sizes.begin();
      return true;
    }
    const std::string fault = sizes.empty()
                                  ? fmt::format("no whole number from 1 to {}", kMaxUnits)
                                  : "a number whose mark may group digits or start a fraction";
    faults_.add(fmt::format("{} under {}", fault, column.title),
                fmt::format("{} in line {}", in_quotes(text), record.line));
    return false;
  }

  /// SCALE-Sim takes a ratio after the sizes whether or not it has a heading.
  void read_other_cells(const CsvRecord& record, TopologyRow& row) {
    const size_t after_sizes =
        std::ranges::max(columns_->numbers, {}, &TopologyColumns::Number::cell).cell + 1;
    const size_t ratio = columns_->sparsity.value_or(after_sizes);
    for (size_t place = 0; place < record.cells.size(); ++place) {
      const std::string& text = record.cells[place];
      if (text.empty()) continue;
      if (place == ratio && (columns_->sparsity || text.find(':') != std::string::npos)) {
        const auto sparsity = sparsity_meant_by(text);
        if (!sparsity) refuse("a sparsity that is not N:M, such as 2:4", record.line);
        row.sparsity = sparsity.value_or(0);
      } else if (!columns_->reads(place) && unread_.size() < kMostNamedColumns) {
        unread_.insert(place + 1);
      }
    }
  }

  static constexpr size_t kMostNamedColumns = 32;

  std::filesystem::path file_;
  std::optional<TopologyColumns> columns_;
  Topology topology_;
  Unsupported faults_;
  std::set<size_t> unread_;  ///< Columns, from 1.
  int open_title_ = 0;       ///< The line of a title that no layer has followed yet.
};

}  // namespace

Topology read_topology(const std::filesystem::path& file) { return TopologyReader(file).read(); }

}  // namespace wafersim
