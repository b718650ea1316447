#include "pe/walk.h"
#include "sim/values/indexing.h"
#include "sim/values/operation.h"

namespace wafersim {
namespace {

template <typename T>
std::vector<Strided<T>> views_of(const Dataflow& dataflow, const std::vector<Access>& accesses) {
  std::vector<Strided<T>> views;
  for (const Access& access : accesses) {
    views.push_back({.strides = strides_in_space(dataflow, access)});
  }
  return views;
}

/// Points `views` at the elements at `origin`.
template <typename T>
void aim(std::vector<Strided<T>>& views, const std::vector<Access>& accesses,
         const StepContext& context, const PerAxis& origin) {
  for (size_t i = 0; i < views.size(); ++i) {
    views[i].data = context.tensors[accesses[i].tensor] + offset_of(origin, views[i].strides);
  }
}

/// Evaluates an expression in slices of the first axis that can be cut.
class Map final : public Operation {
 public:
  Map(const Dataflow& dataflow, const Primitive& primitive)
      : primitive_(primitive),
        inputs_(views_of<const float>(dataflow, primitive.inputs)),
        outputs_(views_of<float>(dataflow, primitive.outputs)),
        whole_(Box::whole(primitive.space)) {
    while (axis_ + 1 < whole_.rank && whole_.extent[axis_] == 1) ++axis_;
  }

  NumericCounts run(const StepContext& context) override {
    const int64_t slices = whole_.rank == 0 ? 1 : whole_.extent[axis_];
    const int64_t work = whole_.size() / slices * std::ssize(primitive_.expression.steps);
    SharedTotal<NumericCounts> total;
    for_each_range(context.pool, slices, work, [&](int64_t first, int64_t count) {
      Box box = whole_;
      box.origin[axis_] = first;
      box.extent[axis_] = count;
      total.add(run_box(context, box));
    });
    return total.value();
  }

 private:
  NumericCounts run_box(const StepContext& context, const Box& box) const {
    thread_local std::vector<Strided<const float>> inputs;
    thread_local std::vector<Strided<float>> outputs;
    inputs = inputs_;
    outputs = outputs_;
    aim(inputs, primitive_.inputs, context, box.origin);
    aim(outputs, primitive_.outputs, context, box.origin);
    return evaluate(primitive_.expression, primitive_.space, box, inputs, outputs, context.key);
  }

  const Primitive& primitive_;
  std::vector<Strided<const float>> inputs_;
  std::vector<Strided<float>> outputs_;
  Box whole_;
  int axis_ = 0;
};

}  // namespace

std::unique_ptr<Operation> plan_map(const Dataflow& dataflow, const Primitive& primitive) {
  return std::make_unique<Map>(dataflow, primitive);
}

}  // namespace wafersim
