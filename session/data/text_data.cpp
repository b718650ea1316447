#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "base/files.h"
#include "session/data/sources.h"

namespace wafersim {
namespace {

float token_of(char byte) { return uint8_t(byte); }

/// How many different tokens the model can both read and predict.
int64_t vocabulary_of(const SampleSpec& spec, const Origin& origin) {
  const InputSpec& input = spec.inputs.front();
  const auto follows_input = [&](const LabelSpec& label) {
    return label.kind == LabelSpec::Kind::class_number && label.shape == input.shape;
  };
  if (spec.inputs.size() > 1 || spec.labels.size() > 1 || !input.id_count ||
      !std::ranges::all_of(spec.labels, follows_input)) {
    throw InputError(origin, "text suits only a model that reads tokens and predicts each next one",
                     "use a decoder with the head lm, or store inputs and labels as data.hdf5");
  }
  return spec.labels.empty() ? *input.id_count : std::min(*input.id_count, spec.labels[0].classes);
}

}  // namespace

Dataset read_text_data(const TextSource& source, const SampleSpec& spec) {
  const int64_t vocabulary = vocabulary_of(spec, {source.file});
  const auto text =
      std::make_shared<const std::string>(read_file_unpacked(source.file, kMostDataBytes));
  const auto unknown =
      std::ranges::find_if(*text, [&](char c) { return uint8_t(c) >= vocabulary; });
  if (unknown != text->end()) {
    const int line = 1 + int(std::count(text->begin(), unknown, '\n'));
    throw InputError({source.file, line},
                     fmt::format("the byte {} is not among the model's {} tokens",
                                 token_of(*unknown), vocabulary),
                     "give the model a vocabulary of 256, which holds every byte");
  }

  const int64_t length = element_count(spec.inputs.front().shape);
  const int64_t labels = std::ssize(spec.labels);
  const int64_t rows = (std::ssize(*text) - labels) / length;
  if (rows < 1) {
    throw InputError(
        {source.file},
        fmt::format("has {} bytes, and a sample takes {}", text->size(), length + labels),
        "use a longer text or a shorter data.sequence_length");
  }
  const auto from = [&](int64_t offset) {
    return Field{length, [=](int64_t row, std::span<float> out) {
                   const auto first = text->begin() + row * length + offset;
                   std::transform(first, first + length, out.begin(), token_of);
                 }};
  };
  return {rows, {from(0)}, std::vector(labels, from(1))};
}

}  // namespace wafersim
