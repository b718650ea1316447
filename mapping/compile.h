#pragma once

#include <filesystem>
#include <optional>
#include <stdexcept>
#include <string>

#include "base/chip.h"
#include "graph/graph.h"
#include "sim/program.h"

namespace wafersim {

struct MappingOptions {
  std::optional<Execution> execution;  ///< If not given, the faster of those that fit.
  std::optional<Size> grid;            ///< Use no more PEs than these.
};

/// No mapping fits the chip. The message names the layer and both sizes.
class DoesNotFit : public std::runtime_error {
 public:
  struct Shortage {
    std::string layer;
    int64_t needed_bytes = 0;     ///< On one PE, at best; 0 if the lack is not of SRAM.
    int64_t available_bytes = 0;  ///< On one PE.
    std::string fix;
  };

  DoesNotFit(const std::string& message, Shortage shortage)
      : std::runtime_error(message), shortage_(std::move(shortage)) {}

  const Shortage& shortage() const { return shortage_; }

 private:
  Shortage shortage_;
};

/// Maps a graph to a checked program, in which each tensor keeps its id. Throws DoesNotFit.
Program compile(const Graph& graph, const Chip& chip, const MappingOptions& options);

struct StoredProgram {
  Program program;
  bool reloaded = false;
};

/// Reloads the program in `file` if nothing that it depends on has changed. Otherwise compiles it
/// and stores it there.
StoredProgram compile_or_reload(const Graph& graph, const Chip& chip, const MappingOptions& options,
                                const std::filesystem::path& file);

}  // namespace wafersim
