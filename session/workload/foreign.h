#pragma once

#include "graph/import/translation.h"
#include "session/workload/document.h"

namespace wafersim {

/// The document with what the file in `model.from` says in place of that key; any other as it is.
/// The document's own keys win over the file's, and what both leave open gets a stated default.
WorkloadDocument translated(const WorkloadDocument& document);

/// Likewise with a translation at hand, such as that of a model in memory, which `file` names.
WorkloadDocument translated(const WorkloadDocument& document, Translation translation,
                            const std::filesystem::path& file);

}  // namespace wafersim
