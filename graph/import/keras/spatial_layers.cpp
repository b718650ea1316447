#include <algorithm>
#include <functional>
#include <numeric>

#include "graph/import/keras/layer_classes.h"
#include "graph/limits.h"

// The layers that have a `data_format`.

namespace wafersim::keras {
namespace {

Tree permutation(size_t rank, bool channels_to_last) {
  std::vector<size_t> dims(rank);
  std::iota(dims.begin(), dims.end(), 1);
  std::ranges::rotate(dims, channels_to_last ? dims.begin() + 1 : dims.end() - 1);
  return {{"type", "permute"}, {"dims", dims}};
}

Id move_channels(Call& call, Id x, bool to_last) {
  const size_t rank = call.shape(x).size();
  if (rank == 1) return x;
  if (call.network[x].arguments == permutation(rank, !to_last)) return call.network[x].inputs[0];
  return call.emit_part(to_last ? "channels_last" : "channels_first", permutation(rank, to_last),
                        {x});
}

bool has_channels_first(Call& call) { return call.take({"data_format"}) == "channels_first"; }

/// Does some work on the call's input with its channels last.
Id on_image(Call& call, const std::function<Id(Id)>& work) {
  if (!has_channels_first(call)) return work(call.input());
  return move_channels(call, work(move_channels(call, call.input(), /*to_last=*/true)),
                       /*to_last=*/false);
}

/// Height and width.
Shape size_of_image(Call& call, Id x) {
  const Shape shape = call.shape(x);
  if (shape.size() != 3) throw Untranslatable("of what is no image");
  return {shape[0], shape[1]};
}

Shape target_size(Call& call) {
  const Shape size{whole_in(call.take({"height"})), whole_in(call.take({"width"}))};
  if (std::ranges::min(size) < 1) throw Untranslatable("to an empty image");
  return size;
}

Tree cropping_to(const Shape& size, const Shape& from) {
  Tree cropping{{"type", "cropping2d"}};
  for (const size_t axis : {0, 1}) {
    const int64_t excess = from[axis] - size[axis];
    cropping["cropping"].push_back({excess / 2, excess - excess / 2});
  }
  return cropping;
}

/// The largest part in the middle that has the proportions of `size`.
Id in_proportion(Call& call, Id x, const Shape& size) {
  const Shape from = size_of_image(call, x);
  const auto fitting = [&](size_t axis) {
    const double extent = static_cast<double>(from[1 - axis]) * static_cast<double>(size[axis]) /
                          static_cast<double>(size[1 - axis]);
    return static_cast<int64_t>(std::clamp<double>(extent, 1, static_cast<double>(from[axis])));
  };
  const Shape part{fitting(0), fitting(1)};
  return part == from ? x : call.emit_part("crop", cropping_to(part, from), {x});
}

/// `how` has the arguments of a `resizing` layer, but for the size.
Id resized(Call& call, Id x, const Shape& size, Tree how) {
  const Shape from = size_of_image(call, x);
  // It stays a layer even if it changes nothing, since the user may give the input another shape.
  const Tree filter = how.value("interpolation", Tree("bilinear"));
  if (size != from && size[0] % from[0] == 0 && size[1] % from[1] == 0 &&
      (filter == "bilinear" || filter == "nearest")) {
    const Tree factors{size[0] / from[0], size[1] / from[1]};
    return call.emit({{"type", "up_sampling2d"}, {"size", factors}, {"interpolation", filter}},
                     {x});
  }
  how.update({{"type", "resizing"}, {"height", size[0]}, {"width", size[1]}});
  return call.emit(how, {x});
}

/// Keras's `smart_resize`.
Id cropped_and_resized(Call& call, Id x) {
  return resized(call, in_proportion(call, x, target_size(call)), target_size(call),
                 Tree::object());
}

}  // namespace

Id spatial(Call& call, Tree& arguments) {
  return on_image(call, [&](Id x) { return call.emit(arguments, {x}); });
}

/// Keras 2 lists the arguments of a plain convolution for the other kinds too, and uses none.
Id depthwise(Call& call, Tree& arguments) {
  call.take({"groups"});
  for (const char* key : {"kernel_initializer", "kernel_regularizer"}) arguments.erase(key);
  return spatial(call, arguments);
}

Id pooling(Call& call, Tree& arguments) {
  if (arguments.value("strides", Tree()) == arguments.value("pool_size", Tree(2))) {
    arguments.erase("strides");
  }
  return spatial(call, arguments);
}

Id up_sampling(Call& call, Tree& arguments) {
  if (arguments.value("interpolation", Tree()) != "bicubic") return spatial(call, arguments);
  const Tree factors = arguments.value("size", Tree(2));
  return on_image(call, [&](Id x) {
    Shape size = size_of_image(call, x);
    for (const size_t axis : {0, 1}) {
      size[axis] *= std::clamp<int64_t>(whole_in(factors.is_array() ? factors.at(axis) : factors),
                                        0, kMaxUnits);
    }
    return resized(call, x, size, {{"interpolation", "bicubic"}});
  });
}

Id center_crop(Call& call, Tree& /*arguments*/) {
  return on_image(call, [&](Id x) {
    const Shape from = size_of_image(call, x);
    const Shape size = target_size(call);
    if (size[0] > from[0] || size[1] > from[1]) return cropped_and_resized(call, x);
    return call.emit(cropping_to(size, from), {x});
  });
}

Id random_crop(Call& call, Tree& /*arguments*/) {
  call.take({"seed", "rng_type"});
  call.note("a random crop takes the middle and resizes it, as Keras describes for inference");
  return on_image(call, [&](Id x) { return cropped_and_resized(call, x); });
}

Id resizing(Call& call, Tree& arguments) {
  call.take({"fill_mode", "fill_value"});
  return on_image(call, [&](Id x) {
    const Shape size = target_size(call);
    if (size == size_of_image(call, x)) call.take({"pad_to_aspect_ratio"});
    if (call.take({"crop_to_aspect_ratio"}) == true) x = in_proportion(call, x, size);
    return resized(call, x, size, arguments);
  });
}

}  // namespace wafersim::keras
