#include "pe/walk.h"
#include "sim/values/indexing.h"
#include "sim/values/input_view.h"
#include "sim/values/operation.h"

namespace wafersim {
namespace {

/// Gives `moved` the views, each from its element at `origin`.
template <typename T>
void move_to(const PerAxis& origin, const std::vector<Strided<T>>& views,
             std::vector<Strided<T>>& moved) {
  moved = views;
  for (Strided<T>& view : moved) view.data += offset_of(origin, view.strides);
}

class Map final : public Operation {
 public:
  Map(const Dataflow& dataflow, const Primitive& primitive)
      : primitive_(primitive), views_(views_of_inputs(dataflow, primitive)) {
    for (const Access& output : primitive.outputs) {
      outputs_.push_back({.strides = strides_in_space(dataflow, output)});
    }
  }

  NumericCounts run(const StepContext& context) override {
    open_all(views_, context, inputs_);
    for (size_t i = 0; i < outputs_.size(); ++i) {
      outputs_[i].data = context.tensors[primitive_.outputs[i].tensor];
    }
    SharedTotal<NumericCounts> total;
    for_each_box(context.pool, Box::whole(primitive_.space),
                 std::ssize(primitive_.expression.steps),
                 [&](const Box& box) { total.add(run_box(box, context.key)); });
    return total.value();
  }

 private:
  NumericCounts run_box(const Box& box, RandomKey key) const {
    thread_local std::vector<Strided<const float>> inputs;
    thread_local std::vector<Strided<float>> outputs;
    move_to(box.origin, inputs_, inputs);
    move_to(box.origin, outputs_, outputs);
    return evaluate(primitive_.expression, primitive_.space, box, inputs, outputs, key);
  }

  const Primitive& primitive_;
  std::vector<InputView> views_;
  std::vector<Strided<const float>> inputs_;
  std::vector<Strided<float>> outputs_;
};

}  // namespace

std::unique_ptr<Operation> plan_map(const Dataflow& dataflow, const Primitive& primitive) {
  return std::make_unique<Map>(dataflow, primitive);
}

}  // namespace wafersim
