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

/// What a model's inputs and outputs are called, so that every table that it meets is read alike.
struct TableNames {
  std::vector<std::string> features;  ///< The column of each element of the inputs.
  std::vector<std::string> classes;   ///< The name of each class, by its number.
};

/// Follows `names`, and adds to them: the features if there are none yet, and any new classes in
/// sorted order.
Dataset read_csv_data(const CsvSource& source, const SampleSpec& spec, TableNames& names);

Dataset read_idx_data(const IdxSource& source, const SampleSpec& spec);

Dataset read_hdf5_data(const Hdf5Source& source, const SampleSpec& spec);

/// Cuts the text into rows. Each byte's label is the byte after it.
Dataset read_text_data(const TextSource& source, const SampleSpec& spec);

/// Inputs uniform in [-1, 1) or among their ids, and labels of the kind that the loss takes. Each
/// `stream` gives other rows.
Dataset make_synthetic_data(int64_t rows, const SampleSpec& spec, uint64_t seed, int stream);

}  // namespace wafersim
