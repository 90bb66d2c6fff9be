#include "expfam/glm.h"

#include <cmath>
#include <thread>

#include "base/text.h"
#include "models/glm/memory_rows.h"
#include "support.h"

namespace expfam {
namespace {

/// Two numbers, a small and a large factor, and a response for each kind of family.
Table claims(std::size_t rows) {
  const std::vector<double> x = normals(rows, 1);
  const std::vector<double> noise = normals(rows, 2);
  std::mt19937_64 random(3);
  std::vector<std::string> small;
  std::vector<std::string> large;
  std::array<std::vector<double>, 3> responses;
  for (std::size_t i = 0; i < rows; ++i) {
    small.push_back(compose("s{}", random() % 3));
    large.push_back(compose("l{}", random() % 30));
    const double mean = std::exp(0.1 * x[i]);
    responses[0].push_back(std::bernoulli_distribution(0.4 * mean)(random) ? 1 : 0);
    responses[1].push_back(std::poisson_distribution(4 * mean)(random));
    responses[2].push_back(mean * std::exp(0.2 * noise[i]));
  }
  Table table;
  table.add("x", x).add("z", normals(rows, 4)).add_text("small", small).add_text("large", large);
  return table.add("binary", responses[0]).add("count", responses[1]).add("amount", responses[2]);
}

template <class Test>
void for_every_regression(const Test& test) {
  constexpr std::array kResponses{"amount", "count", "binary"};
  for (const DevianceForm* family : deviance_forms()) {
    for (const std::string& link : family->facts().links) {
      SCOPED_TRACE(family->facts().name + " " + link);
      test(compose("{} ~ x * small + ns(z, 3) + large",
                   kResponses.at(std::size_t(family->facts().support))),
           FitOptions{.family = family->facts().name, .link = link});
    }
  }
}

TEST(Fit, IsBitIdenticalOnAnyNumberOfThreads) {
  const Table table = claims(70'000);
  for_every_regression([&](const std::string& formula, FitOptions options) {
    options.control.threads = 1;
    const std::string alone = fit(formula, table, options).model.to_bytes();
    for (const int threads : {2, 7}) {
      options.control.threads = threads;
      EXPECT_TRUE(fit(formula, table, options).model.to_bytes() == alone) << threads << " threads";
    }
  });
}

void expect_same(const Fit& fit, const Fit& scalar, double tolerance) {
  EXPECT_NEAR(fit.log_likelihood / scalar.log_likelihood, 1, 1e-11);
  EXPECT_NEAR(fit.null_deviance / scalar.null_deviance, 1, 1e-12);
  for (std::size_t j = 0; j < fit.estimate.size(); ++j) {
    EXPECT_NEAR(fit.estimate[j], scalar.estimate[j], tolerance * scalar.std_error[j]);
    EXPECT_NEAR(fit.std_error[j] / scalar.std_error[j], 1, tolerance);
  }
}

TEST(Fit, EveryInstructionSetAgreesWithTheScalarOne) {
  const Table table = claims(3001);
  for_every_regression([&](const std::string& formula, const FitOptions& options) {
    std::vector<Fit> fits;
    on_every_target([&] {
      fits.push_back(fit(formula, table, options));
      expect_same(fits.back(), fits.front(), 1e-9);
    });
  });
}

TEST(Fit, AWideArrayAgreesOnEveryInstructionSetAndNumberOfThreads) {
  constexpr std::size_t kRows = 16'001;
  constexpr std::size_t kColumns = 173;
  std::vector<double> y = normals(kRows, 1);
  for (double& value : y) value = value > 0 ? 1 : 0;
  const Arrays arrays{Predictors::by_rows(normals(kRows * kColumns, 2), kRows, kColumns), y};
  std::vector<Fit> fits;
  on_every_target([&] {
    fits.push_back(fit_arrays(arrays, {.family = "binomial", .control = {.threads = 1}}));
    expect_same(fits.back(), fits.front(), 3e-7);  // its information is formed in single precision
    EXPECT_EQ(fit_arrays(arrays, {.family = "binomial", .control = {.threads = 7}}).std_error,
              fits.back().std_error);
  });
}

TEST(Fit, StopsWhenAsked) {
  const std::stop_source source;
  int calls = 0;
  const Control control{.stop = source.get_token(), .progress = [&](const Progress& progress) {
                          if (progress.stage == "fitting" && ++calls == 2) source.request_stop();
                        }};
  EXPECT_THROW(fit("count ~ x + large", claims(1000), {.family = "poisson", .control = control}),
               Stopped);
}

TEST(Model, PredictsFromManyThreadsAtOnce) {
  const Table table = claims(500);
  const Model model = fit("count ~ poly(x, 2) + small", table, {.family = "poisson"}).model;
  const std::vector<double> expected = model.predict(table).conf_high;
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int k = 0; k < 4; ++k) {
    threads.emplace_back([&] { EXPECT_EQ(model.predict(table).conf_high, expected); });
  }
}

TEST(Model, AFileOfFormatVersionOneStillOpens) {
  // y ~ g + poly(x, 2) + I(2 * x) on tests/data/format-1.csv: it has constants, aliasing and
  // separation.
  const Model saved = Model::load(EXPFAM_TEST_DATA "/format-1.json");
  const auto data = read_csv(EXPFAM_TEST_DATA "/format-1.csv");
  const Fit fresh = fit("y ~ g + poly(x, 2) + I(2 * x)", *data, {.family = "poisson"});
  const auto reworded = [](Fit result) {  // a file keeps the words that its warnings had
    for (Warning& warning : result.warnings) warning.message = warning.code;
    return to_text(result);
  };
  EXPECT_EQ(reworded(Fit(saved)), reworded(fresh));
  EXPECT_THAT(saved.predict(*data).conf_low, Pointwise(testing::NanSensitiveDoubleNear(1e-6),
                                                       fresh.model.predict(*data).conf_low));
}

TEST(Pass, GivesSeveralPointsTheSumsThatEachHasAlone) {
  constexpr std::size_t kRows = 301;
  constexpr std::size_t kWidth = 29;
  std::vector<double> x(kRows * kWidth);
  std::vector<double> y(kRows);
  for (std::size_t k = 0; k < x.size(); ++k) x[k] = std::sin(double(k * k));
  for (std::size_t i = 0; i < kRows; ++i) y[i] = double(i % 3);
  const DesignMatrix design{.rows = kRows,
                            .columns = kWidth + 1,
                            .intercept = true,
                            .dense = {{{}, 0}},
                            .array = ArrayBlock{kWidth, x}};
  const Observations observations{.response = y};
  const Regression regression = choose_regression("poisson", nullptr, "");
  const GlmLikelihood likelihood(regression);
  const Control control;
  const auto rows = memory_rows(design, observations, likelihood, control);
  PassRequest all;
  std::vector<double> scores;
  std::vector<double> deviances;
  PassSums sums;
  for (int point = 0; point < 7; ++point) {
    PassRequest one;
    for (std::size_t j = 0; j <= kWidth; ++j)
      one.parameters.push_back(std::cos(double(j * point)) / 10);
    all.parameters.insert(all.parameters.end(), one.parameters.begin(), one.parameters.end());
    rows->sum(one, sums);
    scores.insert(scores.end(), sums.score.begin(), sums.score.end());
    deviances.push_back(sums.totals.deviance);
  }
  rows->sum(all, sums);
  EXPECT_THAT(sums.score, Pointwise(testing::DoubleNear(1e-10), scores));
  for (std::size_t k = 0; k < deviances.size(); ++k)
    EXPECT_NEAR(sums.points[k].deviance, deviances[k], 1e-10);
}

}  // namespace
}  // namespace expfam
