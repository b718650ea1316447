#include "session/conversion/conversion.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/files.h"
#include "base/path_log.h"
#include "base/shipped.h"
#include "graph/import/tree_setting.h"
#include "session/conversion/yaml_text.h"
#include "session/storage/stored_format.h"
#include "session/workload/format.h"
#include "session/workload/rules.h"

namespace wafersim {
namespace {

namespace fs = std::filesystem;

/// One fix may break another rule, so the rules are asked again after each.
void apply_fixes(Conversion& conversion) {
  const auto next_fix = [&]() -> std::optional<AppliedFix> {
    for (const Finding& finding : check_rules(conversion.workload)) {
      const std::optional<Remedy> remedy = remedy_for(finding.rule);
      if (!remedy || std::ranges::count(conversion.fixes, finding.rule, &AppliedFix::rule) > 0)
        continue;
      return AppliedFix{finding.rule, std::string(remedy->key), {}, std::string(remedy->value)};
    }
    return std::nullopt;
  };
  while (std::optional<AppliedFix> fix = next_fix()) {
    WorkloadDocument document = conversion.workload.document;
    if (const auto before = document.find(fix->key)) fix->before = before->text();
    document.set(fix->key, Setting::parse(fix->after, "--fix"));
    conversion.workload = read_workload(document);
    conversion.fixes.push_back(*std::move(fix));
  }
}

std::set<std::string> keys_of_paths(const WorkloadDocument& document) {
  PathLog log;
  read_workload(document);
  return log.keys();
}

/// A path from a flag starts at the current folder, and one in a file at the file's.
void restate_paths(WorkloadDocument& document, const fs::path& folder) {
  for (const std::string& key : keys_of_paths(document)) {
    const auto value = document.find(key);
    if (key.empty() || !value) continue;  // A default has no key.
    if (key == "run.arch" && std::ranges::count(shipped_names(Shipped::chip), value->text()) > 0)
      continue;
    const fs::path path = fs::proximate(fs::absolute(value->path()), fs::absolute(folder));
    document.set(key, setting_of(path.string(), {}));
  }
}

/// Gives the length of an evaluation or prediction as that of its synthetic data, so that the
/// workload goes over all of the data that the user adds.
void count_rows_for_steps(const Workload& workload, WorkloadDocument& document) {
  const RunSettings& run = workload.run;
  const auto* source = std::get_if<SyntheticSource>(&workload.data.source);
  if (source == nullptr || source->rows || !run.steps || run.mode == Mode::train || run.timing_only)
    return;
  document.set("data.rows", setting_of(*run.steps * workload.data.batch_size, {}));
  document.set("run.steps", Setting());
}

bool gives_steps(const WorkloadDocument& own) {
  return own.find("run.steps") ||
         std::ranges::any_of(own.waiting, [](const auto& set) { return set.first == "run.steps"; });
}

std::string text_of(const Conversion& conversion, const fs::path& output, bool keeps_steps) {
  WorkloadDocument document = conversion.workload.document;
  if (!keeps_steps) count_rows_for_steps(conversion.workload, document);
  const Provenance& from = document.provenance.value();
  restate_paths(document, output.has_parent_path() ? output.parent_path() : ".");
  if (const auto& file = conversion.weights_file) {
    document.set("model.weights", setting_of(file->filename().string(), {}));
  }
  const Tree outline{{"name", conversion.workload.name},
                     {"format_version", kWorkloadFormatVersion},
                     {"model", nullptr},
                     {"data", nullptr},
                     {"optimizer", nullptr},
                     {"precision", nullptr},
                     {"run", nullptr}};

  std::string header = yaml_comment(
      fmt::format("Converted from {} ({}).", from.file.filename().string(), from.kind));
  for (const std::string& assumption : from.assumptions)
    header += yaml_comment("Assumed: " + assumption);
  const RunSettings& run = conversion.workload.run;
  std::map<std::string, std::string> remarks;
  if (std::holds_alternative<SyntheticSource>(conversion.workload.data.source)) {
    remarks["data"] = "synthetic, until `csv`, `hdf5`, `idx` or `text` names a file";
    remarks["data.rows"] = "remove it when you name a file";
    if (run.mode != Mode::train) remarks["run.steps"] = "remove it to go over all of your data";
  }
  if (run.timing_only) remarks["run.timing_only"] = "remove it to read data and compute values";
  for (const AppliedFix& fix : conversion.fixes) {
    remarks[fix.key] = "for the rule " + fix.rule + (fix.before ? "; it was " + *fix.before : "");
  }
  return header + yaml_text(setting_of(outline, {}).overlaid(document.root), remarks);
}

Hdf5Writer weights_of(const Model& model) {
  Hdf5Writer out = start_file(kWeightsFormat);
  for (const Layer& layer : model.layers) {
    for (const LayerWeight& weight : layer.weights) {
      if (weight.borrowed()) continue;
      out.write(fmt::format("/{}/{}", layer.name, weight.name), weight.shape,
                model.imported_weights(layer.name, weight.name, weight.shape));
    }
  }
  return out;
}

void require_free(const fs::path& file, const fs::path& source, bool force) {
  if (!fs::exists(fs::symlink_status(file))) return;
  std::error_code ignored;
  if (fs::equivalent(file, source, ignored) || fs::is_directory(file)) {
    throw InputError({file}, "is a folder, or the file to convert", "give -o another name");
  }
  if (!force) throw InputError({file}, "is there already", "give -o another name, or pass --force");
}

}  // namespace

Conversion convert(WorkloadDocument document, const ConversionOptions& options) {
  if (!document.find("model.from")) {
    document.root.refuse("is a workload already", "name a model file of another program");
  }
  document.keeps_file_settings = true;
  Conversion conversion{read_workload(document)};
  if (options.fix) apply_fixes(conversion);

  const Model& model = conversion.workload.model;
  const fs::path& source = conversion.workload.document.provenance.value().file;
  const bool has_weights = model.imported_weights && !model.weights_file;
  if (options.only_prints()) {
    if (has_weights)
      conversion.text = yaml_comment("The weights are left out; -o FILE stores them.");
    conversion.text += text_of(conversion, options.output, gives_steps(document));
    return conversion;
  }
  require_free(options.output, source, options.force);
  if (has_weights) {
    conversion.weights_file = fs::path(options.output).replace_extension(".weights.h5");
    require_free(*conversion.weights_file, source, options.force);
  }
  const std::string& text = conversion.text =
      text_of(conversion, options.output, gives_steps(document));
  Setting::parse(text, options.output);  // Refuses what is too large to be read again.

  // A failure to write either file replaces neither.
  prepare_place_for(options.output);
  PendingFile workload(options.output, text);
  if (conversion.weights_file) write_file(*conversion.weights_file, weights_of(model).image());
  workload.put_in_place();
  return conversion;
}

}  // namespace wafersim
