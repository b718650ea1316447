#include "sim/program_file.h"

#include <bit>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/files.h"
#include "base/sha256.h"

namespace wafersim {

using Json = nlohmann::json;

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Point, x, y)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Size, width, height)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Rect, x, y, width, height)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Format, exponent_bits, fraction_bits, bias)

// JSON has no infinity, so a constant is stored as its bits.
void to_json(Json& json, const Step& step) {
  json = std::tuple(step.function, step.format, step.arguments, step.parameter,
                    std::bit_cast<uint32_t>(step.constant));
}

void from_json(const Json& json, Step& step) {
  step = {json.at(0), json.at(1), json.at(2), json.at(3),
          std::bit_cast<float>(json.at(4).get<uint32_t>())};
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Expression, steps, results)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tensor, name, shape, format, lifetime, kind, batched, layer)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Window, axis, stride, tap, dilation, offset, divisor)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Access, tensor, axes, windows)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SumCut, axis, size)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SumLevel, cuts, group, carries_on)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Primitive, kind, space, inputs, outputs, expression, combine,
                                   index_axis, order, sum_format, layer, is_repeat)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Dataflow, layers, tensors, primitives)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Split, axis, along, block)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Layout, area, splits)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Buffer, tensor, shape, format, kind, layout, is_resident,
                                   off_wafer, address, slot_bytes, slots, first_phase, last_phase)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Operand, kind, id, format, axes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Instruction, opcode, space, work, inputs, outputs, expression,
                                   combine, accumulates, prologue, lag, layer)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Loop, phase, turns, body)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Code, buffers, instructions)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TileClass, area, loops, code_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Route, sources, path, readers, is_chain, colours)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StoreWork, before, after)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Program, dataflow, execution, grid, micro_batch, code, classes,
                                   routes, store)

namespace {

constexpr int64_t kMostFileBytes = int64_t{1} << 30;

std::string text_of(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

/// The file is one JSON object. Its first line says what the rest is, and vouches for it.
std::string first_line(const std::string& fingerprint, std::string_view rest) {
  return R"({"format_version":)" + std::to_string(kProgramFormatVersion) + R"(,"fingerprint":")" +
         fingerprint + R"(","sha256":")" + Sha256().add(rest).hex() + "\",\n";
}

}  // namespace

void save_program(const Program& program, const std::string& fingerprint,
                  const std::filesystem::path& file) {
  const std::string rest = R"("program":)" + text_of(program) + "}\n";
  write_file(file, first_line(fingerprint, rest) + rest);
}

std::optional<Program> load_program(const std::filesystem::path& file,
                                    const std::string& fingerprint) {
  try {
    const std::string text = read_file(file, kMostFileBytes);
    const std::string_view rest = std::string_view(text).substr(text.find('\n') + 1);
    if (!text.starts_with(first_line(fingerprint, rest))) return std::nullopt;
    return Json::parse(text).at("program").get<Program>();
  } catch (const InputError&) {
    return std::nullopt;
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

std::string serialize(const Dataflow& dataflow) { return text_of(dataflow); }

}  // namespace wafersim
