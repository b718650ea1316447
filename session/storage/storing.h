#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

#include "base/error.h"
#include "session/result/result.h"
#include "session/storage/model_dir.h"
#include "session/workload/workload.h"

// A file that cannot be written does not cost a run its other files, its result or its weights.

namespace wafersim {

inline constexpr std::string_view kNotStoredRule = "not-stored";

/// Before any work: an InputError if the run asks for a trace or waveforms where none can be
/// written.
void prepare_places_of_traces(const RunSettings& run);

/// Adds a finding, and leaves the status for now, so that the work goes on.
void note_not_stored(const InputError& failure, Result& result);
/// Whether `write` succeeds. Its InputError is noted so.
bool try_to_store(Result& result, const std::function<void()>& write);
/// Likewise for one file, which `named` then names.
void store_file(Result& result, const std::filesystem::path& file, std::string_view bytes,
                std::optional<std::filesystem::path> Result::Files::* named);
bool lacks_files(const Result& result);
/// Once the work is done: a result that lacks files is not `ok`.
void fail_if_files_lack(Result& result);

/// Does that, and stores result.json, which comes after the files that it names.
void store_result(Result& result, const ModelDir& folder);

/// A file could not be written, and its fix says where the bytes are instead.
class Rescued : public InputError {
 public:
  using InputError::InputError;
};

/// As write_file does, for what would take long to make again. If that fails, it tries a new folder
/// under TMPDIR and throws Rescued.
void write_or_rescue(const std::filesystem::path& file, std::string_view bytes);

}  // namespace wafersim
