#include "expfam/estimate.h"

#include "expfam/divergence.h"
#include "families/members.h"

namespace expfam {
namespace {

Estimates fit_to(const Family& family, const Vector& x, std::size_t count,
                 std::vector<Argument> fixed = {}, int threads = 0) {
  return estimate(
      {x.data(), count, x.size() / count},
      {.own_family = &family, .fixed = std::move(fixed), .control = {.threads = threads}});
}

/// Its counts, and with `more` one other parameter.
std::vector<Argument> held_of(const Distribution& truth, std::size_t more = Parameters::kMost) {
  std::vector<Argument> fixed;
  const std::vector<Parameter>& parameters = truth.family().facts().parameters;
  for (std::size_t k = 0; k < parameters.size(); ++k) {
    if (parameters[k].domain == Domain::kCount || k == more) fixed.push_back(truth.parameters()[k]);
  }
  return fixed;
}

/// Wilks: twice the log-likelihood ratio is chi-square, and so is not negative.
TEST(Estimate, BeatsTheTruthByAChiSquareAndLiesWithinItsErrors) {
  for_every_family(2, any_family, [](Members& members) {
    constexpr std::size_t kCount = 1500;
    const Distribution truth = members.any(2);
    const Vector x = draws(truth, kCount, 5);
    const double at_truth = sum_of(at_points(truth, Function::kLogPdf, x));
    for (std::size_t more = 0; more <= truth.parameters().size(); ++more) {
      try {
        const Estimate fit = fit_to(members.family, x, kCount, held_of(truth, more)).fits[0];
        RC_ASSERT(mismatch(fit.log_likelihood,
                           sum_of(at_points(fit.distribution, Function::kLogPdf, x))) < 1e-11);
        RC_ASSERT(fit.log_likelihood > at_truth - 1e-8 &&
                  fit.log_likelihood < at_truth + 10 + double(fit.df));
        for (const auto& [name, errors] : fit.std_errors) {
          const auto k =
              std::ranges::find(members.family.facts().parameters, name, &Parameter::name) -
              members.family.facts().parameters.begin();
          for (std::size_t j = 0; j < errors.values.size(); ++j) {
            RC_ASSERT(std::abs(fit.distribution.state().values[k][j] - truth.state().values[k][j]) <
                      7 * errors[j]);
          }
        }
      } catch (const NoAnswerError& error) {
        RC_ASSERT(std::string(error.what()).ends_with("its limit"));
      }
    }
  });
}

TEST(Estimate, SummariesMergeToThatOfTheWhole) {
  for_every_family(5, is_exponential, [](Members& members) {
    const Distribution d = members.any(3, true);
    const Vector x = draws(d, 700, 1);
    const Sample sample{x.data(), 700, x.size() / 700};
    const auto cut = std::size_t(members.uniform(1, 699));
    const auto summarise = [&](const Sample& part) {
      return members.family.summarise(d.state().views, part);
    };
    Summary merged = summarise(sample.part(cut, 700 - cut));
    merged.merge(summarise(sample.part(0, cut)), members.family.facts().gap);
    const Summary whole = summarise(sample);
    const auto near = [](double a, double b) { return mismatch(a, b) < 1e-12; };
    RC_ASSERT(merged.weight == 700 && std::ranges::equal(merged.mean, whole.mean, near) &&
              std::ranges::equal(merged.gap, whole.gap, near));
  });
}

TEST(Estimate, MergingOneRowAtATimeKeepsTheDigitsOfDataFarFromZero) {
  const Family& normal = find_family("normal");
  Summary total;
  for (int k = 0; k < 100'000; ++k) {
    const double x = 1e12 + (k % 4);
    total.merge(normal.summarise({0.0, 1.0}, {&x, 1}), Gap::kSquare);
  }
  EXPECT_EQ(total.mean[0], 1e12 + 1.5);
  EXPECT_NEAR(total.gap[0], 1.25, 1e-11);
}

TEST(Estimate, DoesNotDependOnTheThreads) {
  for (const char* spec :
       {"gamma(2, 3)", "weibull(1.5, 2)", "mvnormal([1, 2], [[2, 1], [1, 3]])"}) {
    const Distribution truth(spec);
    const Vector x = draws(truth, 50'000, 1);
    EXPECT_EQ(to_json(fit_to(truth.family(), x, 50'000, {}, 1)),
              to_json(fit_to(truth.family(), x, 50'000, {}, 3)));
  }
}

TEST(Estimate, FrequenciesCountAsRepeatedRows) {
  const Vector values{0.5, 1.25, 2, 3.5, 9};
  const Vector counts{3, 1, 0, 4, 2};
  Vector repeated;
  for (std::size_t k = 0; k < values.size(); ++k)
    repeated.insert(repeated.end(), std::size_t(counts[k]), values[k]);
  const Estimates weighted = estimate({values.data(), 5, 1, counts.data()});
  const Estimates plain = estimate({repeated.data(), repeated.size()});
  ASSERT_EQ(weighted.fits.size(), plain.fits.size());
  for (std::size_t k = 0; k < plain.fits.size(); ++k) {
    EXPECT_NEAR(weighted.fits[k].bic, plain.fits[k].bic, 1e-9);
    EXPECT_NEAR(weighted.fits[k].std_errors[0].value[0] / plain.fits[k].std_errors[0].value[0], 1,
                1e-6);
  }
}

TEST(Estimate, StopsWhenAsked) {
  const Vector x = draws(Distribution("weibull(2, 1)"), 1000, 1);
  const std::stop_source source;
  source.request_stop();
  EXPECT_THROW(estimate({x.data(), x.size()}, {.control = {.stop = source.get_token()}}), Stopped);
  EXPECT_THROW(simulate(Distribution("normal(0, 1)"), {.control = {.stop = source.get_token()}}),
               Stopped);
}

/// The rate's estimate is n over a gamma, so its bias is rate/(n - 1).
TEST(Simulate, FindsTheKnownBiasAndVarianceOfARate) {
  const Behaviour row =
      simulate(Distribution("exponential(2)"), {.n = {10}, .replicates = 40'000}).results[0];
  EXPECT_NEAR(row.bias, 2.0 / 9, 4 * row.bias_std_error);
  EXPECT_NEAR(row.variance, 400.0 / (81 * 8), 0.03);
  EXPECT_NEAR(row.cramer_rao, 0.4, 1e-9);
  const Distribution sum("gamma(10, 10)");
  EXPECT_NEAR(row.coverage,
              sum.cdf(1 + (1.959964 / std::sqrt(10))) - sum.cdf(1 - (1.959964 / std::sqrt(10))),
              0.005);
}

TEST(Simulate, EveryFamilyReachesTheBoundAndTheNormalInLargeSamples) {
  for (const Family* family : all_families()) {
    SCOPED_TRACE(family->name());
    const Distribution truth = family->name() == "lomax"      ? Distribution("lomax(1.5, 2)")
                               : family->name() == "studentt" ? Distribution("studentt(2, 1, 3)")
                               : family->name() == "mvstudentt"
                                   ? Distribution("mvstudentt(2, [1], [[3]])")
                                   : Members(*family, 4).any(2);
    for (const Behaviour& row : simulate(truth, {.n = {600}, .replicates = 120}).results) {
      EXPECT_THAT(row.risk / row.cramer_rao, DoubleNear(1.2, 0.6)) << row.parameter;
      EXPECT_GT(row.coverage, 0.85);
      EXPECT_LT(row.normal_distance, 0.2);
    }
  }
}

}  // namespace
}  // namespace expfam
