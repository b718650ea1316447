#include "base/setting.h"

#include <fmt/core.h>

#include <limits>

#include "base/yaml_tree.h"
#include "tests/support/refusal.h"
#include "tests/support/scratch.h"

namespace wafersim {
namespace {

Setting yaml(std::string_view text) { return Setting::parse(text, "w.yaml", "folder"); }
Setting flag(std::string_view text) { return Setting::parse(text, "--set"); }

Setting at(const Setting& map, std::string_view key) { return Section(map).require(key); }

TEST_CASE("numbers are read as people write them") {
  CHECK(yaml("1e-5").number() == 1e-5);
  CHECK(yaml("+.5").number() == 0.5);
  for (const char* thousand : {"1000", "1e3", "1_000", "1000.0", "+1000", "0x3e8", "'1000'"}) {
    CAPTURE(thousand);
    CHECK(yaml(thousand).integer(0, 1000) == 1000);
  }
  constexpr int64_t kMost = std::numeric_limits<int64_t>::max();
  CHECK(yaml("9223372036854775807").integer(0, kMost) == kMost);
  CHECK(yaml("1e-5").is_number());
  CHECK_FALSE(yaml("'1e-5'").is_number());
  CHECK_FALSE(yaml("dynamic").is_number());

  for (const char* wrong : {".inf", "nan", "1e999", "1,000", "48k", "[1]", "", "_1", "+-1"}) {
    CAPTURE(wrong);
    CHECK_REFUSED(yaml(wrong).number(), "expected a finite number");
  }
  CHECK_REFUSED(yaml("2.5").integer(0, 9), "expected a whole number, found '2.5'");
  CHECK_REFUSED(yaml("1e19").integer(0, kMost), "of at least 0");
  CHECK_REFUSED(yaml("10").integer(0, 9), "from 0 to 9");
  CHECK_REFUSED(yaml("-0.1").number(0, 1), "-0.1 is out of range");
}

TEST_CASE("booleans take the spellings of both YAML versions") {
  CHECK(yaml("True").boolean());
  CHECK(yaml("yes").boolean());
  CHECK_FALSE(yaml("OFF").boolean());
  CHECK_REFUSED(yaml("maybe").boolean(), "expected true or false");
}

TEST_CASE("a complaint names the file, the line and the dotted key") {
  const Setting model =
      at(yaml("\xEF\xBB\xBFmodel:\r\n  layers:\r\n    - units: many\r\n"), "model");
  CHECK(model.origin().line == 1);
  CHECK_REFUSED(at(at(model, "layers").items()[0], "units").integer(1, 9),
                "w.yaml:3: model.layers.0.units: expected a whole number, found 'many'");
  CHECK_REFUSED(model.items(), "expected a list, found a map");
  CHECK_REFUSED(model.text(), "expected text");
  CHECK_REFUSED(Section(yaml("a:1")), "a space after each colon");
}

TEST_CASE("a choice suggests the nearest name") {
  constexpr std::string_view kModes[] = {"train", "eval", "predict"};
  CHECK(yaml("eval").choice(kModes) == 1);
  CHECK_REFUSED(yaml("trian").choice(kModes), "did you mean 'train'?");
  CHECK_REFUSED(yaml("[a]").choice(kModes), "use one of: train, eval, predict");
}

TEST_CASE("a section knows the keys that were asked for") {
  Section data(yaml("csv: a.csv\nshufle: 5\nlabel:\n"));
  CHECK(data.require("csv").path() == "folder/a.csv");
  CHECK(data.integer("shuffle", 7, 0, 9) == 7);
  CHECK(data.text("label", "none") == "none");
  CHECK_REFUSED(data.finish(), "w.yaml:2: unknown key 'shufle'\n  fix: did you mean 'shuffle'?");
  CHECK_REFUSED(data.require("shuffle"), "w.yaml:2: unknown key 'shufle'");
  CHECK_REFUSED(data.require("label"), "w.yaml:3: label has no value");
  CHECK_REFUSED(data.section("idx").require("images"), "idx.images is missing");
  CHECK(data.find("shufle"));
  CHECK_NOTHROW(data.finish());
}

TEST_CASE("merge keys give way to a map's own keys, and to earlier maps") {
  const Setting document = yaml("a: &a {x: 1, y: 2}\nb: &b {y: 3, z: 4}\nc: {<<: [*a, *b], x: 5}");
  std::string seen;
  for (const auto& [name, value] : at(document, "c").entries()) {
    seen += fmt::format("{}={} ", value.key(), value.text());
  }
  CHECK(seen == "c.x=5 c.y=2 c.z=4 ");
}

TEST_CASE("documents that are not sound are refused by line") {
  CHECK_REFUSED(yaml("a: 1\nb: 2\na: 3\n"), "w.yaml:3: the key 'a' is given twice");
  CHECK_REFUSED(yaml("a: 1\nb: c: d\n"), "w.yaml:2: not valid YAML");
  CHECK_REFUSED(yaml("a: 1\n---\nb: 2\n"), "w.yaml:3: a second document");
  CHECK_REFUSED(yaml("a: !include b\n"), "unknown tag");
  CHECK_REFUSED(yaml("a: {<<: 1}\n"), "only maps can be merged");
  CHECK_REFUSED(yaml("[a]: 1\n"), "a key is not a name");
  CHECK_REFUSED(yaml("a: &a [*a]\n"), "inside the value that it names");
  CHECK_REFUSED(yaml("{a: 1},"), "stray punctuation");
  CHECK_REFUSED(yaml("a: 1\nb: 'x\nc: 2\n"), "w.yaml:2: a quote is never closed");
  CHECK_REFUSED(flag("\"x"), "--set: a quote is never closed");
  CHECK_REFUSED(yaml("a: 1\nb: [1, 2\n"), "w.yaml:2: not valid YAML");
  CHECK_REFUSED(yaml("# old\ra: 1\ra: 2"), "w.yaml:3: the key 'a' is given twice");
  CHECK(yaml("---\na: 1\n---\n").is_map());
  CHECK(yaml("# nothing\n").is_null());
}

TEST_CASE("aliases that double are counted, not expanded") {
  std::string doubling = "a0: &a0 [x, x]\n";
  for (int i = 1; i < 40; ++i) doubling += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", i, i - 1);
  CHECK_REFUSED(yaml(doubling), "more than 1,000,000 values");
}

TEST_CASE("a value that is set keeps its origin and its folder") {
  const Setting before = yaml("layers: [{units: 1}, {units: 2}]\nname: iris\n");
  const Setting after = before.with("data.csv", flag("b.csv")).with("layers.1.units", flag("3"));
  const Setting csv = at(at(after, "data"), "csv");
  CHECK(csv.path() == "b.csv");
  CHECK_REFUSED(csv.number(), "--set: data.csv: expected");
  CHECK(at(at(after, "layers").items()[1], "units").text() == "3");
  CHECK(at(at(before, "layers").items()[1], "units").text() == "2");

  CHECK(at(before.with("layers.2", flag("{units: 4}")), "layers").items().size() == 3);
  CHECK(at(before.with("layers.0", flag("null")), "layers").items().size() == 1);
  CHECK(before.with("name", flag("")).entries().size() == 1);
  CHECK(before.with("absent.key", flag("~")).entries().size() == 2);

  CHECK_REFUSED(before.with("layers.3.units", flag("1")), "layers is a list of 2");
  CHECK_REFUSED(before.with("layers.first", flag("1")), "counting from 0");
  CHECK_REFUSED(before.with("name.first", flag("1")), "name is 'iris', which has no keys");
  CHECK_REFUSED(before.with("data..csv", flag("1")), "a part of the key is empty");
}

TEST_CASE("an overlay goes map by map, and replaces lists") {
  Section both(yaml("pe: {lanes: 4, sram: 9}\nrules: [a, b]\nname: x\n")
                   .overlaid(flag("{pe: {lanes: 2}, rules: [c], name: null}")));
  CHECK(both.section("pe").require("lanes").origin().source == "--set");
  CHECK(both.section("pe").require("sram").origin().source == "w.yaml");
  CHECK(both.require("rules").items().size() == 1);
  CHECK_FALSE(both.find("name"));
}

}  // namespace
}  // namespace wafersim
