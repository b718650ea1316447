#include "graph/import/detection.h"

#include <algorithm>
#include <fstream>
#include <initializer_list>
#include <ranges>
#include <string_view>

#include "base/error.h"
#include "base/text.h"
#include "base/yaml_tree.h"

namespace wafersim {
namespace {

namespace fs = std::filesystem;

constexpr size_t kHeadBytes = 1 << 16;

using Words = std::initializer_list<std::string_view>;

bool named(const FileSample& file, Words extensions) {
  return !file.is_folder && std::ranges::count(extensions, file.extension) > 0;
}

bool holds(const FileSample& file, std::string_view name) {
  return file.is_folder && fs::exists(file.path / name);
}

bool mentions(const FileSample& file, Words words) {
  return std::ranges::any_of(words,
                             [&](auto word) { return file.head.find(word) != std::string::npos; });
}

bool has_at(const FileSample& file, size_t place, std::string_view bytes) {
  return place <= file.head.size() && std::string_view(file.head).substr(place).starts_with(bytes);
}

std::string_view without_byte_order_mark(const FileSample& file) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  return std::string_view(file.head).substr(file.head.starts_with(kMark) ? kMark.size() : 0);
}

/// From the first character that is not a space.
std::string_view text_of(const FileSample& file) {
  const std::string_view text = without_byte_order_mark(file);
  return text.substr(std::min(text.size(), text.find_first_not_of(" \t\r\n")));
}

/// The top keys of YAML are those that are indented no further than the first.
bool has_top_key(const FileSample& file, Words keys) {
  size_t top = std::string_view::npos;
  for (const auto part : std::views::split(without_byte_order_mark(file), '\n')) {
    const std::string_view line(part.begin(), part.end());
    const size_t indent = line.find_first_not_of(' ');
    const size_t colon = line.find(':');
    if (colon == std::string_view::npos || line[indent] == '#' || indent > top) continue;
    top = indent;
    std::string key(line.substr(0, colon));
    std::erase_if(key, [](char c) { return c == ' ' || c == '"' || c == '\''; });
    if (std::ranges::count(keys, key) > 0) return true;
  }
  return false;
}

/// The same where lines tell nothing, as when the whole document is in braces.
bool has_parsed_top_key(const FileSample& file, Words keys) {
  if (!mentions(file, keys)) return false;
  try {
    std::vector<YamlNode::Child> repeated;
    return std::ranges::any_of(
        parse_yaml(file.head, {}, {}, &repeated)->children,
        [&](const YamlNode::Child& child) { return std::ranges::count(keys, child.name) > 0; });
  } catch (const InputError&) {
    return false;
  }
}

bool is_pickle(const FileSample& file) {
  constexpr std::string_view kProtocols[] = {"\x80\x02", "\x80\x03", "\x80\x04", "\x80\x05"};
  return std::ranges::any_of(kProtocols, [&](auto start) { return has_at(file, 0, start); });
}

struct Obstacle {
  bool (*met)(const FileSample&);
  const char* cause;
  const char* fix;
};

constexpr char kFromTensorFlow[] =
    "load it in Python, and store it with model.save(\"model.keras\") or with tf2onnx";

constexpr Obstacle kObstacles[] = {
    {[](const FileSample& file) { return has_at(file, 0, "version https://git-lfs"); },
     "is a Git LFS pointer, not the file that it stands for", "fetch the file with `git lfs pull`"},
    {[](const FileSample& file) { return named(file, {".safetensors"}); },
     "holds weights, but no model", "name the folder that holds both it and config.json"},
    {[](const FileSample& file) { return named(file, {".npy", ".npz"}); },
     "holds arrays, but no model",
     "name a model, and give it data in HDF5 with --set data.hdf5=FILE"},
    {[](const FileSample& file) {
       return is_pickle(file) || (is_zip(file) && mentions(file, {"/data.pkl"})) ||
              named(file, {".pt", ".pth", ".pt2", ".pkl", ".pickle", ".joblib"});
     },
     "is a pickle or a PyTorch file. Reading one runs code in it, which wafersim never does",
     "load it in Python, and store it with torch.onnx.export, save_pretrained or model.save"},
    {[](const FileSample& file) { return holds(file, "saved_model.pb"); },
     "is a TensorFlow SavedModel, which wafersim does not read", kFromTensorFlow},
    {[](const FileSample& file) { return named(file, {".pb", ".pbtxt"}) && !is_onnx(file); },
     "is a TensorFlow graph, which wafersim does not read", kFromTensorFlow},
    {[](const FileSample& file) { return has_at(file, 4, "TFL3") || has_at(file, 0, "GGUF"); },
     "is a TensorFlow Lite or GGUF file, which wafersim does not read",
     "name the Keras, ONNX or Hugging Face model that it was made from"},
    {[](const FileSample& file) { return file.is_folder && !holds(file, "config.json"); },
     "is a folder with no config.json", "name a workload or a model's file"},
};

}  // namespace

