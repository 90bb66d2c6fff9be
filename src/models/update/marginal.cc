// The trapezoid rule, in coordinates that are unbounded, centred on the mode, scaled by the
// curvature and stretched by sinh. For a smooth integrand its error then squares as the step
// halves.

#include "models/update/marginal.h"

#include <algorithm>
#include <cmath>

#include "base/constants.h"
#include "families/domains.h"
#include "linalg/products.h"
#include "linalg/vectors.h"
#include "solve/roots.h"

namespace expfam {
namespace {

/// The grid reaches sinh of this many standard deviations.
constexpr double kReach = 6;
constexpr double kHalfAngle = kPi / (2 * kReach);
constexpr std::size_t kFewestSteps = 128;
constexpr std::size_t kMostSteps = 1024;
/// Between the sums over all nodes and over every other one.
constexpr double kTolerance = 1e-6;

/// One parameter, along a line.
struct Path {
  Domain domain;
  bool angle;
  double centre;
  /// Of the parameter, its logarithm or its logit.
  double scale = 1;

  [[nodiscard]] bool chance() const {
    return domain == Domain::kChance || domain == Domain::kPositiveChance;
  }
  /// The parameter's change for a unit of that coordinate.
  [[nodiscard]] double unit(double x) const {
    return domain == Domain::kReal ? 1 : chance() ? x * (1 - x) : x;
  }
  [[nodiscard]] double at(double t) const {
    if (angle) return centre + (2 * std::atan(squeeze() * std::tan(kHalfAngle * t)));
    const double u = scale * std::sinh(t);
    return domain == Domain::kReal ? centre + u
           : chance()              ? 1 / (1 + ((1 - centre) / centre * std::exp(-u)))
                                   : centre * std::exp(u);
  }
  [[nodiscard]] double log_stretch(double t) const {
    if (!angle) return std::log(scale * std::cosh(t));
    const double length =
        std::hypot(std::cos(kHalfAngle * t), squeeze() * std::sin(kHalfAngle * t));
    const double ends = std::abs(t) < kReach ? 1 : 2;  // both are the same angle
    return std::log(2 * kHalfAngle * squeeze() / (ends * length * length));
  }
  /// An angle's grid goes once round the circle, and is this much finer at the centre.
  [[nodiscard]] double squeeze() const { return std::min(1.0, 2 * scale); }
};

void add_share(double share, const Vector& from, Vector& to) {
  if (!(share > 0) || from.empty()) return;
  to.resize(from.size());
  add_scaled(share, from, to.data());
}

class Integrator {
 public:
  Integrator(const Family& family, const std::vector<std::size_t>& order, const Loss& loss,
             double count, bool for_means)
      : family_(family), order_(order), loss_(loss), count_(count), for_means_(for_means) {}

