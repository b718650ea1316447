#include "base/csv.h"

#include <fmt/format.h>
#include <rapidcheck.h>

#include "tests/support/refusal.h"

namespace wafersim {
namespace {

CsvTable csv(std::string_view text) { return CsvTable::parse(text, "t.csv"); }

TEST_CASE("a table reads the same however a spreadsheet saved it") {
  const std::string_view forms[] = {
      "length,width,kind\n5.1,1200,a b\n-0.25,3,c\n",
      "\uFEFFlength,width,kind\r\n5.1,1200,a b\r\n-0.25,3,c",
      "length,width,kind\r5.1,1200,a b\r-0.25,3,c\r",
      "length;width;kind\n5,1;1.200;a b\n-0,25;3;c\n",
      "length\twidth\tkind\n5,1\t1 200\ta b\n\u22120,25\t3\tc\n",
      "\"length\",\"width\",\"kind\"\n\"5.1\",\"1,200\",\"a b\"\n\"-.25\",\"+3\",\"c\"\n",
      " length , width,kind\u00A0\n 5.1 ,1.2E+03, \"a\u00A0b\" \n-0.25,\t3,c\n",
      "Flowers\n\nlength,width,kind\n\n5.1,1200,a b\n,,\n-0.25,3,c\n\n\n",
      "Flowers,,\n,,\nlength,width,kind\n5.1,1200,a b\n-0.25,3,c\n",
      "# measured in May, by hand, twice\nlength,width,kind\n5.1,1200,a b\n-0.25,3,c\n",
      "length|width|kind\n5,1|1200|a b\n-0,25|3|c\n",
      "length  width kind\n   5.1 12e2  \"a b\" \n -0.25    3   c\n",
      "sep=;\nlength;width;kind\n5.1;1200;a b\n-0.25;3;c\n",
      ",length,width,kind,\n,5.1,1200,a b,\n,-0.25,3,c\n",
  };
  for (const std::string_view form : forms) {
    CAPTURE(std::string(form));
    const CsvTable table = csv(form);
    REQUIRE(table.columns() == std::vector<std::string>{"length", "width", "kind"});
    REQUIRE(table.rows() == 2);
    CHECK(table.number(0, 0) == 5.1);
    CHECK(table.number(0, 1) == 1200);
    CHECK(table.cell(0, 2) == "a b");
    CHECK(table.number(1, 0) == -0.25);
    CHECK(table.number(1, 1) == 3);
  }
}

TEST_CASE("quoted cells come back as they were written") {
  const auto cell = rc::gen::map(
      rc::gen::container<std::string>(rc::gen::elementOf(std::string("a1,;\t\"\n\r "))),
      [](const std::string& inside) { return "<" + inside + ">"; });
  CHECK(rc::check([&] {
    const auto cells = *rc::gen::container<std::vector<std::string>>(6, cell);
    const char separator = *rc::gen::element(',', ';', '\t');
    std::string text = fmt::format("x{}y\n", separator);
    for (size_t i = 0; i < cells.size(); ++i) {
      text += '"';
      for (const char c : cells[i]) text.append(c == '"' ? 2 : 1, c);
      text += {'"', i % 2 == 0 ? separator : '\n'};
    }
    const CsvTable table = csv(text);
    RC_ASSERT(table.rows() == 3U);
    for (size_t i = 0; i < cells.size(); ++i) RC_ASSERT(table.cell(i / 2, i % 2) == cells[i]);
  }));
}

TEST_CASE("a first row of numbers is data") {
  const CsvTable bare = csv("5.1,3.5,setosa\n4.9,3.0,setosa\n");
  CHECK_FALSE(bare.has_header());
  CHECK(bare.rows() == 2);
  CHECK(bare.find_column("2") == 2);
  CHECK(csv("0,1,2,label\n5,6,7,a\n").has_header());
  CHECK(csv(",x\n0,5\n1,6\n").columns() == std::vector<std::string>{"", "x"});
  CHECK(csv("x\n1\n2\n").rows() == 2);
}

TEST_CASE("a column is found by its name, loosely if need be") {
  const CsvTable table = csv("Petal Length,x,X,y,y\n1,2,3,4,5\n");
  CHECK(table.find_column("petal_length") == 0);
  CHECK(table.find_column("X") == 2);
  CHECK_FALSE(table.find_column("z"));
  CHECK_REFUSED(table.find_column("y"), "t.csv:1: two columns are named 'y'");
}

TEST_CASE("a faulty table is refused by line") {
  CHECK_REFUSED(csv("a,b,c\n1,\"two\nlines\",3\n\n4,5\n"),
                "t.csv:5: this row has 2 cells, but line 1 has 3");
  CHECK_REFUSED(csv("a,b\n1,2\n3,4,5\n"), "t.csv:3: this row has 3 cells");
  CHECK_REFUSED(csv("a,b\n1,\"2\n3,4\n"), "t.csv:2: a quoted cell");
  CHECK_REFUSED(csv("\n,,\n"), "t.csv: is empty");
  CHECK_REFUSED(csv(std::string_view("a\0,\0b\0", 6)), "is not UTF-8 text");
}

TEST_CASE("empty cells after the header cost the rows nothing") {
  constexpr size_t kMany = 300'000;
  std::string text = "a,b" + std::string(kMany, ',') + '\n';
  for (size_t row = 0; row < kMany; ++row) text += "1,2\n";
  const CsvTable table = csv(text);
  CHECK(table.columns().size() == 2);
  CHECK(table.rows() == kMany);
}

TEST_CASE("rows that end early cost nothing for the cells that they lack") {
  constexpr size_t kMany = 300'000;
  std::string text = "a;b" + std::string(kMany, ';') + "\n1;2";
  for (size_t column = 0; column < kMany; ++column) text += ";note";
  for (size_t row = 0; row < kMany; ++row) text += "\n3;4,5";
  const CsvTable table = csv(text);
  CHECK(table.cell(0, kMany + 1) == "note");
  CHECK(table.cell(1, 2).empty());
  CHECK(table.number(kMany, 1) == 4.5);
}

TEST_CASE("a number with an exponent has no grouped digits") {
  const CsvTable mixed = csv("a;b;c\n0,5;1.500e-3;2,250E+3\n");
  CHECK(mixed.number(0, 1) == 1.5e-3);
  CHECK(mixed.number(0, 2) == 2250);
}

TEST_CASE("a cell that is not clearly a number is refused") {
  for (const char* wrong : {"", "NA", "nan", "inf", "5 cm", "1.2.3", "1 23", "--1", "1e999"}) {
    CAPTURE(wrong);
    CHECK_REFUSED(csv(fmt::format("a,b\n1,{}\n", wrong)).number(0, 1),
                  "t.csv:2: column 'b': expected a finite number");
  }
  CHECK_REFUSED(csv("a;b\n1;1,234\n").number(0, 1), "'1,234' may mean 1234 or 1.234");
  CHECK(csv("a;b\n0,125;1,234\n").number(0, 1) == 1.234);
  CHECK(csv("a,b\n1,1.234\n").number(0, 1) == 1.234);
}

}  // namespace
}  // namespace wafersim
