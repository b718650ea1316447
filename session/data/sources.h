#pragma once

#include <string>
#include <vector>

#include "session/data/data_settings.h"
#include "session/data/dataset.h"
#include "session/data/sample_spec.h"

// The readers of each source. Data that does not suit the spec is an InputError that names the
// file, and the line or row.

namespace wafersim {

/// The most that a file of data may hold, once it is unpacked.
inline constexpr int64_t kMostDataBytes = int64_t{4} << 30;

/// The name of each class, by its number.
using ClassNames = std::vector<std::string>;

/// Names that `classes` lacks are added to it, in alphabetical order.
Dataset read_csv_data(const CsvSource& source, const SampleSpec& spec, ClassNames& classes);

Dataset read_idx_data(const IdxSource& source, const SampleSpec& spec);

Dataset read_hdf5_data(const Hdf5Source& source, const SampleSpec& spec);

/// Inputs uniform in [-1, 1), and labels of the kind that the loss takes. Each `stream` gives other
/// rows.
Dataset make_synthetic_data(int64_t rows, const SampleSpec& spec, uint64_t seed, int stream);

}  // namespace wafersim
