#include "cli/convert.h"

#include <fmt/core.h>

#include <iostream>

#include "cli/summary.h"
#include "cli/words.h"
#include "session/result/figures.h"
#include "session/result/json.h"

namespace wafersim {
namespace {

Json json_of(const Conversion& conversion, const ConversionOptions& options, const Result& result) {
  Json json = Json::parse(to_json(result));
  json.erase("host");
  Json& changes = json["changes"] = Json::array();
  for (const AppliedFix& fix : conversion.fixes) {
    changes.push_back({{"rule", fix.rule},
                       {"key", fix.key},
                       {"before", fix.before ? Json(*fix.before) : Json()},
                       {"after", fix.after}});
  }
  if (!options.only_prints()) json["files"]["workload"] = options.output.string();
  if (conversion.weights_file) json["files"]["weights"] = conversion.weights_file->string();
  return json;
}

std::string account_of(const Conversion& conversion, const ConversionOptions& options,
                       const Result& result) {
  const Model& model = conversion.workload.model;
  std::string text = options.only_prints() ? "converted" : "wrote " + options.output.string();
  if (conversion.weights_file) text += " and " + conversion.weights_file->string();
  text += fmt::format(": {}, {}\n", counted(std::ssize(model.layers), "layer"),
                      counted(model.parameters(), "parameter"));
  for (const std::string& assumption : result.provenance.value().assumptions) {
    text += fmt::format("  assumed  {}\n", assumption);
  }
  for (const AppliedFix& fix : conversion.fixes) {
    text += fmt::format("  changed  {} {}to {} [{}]\n", fix.key,
                        fix.before ? "from " + *fix.before + ' ' : "", fix.after, fix.rule);
  }
  for (const Finding& finding : result.findings) text += text_of(finding);
  if (!options.fix && has_error(result.findings)) {
    text += fmt::format("as it is, {} rejects it; --fix applies the fixes\n",
                        conversion.workload.chip.name);
  } else if (!options.only_prints() && !has_error(result.findings)) {
    const bool has_values = !conversion.workload.run.timing_only;
    text += fmt::format(
        "next: `wafersim run {}`{}\n", options.output.string(),
        has_values ? "; with your data, `diagnose` in its place finds numerical faults" : "");
  }
  return text;
}

}  // namespace

Status convert_file(const WorkloadDocument& document, const ConversionOptions& options, bool json) {
  const Conversion conversion = convert(document, options);
  Result result{.findings = check_rules(conversion.workload)};
  describe_workload(conversion.workload, result);
  if (options.fix && has_error(result.findings)) result.status = Status::rejected;
  if (options.only_prints()) std::cout << conversion.text;
  (options.only_prints() ? std::cerr : std::cout)
      << (json ? print(json_of(conversion, options, result)) + '\n'
               : account_of(conversion, options, result));
  return result.status;
}

}  // namespace wafersim
