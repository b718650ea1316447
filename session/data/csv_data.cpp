#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "base/csv.h"
#include "base/nearest.h"
#include "base/text.h"
#include "session/data/sources.h"

namespace wafersim {
namespace {

using Columns = std::vector<size_t>;

/// The first few of some names, for a message.
std::string some_of(std::span<const std::string> names) {
  constexpr size_t kShown = 8;
  std::vector<std::string> shown;
  for (const std::string& name : names.first(std::min(names.size(), kShown))) {
    shown.push_back(in_quotes(name));
  }
  return fmt::format("{}{}", fmt::join(shown, ", "), names.size() > kShown ? ", ..." : "");
}

std::vector<std::string> names_of(const CsvTable& table, const Columns& columns) {
  std::vector<std::string> names;
  for (const size_t column : columns) names.push_back(table.columns()[column]);
  return names;
}

/// The columns that a name or a list of names stands for.
Columns find_columns(const CsvTable& table, const Setting& names, bool required) {
  if (names.is_null()) return {};
  Columns columns;
  for (const Setting& name : names.is_list() ? names.items() : std::vector{names}) {
    if (const auto column = table.find_column(name.text())) {
      columns.push_back(*column);
    } else if (required) {
      name.refuse(
          fmt::format("{} has no column {}", table.header_origin().source, in_quotes(name.text())),
          table.has_header() ? suggest(name.text(), table.columns())
                             : "give the file a header, or name columns by their place from 0");
    }
  }
  return columns;
}

/// Those that are listed, or else the known ones wherever they stand, or else all but the labels.
Columns find_features(const CsvTable& table, const Setting& listed,
                      std::span<const std::string> known, const Columns& labels) {
  if (!listed.is_null()) return find_columns(table, listed, /*required=*/true);
  Columns found;
  for (const std::string& name : known) {
    if (const auto column = table.find_column(name)) found.push_back(*column);
  }
  if (!known.empty() && found.size() == known.size()) return found;

  const std::set<size_t> of_labels(labels.begin(), labels.end());
  Columns others;
  for (size_t column = 0; column < table.columns().size(); ++column) {
    if (!of_labels.contains(column)) others.push_back(column);
  }
  return others;
}

bool has_distinct_names(const CsvTable& table) {
  const std::set<std::string_view> names(table.columns().begin(), table.columns().end());
  return table.has_header() && names.size() == table.columns().size();
}

template <typename Spec>
int64_t total_elements(const std::vector<Spec>& specs) {
  int64_t total = 0;
  for (const Spec& spec : specs) total += element_count(spec.shape);
  return total;
}

void check_counts(const CsvTable& table, const Columns& features, const Columns& labels,
                  const SampleSpec& spec) {
  const Origin header = table.header_origin();
  if (table.rows() == 0)
    throw InputError(header, "the table has no rows", "add a row for each sample");
  const int64_t label_count = total_elements(spec.labels);
  if (label_count > 0 && labels.empty()) {
    throw InputError(
        header, "no column is named as the label",
        fmt::format("add a line such as `label: {}` under data", table.columns().back()));
  }
  if (label_count > 0 && std::ssize(labels) != label_count) {
    throw InputError(
        header,
        fmt::format("the label is {}, but the loss takes {} for each row",
                    some_of(names_of(table, labels)), label_count),
        "list one column for each output, or one column of classes with softmax_cross_entropy");
  }
  if (std::ssize(features) == total_elements(spec.inputs)) return;
  if (spec.inputs.size() > 1) {
    throw InputError(
        header,
        fmt::format("{} columns are features ({}), but the model's inputs take {}", features.size(),
                    some_of(names_of(table, features)), total_elements(spec.inputs)),
        "list the columns of each input in turn as data.features");
  }
  throw InputError(
      header,
      fmt::format("{} columns are features ({}), but the model's input has shape {}",
                  features.size(), some_of(names_of(table, features)), spec.inputs.front().shape),
      fmt::format("set model.input.shape to [{}], or list the columns to use as "
                  "data.features",
                  features.size()));
}

std::vector<float> read_numbers(const CsvTable& table, const Columns& columns) {
  std::vector<float> values;
  values.reserve(table.rows() * columns.size());
  for (size_t row = 0; row < table.rows(); ++row) {
    for (const size_t column : columns) {
      values.push_back(float(table.number(row, column)));
      if (std::isfinite(values.back())) continue;
      throw InputError(table.origin(row),
                       in_quotes(table.cell(row, column)) + " is too large for float32",
                       "scale the column down");
    }
  }
  return values;
}

/// By most of its rows, so that the odd one out is the one that gets the blame.
bool holds_names(const CsvTable& table, size_t column) {
  size_t names = 0;
  for (size_t row = 0; row < table.rows(); ++row) names += !table.find_number(row, column);
  return 2 * names > table.rows();
}

/// Gives each name in a column a number below `most`, after those that have one.
void add_class_names(const CsvTable& table, size_t column, int64_t most,
                     std::vector<std::string>& classes) {
  struct Uses {
    size_t first_row;
    int64_t count = 0;
  };
  std::map<std::string_view, Uses> added;
  for (size_t row = 0; row < table.rows(); ++row) {
    const std::string_view name = table.cell(row, column);
    if (name.empty()) {
      throw InputError(table.origin(row), "the label is empty",
                       "name its class, or remove the row");
    }
    ++added.try_emplace(name, row).first->second.count;
  }
  for (const std::string& name : classes) added.erase(name);
  for (const auto& [name, uses] : added) classes.emplace_back(name);
  if (std::ssize(classes) <= most || added.empty()) return;

  // The rarest name is the likeliest to be a slip.
  const auto& [rarest, uses] =
      *std::ranges::min_element(added, {}, [](const auto& entry) { return entry.second.count; });
  throw InputError(table.origin(uses.first_row),
                   fmt::format("the label {} is out of range: the model has {} classes, and the "
                               "data names {} ({})",
                               in_quotes(rarest), most, classes.size(), some_of(classes)),
                   "correct the name, or give the last layer a unit for each class");
}

std::vector<float> read_labels(const CsvTable& table, const Columns& columns, const LabelSpec& spec,
                               std::vector<std::string>& classes) {
  const bool binary = spec.kind == LabelSpec::Kind::binary;
  const bool takes_names = binary || spec.kind == LabelSpec::Kind::class_number;
  std::vector<float> labels;
  if (takes_names && columns.size() == 1 && holds_names(table, columns[0])) {
    add_class_names(table, columns[0], binary ? 2 : spec.classes, classes);
    std::map<std::string_view, float> numbers;
    for (size_t i = 0; i < classes.size(); ++i) numbers[classes[i]] = float(i);
    for (size_t row = 0; row < table.rows(); ++row) {
      labels.push_back(numbers[table.cell(row, columns[0])]);
    }
  } else {
    labels = read_numbers(table, columns);
  }
  return labels;
}

template <typename Spec>
void check_values(const CsvTable& table, const Spec& spec, const std::vector<float>& values) {
  const size_t width = values.size() / table.rows();
  for (size_t i = 0; i < values.size(); ++i) {
    if (!spec.allows(values[i])) spec.refuse(values[i], table.origin(i / width));
  }
}

/// The next columns: one for each element of a shape.
Columns take(Columns::const_iterator& next, const Shape& shape) {
  const auto first = std::exchange(next, next + element_count(shape));
  return {first, next};
}

}  // namespace

Dataset read_csv_data(const CsvSource& source, const SampleSpec& spec, TableNames& names) {
  const CsvTable table = CsvTable::load(source.file);
  // Prediction takes a table with or without its labels.
  const Columns labels = find_columns(table, source.label, !spec.labels.empty());
  const Columns features = find_features(table, source.features, names.features, labels);
  check_counts(table, features, labels, spec);
  if (names.features.empty() && has_distinct_names(table))
    names.features = names_of(table, features);

  Dataset dataset{.rows = int64_t(table.rows())};
  auto feature = features.begin();
  for (const InputSpec& input : spec.inputs) {
    const Columns own = take(feature, input.shape);
    std::vector<float> values = read_numbers(table, own);
    check_values(table, input, values);
    dataset.inputs.push_back(Field::of(std::move(values), std::ssize(own)));
  }
  auto column = labels.begin();
  for (const LabelSpec& label : spec.labels) {
    const Columns own = take(column, label.shape);
    // Weights remember one set of classes' names, so only the first label may use names.
    std::vector<float> values = dataset.labels.empty()
                                    ? read_labels(table, own, label, names.classes)
                                    : read_numbers(table, own);
    check_values(table, label, values);
    dataset.labels.push_back(Field::of(std::move(values), std::ssize(own)));
  }
  return dataset;
}

}  // namespace wafersim
