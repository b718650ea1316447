#include "session/run/workload_data.h"

namespace wafersim {
namespace {

constexpr int64_t kSyntheticRows = 1024;

struct Loader {
  const SampleSpec& spec;
  TableNames& names;
  uint64_t seed;
  int stream;
  int64_t synthetic_rows;

  Dataset operator()(const CsvSource& source) const { return read_csv_data(source, spec, names); }
  Dataset operator()(const IdxSource& source) const { return read_idx_data(source, spec); }
  Dataset operator()(const Hdf5Source& source) const { return read_hdf5_data(source, spec); }
  Dataset operator()(const TextSource& source) const { return read_text_data(source, spec); }
  Dataset operator()(const Dataset& given) const { return given; }
  Dataset operator()(const SyntheticSource& source) const {
    return make_synthetic_data(source.rows.value_or(synthetic_rows), spec, seed, stream);
  }
};

}  // namespace

WorkloadData WorkloadData::load(const Workload& workload, TableNames names) {
  const RunSettings& run = workload.run;
  const SampleSpec spec = SampleSpec::of(workload.model, run.mode);
  const int64_t rows =
      run.mode != Mode::train && run.steps ? *run.steps * workload.data.batch_size : kSyntheticRows;

  WorkloadData loaded{.names = std::move(names)};
  loaded.data = std::visit(Loader{spec, loaded.names, run.seed, 0, rows}, workload.data.source);
  if (workload.eval_data && run.mode != Mode::predict) {
    loaded.eval_data = std::visit(Loader{spec, loaded.names, run.seed, 1, kSyntheticRows},
                                  workload.eval_data->source);
  }
  return loaded;
}

}  // namespace wafersim
