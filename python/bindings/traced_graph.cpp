#include "graph/import/operators/translate.h"
#include "graph/import/tree_setting.h"
#include "python/bindings/job.h"
#include "python/bindings/long_call.h"

// Reads the objects of wafersim/nodes.py.

namespace wafersim {
namespace {

using namespace operators;

template <typename T>
T field_of(nb::handle object, const char* name) {
  return nb::cast<T>(object.attr(name));
}

/// By NumPy's letter for a kind of number.
ElementType element_type_of(nb::handle object) {
  const auto kind = field_of<std::string>(object, "kind");
  return kind == "f" ? ElementType::real : kind == "b" ? ElementType::truth : ElementType::whole;
}

template <typename T>
void adopt_elements(nb::handle values, StoredArray& stored) {
  const auto array = nb::cast<ArrayIn<T>>(values);
  stored.shape = shape_of(array);
  stored.open = [array] { return [array](int64_t place) { return double(array.data()[place]); }; };
}

std::shared_ptr<const StoredArray> stored_array_of(nb::handle given) {
  StoredArray stored{.name = field_of<std::string>(given, "name"),
                     .type = element_type_of(given),
                     .learned = field_of<bool>(given, "is_weight"),
                     .frozen = !field_of<bool>(given, "trainable"),
                     .l1 = field_of<double>(given, "l1"),
                     .l2 = field_of<double>(given, "l2")};
  const auto adopt = stored.learned ? adopt_elements<float> : adopt_elements<double>;
  adopt(given.attr("values"), stored);
  return std::make_shared<const StoredArray>(std::move(stored));
}

Attribute attribute_of(nb::handle given) {
  if (nb::isinstance<nb::str>(given)) return nb::cast<std::string>(given);
  if (!nb::isinstance<nb::list>(given)) return stored_array_of(given);
  std::vector<int64_t> integers;
  if (nb::try_cast(given, integers, /*convert=*/false)) return integers;
  return nb::cast<std::vector<double>>(given);
}

Node node_of(nb::handle given) {
  Node node{.op = field_of<std::string>(given, "op"),
            .name = field_of<std::string>(given, "name"),
            .inputs = field_of<std::vector<std::string>>(given, "inputs"),
            .outputs = field_of<std::vector<std::string>>(given, "outputs"),
            .wide = field_of<bool>(given, "wide"),
            .origin = field_of<std::string>(given, "origin")};
  for (const auto [name, value] : field_of<nb::dict>(given, "attributes")) {
    node.attributes.emplace(nb::cast<std::string>(name), attribute_of(value));
  }
  return node;
}

NodeGraph node_graph_of(nb::handle given) {
  NodeGraph graph{.file = field_of<std::string>(given, "file"),
                  .batch = field_of<int64_t>(given, "batch"),
                  .traced = true};
  for (const nb::handle input : given.attr("inputs")) {
    graph.inputs.push_back({field_of<std::string>(input, "name"), field_of<Shape>(input, "shape"),
                            element_type_of(input),
                            field_of<std::optional<int>>(input, "batch_axis")});
  }
  Body body;
  for (const nb::handle stored : given.attr("stored").attr("values")()) {
    body.stored.push_back(stored_array_of(stored));
  }
  for (const nb::handle node : given.attr("nodes")) body.nodes.push_back(node_of(node));
  for (const nb::handle output : given.attr("outputs")) {
    body.outputs.push_back(field_of<std::string>(output, "value"));
  }
  graph.body = std::make_shared<const Body>(std::move(body));
  return graph;
}

TranslatedGraph translate_traced(nb::handle given) {
  const NodeGraph graph = node_graph_of(given);
  return long_call([&] { return translate_graph(graph); });
}

Job job_of(const TranslatedGraph& graph, const std::filesystem::path& script,
           const std::string& kind) {
  const Translation& translation = graph.translation;
  return {{.root = setting_of(translation.workload, script),
           .default_name = script.stem(),
           .provenance = {{script, kind, translation.assumptions}},
           .imported_weights = translation.weights}};
}

/// The offset, and each run's extent and stride. Nothing if several views follow each other.
std::optional<std::pair<int64_t, std::vector<std::pair<int64_t, int64_t>>>> strides_of(
    const Array& array) {
  if (!array.earlier.empty()) return std::nullopt;
  std::vector<std::pair<int64_t, int64_t>> runs;
  for (const Factor& run : array.view.runs()) runs.emplace_back(run.extent, run.stride);
  return std::pair(array.view.offset, runs);
}

ArrayOut<int64_t> places_of(const Array& array) {
  std::vector<int64_t> places;
  array.for_each_place([&](int64_t place) { places.push_back(place); });
  return array_of(std::move(places), {array.size()});
}

}  // namespace

void bind_traced_graph(nb::module_& module) {
  nb::class_<Array>(module, "Origin")
      .def_prop_ro("name", [](const Array& array) { return array.stored->name; })
      .def("strides", strides_of)
      .def("places", places_of);
  nb::class_<TranslatedOutput>(module, "TranslatedOutput")
      .def_ro("layer", &TranslatedOutput::layer)
      .def_ro("before_batch", &TranslatedOutput::before_batch);
  nb::class_<TranslatedGraph>(module, "TranslatedGraph")
      .def_ro("origins", &TranslatedGraph::origins)
      .def_ro("inputs", &TranslatedGraph::inputs)
      .def_ro("outputs", &TranslatedGraph::outputs)
      .def_ro("nodes", &TranslatedGraph::nodes)
      .def("json", [](const TranslatedGraph& graph) { return graph.translation.workload.dump(); })
      .def("job", job_of);
  module.def("translate", translate_traced);
}

}  // namespace wafersim
