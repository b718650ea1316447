#include <algorithm>
#include <numeric>

#include "graph/import/keras/layer_classes.h"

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

}  // namespace

Id spatial(Call& call, Tree& arguments) {
  if (call.take({"data_format"}) != "channels_first") return plain(call, arguments);
  const Id y = call.emit(arguments, {move_channels(call, call.input(), /*to_last=*/true)});
  return move_channels(call, y, /*to_last=*/false);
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

Id center_crop(Call& call, Tree& /*arguments*/) {
  const Shape input = call.shape(call.input());
  const size_t first = call.take({"data_format"}) == "channels_first" ? 1 : 0;
  Tree cropping{{"type", "cropping2d"}};
  for (size_t axis = first; const char* key : {"height", "width"}) {
    const int64_t excess = input.at(axis++) - call.take({key}).get<int32_t>();
    if (excess < 0) throw Untranslatable("that enlarges");
    cropping["cropping"].push_back({excess / 2, excess - excess / 2});
  }
  return spatial(call, cropping);
}

Id resizing(Call& call, Tree& arguments) {
  const Shape input = call.shape(call.input());
  const size_t first = call.take({"data_format"}) == "channels_first" ? 1 : 0;
  arguments["type"] = "up_sampling2d";
  for (size_t axis = first; const char* key : {"height", "width"}) {
    const int64_t size = call.take({key}).get<int32_t>();
    if (size % input.at(axis) != 0) throw Untranslatable("by a factor that is not whole");
    arguments["size"].push_back(size / input[axis++]);
  }
  if (arguments["size"] == Tree{1, 1}) {
    call.take({"crop_to_aspect_ratio", "pad_to_aspect_ratio", "antialias"});
    arguments = {{"type", "identity"}};
  }
  call.take({"fill_mode", "fill_value"});
  return spatial(call, arguments);
}

}  // namespace wafersim::keras
