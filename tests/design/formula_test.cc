// Expected columns and values are those of R 4.5's model.matrix, in expfam's spelling.

#include <cmath>

#include "base/constants.h"
#include "base/text.h"
#include "design/frame.h"
#include "design/tile.h"
#include "support.h"

namespace expfam {
namespace {

Table table() {
  Table data;
  data.add("y", {1, 2, 3, 4, 5, 6})
      .add("x", {1, 2, 4, 7, 11, 16})
      .add("z z", {0, 1, 0, 1, kNaN, 1})
      .add_text("a", {"q", "p", "q", "p", "q", "p"})
      .add_text("month", {"01", "02", "09", "10", "11", "12"})
      .add_text("b", {"u", "u", "v", "v", "w", "w"});
  return data;
}

TrainingFrame frame_of(const std::string& formula, const FrameOptions& options = {}) {
  return training_frame(table(), formula, options, {});
}

std::string columns(const std::string& formula) {
  return join(column_names(frame_of(formula).encoding));
}

std::vector<double> last_column(const DesignMatrix& design) {
  const Layout layout(design);
  Tile tile(layout);
  tile.load(0, design.rows);
  std::vector<double> values(design.rows);
  tile.add_product(layout.spread(to_dense({{design.columns - 1, 1}}, design.columns)),
                   values.data());
  return values;
}

std::vector<double> last_column(const std::string& term) {
  return last_column(frame_of("y ~ " + term).design);
}

TEST(Formula, ExpandsAndCodesTermsAsR) {
  EXPECT_EQ(columns("y ~ b:a + a"),
            "(Intercept), a[q], b[v]:a[p], b[w]:a[p], b[v]:a[q], b[w]:a[q]");
  EXPECT_EQ(columns("y ~ a/x - 1"), "a[p], a[q], a[p]:x, a[q]:x");
  EXPECT_EQ(columns("y ~ 0 + x + b + a"), "x, b[u], b[v], b[w], a[q]");
  EXPECT_EQ(columns("y ~ (x + a + b)^2 - x:b - b:a"), "(Intercept), x, a[q], b[v], b[w], x:a[q]");
  EXPECT_EQ(columns("y ~ x %in% a"), "(Intercept), x:a[p], x:a[q]");
  EXPECT_EQ(columns("log(y) ~ . - b - month + offset(x)"), "(Intercept), x, `z z`, a[q]");
  EXPECT_EQ(columns("y ~ -1 + 1 + log( x ) + log(x)"), "(Intercept), log( x )");
  EXPECT_EQ(
      columns("y ~ poly(x, 2) * a"),
      "(Intercept), poly(x, 2)[1], poly(x, 2)[2], a[q], poly(x, 2)[1]:a[q], poly(x, 2)[2]:a[q]");
}

TEST(Formula, OrdersAndNamesLevelsAsR) {
  EXPECT_EQ(columns("y ~ 0 + C(x %% 12)"),
            "C(x %% 12)[1], C(x %% 12)[2], C(x %% 12)[4], C(x %% 12)[7], C(x %% 12)[11]");
  EXPECT_EQ(columns("y ~ relevel(b, 'w')"), "(Intercept), relevel(b, 'w')[u], relevel(b, 'w')[v]");
  EXPECT_EQ(columns("y ~ addNA(`z z`)"), "(Intercept), addNA(`z z`)[1], addNA(`z z`)[NA]");
  EXPECT_THAT(frame_of("y ~ cut(x, c(-Inf, 2, 7.5, 1000))").encoding.shapes[0].levels,
              ElementsAre("(-Inf,2]", "(2,7.5]", "(7.5,1e+03]"));
  EXPECT_THAT(frame_of("y ~ cut(x, 2, right = FALSE)").encoding.shapes[0].levels,
              ElementsAre("[0.985,8.5)", "[8.5,16)"));
}

TEST(Formula, EvaluatesWithRsPrecedenceAndLogic) {
  EXPECT_THAT(last_column("I(-x^2 - 2^-1 * 4)"), ElementsAre(-3, -6, -18, -51, -123, -258));
  EXPECT_THAT(last_column("I(!x > 2 | a == 'p' & x > 10)"), ElementsAre(1, 1, 0, 0, 0, 1));
  EXPECT_THAT(last_column("ifelse(is.na(`z z`), 9, pmin(x, 5, 3))"), ElementsAre(1, 2, 3, 3, 9, 3));
  EXPECT_THAT(last_column("I(b %in% c('u', 'w'))"), ElementsAre(1, 1, 0, 0, 1, 1));
  EXPECT_THAT(last_column("I(`z z` > 0 | x > 8)"), ElementsAre(0, 1, 0, 1, 1, 1));
  EXPECT_THAT(last_column("ifelse(x > 4, 'long', b)"), ElementsAre(0, 0, 1, 0, 0, 0));
  EXPECT_THAT(last_column("I(month < 9 | month %in% 11:12)"), ElementsAre(1, 1, 0, 0, 1, 1));
  EXPECT_THAT(last_column("floor(log(10^y, 10))"), ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_THAT(last_column("I(x >= '1970-01-08')"), ElementsAre(0, 0, 0, 1, 1, 1));
}

TEST(Formula, BasesMatchR) {
  EXPECT_THAT(last_column("poly(x, 2)"),
              Pointwise(DoubleNear(1e-9), {0.4424976789, 0.1896418624, -0.2054453509, -0.5215151215,
                                           -0.4266941903, 0.5215151215}));
  EXPECT_THAT(last_column("bs(x, df = 5)"),
              Pointwise(DoubleNear(1e-9), {0.0000000000, 0.0000000000, 0.0000000000, 0.0000000000,
                                           0.0420810389, 1.0000000000}));
  EXPECT_THAT(last_column("ns(x, df = 3)"),
              Pointwise(DoubleNear(1e-9), {0.0000000000, -0.1476538431, -0.3422642909,
                                           -0.2811101093, 0.1106743122, 0.7463997190}));
}

TEST(Formula, NewRowsUseTheTrainingConstants) {
  Table beyond;
  beyond.add("x", {-3, 20});
  const auto on_new_rows = [&](const std::string& term) {
    return last_column(
        prediction_frame(beyond, frame_of("y ~ " + term).encoding, Unseen::kError, {}).design);
  };
  EXPECT_THAT(on_new_rows("poly(x, 2)"), Pointwise(DoubleNear(1e-9), {1.8226690106, 1.9438290893}));
  EXPECT_THAT(on_new_rows("bs(x, df = 5)"),
              Pointwise(DoubleNear(1e-9), {0.0000000000, 3.5238760582}));
  EXPECT_THAT(on_new_rows("ns(x, df = 3)"),
              Pointwise(DoubleNear(1e-9), {0.6076903819, 1.2774850720}));
}

TEST(Frame, DropsAndCountsIncompleteRowsButNotFilteredOnes) {
  const TrainingFrame frame = frame_of("y ~ `z z` + cut(x, c(1, 5, 20))", {.where = "x != 4"});
  EXPECT_EQ(frame.rows.size(), 3);
  EXPECT_EQ(frame.dropped, 2);
  EXPECT_THAT(frame.warnings[0].message, HasSubstr("1 in 'cut(x, c(1, 5, 20))', 1 in 'z z'"));
}

TEST(Formula, AnErrorPointsAtItsPlace) {
  EXPECT_EQ(refusal([] { frame_of("y ~ a + lgo(x)"); }),
            "there is no function 'lgo'. Did you mean 'log'?\n  y ~ a + lgo(x)\n          ^^^^^^");
  for (const auto& [formula, message] : std::vector<std::pair<std::string, std::string>>{
           {"y ~ x +", "ends where"},
           {"y ~ log(x", "never closed"},
           {"y ~ z z", "backticks"},
           {"x + a", "response ~ terms"},
           {"y ~ X", "Did you mean 'x'?"},
           {"y ~ . - c", "no column 'c'"},
           {"y ~ x + (1 | a)", "no random"},
           {"y ~ 2 * x", "inside I()"},
           {"y ~ a + x > 3", "whole sum"},
           {"y ~ I(1 < x < 5)", "cannot be chained"},
           {"y ~ I(x == 1 | 2)", "%in%"},
           {"y ~ I(x > 2024-06-01)", "date in quotes"},
           {"y ~ I(a > 1)", "needs a number"},
           {"y ~ log(a)", "is text"},
           {"y ~ log(x - 1)", "infinite in row 1, where column 'x' is 1"},
           {"y ~ sqrt(5 - x)", "undefined in row 4"},
           {"y ~ poly(x, 6)", "needs 7 different values"},
           {"y ~ bs(x, dg = 4)", "Did you mean 'df'?"},
           {"y ~ relevel(b, ref = 'U')", "Did you mean 'u'?"},
           {"y ~ a:offset(x)", "interaction"},
           {"y ~ " + std::string(100'000, '('), "nests more than"},
       }) {
    EXPECT_THAT(refusal([&] { frame_of(formula); }), HasSubstr(message));
  }
}

TEST(Formula, RefusesAnExplosionOfTerms) {
  std::vector<std::string> names;
  names.reserve(50);
  for (int k = 0; k < 50; ++k) names.push_back(compose("x{}", k));
  EXPECT_THAT(refusal([&] { parse_formula("y ~ .^12", names); }), HasSubstr("past the limit"));
}

}  // namespace
}  // namespace expfam
