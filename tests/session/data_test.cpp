#include <algorithm>
#include <numeric>
#include <set>

#include "base/hdf5.h"
#include "session/data/sources.h"
#include "session/data/training_batches.h"
#include "session/run/workload_data.h"
#include "tests/session/workloads.h"
#include "tests/support/refusal.h"

namespace wafersim {
namespace {

using namespace std::string_view_literals;
using Floats = std::vector<float>;

Batch all_of(const Dataset& dataset) { return dataset.slice(0, dataset.rows); }

struct DataFiles : Scratch {
  WorkloadData load(Changes changes, TableNames names = {}) const {
    return WorkloadData::load(small_workload(*this, changes), std::move(names));
  }

  Batch csv(std::string_view text, std::string_view data = "{csv: a.csv, label: y}",
            std::string_view loss = "softmax_cross_entropy", std::string_view units = "3") const {
    write("a.csv", text);
    return all_of(
        load({{"data", data}, {"model.loss", loss}, {"model.layers.1.units", units}}).data);
  }

  Batch idx(std::string_view images, std::string_view labels) const {
    write("images", images);
    write("labels", labels);
    return all_of(load({{"data.idx", "{images: images, labels: labels}"}}).data);
  }

  Batch hdf5(const Shape& input, const Shape& label, const Floats& labels,
             std::string_view model_input = "[2]") const {
    Hdf5Writer out;
    out.write("/input", input, Floats(element_count(input), 0.5));
    out.write("/label", label, labels);
    out.save(path() / "a.h5");
    return all_of(load({{"data.hdf5", "a.h5"},
                        {"model.input.shape", model_input},
                        {"model.layers.0", "{type: flatten}"}})
                      .data);
  }
};

TEST_CASE_FIXTURE(DataFiles, "a table's features are its other columns, or those listed") {
  const Batch batch = csv("a,y,b\n1,2,3\n4,0,6\n");
  CHECK(batch.inputs[0] == Floats{1, 3, 4, 6});
  CHECK(batch.labels[0] == Floats{2, 0});
  CHECK(csv("id,a,y,b\nx,1,2,3\n", "{csv: a.csv, label: y, features: [b, a]}").inputs[0] ==
        Floats{3, 1});
}

TEST_CASE_FIXTURE(DataFiles, "labels may be names, several numbers, or one of two") {
  CHECK(csv("a,b,y\n0,0,pear\n0,0,apple\n0,0,pear\n").labels[0] == Floats{1, 0, 1});
  CHECK(csv("a,b,u,v\n0,0,-1.5,9\n", "{csv: a.csv, label: [v, u]}", "mean_squared_error", "2")
            .labels[0] == Floats{9, -1.5});
  CHECK(csv("a,b,y\n0,0,yes\n0,0,no\n", "{csv: a.csv, label: y}", "binary_crossentropy", "1")
            .labels[0] == Floats{1, 0});
}

TEST_CASE_FIXTURE(DataFiles, "data, eval_data and stored weights share one numbering of names") {
  write("a.csv", "a,b,y\n0,0,pear\n0,0,fig\n");
  write("b.csv", "a,b,y\n0,0,pear\n0,0,apple\n");
  const Changes both{{"data", "{csv: a.csv, label: y}"}, {"eval_data.csv", "b.csv"}};
  CHECK(load(both).names.classes == std::vector<std::string>{"fig", "pear", "apple"});
  CHECK(all_of(*load(both).eval_data).labels[0] == Floats{1, 2});
  CHECK(all_of(load(both, {.classes = {"apple", "fig", "pear"}}).data).labels[0] == Floats{2, 1});
}

TEST_CASE_FIXTURE(DataFiles, "a second table's features are found by name, or else by place") {
  write("a.csv", "a,b,y\n0,0,0\n");
  for (const auto text : {"y,b,id,a\n0,2,9,1\n", "c,d,y\n1,2,0\n"}) {
    write("b.csv", text);
    const Changes both{{"data", "{csv: a.csv, label: y}"}, {"eval_data.csv", "b.csv"}};
    CHECK(all_of(*load(both).eval_data).inputs[0] == Floats{1, 2});
  }
}

TEST_CASE_FIXTURE(DataFiles, "prediction takes a table with or without its labels") {
  for (const auto text : {"a,b,y\n1,2,?\n", "a,b\n1,2\n"}) {
    write("a.csv", text);
    const Changes predict{{"data", "{csv: a.csv, label: y}"}, {"run.mode", "predict"}};
    CHECK(all_of(load(predict).data).inputs[0] == Floats{1, 2});
  }
}

TEST_CASE_FIXTURE(DataFiles, "a fault in a table is refused at its line") {
  CHECK_REFUSED(csv("a,b,y\n0,0,1\n0,0,3\n"), "a.csv:3: the label 3 is out of range");
  CHECK_REFUSED(csv("a,b,y\n0,0,-1\n"), "a.csv:2: the label -1");
  CHECK_REFUSED(csv("a,b,y\n0,0,1.5\n"), "a.csv:2: the label 1.5");
  CHECK_REFUSED(csv("a,b,y\n0,0,1\n0,0,NA\n0,0,1\n"), "a.csv:3:");
  CHECK_REFUSED(csv("a,b,y\n0,0,p\n0,0,\n0,0,q\n"), "a.csv:3: the label is empty");
  CHECK_REFUSED(csv("a,b,y\n0,0,p\n0,0,p\n0,0,q\n0,0,q\n0,0,R\n0,0,r\n0,0,r\n"), "a.csv:6:");
  CHECK_REFUSED(csv("a,b,y\n1e39,0,1\n"), "too large for float32");
  CHECK_REFUSED(csv("a,b,c,y\n0,0,0,1\n"), "3 columns are features");
  CHECK_REFUSED(csv("a,b,z\n0,0,1\n"), "has no column");
  CHECK_REFUSED(csv("a,b,y\n0,0,1\n", "{csv: a.csv}"), "label: y");
}

TEST_CASE_FIXTURE(DataFiles, "IDX bytes are scaled as images, but not as labels") {
  constexpr auto kLabel = "\0\0\x08\1\0\0\0\1\2"sv;
  const Batch bytes = idx("\0\0\x08\2\0\0\0\1\0\0\0\2\x33\xff"sv, kLabel);
  CHECK(bytes.inputs[0] == Floats{0.2f, 1});
  CHECK(bytes.labels[0] == Floats{2});
  CHECK(idx("\0\0\x0b\2\0\0\0\1\0\0\0\2\1\0\xff\xfe"sv, kLabel).inputs[0] == Floats{256, -2});
}

TEST_CASE_FIXTURE(DataFiles, "damaged or unsuitable IDX files are refused") {
  constexpr auto kImage = "\0\0\x08\2\0\0\0\1\0\0\0\2\0\0"sv;
  constexpr auto kLabel = "\0\0\x08\1\0\0\0\1\2"sv;
  for (size_t length = 0; length < kImage.size(); ++length) {
    CHECK_REFUSED(idx(kImage.substr(0, length), kLabel), "images: is");
  }
  CHECK_REFUSED(idx("\0\0\x08\2\xff\xff\xff\xff\xff\xff\xff\xff\0"sv, kLabel), "cut off");
  CHECK_REFUSED(idx("\0\0\x08\3\xff\xff\xff\xff\xff\xff\xff\xff\0\0\0\0"sv, kLabel), "no data");
  CHECK_REFUSED(idx(kLabel, kImage), "the model takes [2]");
  CHECK_REFUSED(idx(kImage, "\0\0\x08\1\0\0\0\2\0\0"sv), "2 labels for 1 inputs");
  CHECK_REFUSED(idx(kImage, "\0\0\x08\1\0\0\0\1\3"sv), "row 0");
}

TEST_CASE_FIXTURE(DataFiles, "HDF5 rows may be flat, but not transposed") {
  CHECK(hdf5({2, 6}, {2, 1}, {0, 2}, "[2, 3]").labels[0] == Floats{0, 2});
  CHECK(hdf5({1, 2, 3, 1}, {1}, {0}, "[2, 3]").inputs[0].size() == 6);
  CHECK_REFUSED(hdf5({1, 3, 2}, {1}, {0}, "[2, 3]"), "[3, 2]");
  CHECK_REFUSED(hdf5({1, 2}, {1, 3}, {0, 1, 0}), "one-hot");
  CHECK_REFUSED(hdf5({2, 2}, {2}, {0, 7}), "row 1");
  CHECK_REFUSED(hdf5({0, 2}, {0}, {}), "has no rows");
}

TEST_CASE_FIXTURE(DataFiles, "synthetic rows follow the seed, and suit the loss") {
  const WorkloadData loaded = load({{"eval_data.synthetic", "true"}});
  const Batch batch = all_of(loaded.data);
  CHECK(batch.inputs[0] == all_of(load({}).data).inputs[0]);
  CHECK(batch.inputs[0] != all_of(load({{"run.seed", "1"}}).data).inputs[0]);
  CHECK(batch.inputs[0] != all_of(*loaded.eval_data).inputs[0]);
  CHECK(std::ranges::max(batch.labels[0]) == 2);

  const Batch one_hot = all_of(load({{"model.loss", "categorical_crossentropy"}}).data);
  for (auto row = one_hot.labels[0].begin(); row != one_hot.labels[0].end(); row += 3) {
    REQUIRE(std::accumulate(row, row + 3, 0.0) == 1);
  }
}

constexpr std::string_view kTwoOfEach = R"(
inputs: [{shape: [2]}, {name: flag, shape: [1], dtype: int32}]
layers: [{type: concatenate, inputs: [input, flag]}, {type: dense, units: 1}]
outputs: [{layer: concatenate, loss: softmax_cross_entropy}, {layer: dense, loss: mean_squared_error}])";

TEST_CASE_FIXTURE(DataFiles, "a table's columns fill several inputs and labels in turn") {
  const auto table = [&](std::string_view text) {
    write("a.csv", text);
    return all_of(load({{"model", kTwoOfEach}, {"data", "{csv: a.csv, label: [y, z]}"}}).data);
  };
  const Batch batch = table("a,z,b,f,y\n1,0.5,2,3,pear\n4,1.5,5,6,fig\n");
  CHECK(batch.inputs == std::vector<Floats>{{1, 2, 4, 5}, {3, 6}});
  CHECK(batch.labels == std::vector<Floats>{{1, 0}, {0.5, 1.5}});
  CHECK_REFUSED(table("a,b,f,y,z\n0,0,1,0,0\n0,0,1.5,0,0\n"),
                "a.csv:3: the input 'flag' cannot take 1.5");
  CHECK_REFUSED(table("a,b,y,z\n0,0,0,0\n"), "inputs take 3");
}

TEST_CASE_FIXTURE(DataFiles, "each input and label has its own HDF5 dataset") {
  const auto stored = [&](const Floats& flags) {
    Hdf5Writer out;
    out.write("/input", {1, 2}, Floats{1, 2});
    if (!flags.empty()) out.write("/input_1", {std::ssize(flags)}, flags);
    out.write("/label", {1}, Floats{2});
    out.write("/label_1", {1}, Floats{-4});
    out.save(path() / "a.h5");
    return all_of(load({{"model", kTwoOfEach}, {"data.hdf5", "a.h5"}}).data);
  };
  CHECK(stored({3}).inputs == std::vector<Floats>{{1, 2}, {3}});
  CHECK(stored({3}).labels == std::vector<Floats>{{2}, {-4}});
  CHECK_REFUSED(stored({}), "no dataset /input_1");
  CHECK_REFUSED(stored({3, 3}), "/input_1 has 2 rows");
  CHECK_REFUSED(stored({0.5}), "row 0");
  CHECK_REFUSED(load({{"model", kTwoOfEach}, {"data.idx.images", "images"}}), "data.hdf5");
}

TEST_CASE("synthetic ids are valid, and each input has draws of its own") {
  const InputSpec ids{{.shape = {4}, .whole = true, .id_count = 7}};
  const Batch batch = all_of(make_synthetic_data(100, {.inputs = {ids, ids}}, 0, 0));
  CHECK(std::set(batch.inputs[0].begin(), batch.inputs[0].end()) ==
        std::set<float>{0, 1, 2, 3, 4, 5, 6});
  CHECK(batch.inputs[0] != batch.inputs[1]);
  CHECK_FALSE((ids.allows(7) || ids.allows(-1)));
}

TEST_CASE("batches run on into the next pass, or end with the data") {
  const Dataset dataset{.rows = 5, .inputs = {Field::of({0, 1, 2, 3, 4}, 1)}};
  TrainingBatches endless(dataset, {.batch_size = 3}, 0, /*position=*/3);
  CHECK(!endless.count());
  CHECK(endless.next().inputs[0] == Floats{3, 4, 0});
  CHECK(endless.position() == 6);

  CHECK(TrainingBatches(dataset, {.batch_size = 3, .repeat = false}, 0).count() == 1);
  TrainingBatches whole(dataset, {.batch_size = 3, .repeat = false, .drop_remainder = false}, 0, 3);
  CHECK(whole.count() == 2);
  CHECK(whole.next().inputs[0] == Floats{3, 4});
}

}  // namespace
}  // namespace wafersim
