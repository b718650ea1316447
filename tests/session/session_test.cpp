#include "session/session.h"

#include <set>

#include "pe/vector/targets.h"
#include "session/data/training_batches.h"
#include "session/run/workload_data.h"
#include "session/storage/checkpoint.h"
#include "session/storage/model_dir.h"
#include "tests/session/workloads.h"
#include "tests/support/refusal.h"

namespace wafersim {
namespace {

const Batch kFull{4, {{1, 0, 0, 1, -1, 0, 0, -1}}, {{0, 1, 2, 0}}};
const Batch kHalf{2, {{1, 0, 0, 1}}, {{0, 1}}};
// One label at least is wrong, and its gradient overflows at the first loss scale.
const Batch kHuge{2, {{2000, 2000, 2000, 2000}}, {{0, 1}}};

std::string digest(Session& session) { return weights_sha256(session.variables()); }

TEST_CASE_FIXTURE(Scratch, "the modes share the weights, and only training changes them") {
  Session session(small_workload(*this), 1);
  const double before = session.evaluate(kFull).mean_loss();
  CHECK(session.train(kFull).mean_loss() == doctest::Approx(before).epsilon(1e-3));
  for (int step = 0; step < 20; ++step) session.train(kFull);

  const std::string trained = digest(session);
  CHECK(session.evaluate(kFull).mean_loss() < before);
  CHECK(session.predict(kHalf).predictions[0].size() == 2 * 3);
  CHECK(digest(session) == trained);
  CHECK(session.history().updates == 21);

  session.score(kFull);
  CHECK(session.history().steps == 24);
}

TEST_CASE_FIXTURE(Scratch, "five steps of iris give the same weights on every vector target") {
  for (const char* execution : {"pipeline", "weight_streaming"}) {
    WorkloadDocument document = WorkloadDocument::open("iris");
    document.set("run.execution", Setting::parse(execution, "--set"));
    Workload iris = read_workload(document);
    iris.run.fidelity = Fidelity::stream;
    iris.run.compile_dir = path();
    const WorkloadData loaded = WorkloadData::load(iris);

    std::set<std::string> digests;
    for (const std::string& target : vector_targets()) {
      const ForcedVectorTarget forced(target);
      for (const int threads : {1, 2}) {
        TrainingBatches batches(loaded.data, iris.data, iris.run.seed);
        Session session(iris, threads);
        for (int step = 0; step < 5; ++step) session.train(batches.next());
        digests.insert(digest(session));
      }
    }
    MESSAGE(std::string(execution), " on ", vector_targets().size(),
            " targets: ", *digests.begin());
    CHECK(digests.size() == 1);
  }
}

TEST_CASE_FIXTURE(Scratch, "a chip's rules and policy are checked where they are written") {
  CHECK_REFUSED(small_workload(*this, {{"arch.rules", "[fixed-bach]"}}),
                "did you mean 'fixed-batch'");
  CHECK_REFUSED(small_workload(*this, {{"arch.numerics.policy", "half"}}), "--set");
}

TEST_CASE_FIXTURE(Scratch, "padding takes no part in an update") {
  const auto trained_on_half = [&](std::string_view batch_size) {
    Session session(small_workload(*this, {{"data.batch_size", batch_size},
                                           {"optimizer", "{type: sgd, learning_rate: 1}"},
                                           {"precision.policy", "float32"}}),
                    1);
    CHECK(session.train(kHalf).losses.size() == 2);
    return session.variables().front().values;
  };
  const std::vector<float> padded = trained_on_half("5");
  const std::vector<float> exact = trained_on_half("2");
  for (size_t i = 0; i < exact.size(); ++i) CHECK(padded[i] == doctest::Approx(exact[i]));
}

TEST_CASE_FIXTURE(Scratch, "a step that overflows changes no weight, and halves the scale") {
  Session session(small_workload(*this, {{"precision.loss_scale", "dynamic"}}), 1);
  const std::string before = digest(session);
  const double scale = session.loss_scaler().scale();
  CHECK(session.train(kHuge).skipped);
  CHECK(digest(session) == before);
  CHECK(session.loss_scaler().scale() == scale / 2);
  CHECK(session.history().skipped_steps == 1);
}

TEST_CASE_FIXTURE(Scratch, "a batch of the wrong size is refused") {
  Session session(small_workload(*this), 1);
  CHECK_REFUSED(session.train({}), "0 rows");
  CHECK_REFUSED(session.train({5, {std::vector<float>(10)}, {std::vector<float>(5)}}), "5 rows");
  CHECK_REFUSED(session.train({1, {{1, 2, 3}}, {{0}}}), "3 values");
}

TEST_CASE_FIXTURE(Scratch, "a checkpoint holds all of a session's state") {
  const Workload workload = small_workload(*this, {{"precision.loss_scale", "dynamic"}});
  Session first(workload, 1);
  first.train(kHuge);
  first.train(kFull);
  save_checkpoint(path() / "a.h5", first, {.rows = 9, .position = 5}, {.classes = {"x"}});
  CHECK(stored_names(path() / "a.h5").classes == std::vector<std::string>{"x"});

  Session second(workload, 1);
  CHECK_REFUSED(restore_checkpoint(path() / "a.h5", second, 10), "data.rows 9");
  CHECK(restore_checkpoint(path() / "a.h5", second, 9) == 5);
  for (Session* session : {&first, &second}) session->train(kFull);
  CHECK(digest(second) == digest(first));
  CHECK(second.history().losses == first.history().losses);
  CHECK(second.history().counts == first.history().counts);
  CHECK(second.loss_scaler().state().steps == first.loss_scaler().state().steps);
}

TEST_CASE("the digest is over each weight's own bits") {
  // printf '\x00\x3c\x00\xc0' | sha256sum
  const Variable variables[] = {{.format = kFloat16, .values = {1, -2}},
                                {.slot = "momentum", .values = {3}}};
  CHECK(weights_sha256(variables) ==
        "0c82e2008d4b1c37a2604f1dee0db584daf39b6ab140aaa834d3eac1df0b9458");
}

TEST_CASE_FIXTURE(Scratch, "checkpoints are ordered by step, and other files are left alone") {
  for (const auto name : {"checkpoint-10.h5", "checkpoint-9.h5", "checkpoint-11.h5.bak",
                          "checkpoint-best.h5", "checkpoint-012.h5"}) {
    write(name, "");
  }
  const ModelDir folder(path());
  CHECK(folder.checkpoints() == std::vector{folder.checkpoint(9), folder.checkpoint(10)});
  CHECK(folder.set_aside_earlier_run() == path() / "earlier-1");
  CHECK(std::filesystem::exists(path() / "earlier-1/checkpoint-10.h5"));
  CHECK(std::filesystem::exists(path() / "checkpoint-best.h5"));
  CHECK(!folder.set_aside_earlier_run());
}

}  // namespace
}  // namespace wafersim