  Marginal run(Values values) {
    values.resize(family_.facts().parameters.size());
    for (const std::size_t k : order_) {
      if (family_.facts().parameters[k].domain == Domain::kNonNegative)
        values[k][0] = std::max(values[k][0], 1 / std::sqrt(count_));
    }
    const Path outer = path_from(values, 0);
    for (std::size_t steps = kFewestSteps / (for_means_ ? 2 : 1); steps <= kMostSteps; steps *= 2) {
      const double step = 2 * kReach / double(steps);
      std::array<Vector, 2> logs{Vector(steps + 1),
                                 Vector(steps + 1)};  // with all inner nodes, and with half
      std::vector<Vector> means(steps + 1);
      for (const int side : {1, -1}) {
        Values moving = values;  // each inner search starts from its neighbour's end
        for (int k = side < 0 ? 1 : 0; k <= int(steps / 2); ++k) {
          const std::size_t node = (steps / 2) + (side * k);
          const double t = step * side * k;
          moving[order_[0]] = {outer.at(t)};
          const bool spent = k > 1 && logs[0][node - side] < logs[0][steps / 2] - 60 &&
                             logs[0][node - side] <= logs[0][node - (2 * side)];
          const std::array inner =
              spent ? std::array{-kInfinity, -kInfinity} : across(moving, step, means[node]);
          for (std::size_t half = 0; half < 2; ++half)
            logs[half][node] = inner[half] + outer.log_stretch(t) + std::log(step);
        }
      }
      const double top = std::ranges::max(logs[0]);
      Vector masses =
          for_entries(1, steps + 1, [&](auto, auto k) { return std::exp(logs[0][k] - top); });
      const double total = sum_of(masses);
      const double coarse = 2 * sum_of(for_entries(1, (steps / 2) + 1, [&](auto, auto k) {
                              return std::exp(logs[1][2 * k] - top);
                            }));
      // Where doubles end, nothing may be left.
      const auto alive = [](double mass) { return mass > 0; };
      const double cut = *std::ranges::find_if(masses, alive) +
                         *std::find_if(masses.rbegin(), masses.rend(), alive);
      if (!(std::abs(coarse - total) < kTolerance * total) ||
          (cut > kTolerance * total * step && !outer.angle))
        continue;
      Vector overall;
      for (std::size_t k = 0; k <= steps; ++k) add_share(masses[k] / total, means[k], overall);
      return {top + std::log(total),
              [outer, step](double node) { return outer.at((node * step) - kReach); },
              scaled(1 / total, masses), overall};
    }
    throw NoAnswerError(
        "the canonical prior or posterior is too diffuse to be normalised accurately; give the "
        "prior a larger count");
  }

 private:
  /// In the parameters' logarithms, logits or selves.
  [[nodiscard]] double log_density(const Parameters& p) const {
    Values values = p.values(family_.facts().parameters.size());
    std::vector<Vector> slopes;
    for (const std::size_t k : order_) {
      constexpr double kStep = 1e-4;
      const double x = values[k][0];
      const Path path{family_.facts().parameters[k].domain, false, x, 1};
      const bool plain = path.domain == Domain::kReal && family_.facts().space != Space::kCircle;
      const double step = plain ? kStep * (1 + std::abs(x)) : kStep;
      values[k] = {path.at(std::asinh(step))};
      Vector slope = family_.natural(values);
      values[k] = {path.at(std::asinh(-step))};
      add_scaled(-1, family_.natural(values), slope.data());
      values[k] = {x};
      slopes.push_back(scaled(0.5 / step, slope));
    }
    const Vector& a = slopes[0];
    const double volume = slopes.size() == 1
                              ? std::sqrt(dot(a, a.data()))
                              : std::abs((a[0] * slopes[1][1]) - (a[1] * slopes[1][0]));
    const double value = std::log(volume) - (count_ * loss_.value(p));
    return value < kInfinity ? value : -kInfinity;
  }

  /// Moves the parameters from the `first` in the order on to their mode, and gives that one's
  /// path.
  Path path_from(Values& values, std::size_t first) const {
    std::vector<bool> held(values.size(), true);
    for (std::size_t j = first; j < order_.size(); ++j) held[order_[j]] = false;
    const std::size_t k = order_[first];
    const double weight = std::max(count_, 1.0);
    Values found = values;
    const Loss loss{
        [&](const Parameters& p) { return -log_density(p) / weight; },
        [&](const Parameters& p) { return 1e4 + (loss_.cancelling ? loss_.cancelling(p) : 0); }};
    const Values deviations = minimise_loss(family_, found, held, loss);
    if (log_density(found) > log_density(values)) values = found;
    Path path{family_.facts().parameters[k].domain,
              family_.facts().space == Space::kCircle && k == 0, values[k][0]};
    if (!deviations.empty())
      path.scale = deviations[k][0] / std::sqrt(weight) / path.unit(path.centre);
    return path;
  }

