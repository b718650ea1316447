#include <algorithm>
#include <cmath>
#include <numeric>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/hdf5.h"
#include "cli/report/page_data.h"
#include "session/plots/plots.h"
#include "session/result/json.h"
#include "session/storage/model_dir.h"
#include "session/storage/stored_format.h"

namespace wafersim {
namespace {

constexpr int64_t kMostLossPoints = 1000;
constexpr int64_t kMostLossSteps = 1'000'000'000;
constexpr std::string_view kUndrawnKeys[] = {
    "rectangle",       "pes_used",          "flops_per_sample", "total_bytes",
    "utilization",     "arithmetic_cycles", "cycles_per_step",  "joules_per_sample",
    "largest",         "shadow_largest",    "largest_inside",   "shadow_largest_inside",
    "inherited_error", "added_error"};

/// A folder may still hold the files of an earlier run, so only those count that the result names.
bool names_file(const PageData& result, const char* kind, const std::filesystem::path& file) {
  return result.contains("files") && result["files"].contains(kind) && exists(file);
}

/// Each point stands for `steps_each` steps, by the mean and the ends of their finite losses.
PageData loss_curve(const Hdf5Reader& file) {
  const Shape shape = file.shape("/loss");
  if (shape.size() != 1 || shape[0] > kMostLossSteps || shape[0] > file.stored_bytes("/loss")) {
    throw InputError({file.file()}, "/loss is not as a run stores it", "run the workload again");
  }
  const int64_t steps = shape[0];
  const int64_t steps_each = ceil_div(steps, kMostLossPoints);
  PageData curve{{"steps", steps}, {"steps_each", steps_each}, {"points", PageData::array()}};
  for (int64_t first = 0; first < steps; first += steps_each) {
    std::vector<float> losses =
        file.float_rows("/loss", first, std::min(steps_each, steps - first));
    const auto is_lost = [](float loss) { return !std::isfinite(loss); };
    if (const auto lost = std::ranges::find_if(losses, is_lost); lost != losses.end()) {
      curve.emplace("first_not_finite", first + (lost - losses.begin()));
    }
    std::erase_if(losses, is_lost);
    PageData& point = curve["points"].emplace_back();
    if (losses.empty()) continue;
    const auto [least, most] = std::ranges::minmax(losses);
    const double mean = std::reduce(losses.begin(), losses.end(), 0.0) / double(losses.size());
    point = {shortened(mean), shortened(least), shortened(most)};
  }
  return curve;
}

/// Leaves out what the page has no use for, and all that is 0, which it takes for any missing
/// number.
void slim(PageData& figures) {
  for (auto item = figures.begin(); item != figures.end();) {
    if (item->is_object()) slim(*item);
    if (item->is_number_float()) *item = shortened(*item);
    const bool is_nothing = *item == 0 || (item->is_object() && item->empty());
    const bool is_undrawn = std::ranges::count(kUndrawnKeys, item.key()) > 0;
    item = is_nothing || is_undrawn ? figures.erase(item) : std::next(item);
  }
}

void slim_layers(PageData& holder) {
  if (!holder.contains("layers")) return;
  for (PageData& layer : holder["layers"]) {
    if (layer.is_object()) slim(layer);
  }
}

}  // namespace

PageData read_run_page(const std::filesystem::path& file) {
  const ModelDir folder(file.parent_path());
  PageData result = read_stored_json(file, kResultFormatVersion, "status");
  PageData page{{"kind", "run"}};
  if (names_file(result, "plots", folder.plots_json())) {
    page["plots"] = read_stored_json(folder.plots_json(), kPlotsFormatVersion, "chip");
    slim_layers(page["plots"]);
  }
  if (names_file(result, "results", folder.results_h5())) {
    const Hdf5Reader results(folder.results_h5());
    require_known_version(results);
    if (results.has_dataset("/loss")) page["loss"] = loss_curve(results);
  }
  // A page is passed on, and the paths of this computer are nobody else's business.
  result.erase("files");
  slim_layers(result);
  page["result"] = std::move(result);
  return page;
}

}  // namespace wafersim
