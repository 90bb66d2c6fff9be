#include "table/csv.h"

#include <cmath>

#include "base/text.h"
#include "support.h"

namespace expfam {
namespace {

Column read(std::string text, const std::string& name = "x", Reading reading = Reading::kAutomatic,
            const CsvOptions& options = {}) {
  const auto data = open_csv(Bytes::holding(std::move(text)), "'f.csv'", options);
  const std::vector<std::string> names = data->names();
  const auto index = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
  if (index == names.size()) refuse("no such column among {}", list_of(names));
  return data->read(std::vector{ColumnRequest{index, reading}}, {}).columns[0];
}

/// Numbers as they print, text in quotes, booleans in brackets, and ? for missing.
std::string shown(const Column& column) {
  std::vector<std::string> cells;
  for (std::size_t row = 0; row < column.values.size(); ++row) {
    const double value = column.values[row];
    if (column.kind == ColumnKind::kNumber) {
      cells.push_back(std::isnan(value) ? "?" : compose("{}", value));
    } else if (value < 0) {
      cells.emplace_back("?");
    } else {
      const std::string& level = column.levels[std::size_t(value)];
      cells.push_back(column.kind == ColumnKind::kText ? quote(level) : "(" + level + ")");
    }
  }
  return join(cells);
}

TEST(Csv, ReadsOneTableHoweverItWasSaved) {
  for (const char* text : {
           "x,g\n1.5,a\n-2,b\n",
           "\xef\xbb\xbfx,g\r\n1.5,a\r\n-2,b",
           "x,g\r1.5,a\r-2,b\r",
           "g\tx\na\t1.5\nb\t-2\n",
           "x;g\n1,5;a\n-2;b\n",
           "x;g\n1.5;a,b\n-2;b,c\n",
           "sep=;\nTrial, second bench;\n;\nx;g\n1,5;a\n;\n-2;b\n",
           "Title\n\n x , g \n 1.5 , \"a\" \n  \n\"-2\",\"b,\"\"\n\"\n,,\n",
           "\"\",x,g,\n1,+1.5,a,\n2,\u22122,b,,\n",
           "x,g\n\"1,5\",a\n-2e0,b\n",
           "x\n1,5\n-2\n",
       }) {
    EXPECT_EQ(shown(read(text)), "1.5, -2") << text;
  }
}

TEST(Csv, JudgesATypeFromAllCells) {
  const auto cells = [](const std::string& column, Reading reading = Reading::kAutomatic) {
    std::string text = "x;other\n";
    for (const char c : column + "|") text += c == '|' ? ";1\n" : std::string(1, c);
    return shown(read(text, "x", reading));
  };
  EXPECT_EQ(cells("1|NA|NaN|N/A|#N/A|null||nan"), "1, ?, ?, ?, ?, ?, ?, ?");
  EXPECT_EQ(cells("None|NA|Na"), "'None', ?, 'Na'");
  EXPECT_EQ(cells("TRUE|false|True"), "(true), (false), (true)");
  EXPECT_EQ(cells("007|12"), "'007', '12'");
  EXPECT_EQ(cells("1.234|6,8"), "1234, 6.8");
  EXPECT_EQ(cells("1.234|6.8"), "1.234, 6.8");
  EXPECT_EQ(cells("1 234 567,5|2"), "1234567.5, 2");
  EXPECT_EQ(cells("1970-01-03|1970-01-01T18:00:00+06:00|1970/1/2 6:00 PM"), "2, 0.5, 1.75");
  EXPECT_EQ(cells("03/02/1970|13/01/1970"), "33, 12");
  EXPECT_EQ(cells("03/02/1970|01/13/1970"), "60, 12");
  EXPECT_EQ(cells("3 Feb 1970|January 13, 1970"), "33, 12");
  EXPECT_EQ(cells("1|2|3|4+", Reading::kLabels), "'1', '2', '3', '4+'");
  EXPECT_EQ(cells("12345678901234567|12345678901234568", Reading::kLabels),
            "'12345678901234567', '12345678901234568'");
  EXPECT_EQ(cells("1.1|1.10", Reading::kLabels), "'1.1', '1.10'");
  EXPECT_EQ(cells("NA|1.50", Reading::kVerbatim), "'NA', '1.50'");
}

TEST(Csv, TakesItsOwnWordsForMissing) {
  const CsvOptions options{{{"-99", "?"}}};
  EXPECT_EQ(shown(read("x,g\n-99.0,NA\n?,?\n3,\n", "x", Reading::kAutomatic, options)), "?, ?, 3");
  EXPECT_EQ(shown(read("x,g\n-99,NA\n?,?\n3,\n", "g", Reading::kAutomatic, options)), "'NA', ?, ?");
}

TEST(Csv, NamesEachFaultAndItsPlace) {
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"", "'f.csv' is empty"},
           {"x,g\n", "no rows"},
           {"x,g\n1,a\n2\n", "line 3: this row has 1 cell, but the header has 2"},
           {"x,g\n1,a\n2,5,b\n", "line 3: this row has 3 cells"},
           {"x,g,\n1,a,\n2,5,b,\n", "line 3: this row has 3 cells"},
           {"x,g\n1,a\n2,\"b\n3,c\n", "line 3: a quote opens here and is never closed"},
           {"x,g\n1,\"a\n2,\"b\"\n", "line 2: a quote opens here"},
           {"x,g\n1,a\n2,caf\xe9\n", "line 3: this is not UTF-8"},
           {std::string("x\0,\0g\0\n\0", 8), "line 1: this is not UTF-8"},
           {"x,g\n1,a\n2..5,b\n3,c\n", "column 'x' has '2..5' in row 2, among numbers"},
           {"x;g\n1.234;a\n17;b\n", "'1.234' in row 1, and no other cell tells"},
           {"x,g\n\"1,234\",a\n17,b\n", "'1,234' in row 1, and no other cell tells"},
           {"x,g\n01/01/2024,a\n03/04/2024,b\n", "'03/04/2024' in row 2, and no other cell tells"},
           {"x,g\n13/04/24,a\n14/04/24,b\n", "year is ambiguous"},
           {"x\n$1\n$2\n$3\n$4\n$5\n$6\n$7\n", "a sign for its unit"},
       }) {
    EXPECT_THAT(refusal([&] { read(text); }), HasSubstr(message));
  }
}

TEST(Csv, ChunksAgreeWhenQuotedLinesSpanTheirCutsAndATypeChangesLate) {
  constexpr std::size_t kRows = 60'000;
  std::string text = "x,note\n";
  for (std::size_t row = 0; row < kRows; ++row) {
    text += compose("{},\"these look like rows:\n7,a\n8,\"\"b\"\"\n9,c\n10,d\n11,e\n12,f\"\n", row);
  }
  const Column numbers = read(text + "\"1,000.5\",\n");
  ASSERT_EQ(numbers.values.size(), kRows + 1);
  for (std::size_t row = 0; row < kRows; ++row) ASSERT_EQ(numbers.values[row], row);
  EXPECT_EQ(numbers.values[kRows], 1000.5);
  EXPECT_EQ(read(text, "note").levels.size(), 1);
  EXPECT_THAT(refusal([&] { read(text + "5\n"); }),
              HasSubstr(compose("line {}:", (7 * kRows) + 2)));
}

}  // namespace
}  // namespace expfam
