#pragma once

// wafersim for other C++ programs. This header is all that is installed and all that later releases
// keep, so it needs only the standard library. docs/library.md shows its use.

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

// Internal. The members below that name these are for the library itself, and may change.
namespace wafersim {
class DrivenRun;
struct Result;
struct WorkloadDocument;
}  // namespace wafersim

#pragma GCC visibility push(default)

namespace wafersim::api {

/// What a command found. Copies share it.
class Result {
 public:
  explicit Result(wafersim::Result found);

  /// `ok`, `rejected`, `does_not_fit`, `diverged`, `deadlock` or `interrupted`. That of an Error
  /// may also be `bad_input` or `internal_error`.
  std::string_view status() const;
  bool ok() const { return status() == "ok"; }
  /// By its dotted key, such as `performance.cycles`. Nothing if it is left out or not finite.
  std::optional<double> number(const std::string& key) const;
  /// What the command prints with `--json`,
  std::string json() const;
  /// and without.
  std::string summary() const;

 private:
  std::shared_ptr<const wafersim::Result> found_;
};

/// Bad input, or a model that a Session cannot take. `what()` gives each cause and its fix.
class Error : public std::runtime_error {
 public:
  explicit Error(const wafersim::Result& failure);

  const Result& result() const { return result_; }

 private:
  Result result_;
};

/// A workload as it was written, and changes to it. Its keys are checked when it is used.
class Workload {
 public:
  /// The name of a shipped workload, or a file: YAML, or any model that `convert` reads.
  static Workload open(const std::string& name_or_file);
  /// Paths in the text start from the current folder.
  static Workload parse(std::string_view yaml);

  /// A copy with this change, as by `--set KEY=VALUE`.
  [[nodiscard]] Workload with(const std::string& key, const std::string& yaml) const;

  const WorkloadDocument& document() const { return *document_; }

 private:
  explicit Workload(WorkloadDocument document);

  std::shared_ptr<const WorkloadDocument> document_;
};

struct Options {
  int threads = 0;  ///< Of the host, or 0 for one on each core. It changes no result.
  bool resume = false;
  /// Asked before each step with values. Once it is true, the run stores its work and ends.
  std::function<bool()> interrupted = [] { return false; };
};

// The commands of these names. They throw Error for bad input; any other answer is the status.

Result check(const Workload& workload);
Result compile(const Workload& workload);
Result run(const Workload& workload, const Options& options = {});
Result diagnose(const Workload& workload, const Options& options = {});

/// Values in row-major order. In a batch, the first axis counts the samples.
struct Array {
  std::vector<int64_t> shape;
  std::vector<float> values;
};

/// One for each of a model's inputs, labels or outputs.
using Arrays = std::vector<Array>;
/// By `<layer>/<weight>`.
using Weights = std::map<std::string, Array>;

/// What a step gave. Parts that it lacks are empty.
struct Step {
  std::vector<float> losses;  ///< Of each sample: unscaled, and before any update.
  Arrays outputs;
  bool skipped = false;  ///< A gradient overflowed, so no weight changes.
};

/// A model on its chip, for a loop of the caller's own. One thread may use it at a time.
class Session {
 public:
  /// Throws Error also if the model breaks a rule or does not fit.
  explicit Session(const Workload& workload, int threads = 0);
  Session(Session&&) noexcept;
  Session& operator=(Session&&) noexcept;
  ~Session();

  Step train(const Arrays& inputs, const Arrays& labels);
  Step evaluate(const Arrays& inputs, const Arrays& labels);
  Arrays predict(const Arrays& inputs);

  // The three parts of `train`, which together give the same bits.

  Arrays forward(const Arrays& inputs);
  Step backward(const Arrays& labels);
  void update();

  /// Between `backward` and `update`: unscaled, and without regularizers.
  Weights gradients();
  Weights weights();
  void set_weight(const std::string& name, const Array& array);

  /// Of the steps so far.
  Result result();

 private:
  std::unique_ptr<DrivenRun> run_;
};

}  // namespace wafersim::api

#pragma GCC visibility pop
