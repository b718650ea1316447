#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/shape.h"

/// A graph of single operators, as a file holds it or a tracer records it. The operators, their
/// inputs and their attributes are ONNX's.
namespace wafersim::operators {

inline constexpr int kOldestOpset = 7;
inline constexpr int kNewestOpset = 29;

enum class ElementType : uint8_t { real, whole, truth };

/// By the number that ONNX gives a type. Nothing for text, complex numbers and the smallest
/// formats.
std::optional<ElementType> element_type_numbered(int64_t number);
bool is_16_bit_float(int64_t number);

/// An array whose elements need no input.
struct StoredArray {
  /// Gives the element at a place in row-major order.
  using Reader = std::function<double(int64_t)>;

  std::string name;  ///< Empty if it was computed in the translation.
  Shape shape;
  ElementType type = ElementType::real;
  bool learned = false;  ///< A weight. Arithmetic on constants alone is done in the translation.
  std::function<Reader()> open;  ///< Called only when elements are needed.
  bool frozen = false;           ///< A weight that training leaves as it is.
  double l1 = 0;                 ///< These two regularize a weight, as Keras's `L1L2` does.
  double l2 = 0;
};

struct Body;

/// A single number is a list of one.
using Attribute = std::variant<std::vector<int64_t>, std::vector<double>, std::string,
                               std::shared_ptr<const StoredArray>, std::shared_ptr<const Body>>;

struct Node {
  std::string op;
  std::string name;
  std::vector<std::string> inputs;  ///< An empty name leaves one out.
  std::vector<std::string> outputs;
  std::map<std::string, Attribute, std::less<>> attributes;
  int opset = kNewestOpset;
  bool wide = false;   ///< It computes in float32 under every policy.
  std::string origin;  ///< For errors, such as `train.py:12`.
};

/// A whole graph, or a branch, which also sees the values around it.
struct Body {
  std::vector<std::shared_ptr<const StoredArray>> stored;
  std::vector<Node> nodes;  ///< In any order.
  std::vector<std::string> outputs;
};

struct GraphInput {
  std::string name;
  Shape shape;
  ElementType type = ElementType::real;
  std::optional<int> batch_axis;  ///< Without one, all of it is a sample.
};

struct NodeGraph {
  std::filesystem::path file;  ///< For errors.
  std::vector<GraphInput> inputs;
  /// The size of every batch axis. The translation runs at any other.
  int64_t batch = 1;
  std::shared_ptr<const Body> body;
  /// A tracer has recorded it from a script, so it tells weights from constants and merges none.
  bool traced = false;
};

}  // namespace wafersim::operators
