#include "graph/import/scale_sim/columns.h"

#include <algorithm>

#include "base/text.h"
#include "graph/import/config_keys.h"

namespace wafersim {
namespace {

using Cells = std::vector<std::string>;

struct Heading {
  std::string_view title;
  int64_t TopologyRow::* field;
  Names spellings;  ///< Of its letters alone.
};

const std::vector<Heading>& needed_headings(bool of_products) {
  static const std::vector<Heading> product{{"M", &TopologyRow::height, "m"},
                                            {"N", &TopologyRow::filters, "n"},
                                            {"K", &TopologyRow::channels, "k"}};
  static const std::vector<Heading> convolution{
      {"IFMAP Height", &TopologyRow::height, {"ifmapheight", "ifmaph", "inputheight"}},
      {"IFMAP Width", &TopologyRow::width, {"ifmapwidth", "ifmapw", "inputwidth"}},
      {"Filter Height", &TopologyRow::filter_height, {"filterheight", "filterh", "kernelheight"}},
      {"Filter Width", &TopologyRow::filter_width, {"filterwidth", "filterw", "kernelwidth"}},
      {"Channels", &TopologyRow::channels, {"channels", "channel", "numchannels"}},
      {"Num Filter", &TopologyRow::filters, {"numfilter", "numfilters", "filters"}},
      {"Strides", &TopologyRow::stride, {"strides", "stride", "strideheight", "strideh"}}};
  return of_products ? product : convolution;
}

Cells letters_of(const Cells& cells) {
  Cells letters;
  for (const std::string& cell : cells) {
    std::erase_if(letters.emplace_back(lower_case(cell)),
                  [](char c) { return c < 'a' || c > 'z'; });
  }
  return letters;
}

std::optional<size_t> place_of(const Cells& letters, const Names& spellings) {
  const auto found = std::ranges::find_first_of(letters, spellings);
  return found == letters.end() ? std::nullopt : std::optional<size_t>(found - letters.begin());
}

/// The needed columns that the header names.
TopologyColumns named_columns(const Cells& letters, bool of_products) {
  TopologyColumns columns{.of_products = of_products};
  for (const Heading& heading : needed_headings(of_products)) {
    if (const auto cell = place_of(letters, heading.spellings)) {
      columns.numbers.push_back({*cell, heading.field, heading.title});
    }
  }
  return columns;
}

bool is_whole(const TopologyColumns& columns) {
  return columns.numbers.size() == needed_headings(columns.of_products).size();
}

/// SCALE-Sim reads no header, so some of its own files have a wrong one, such as two widths.
std::optional<TopologyColumns> needed_columns(const Cells& letters) {
  TopologyColumns named = named_columns(letters, /*of_products=*/false);
  if (const TopologyColumns product = named_columns(letters, true);
      !is_whole(named) && is_whole(product)) {
    named = product;
  }
  if (is_whole(named)) {
    if (!std::ranges::is_sorted(named.numbers, {}, &TopologyColumns::Number::cell)) {
      named.assumption = "columns by their headings, whereas SCALE-Sim goes by their order";
    }
    return named;
  }
  const auto name = place_of(letters, {"layername", "layer", "name"});
  const size_t after_name = letters.size() - name.value_or(0) - 1;
  if (named.numbers.size() < 3 || after_name < needed_headings(false).size()) return std::nullopt;
  TopologyColumns columns = TopologyColumns::in_order(false, name.value_or(0));
  columns.assumption = "columns in SCALE-Sim's order, since the header does not name each once";
  return columns;
}

}  // namespace

bool TopologyColumns::reads(size_t cell) const {
  return cell == name || cell == sparsity || std::ranges::count(numbers, cell, &Number::cell) > 0;
}

std::optional<TopologyColumns> TopologyColumns::of_header(const Cells& cells) {
  const Cells letters = letters_of(cells);
  std::optional<TopologyColumns> columns = needed_columns(letters);
  if (!columns) return std::nullopt;

  const auto add = [&](const Heading& heading) {
    const auto cell = place_of(letters, heading.spellings);
    if (cell && !columns->reads(*cell)) {
      columns->numbers.push_back({*cell, heading.field, heading.title, /*optional=*/true});
    }
  };
  const size_t first = std::ranges::min(columns->numbers, {}, &Number::cell).cell;
  add({"Stride Width", &TopologyRow::stride_across, {"stridewidth", "stridew"}});
  add({"Batch Size", &TopologyRow::batch, {"batchsize", "batch"}});
  columns->sparsity = place_of(letters, {"sparsity", "sparsityratio", "nm"});
  columns->name = place_of(letters, {"layername", "layer", "name"});
  if (!columns->name && first > 0) columns->name = first - 1;
  return columns;
}

TopologyColumns TopologyColumns::in_order(bool of_products, size_t first) {
  TopologyColumns columns{.of_products = of_products, .name = first};
  for (const Heading& heading : needed_headings(of_products)) {
    columns.numbers.push_back({++first, heading.field, heading.title});
  }
  return columns;
}

}  // namespace wafersim
