#include "mapping/storage/program_file.h"

#include <doctest/doctest.h>

#include <limits>

#include "base/files.h"
#include "mapping/storage/named.h"
#include "tests/support/compiled_case.h"
#include "tests/support/refusal.h"
#include "tests/support/scratch.h"

namespace wafersim {

// The same types, as two releases have them.
namespace first_release {
enum class Way : uint8_t { up, down };
struct Hop {
  Way way = Way::up;
  std::vector<int> tiles;
  double share = 1;
};
}  // namespace first_release

namespace later_release {
enum class Way : uint8_t { aside, down, up };
struct Hop {
  double share = 1;
  int lanes = 4;
  std::vector<int64_t> tiles;
  Way way = Way::aside;
};
}  // namespace later_release

WAFERSIM_STORED_ENUM(first_release::Way, up, down);
WAFERSIM_STORED_STRUCT(first_release::Hop, way, tiles, share);
WAFERSIM_STORED_ENUM(later_release::Way, aside, down, up);
WAFERSIM_STORED_STRUCT(later_release::Hop, share, lanes, tiles, way);

namespace testing {
namespace {

TEST_CASE("stored fields are found by name, after their types have grown and been reordered") {
  const std::vector<first_release::Hop> stored{{first_release::Way::up, {3, -5}, 0.25},
                                               {first_release::Way::down}};
  const std::string bytes = named::bytes_of(stored);
  std::vector<later_release::Hop> hops;
  named::Reader{bytes}(hops);
  REQUIRE(hops.size() == 2);
  CHECK(hops[0].way == later_release::Way::up);
  CHECK(hops[1].way == later_release::Way::down);
  CHECK(hops[0].tiles == std::vector<int64_t>{3, -5});
  CHECK(hops[0].share == 0.25);
  CHECK(hops[0].lanes == 4);

  first_release::Hop hop;
  CHECK_THROWS_WITH_AS(named::Reader{named::bytes_of(hops[0])}(hop), "lanes", named::UnknownName);
  CHECK_THROWS_WITH_AS(named::Reader{named::bytes_of(later_release::Way::aside)}(hop.way), "aside",
                       named::UnknownName);
}

TEST_CASE_FIXTURE(Scratch, "a stored program comes back whole, or not at all") {
  const Case job{.model = mlp(8, {12, 3}), .options = {.grid = Size{3, 3}}};
  const Graph graph = job.step_graph().graph;
  Program program = job.program();
  program.code.instructions[0].expression.steps = {
      {.constant = -std::numeric_limits<float>::infinity()}};
  const std::filesystem::path file = path() / "program.bin";
  const ProgramSource source{graph, "lanes: 4\nbanks: 8\n"};
  save_program(program, source, file);
  CHECK(binary::bytes_of(load_program(file, source).value()) == binary::bytes_of(program));

  SUBCASE("a later release's settings count once they are used") {
    CHECK(load_program(file, {graph, "banks: 8\nnew: 0\nlanes: 4\nnewer: false\n"}));
    CHECK_FALSE(load_program(file, {graph, "banks: 8\nnew: 10\nlanes: 4\n"}));
    CHECK_FALSE(load_program(file, {graph, "banks: 8\nlanes: 0\n"}));
  }
  SUBCASE("it is cut off") {
    std::filesystem::resize_file(file, std::filesystem::file_size(file) - 1);
    CHECK_FALSE(load_program(file, source));
  }
  SUBCASE("it is newer") {
    std::string bytes = read_file(file, 1 << 24);
    bytes[bytes.find("version 1") + 8] = '2';
    write_file(file, bytes);
    CHECK_REFUSED(load_program(file, source), "has format version 2");
  }
}

}  // namespace
}  // namespace testing
}  // namespace wafersim
