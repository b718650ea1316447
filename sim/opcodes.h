#pragma once

#include <array>
#include <string_view>

#include "pe/code.h"
#include "sim/dataflow.h"

namespace wafersim {

/// In the order of Opcode.
inline constexpr std::array<std::string_view, 7> kOpcodeNames{
    "contract", "map", "reduce", "lookup", "copy", "join", "insert"};

/// The instruction that does a tile's part of a primitive, which is no move.
constexpr Opcode opcode_of(Primitive::Kind kind) {
  if (kind == Primitive::Kind::map) return Opcode::map;
  if (kind == Primitive::Kind::contract) return Opcode::contract;
  return kind == Primitive::Kind::reduce ? Opcode::reduce : Opcode::lookup;
}

}  // namespace wafersim