FileSample FileSample::of(const fs::path& path) {
  // Whoever reads the file explains any fault of it. A pipe can be read only once, so not here.
  std::error_code ignored;
  FileSample file{path, fs::is_directory(path, ignored), lower_case(path.extension().string())};
  if (fs::is_regular_file(path, ignored)) {
    file.head.resize(kHeadBytes);
    std::ifstream in(path, std::ios::binary);
    file.head.resize(in.read(file.head.data(), kHeadBytes).gcount());
  }
  // The words that are looked for are ASCII, so this is all the decoding that UTF-16 needs.
  if (has_at(file, 0, "\xFF\xFE") || has_at(file, 0, "\xFE\xFF"))
    std::erase(file.head.erase(0, 2), '\0');
  return file;
}

std::optional<Unreadable> why_unreadable(const FileSample& file) {
  for (const Obstacle& obstacle : kObstacles) {
    if (obstacle.met(file)) return Unreadable{obstacle.cause, obstacle.fix};
  }
  return std::nullopt;
}

bool is_zip(const FileSample& file) { return has_at(file, 0, "PK\x03\x04"); }

bool is_hdf5(const FileSample& file) { return has_at(file, 0, "\x89HDF"); }

bool is_json(const FileSample& file) { return text_of(file).starts_with('{'); }

bool is_keras(const FileSample& file) {
  return is_zip(file) || is_hdf5(file) || named(file, {".keras", ".h5", ".hdf5"}) ||
         holds(file, "model.weights.h5") || (is_json(file) && mentions(file, {"\"class_name\""}));
}

bool is_onnx(const FileSample& file) {
  // A model starts with field 1, a small version number. Of TensorFlow's files only a SavedModel's
  // does so too.
  const bool has_version = has_at(file, 0, "\x08") && file.head.size() > 2 && file.head[1] > 0 &&
                           file.head[1] < ' ' && file.path.filename() != "saved_model.pb";
  return has_version || named(file, {".onnx"});
}

bool is_hugging_face(const FileSample& file) {
  return file.is_folder || file.path.filename() == "config.json" ||
         (is_json(file) && (mentions(file, {"\"model_type\"", "\"architectures\""}) ||
                            has_parsed_top_key(file, {"type_vocab_size", "n_ctx"})));
}

bool is_model_zoo(const FileSample& file) {
  const Words keys{"trainer", "runconfig", "train_input", "eval_input"};
  return has_top_key(file, keys) || has_parsed_top_key(file, keys);
}

bool is_scale_sim(const FileSample& file) {
  const std::string first_line = lower_case(text_of(file).substr(0, text_of(file).find('\n')));
  return named(file, {".csv", ".tsv"}) ||
         (first_line.starts_with("layer") && first_line.find(':') == std::string::npos);
}

}  // namespace wafersim
