// The links of McCullagh and Nelder (1989), "Generalized Linear Models", and the Cauchy link.

#include <cmath>

#include "base/instances.h"
#include "families/link.h"
#include "families/reference.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "families/links.cc"
#include <hwy/foreach_target.h>

#include "simd/normal-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {
namespace {

/// For a symmetric distribution function, from its smaller tail.
Inverse<Vec> from_tail(Vec eta, Vec tail, Vec density, Vec shortfall) {
  const Mask low = eta < 0.0;
  return {select(low, tail, 1.0 - tail), select(low, 1.0 - tail, tail), density, shortfall};
}

Inverse<Vec> from_mean(Vec mean, Vec slope) { return {mean, 1.0 - mean, slope, 0.0}; }

Vec beyond_deepest(Vec depth) { return max(depth - kDeepest, 0.0); }

struct Identity {
  static constexpr LinkFacts kFacts{.name = "identity", .has_units = true};
  static double apply(double mean) { return mean; }
  static Inverse<Vec> invert(Vec eta) { return from_mean(eta, 1.0); }
  static Vec bend(Vec /*eta*/, Vec /*mean*/) { return 0.0; }
};

struct Sqrt {
  static constexpr LinkFacts kFacts{.name = "sqrt", .means = {0, kInfinity}, .has_units = true};
  static double apply(double mean) { return std::sqrt(mean); }
  static Inverse<Vec> invert(Vec eta) { return from_mean(square(eta), 2.0 * eta); }
  static Vec bend(Vec eta, Vec /*mean*/) { return 1.0 / eta; }
};

struct Reciprocal {
  static constexpr LinkFacts kFacts{.name = "inverse", .has_units = true};
  static double apply(double mean) { return 1 / mean; }
  static Inverse<Vec> invert(Vec eta) {
    const Vec mean = 1.0 / eta;
    return from_mean(mean, -square(mean));
  }
  static Vec bend(Vec /*eta*/, Vec mean) { return -2.0 * mean; }
};

struct InverseSquare {
  static constexpr LinkFacts kFacts{
      .name = "inverse-square", .means = {0, kInfinity}, .has_units = true};
  static double apply(double mean) { return 1 / (mean * mean); }
  static Inverse<Vec> invert(Vec eta) {
    const Vec mean = 1.0 / sqrt(eta);
    return from_mean(mean, -0.5 * mean * square(mean));
  }
  static Vec bend(Vec /*eta*/, Vec mean) { return -1.5 * square(mean); }
};

struct Log {
  static constexpr LinkFacts kFacts{.name = "log", .means = {0, kInfinity}};
  static double apply(double mean) { return std::log(mean); }
  static Inverse<Vec> invert(Vec eta) {
    const Vec mean = exp(max(eta, -kDeepest));
    return {mean, 1.0 - mean, mean, beyond_deepest(-eta)};
  }
  static Vec bend(Vec /*eta*/, Vec /*mean*/) { return 1.0; }
};

struct Logit {
  static constexpr LinkFacts kFacts{.name = "logit", .means = {0, 1}};
  static double apply(double mean) { return std::log(mean) - std::log1p(-mean); }
  static Inverse<Vec> invert(Vec eta) {
    const Vec odds = exp(-min(abs(eta), kDeepest));
    const Vec tail = odds / (1.0 + odds);
    return from_tail(eta, tail, tail * (1.0 - tail), beyond_deepest(abs(eta)));
  }
  static Vec bend(Vec /*eta*/, Vec mean) { return 1.0 - (2.0 * mean); }
};

struct Probit {
  static constexpr LinkFacts kFacts{.name = "probit", .means = {0, 1}};
  static double apply(double mean) { return Reference().quantile(mean); }
  static Inverse<Vec> invert(Vec eta) {
    const Vec size = min(abs(eta), 1e10);  // the tail is 0 long before
    const Vec depth = 0.5 * (square(size) + kLogTwoPi);
    const Vec density = exp(-min(depth, kDeepest));
    return from_tail(eta, density * mills_ratio(size), density, beyond_deepest(depth));
  }
  static Vec bend(Vec eta, Vec /*mean*/) { return -eta; }
};

struct Cauchit {
  static constexpr LinkFacts kFacts{.name = "cauchit", .means = {0, 1}};
  static double apply(double mean) { return Reference(1).quantile(mean); }
  static Inverse<Vec> invert(Vec eta) {
    const Vec tail = atan(1.0 / max(abs(eta), 1e-300)) * (1 / kPi);
    return from_tail(eta, tail, (1 / kPi) / (1.0 + square(eta)), 0.0);
  }
  static Vec bend(Vec eta, Vec /*mean*/) { return -2.0 * eta / (1.0 + square(eta)); }
};

struct ComplementaryLogLog {
  static constexpr LinkFacts kFacts{.name = "cloglog", .means = {0, 1}};
  static double apply(double mean) { return std::log(-std::log1p(-mean)); }
  static Inverse<Vec> invert(Vec eta) {
    const Vec rate = hazard(eta);
    const Vec survival = exp(-min(rate, kDeepest));
    // Where 1 - exp(-rate) would cancel, its series needs fewer terms than a second exponential.
    constexpr std::array kSeries{1.0,       -1.0 / 2,   1.0 / 6,    -1.0 / 24,
                                 1.0 / 120, -1.0 / 720, 1.0 / 5040, -1.0 / 40320};
    const Vec mean = select(rate < 0.04, rate * polynomial(rate, kSeries), 1.0 - survival);
    return {mean, survival, rate * survival, beyond_deepest(max(-eta, rate))};
  }
  static Vec bend(Vec eta, Vec /*mean*/) { return 1.0 - hazard(eta); }
  static Vec hazard(Vec eta) { return exp(clamp(eta, -kDeepest, 100.0)); }
};

template <class Formulas>
class VectorLink final : public Link {
 public:
  VectorLink() : Link(Formulas::kFacts) {}

  [[nodiscard]] double apply(double mean) const override { return Formulas::apply(mean); }
  HWY_FLATTEN void invert(std::span<const double> eta, Inverse<double*> out) const override {
    for_lanes(eta.size(), [=](Lanes at) HWY_ATTR {
      const Inverse<Vec> inverse = Formulas::invert(at(eta.data()));
      at.put(out.mean, inverse.mean);
      at.put(out.complement, inverse.complement);
      at.put(out.slope, inverse.slope);
      at.put(out.shortfall, inverse.shortfall);
    });
  }
  void bend(const double* eta, const double* mean, std::span<double> out) const override {
    fill(out, [=](Lanes at) HWY_ATTR { return Formulas::bend(at(eta), at(mean)); });
  }
};

template <class... Formulas>
std::span<const Link* const> list_of() {
  return instances<Link, VectorLink<Formulas>...>();
}

std::span<const Link* const> list_links() {
  return list_of<Identity, Sqrt, Reciprocal, InverseSquare, Log, Logit, Probit, Cauchit,
                 ComplementaryLogLog>();
}

}  // namespace
}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace expfam {

HWY_EXPORT(list_links);

std::span<const Link* const> links() { return HWY_DYNAMIC_DISPATCH(list_links)(); }

}  // namespace expfam
#endif