  /// The logarithm of the integral over the second parameter, from all nodes and from half.
  std::array<double, 2> across(Values& values, double step, Vector& means) const {
    Vector here;
    const auto at = [&](Values member) {
      if (!complete(family_, member).empty()) return -kInfinity;
      if (for_means_) {
        here = family_.natural(member);
        here.push_back(loss_.value(member));
      }
      return log_density(member);
    };
    if (const double alone = at(values); order_.size() == 1 || alone == -kInfinity) {
      means = here;
      return {alone, alone};
    }
    const Path inner = path_from(values, 1);
    const double top = at(values);
    std::array<double, 2> sums{};
    Values moving = values;
    const int reach = int(kReach / step);
    for (const int side : {-1, 1}) {
      for (int k = side < 0 ? 1 : 0; k <= reach; ++k) {
        moving[order_[1]] = {inner.at(step * side * k)};
        const double term = step * std::exp(at(moving) - top + inner.log_stretch(step * k));
        sums = {sums[0] + term, sums[1] + (k % 2 == 0 ? 2 * term : 0)};
        add_share(term, here, means);
        if (term < 1e-18 * sums[0]) break;
      }
    }
    means = scaled(1 / sums[0], means);
    return {top + std::log(sums[0]), top + std::log(sums[1])};
  }

  const Family& family_;
  const std::vector<std::size_t>& order_;
  const Loss& loss_;
  double count_;
  bool for_means_;
};

}  // namespace

double Marginal::density(double value) const {
  const auto last = double(masses.size() - 1);
  if (!(value > parameter(0) && value < parameter(last))) return 0;
  const double place = find_root([&](double s) { return parameter(s) - value; }, 0, last);
  // A parabola through the logarithms at the nearest three nodes.
  const double middle = std::clamp(std::round(place), 1.0, last - 1);
  const auto log_at = [&](double node) { return std::log(masses[std::size_t(node)] + kSmallest); };
  const auto [below, at, above] =
      std::array{log_at(middle - 1), log_at(middle), log_at(middle + 1)};
  const double s = place - middle;
  return std::exp(at + (s * (above - below) / 2) + (s * s * (above + below - (2 * at)) / 2)) *
         0.02 / (parameter(place + 0.01) - parameter(place - 0.01));
}

Credible Marginal::credible(std::string name, double level) const {
  const auto expect = [&](const auto& function) {
    double sum = 0;
    for (std::size_t k = 0; k < masses.size(); ++k)
      sum += masses[k] > 0 ? masses[k] * function(parameter(double(k))) : 0;
    return sum;
  };
  const double mean = expect(std::identity());
  // The integral of the cubic through four nodes around each step.
  const auto mass = [&](std::ptrdiff_t k) {
    return k >= 0 && k < std::ssize(masses) ? masses[k] : 0;
  };
  const auto part = [&](std::ptrdiff_t k, double s) {
    const double s2 = s * s;
    return (mass(k - 1) * -s2 * (s - 2) * (s - 2) / 24) +
           (mass(k) * s * ((s2 * ((3 * s) - 8)) - (6 * s) + 24) / 24) +
           (mass(k + 1) * s2 * ((s * (4 - (3 * s))) + 12) / 24) +
           (mass(k + 2) * s2 * (s2 - 2) / 24);
  };
  const auto quantile = [&](double left) {
    std::ptrdiff_t k = 0;
    for (; k + 2 < std::ssize(masses) && left > part(k, 1); ++k) left -= part(k, 1);
    return parameter(double(k) + find_root([&](double s) { return part(k, s) - left; }, 0, 1));
  };
  return {std::move(name),
          mean,
          std::sqrt(expect([&](double x) { return (x - mean) * (x - mean); })),
          quantile(0.5),
          quantile((1 - level) / 2),
          quantile((1 + level) / 2)};
}

Marginal integrate_belief(const Family& family, const Values& centre,
                          const std::vector<std::size_t>& order, const Loss& loss, double count,
                          bool for_means) {
  return Integrator(family, order, loss, count, for_means).run(centre);
}

}  // namespace expfam
