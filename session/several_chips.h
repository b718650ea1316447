#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "session/result/result.h"
#include "session/workload/workload.h"

// One workload on each of the chips that `run.arch` lists.

namespace wafersim {

inline constexpr size_t kMostListedChips = 64;

using WorkloadCommand = std::function<Result(const AnyWorkload&)>;

bool lists_chips(const WorkloadDocument& document);

/// Reads the workload anew for each chip, so that it has that chip's defaults, and gives it a
/// folder of its own within `model_dir` and `compile_dir`. Only an interruption stops the later
/// chips. A fault of the list itself, such as an unknown name, is an InputError before anything
/// runs.
std::vector<Result> on_each_chip(const WorkloadDocument& document, const WorkloadCommand& command);

/// The gravest of their statuses.
Status status_of(std::span<const Result> runs);

/// One JSON object, and a newline.
std::string to_json(std::span<const Result> runs);

}  // namespace wafersim
