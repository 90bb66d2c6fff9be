// What is derived for a family that states only its canonical form.

#include "expfam/divergence.h"
#include "expfam/estimate.h"
#include "families/members.h"

namespace expfam {
namespace {

template <int kForgotten = 0, Role kRole = Role::kPlain>
struct OwnNormal {
  double mean;
  double sd;

  static FamilyFacts facts() {
    return {.title = "OwnNormal",
            .parameters = {{"mean", Domain::kReal, kRole}, {"sd", Domain::kPositive}}};
  }
  [[nodiscard]] Interval support() const { return {}; }
  [[nodiscard]] std::array<double, 2> statistics(double x) const { return {x, x * x}; }
  [[nodiscard]] double log_base(double /*x*/) const { return kForgotten; }
  [[nodiscard]] std::array<double, 2> natural() const {
    return {mean / (sd * sd), -0.5 / (sd * sd)};
  }
  [[nodiscard]] double log_partition() const {
    return (mean * mean / (2 * sd * sd)) + std::log(sd) + (kLogTwoPi / 2);
  }
  [[nodiscard]] OwnNormal from_natural(std::array<double, 2> natural) const {
    return {-natural[0] / (2 * natural[1]), std::sqrt(-0.5 / natural[1])};
  }
};

TEST(OwnFamily, AgreesWithTheBuiltInOneWhereverItsBulkLies) {
  const ScalarFamily<OwnNormal<>> family;
  for (const auto& [mean, sd] :
       {std::pair(0.0, 1.0), {30, 1}, {-100, 1}, {3000, 1}, {1e6, 1e6}, {0, 1e-8}}) {
    SCOPED_TRACE(mean);
    const Distribution own(family, {{"", mean}, {"", sd}});
    const Distribution known(find_family("normal"), {{"", mean}, {"", sd}});
    EXPECT_NEAR(own.quantile(0.75), known.quantile(0.75), 1e-7 * sd);
    EXPECT_NEAR(own.logsf(mean + (30 * sd)), known.logsf(mean + (30 * sd)), 1e-7);
    EXPECT_EQ(own.cdf(1e160), 1);
    EXPECT_NEAR(own.variance()[0], sd * sd, 1e-7 * sd * sd);
    EXPECT_LT(divergence(Measure::kTv, own, known).value, 1e-7);
    const Vector x = draws(known, 200, 1);
    const Estimate ours = estimate({x.data(), x.size()}, {.own_family = &family}).fits[0];
    const Estimate theirs = estimate({x.data(), x.size()}, {.family = "normal"}).fits[0];
    EXPECT_NEAR(ours.log_likelihood, theirs.log_likelihood, 1e-5);
    EXPECT_NEAR(ours.std_errors[1].value[0] / theirs.std_errors[1].value[0], 1, 1e-3);
  }
}

TEST(OwnFamily, ADensityThatDoesNotSumToOneHasNoCdf) {
  const ScalarFamily<OwnNormal<1>> family;
  EXPECT_THROW((void)Distribution(family, {{"", 0}, {"", 1}}).cdf(0), NoAnswerError);
}

TEST(OwnFamily, AnEdgeNeedsItsEstimateStated) {
  using Edged = OwnNormal<0, Role::kEdge>;
  EXPECT_THAT(refusal([] { const ScalarFamily<Edged> family; }), HasSubstr("needs start"));
}

}  // namespace
}  // namespace expfam
