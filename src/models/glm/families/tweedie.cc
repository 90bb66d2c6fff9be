// Amounts with the variance dispersion * mean^power. Between the powers 1 and 2, that is the sum of
// a Poisson number of gamma claims.

#include "models/glm/families/tweedie.h"

#include <cmath>
#include <vector>

#include "base/parallel.h"
#include "models/glm/families/list.h"
#include "models/glm/likelihood.h"
#include "simd/special.h"
#include "solve/roots.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "models/glm/families/tweedie.cc"
#include <hwy/foreach_target.h>

#include "simd/gamma-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {
namespace {

class Form final : public DevianceForm {
 public:
  explicit Form(DevianceFacts::Support support)
      : DevianceForm({.name = "tweedie",
                      .support = support,
                      .means = {0, kInfinity},
                      .has_dispersion = true,
                      .weight_is_precision = true,
                      .links = {"log"}}) {}

  /// In terms of e^x - 1 - x, since the constant and linear terms of the usual formula cancel.
  void unit_deviance(const double* y, Means means, std::span<double> out) const override {
    const double q = 2 - means.shape;
    if (q == 1)
      return fill(out,
                  [=](Lanes at) HWY_ATTR { return 2.0 * deviance_part(at(y), at(means.value)); });
    if (q == 0.5) {  // the usual power needs only roots
      return fill(out, [=](Lanes at) HWY_ATTR {
        const Vec root = sqrt(at(means.value));
        const Vec gap = (at(y) - at(means.value)) / (sqrt(at(y)) + root);
        return 4.0 * gap * (gap / root);
      });
    }
    const double inverse = q == 0 ? 0 : 1 / q;
    fill(out, [=](Lanes at) HWY_ATTR {
      const Vec mean = at(means.value);
      const Mask zero = at(y) == 0.0;
      const Vec logarithm = log_ratio(select(zero, mean, at(y)), mean);
      const Vec excess = ((at(y) - mean) / mean) - logarithm;
      const Vec half = (excess - (inverse * exp_excess(q * logarithm))) * (1 / (1 - q));
      return 2.0 * exp(q * log(mean)) * select(zero, inverse, half);
    });
  }
  void variance(Means means, std::span<double> out) const override {
    fill(out, [=](Lanes at) HWY_ATTR {
      const Vec mean = at(means.value);
      return means.shape == 1.5 ? mean * sqrt(mean) : exp(means.shape * log(mean));
    });
  }
  void variance_slope(Means means, std::span<double> out) const override {
    variance(means, out);
    fill(out, [=](Lanes at) HWY_ATTR { return means.shape * at(out.data()) / at(means.value); });
  }
  /// It has no closed form: see `TweedieSizes`.
  void saturated_log_density(const double* /*y*/, const double* /*precision*/,
                             std::span<double> out) const override {
    std::ranges::fill(out, kNaN);
  }
};

RegressionFamily make_tweedie(bool has_zeros) {
  static const Form* const amounts = new Form(DevianceFacts::Support::kAmounts);
  static const Form* const positive = new Form(DevianceFacts::Support::kContinuous);
  const Form* form = has_zeros ? amounts : positive;
  return {
      &form->facts(),
      form,
      make_likelihood<GlmLikelihood>,
      {.name = "power",
       .range = {1, 2},
       .search = {1.01, 1.999},
       .start = 1.5,
       .limit = "gamma",
       .too_low =
           "the responses are counts, or too few to tell; give the power, or use quasipoisson"}};
}

/// log(y p(y)) for that size, and its first two derivatives by the size's logarithm.
std::array<double, 3> sum_series(double size, double power) {
  if (power == 2 || size > 1e12) {  // the gamma's, which is also the limit of many claims
    const Vec shape = size;
    const double slope = first_lane(shape * digamma_gap(shape));
    return {-first_lane(log_gamma_rest(shape)), slope,
            slope - first_lane(square(shape) * trigamma_gap(shape))};
  }
  const double claims = size / (2 - power);
  const double sharpness = 1 / (power - 1);
  // Given y, the number of claims has about this spread. Where it is wide the sum is an integral,
  // for which the trapezoid rule needs few points.
  const double spread = std::sqrt(claims / sharpness);
  const double stride = spread > 6.5 ? spread / 1.3 : 1;
  const double first = std::max(1.0, std::floor(claims - (9 * spread) - 1));
  constexpr std::size_t kMostTerms = 160;
  const auto terms =
      std::min(kMostTerms, std::size_t((claims + (10 * spread) + 16 - first) / stride));
  std::array<double, kMostTerms> counts;
  std::array<double, kMostTerms> logs;
  for (std::size_t k = 0; k < terms; ++k) counts[k] = first + (double(k) * stride);
  Vec top = -kInfinity;
  for_long_lanes(terms, [&](Lanes at) HWY_ATTR {
    const Vec count = at.repeating(counts.data());
    const Vec term = (-sharpness * deviance_part(count, claims)) - log_factorial_rest(count) -
                     log_gamma_rest(count * (sharpness - 1));
    at.put(logs.data(), term);
    top = max(top, term);
  });
  const double largest = lane_max(top);
  std::array sums = zeros<3>();
  for_long_lanes(terms, [&](Lanes at) HWY_ATTR {
    const Vec term = only(at(counts.data()) > 0.0, exp(max(at(logs.data()) - largest, -100.0)));
    const Vec excess = at(counts.data()) - claims;
    sums[0] += term;
    sums[1] += term * excess;
    sums[2] += term * square(excess);
  });
  const double total = lane_sum(sums[0]);
  const double mean = lane_sum(sums[1]) / total;
  const double variance = (lane_sum(sums[2]) / total) - (mean * mean);
  return {largest + std::log(total * stride), sharpness * mean,
          sharpness * ((sharpness * variance) - claims)};
}

}  // namespace
}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace expfam {
namespace {

HWY_EXPORT(make_tweedie);
HWY_EXPORT(sum_series);

/// The series is analytic within pi (power - 1) of the real axis, so in a bin this wide its
/// interpolant is off by about 1e-11.
double bin_width(double power) { return (power - 1) / 2; }

/// Points and weights that give the same sums as the rows.
std::vector<std::pair<double, double>> nodes_of(const TweedieSizes& sizes, double power) {
  constexpr std::size_t kOrder = TweedieSizes::kOrder;
  std::vector<std::pair<double, double>> nodes;
  for (std::size_t node = 0; node < kOrder; ++node) {
    const double angle = kPi * (double(node) + 0.5) / kOrder;
    std::array<double, kOrder> basis{};
    for (std::size_t k = 0; k < kOrder; ++k)
      basis[k] = (k == 0 ? 1 : 2) * std::cos(double(k) * angle) / kOrder;
    for (const auto& [bin, moments] : sizes.moments) {
      nodes.emplace_back(bin_width(power) * (double(bin) + ((1 + std::cos(angle)) / 2)),
                         dot(basis, moments.data()));
    }
  }
  return nodes;
}

}  // namespace

RegressionFamily tweedie_family(bool has_zeros) {
  return HWY_DYNAMIC_DISPATCH(make_tweedie)(has_zeros);
}

void TweedieSizes::add(double power, const double* y, const double* precision,
                       const double* multiplicity, std::size_t count) {
  std::array<RowBlock, 3> lists;
  auto& [logs, log_precisions, copies] = lists;
  std::size_t kept = 0;
  for (std::size_t i = 0; i < count; ++i) {
    logs[kept] = y[i];
    log_precisions[kept] = precision[i];
    copies[kept] = multiplicity[i];
    kept += y[i] * precision[i] * multiplicity[i] > 0 ? 1 : 0;
  }
  log_each({logs.data(), kept});
  log_each({log_precisions.data(), kept});
  log_responses += dot({logs.data(), kept}, copies.data());
  constexpr std::size_t kRecent = 256;  // spares most searches of the map
  std::array<std::pair<std::int64_t, double*>, kRecent> recent{};
  for (std::size_t i = 0; i < kept; ++i) {
    const double place = (log_precisions[i] + ((2 - power) * logs[i])) / bin_width(power);
    const auto bin = std::int64_t(place) - (place < 0 ? 1 : 0);
    auto& [known, sums] = recent[std::size_t(bin) % kRecent];
    if (sums == nullptr || known != bin) sums = moments[known = bin].data();
    const double t = (2 * (place - double(bin))) - 1;
    double term = copies[i];
    double before = term * t;
    for (std::size_t k = 0; k < kOrder; ++k) {
      sums[k] += term;
      before = std::exchange(term, (2 * t * term) - before);
    }
  }
}

void TweedieSizes::add(const TweedieSizes& other) {
  for (const auto& [bin, sums] : other.moments) add_scaled(1, sums, moments[bin].data());
  log_responses += other.log_responses;
}

std::array<double, 3> TweedieSizes::saturated(double power, double log_precision) const {
  std::array<double, 3> sums{-log_responses, 0, 0};
  for (const auto& [log_size, weight] : nodes_of(*this, power)) {
    const std::array series =
        HWY_DYNAMIC_DISPATCH(sum_series)(std::exp(log_size + log_precision), power);
    for (std::size_t k = 0; k < 3; ++k) sums[k] += weight * series[k];
  }
  return sums;
}

double TweedieSizes::log_likelihood(double power, double deviance) const {
  if (moments.empty()) return -deviance / 2;
  if (deviance == 0) return kInfinity;
  double rows = 0;
  for (const auto& [bin, sums] : moments) rows += sums[0];
  double value = 0;
  const auto slope = [&](double log_precision) {
    std::array sums = saturated(power, log_precision);
    for (double& sum : sums) sum -= std::exp(log_precision) * deviance / 2;
    value = sums[0];
    return Slope{sums[1], -sums[2]};
  };
  const double start = std::log(rows / deviance);
  const double first = find_summit(slope, start, {start - 40, start + 40}, 1e-6);
  double best = value;
  // Near a power of 1, the density has a peak for each number of claims, and few rows show that.
  const double width = bin_width(power);
  const int reach = power < 1.2 ? int(std::min(3.0, 6 / std::sqrt(rows)) / width) : 0;
  bool rising = false;
  for (int step = -reach; step <= reach && reach > 0; ++step) {
    const double place = first + (step * width);
    const bool rose = std::exchange(rising, slope(place).rise > 0);
    if (!rose || rising) continue;
    find_summit(slope, place - (width / 2), {place - width, place}, 1e-6);
    best = std::max(best, value);
  }
  return best;
}

}  // namespace expfam
#endif
