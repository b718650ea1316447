#pragma once

#include <filesystem>

#include "session/data/sources.h"
#include "session/session.h"

namespace wafersim {

/// Where training stands in its data.
struct DataPlace {
  int64_t rows = 0;      ///< In the data.
  int64_t position = 0;  ///< Rows taken so far, over all passes.
};

/// Stores all that training needs to go on as if it had never stopped, as write_or_rescue does.
/// Losses before the step `first_loss` are left out: see checkpoint_losses.h.
void save_checkpoint(const std::filesystem::path& file, Session& session, DataPlace place,
                     const TableNames& names, int64_t first_loss = 0);

int64_t least_checkpoint_bytes(Session& session);

/// Puts a checkpoint into a session whose data has `rows` rows, and gives the data's position. One
/// that is damaged, or that is another run's, is an InputError.
int64_t restore_checkpoint(const std::filesystem::path& file, Session& session, int64_t rows);

/// Takes only the weights: of a checkpoint, or of a file of datasets /<layer>/<weight>.
void load_weights(const std::filesystem::path& file, Session& session);
void load_weights(const WeightSource& source, Session& session);

/// The names that the weights in either kind of file were trained with; none if it does not say.
TableNames stored_names(const std::filesystem::path& file);

}  // namespace wafersim
