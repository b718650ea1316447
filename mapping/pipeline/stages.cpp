#include "mapping/pipeline/stages.h"

#include <algorithm>
#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/connected_components.hpp>
#include <map>
#include <tuple>

namespace wafersim {
namespace {

bool is_product(const Primitive& primitive) { return primitive.kind == Primitive::Kind::contract; }

std::vector<int> stage_of_layers(const Dataflow& dataflow) {
  std::vector<bool> has_product(dataflow.layers.size());
  for (const Primitive& primitive : dataflow.primitives) {
    if (is_product(primitive)) has_product[primitive.layer] = true;
  }
  std::vector<int> stages;
  int products = 0;
  for (const bool counts : has_product) {
    products += counts ? 1 : 0;
    stages.push_back(std::max(products - 1, 0));
  }
  return stages;
}

/// Finds which axes of the primitives' spaces are one and the same within a stage: those that meet
/// in an axis of a tensor.
class SharedAxes {
 public:
  SharedAxes(const Dataflow& dataflow, const std::vector<StagedPrimitive>& staged) {
    boost::adjacency_list<boost::vecS, boost::vecS, boost::undirectedS> meetings(
        dataflow.primitives.size() * kMaxAxes);
    std::map<std::tuple<int, TensorId, size_t>, int> first_use;
    for (int id = 0; id < std::ssize(staged); ++id) {
      const Primitive& primitive = dataflow.primitives[id];
      for (const auto* accesses : {&primitive.inputs, &primitive.outputs}) {
        for (const Access& access : *accesses) {
          for (size_t axis = 0; axis < access.axes.size(); ++axis) {
            const int use = vertex(id, access.axes[axis]);
            const auto first = first_use.try_emplace({staged[id].stage, access.tensor, axis}, use);
            boost::add_edge(first.first->second, use, meetings);
          }
        }
      }
    }
    identities_.resize(boost::num_vertices(meetings));
    boost::connected_components(meetings, identities_.data());
  }

  int identity(int primitive, int axis) const { return identities_[vertex(primitive, axis)]; }

 private:
  static int vertex(int primitive, int axis) { return primitive * kMaxAxes + axis; }

  std::vector<int> identities_;
};

/// The axes that a stage spreads if this primitive leads it.
StagedPrimitive leading_axes(const Primitive& primitive) {
  StagedPrimitive axes;
  const std::vector<int>& kept = primitive.outputs[0].axes;
  if (kept.size() > 1) axes.y_axis = kept.back();
  for (int axis = 1; is_product(primitive) && axis < std::ssize(primitive.space); ++axis) {
    if (std::ranges::count(kept, axis) == 0) axes.x_axis = axis;
  }
  return axes;
}

}  // namespace

Staging split_into_stages(const Dataflow& dataflow) {
  const std::vector<Primitive>& primitives = dataflow.primitives;
  const std::vector<int> stage_of_layer = stage_of_layers(dataflow);
  Staging staging{.stages = std::vector<Stage>(stage_of_layer.back() + 1)};

  // A stage is led by its first product, or else by its first primitive.
  std::vector<int> leaders(staging.stages.size(), -1);
  for (int id = 0; id < std::ssize(primitives); ++id) {
    const int stage = stage_of_layer[primitives[id].layer];
    staging.primitives.push_back({.stage = stage});
    int& leader = leaders[stage];
    if (leader < 0 || (is_product(primitives[id]) && !is_product(primitives[leader]))) leader = id;
  }

  const SharedAxes shared(dataflow, staging.primitives);
  for (int id = 0; id < std::ssize(primitives); ++id) {
    // A change of shape needs whole samples.
    if (primitives[id].kind == Primitive::Kind::move) continue;
    StagedPrimitive& staged = staging.primitives[id];
    Stage& stage = staging.stages[staged.stage];
    const int leader = leaders[staged.stage];
    const StagedPrimitive led = leading_axes(primitives[leader]);
    stage.main_layer = primitives[leader].layer;
    for (int axis = 0; axis < std::ssize(primitives[id].space); ++axis) {
      const auto is_same_as = [&](std::optional<int> leaders_axis) {
        return leaders_axis && shared.identity(id, axis) == shared.identity(leader, *leaders_axis);
      };
      if (is_same_as(led.x_axis)) {
        staged.x_axis = axis;
        stage.x_extent = primitives[id].space[axis];
      } else if (is_same_as(led.y_axis)) {
        staged.y_axis = axis;
        stage.y_extent = primitives[id].space[axis];
      }
    }
  }
  return staging;
}

}  // namespace wafersim
