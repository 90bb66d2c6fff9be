// Laws that every family and link obeys, on every instruction set. A new one is tested by being
// listed.

#include <cmath>
#include <numbers>

#include <rapidcheck.h>

#include "families/link.h"
#include "models/glm/regression.h"
#include "support.h"

namespace expfam {
namespace {

using Support = DevianceFacts::Support;

double uniform(double low, double high) {
  return low + ((high - low) * *rc::gen::resize(100, rc::gen::inRange(0, 1'000'000)) / 1e6);
}

/// A mean well inside the range.
double any_mean(Interval range) {
  return std::isfinite(range.upper) ? uniform(0.05, 0.95) : uniform(0.3, 8);
}

bool near(double a, double b, double tolerance) {
  return std::abs(a - b) <= tolerance * (1 + std::abs(b));
}

template <class Function>
double slope_of(const Function& function, double at) {
  constexpr double kStep = 1e-6;
  return (function(at + kStep) - function(at - kStep)) / (2 * kStep);
}

/// One point at a time.
struct Scalar {
  const DevianceForm& family;

  [[nodiscard]] double of_mean(void (DevianceForm::*function)(DevianceForm::Means,
                                                              std::span<double>) const,
                               double mean) const {
    const double complement = 1 - mean;
    double out = 0;
    (family.*function)({&mean, &complement}, {&out, 1});
    return out;
  }
  [[nodiscard]] double variance(double mean) const {
    return of_mean(&DevianceForm::variance, mean);
  }
  [[nodiscard]] double deviance(double y, double mean) const {
    const double complement = 1 - mean;
    double out = 0;
    family.unit_deviance(&y, {&mean, &complement}, {&out, 1});
    return out;
  }
  [[nodiscard]] double density(double y, double mean, double precision) const {
    double saturated = 0;
    family.saturated_log_density(&y, &precision, {&saturated, 1});
    return std::exp(saturated - (precision * deviance(y, mean) / 2));
  }
};

template <class Law>
void for_every_family(const Law& law) {
  on_every_target([&] {
    for (const DevianceForm* family : deviance_forms()) {
      EXPECT_TRUE(rc::check([&] { law(Scalar{*family}); })) << family->facts().name;
    }
  });
}

TEST(DevianceForm, DevianceIsZeroAtTheMeanAndFallsByResidualOverVariance) {
  for_every_family([](const Scalar& f) {
    const double y = any_mean(f.family.facts().means);
    const double mean = any_mean(f.family.facts().means);
    RC_ASSERT(f.deviance(y, y) == 0.0);
    RC_ASSERT(near(slope_of([&](double m) { return f.deviance(y, m); }, mean),
                   -2 * (y - mean) / f.variance(mean), 1e-7));
    RC_ASSERT(near(slope_of([&](double m) { return f.variance(m); }, mean),
                   f.of_mean(&DevianceForm::variance_slope, mean), 1e-7));
  });
}

TEST(DevianceForm, DevianceKeepsItsDigitsNearTheMean) {
  for_every_family([](const Scalar& f) {
    const double mean = std::round(any_mean(f.family.facts().means) * 1024) / 1024;
    constexpr double kResidual = 0x1p-40;
    RC_ASSERT(near(f.deviance(mean + kResidual, mean) * f.variance(mean) / (kResidual * kResidual),
                   1, 1e-10));
  });
}

TEST(DevianceForm, DensityHasMassOneAndTheStatedMeanAndVariance) {
  for_every_family([](const Scalar& f) {
    const DevianceFacts& facts = f.family.facts();
    const double mean = any_mean(facts.means);
    const double precision = facts.support == Support::kCounts ? 1 : std::round(uniform(5, 30));
    std::array<double, 3> moments{};
    const auto add = [&](double y, double width) {
      const double mass = f.density(y, mean, precision) * width;
      moments = {moments[0] + mass, moments[1] + (mass * y),
                 moments[2] + (mass * (y - mean) * (y - mean))};
    };
    for (int k = 0; k <= 400; ++k) {
      const double t = (k - 200) / 20.0;
      if (facts.support == Support::kCounts) add(k, 1);
      if (facts.support == Support::kProportions && k <= precision) add(k / precision, 1);
      if (facts.support != Support::kContinuous) continue;
      std::isinf(facts.means.lower) ? add(mean + t, 0.05)
                                    : add(mean * std::exp(t), mean * std::exp(t) * 0.05);
    }
    RC_ASSERT(near(moments[0], 1, 1e-12));
    RC_ASSERT(near(moments[1], mean, 1e-12));
    RC_ASSERT(near(moments[2], f.variance(mean) / precision, 1e-12));
  });
}

Inverse<double> invert(const Link& link, double eta) {
  Inverse<double> out{};
  link.invert({&eta, 1}, {&out.mean, &out.complement, &out.slope, &out.shortfall});
  return out;
}

TEST(Link, InvertsItselfAndStatesItsDerivatives) {
  on_every_target([] {
    for (const Link* link : links()) {
      EXPECT_TRUE(rc::check([&] {
        const double mean = any_mean(link->facts().means);
        const double eta = link->apply(mean);
        const Inverse<double> at = invert(*link, eta);
        double bend = 0;
        link->bend(&eta, &mean, {&bend, 1});
        RC_ASSERT(near(at.mean, mean, 1e-14));
        RC_ASSERT(near(at.complement, 1 - mean, 1e-14));
        RC_ASSERT(
            near(slope_of([&](double e) { return invert(*link, e).mean; }, eta), at.slope, 1e-7));
        RC_ASSERT(near(slope_of([&](double e) { return invert(*link, e).slope; }, eta),
                       bend * at.slope, 1e-6));
      })) << link->facts().name;
    }
  });
}

TEST(Link, TailsMatchTheCLibraryInLongDouble) {
  using Real = long double;
  const auto lower_tail = [](std::string_view name, Real eta) -> Real {
    if (name == "logit") return 1 / (1 + std::exp(-eta));
    if (name == "probit") return std::erfc(-eta / std::numbers::sqrt2_v<Real>) / 2;
    if (name == "cauchit") return std::atan(-1 / eta) / std::numbers::pi_v<Real>;
    return name == "log" ? std::exp(eta) : -std::expm1(-std::exp(eta));
  };
  on_every_target([&] {
    for (const Link* link : links()) {
      for (int k = 0; k < 230 && !link->facts().has_units; ++k) {
        const double eta = -1e-3 * std::pow(1.05, k) * (link->facts().name == "probit" ? 0.5 : 9);
        const Inverse<double> at = invert(*link, eta);
        const auto expected = static_cast<double>(std::log(lower_tail(link->facts().name, eta)));
        EXPECT_NEAR(std::log(at.mean) - at.shortfall, expected, 2e-15 * (1 - expected))
            << link->facts().name << " at " << eta;
      }
    }
  });
}

}  // namespace
}  // namespace expfam
