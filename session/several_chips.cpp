#include "session/several_chips.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "base/chip_file.h"
#include "session/commands.h"
#include "session/result/json.h"

namespace wafersim {
namespace {

constexpr std::string_view kArchKey = "run.arch";

std::optional<Setting> chosen_arch(const WorkloadDocument& document) {
  for (const auto& [key, value] : document.waiting | std::views::reverse) {
    if (key == kArchKey) return value;
  }
  return document.find(kArchKey);
}

struct ListedChip {
  Setting choice;
  std::string folder;
};

/// A chip's folder has the name of its file and its count, and a number if an earlier one has that
/// too.
std::vector<ListedChip> read_list(const Setting& list) {
  const std::vector<Setting> choices = list.items();
  if (choices.empty() || choices.size() > kMostListedChips) {
    list.refuse(fmt::format("the list has {} chips", choices.size()),
                fmt::format("name from 1 to {}", kMostListedChips));
  }
  std::vector<ListedChip> chips;
  std::set<std::pair<std::filesystem::path, std::string>> seen;
  std::set<std::string> folders{"", ".", ".."};
  for (const Setting& choice : choices) {
    const auto [chip, systems] = CountedChip::of(choice);
    const std::filesystem::path file = chip_file(chip).lexically_normal();
    const std::string count = systems ? "-" + systems->text() : "";
    if (!seen.emplace(file, count).second) {
      choice.refuse(choice.text() + " is listed twice", "remove one");
    }
    const std::string name = file.stem().string() + count;
    std::string folder = name;
    for (int n = 2; !folders.insert(folder).second; ++n) folder = fmt::format("{}-{}", name, n);
    chips.push_back({choice, std::move(folder)});
  }
  return chips;
}

AnyWorkload workload_on(const ListedChip& chip, WorkloadDocument document) {
  document.set(kArchKey, chip.choice);
  AnyWorkload workload = read_any_workload(document);
  RunSettings& run = std::visit([](auto& kind) -> RunSettings& { return kind.run; }, workload);
  run.model_dir /= chip.folder;
  run.compile_dir /= chip.folder;
  const auto name_after_chip = [&](std::filesystem::path& file) {
    file.replace_filename(file.stem().string() + '-' + chip.folder + file.extension().string());
  };
  if (run.vcd) name_after_chip(run.vcd->file);
  if (run.trace) name_after_chip(*run.trace);
  return workload;
}

/// As the exit statuses rise.
int gravity_of(Status status) {
  switch (status) {
    case Status::ok: return 0;
    case Status::bad_input: return 2;
    case Status::internal_error: return 3;
    case Status::interrupted: return 4;
    default: return 1;
  }
}

}  // namespace

bool lists_chips(const WorkloadDocument& document) {
  const std::optional<Setting> arch = chosen_arch(document);
  return arch && arch->is_list();
}

std::vector<Result> on_each_chip(const WorkloadDocument& document, const WorkloadCommand& command) {
  std::vector<Result> runs;
  for (const ListedChip& chip : read_list(chosen_arch(document).value())) {
    std::optional<AnyWorkload> workload;
    Result unread{.subject = Result::Subject{document.default_name, chip.folder}};
    attempt(unread, [&] { workload = workload_on(chip, document); });
    runs.push_back(workload ? command(*workload) : unread);
    if (runs.back().status == Status::interrupted) break;
  }
  return runs;
}

Status status_of(std::span<const Result> runs) {
  return std::ranges::max(runs | std::views::transform(&Result::status), {}, gravity_of);
}

std::string to_json(std::span<const Result> runs) {
  Json json{{"format_version", kResultFormatVersion},
            {"workload", runs.front().subject.value().workload},
            {"status", kStatusNames[static_cast<size_t>(status_of(runs))]},
            {"findings", Json::array()}};
  for (const Result& result : runs) {
    const Json& run = json["runs"].emplace_back(Json::parse(to_json(result)));
    for (Json finding : Json(run["findings"])) {
      finding["arch"] = result.subject.value().arch;
      json["findings"].push_back(std::move(finding));
    }
  }
  return print(json) + '\n';
}

}  // namespace wafersim
