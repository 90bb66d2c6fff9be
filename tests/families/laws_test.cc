// Laws that every family obeys, on every instruction set. A new one is tested by being listed.

#include <functional>

#include "expfam/divergence.h"
#include "families/members.h"
#include "families/sample.h"

namespace expfam {
namespace {

/// Points and their weights, for the trapezoid rule over a space of two dimensions or so.
struct Grid {
  Vector points;
  Vector weights;

  void add(const Vector& point, double weight) {
    append(points, point);
    weights.push_back(weight);
  }
};

/// Calls `visit(x, dx)` along the real line, with steps that grow outwards.
void along_line(double step, const std::function<void(double, double)>& visit) {
  for (double t = -3; t <= 3; t += step)
    visit(std::sinh(1.5 * std::sinh(t)), step * 1.5 * std::cosh(t) * std::cosh(1.5 * std::sinh(t)));
}

/// The same along the positive numbers.
void along_half_line(double step, const std::function<void(double, double)>& visit) {
  for (double t = -3.6; t <= 2.2; t += step)
    visit(std::exp(3 * std::sinh(t)), step * 3 * std::cosh(t) * std::exp(3 * std::sinh(t)));
}

Grid grid_for(const Distribution& distribution) {
  Grid grid;
  const double n = distribution.state().values[0][0];
  switch (distribution.family().facts().space) {
    case Space::kCounts:
      for (double a = 0; a <= n; ++a) {
        for (double b = 0; a + b <= n; ++b) grid.add({a, b, n - a - b}, 1);
      }
      break;
    case Space::kSimplex:
      along_half_line(0.04, [&](double a, double da) {
        along_half_line(0.04, [&](double b, double db) {
          grid.add(scaled(1 / (1 + a + b), Vector{a, b, 1}), da * db / std::pow(1 + a + b, 3));
        });
      });
      break;
    case Space::kSphere:
      along_line(0.03, [&](double u, double du) {
        for (int k = 0; k < 64; ++k) {
          grid.add({std::cos(k * kPi / 32) / std::cosh(u), std::sin(k * kPi / 32) / std::cosh(u),
                    std::tanh(u)},
                   du * kPi / 32 / std::pow(std::cosh(u), 2));
        }
      });
      break;
    case Space::kVectors:
      along_line(0.03, [&](double a, double da) {
        along_line(0.03, [&](double b, double db) { grid.add({a, b}, da * db); });
      });
      break;
    case Space::kMatrices:  // by the diagonal and the correlation's inverse hyperbolic tangent
      for (double a = -6; a < 7; a += 0.25) {
        for (double b = -6; b < 7; b += 0.25) {
          for (double u = -3.5; u < 3.5; u += 0.15) {
            const double scale = std::exp((a + b) / 2);
            grid.add({std::exp(a), scale * std::tanh(u), scale * std::tanh(u), std::exp(b)},
                     0.25 * 0.25 * 0.15 * std::pow(scale, 3) / std::pow(std::cosh(u), 2));
          }
        }
      }
      break;
    default:
      along_line(0.005, [&](double a, double da) {
        along_half_line(0.03, [&](double b, double db) { grid.add({a, b}, da * db); });
      });
  }
  return grid;
}

TEST(Family, DensityOfSingleNumbersSumsToOneAndGivesTheCdfAndTheMoments) {
  for_every_family(6, is_univariate, [](Members& members) {
    const Distribution d = members.any(5, true);
    const Law law = d.state().law();
    const auto integral = [&](const Line& line, const auto& function) {
      return integrate(line,
                       [&](auto x, double* log_size, double* factor) {
                         law.evaluate(Function::kLogPdf, x.data(), {log_size, x.size()});
                         for (std::size_t i = 0; i < x.size(); ++i)
                           factor[i] = std::isinf(log_size[i]) ? 0 : function(x[i], log_size[i]);
                       })
          .value();
    };
    Line line = law.line();
    const double mean = d.mean()[0];
    RC_ASSERT(mismatch(integral(line, [](double, double) { return 1; }), 1) < 1e-11);
    RC_ASSERT(mismatch(integral(line, [](double x, double) { return x; }), mean) < 1e-11);
    RC_ASSERT(mismatch(integral(line, [&](double x, double) { return (x - mean) * (x - mean); }),
                       d.variance()[0]) < 1e-10);
    RC_ASSERT(mismatch(integral(line, [](double, double log) { return -log; }), d.entropy()[0]) <
              1e-10);
    line.upper = d.quantile(members.uniform(0.05, 0.95));
    RC_ASSERT(mismatch(integral(line, [](double, double) { return 1; }), d.cdf(line.upper)) <
              1e-11);
  });
}

TEST(Family, DensityOfVectorsSumsToOne) {
  for_every_family(1, std::not_fn(is_univariate), [](Members& members) {
    const Space space = members.family.facts().space;
    const Distribution d = members.any(space <= Space::kSphere          ? 3
                                       : space == Space::kMeanAndMatrix ? 1
                                                                        : 2,
                                       true);
    const Grid grid = grid_for(d);
    const Vector densities = at_points(d, Function::kPdf, grid.points);
    RC_ASSERT(
        mismatch(std::inner_product(densities.begin(), densities.end(), grid.weights.begin(), 0.0),
                 1) < 1e-5);
  });
}

TEST(Family, DensityHasTheCanonicalForm) {
  for_every_family(10, is_exponential, [](Members& members) {
    const Distribution d = members.any(3);
    const Vector x = draws(d, 1, 7);
    const Vector natural = d.natural().values;
    const double exponent =
        std::inner_product(natural.begin(), natural.end(), d.statistics(x).values.begin(), 0.0);
    RC_ASSERT(mismatch(d.log_base(x)[0] + exponent - d.log_partition()[0],
                       at_points(d, Function::kLogPdf, x)[0]) < 1e-10);
  });
}

TEST(Family, LogPartitionHasTheExpectationForSlopeAndFisherForCurvature) {
  for_every_family(10, is_exponential, [](Members& members) {
    const Distribution d = members.any(3);
    const Vector natural = d.natural().values;
    Vector direction = members.beside(d).natural().values;
    for (std::size_t k = 0; k < natural.size(); ++k) direction[k] -= natural[k];
    const auto along = [&](const Vector& v) {
      return std::inner_product(v.begin(), v.end(), direction.begin(), 0.0);
    };
    const double curvature = along(product(d.fisher().values, direction));
    const double step = std::min(1e-4, 1e-4 / std::sqrt(curvature));
    const auto moved = [&](double s) {
      return members.like(d, "natural", for_entries(1, natural.size(), [&](auto, auto k) {
                            return natural[k] + (s * direction[k]);
                          }));
    };
    RC_ASSERT(
        std::abs(((moved(step).log_partition()[0] - moved(-step).log_partition()[0]) / (2 * step)) -
                 along(d.expectation().values)) < 1e-6 * (1 + std::sqrt(curvature)));
    RC_ASSERT(mismatch((along(moved(step).expectation().values) -
                        along(moved(-step).expectation().values)) /
                           (2 * step),
                       curvature) < 1e-5);
  });
}

TEST(Family, ParametersRoundTripThroughNaturalExpectationAndBytes) {
  for_every_family(10, any_family, [](Members& members) {
    const Distribution d = members.any(3);
    std::vector<Distribution> copies;
    if (std::ranges::count(families(), &members.family) == 1)
      copies = {Distribution::from_bytes(d.to_bytes()), Distribution(to_text(d))};
    for (const Distribution& copy : copies) RC_ASSERT(copy.to_bytes() == d.to_bytes());
    if (d.exponential())
      copies = {members.like(d, "natural", d.natural().values),
                members.like(d, "expectation", d.expectation().values)};
    for (const Distribution& copy : copies) {
      for (std::size_t k = 0; k < d.parameters().size(); ++k) {
        RC_ASSERT(std::ranges::equal(copy.state().values[k], d.state().values[k],
                                     [](double a, double b) { return mismatch(a, b) < 1e-8; }));
      }
    }
  });
}

TEST(Family, QuantileInvertsCdfAndIsfInvertsSf) {
  for_every_family(10, is_univariate, [](Members& members) {
    const Distribution whole = members.any(6);
    const bool counts = members.family.facts().discrete();
    for (const Distribution& d : {whole, whole.between(whole.quantile(0.2), whole.quantile(0.9))}) {
      const double level = std::exp(members.uniform(-6, 0));
      const double low = d.quantile(level);
      const double high = d.isf(level);
      RC_ASSERT(mismatch(d.cdf(low) + d.sf(low), 1) < 1e-13);
      if (counts) {
        RC_ASSERT(d.cdf(low) >= level && d.cdf(low - 1) < level && d.sf(high) <= level &&
                  d.sf(high - 1) > level);
        RC_ASSERT(d.quantile(d.cdf(low)) == low && (d.sf(high) == 0 || d.isf(d.sf(high)) == high));
      } else {
        RC_ASSERT(mismatch(d.cdf(low) / level, 1) < 1e-9 && mismatch(d.sf(high) / level, 1) < 1e-8);
      }
    }
  });
}

TEST(Family, ManyPointsAndBatchesGiveWhatSinglePointsGive) {
  for_every_family(1, is_univariate, [](Members& members) {
    const Distribution d = members.any(6);
    Vector levels(15'000);
    for (double& level : levels) level = members.uniform(0, 1);
    const Vector x = at_points(d, Function::kQuantile, levels);
    std::vector<Argument> repeated = d.parameters();
    for (auto& [name, value] : repeated)
      value = {joined({300}, value.shape), repeat(value.values, value.values.size(), {}, {300})};
    const Distribution batch(members.family, repeated);
    for (std::size_t k = 0; k < kFunctionNames.size(); ++k) {
      const Vector& points = Function(k) >= Function::kQuantile ? levels : x;
      const Vector many = at_points(d, Function(k), points);
      const Vector varied = at_points(batch, Function(k), {points.begin(), points.begin() + 300});
      for (std::size_t i = 0; i < 300; i += 13) {
        const double one = d.evaluate(Function(k), points[i]);
        RC_ASSERT(many[i] == one || std::abs(many[i] - one) < 1e-11 * std::abs(one));
        RC_ASSERT(varied[i] == one || std::abs(varied[i] - one) < 1e-11 * std::abs(one));
      }
    }
  });
}

/// Kolmogorov's test. A count gets a uniform place within its own probability.
TEST(Family, DrawsOfSingleNumbersFitTheCdf) {
  for_every_family(4, is_univariate, [](Members& members) {
    const Distribution d = members.any(6);
    Vector x = draws(d, 5000, 1);
    for (std::uint64_t seed = 2; seed < 12; ++seed)
      append(x, draws(d, 1000, seed));  // too few for a table
    Vector levels = at_points(d, Function::kCdf, x);
    const Vector masses = at_points(d, Function::kPdf, x);
    for (std::size_t i = 0; members.family.facts().discrete() && i < x.size(); ++i)
      levels[i] -= members.uniform(0, masses[i]);
    std::ranges::sort(levels);
    double distance = 0;
    for (std::size_t i = 0; i < x.size(); ++i)
      distance = std::max(distance, std::abs(levels[i] - (double(i) / double(x.size()))));
    RC_ASSERT(distance * std::sqrt(x.size()) < 2.5);  // exceeded once in 130,000
  });
}

TEST(Family, DrawsHaveTheStatedMomentsEntropyAndExpectation) {
  for_every_family(1, any_family, [](Members& members) {
    constexpr std::size_t kCount = 8000;
    const Distribution d = members.any(3, true);
    const Vector x = draws(d, kCount, 3);
    const auto has_mean = [](const Vector& values, double expected) {
      const auto [mean, variance] = mean_and_variance({values.data(), kCount});
      RC_ASSERT(std::abs(mean - expected) < 5 * std::sqrt(variance / kCount) + 1e-12);
    };
    const auto column = [](const Vector& rows, std::size_t j, double centre = 0, int power = 1) {
      return for_entries(kCount, 1, [&](auto i, auto) {
        return std::pow(rows[(i * (rows.size() / kCount)) + j] - centre, power);
      });
    };
    has_mean(at_points(d, Function::kLogPdf, x), -d.entropy()[0]);
    const Vector mean = d.mean().values;
    const Vector variance = d.variance().values;
    for (std::size_t j = 0; j < mean.size(); ++j) {
      has_mean(column(x, j), mean[j]);
      has_mean(column(x, j, mean[j], 2),
               variance[variance.size() == mean.size() ? j : j * (mean.size() + 1)]);
    }
    if (!d.exponential()) return;
    const Vector statistics = d.statistics(x).values;
    const Vector expectation = d.expectation().values;
    for (std::size_t j = 0; j < expectation.size(); ++j)
      has_mean(column(statistics, j), expectation[j]);
  });
}

TEST(Family, DivergencesKeepTheirOrder) {
  for_every_family(3, any_family, [](Members& members) {
    const Distribution p = members.any(2, true);
    const Distribution q = members.uniform(0, 1) < 0.7 ? members.beside(p) : members.any(2, true);
    const auto of = [&](Measure measure, double alpha = 0.5) {
      return divergence(measure, p, q, {.alpha = alpha, .draws = 4000});
    };
    const auto at_most = [](Divergence a, Divergence b) {
      RC_ASSERT(a.value <= b.value + (5 * (a.std_error + b.std_error)) + 1e-12);
    };
    const Divergence kl = of(Measure::kKl);
    const Divergence tv = of(Measure::kTv);
    const Divergence hellinger = of(Measure::kHellinger);
    RC_ASSERT(kl.value > 0 && expfam::kl(p, p) == 0);
    at_most({2 * tv.value * tv.value, 4 * tv.std_error}, kl);  // Pinsker
    at_most({hellinger.value * hellinger.value, 2 * hellinger.std_error}, tv);
    at_most(tv, {std::sqrt(2) * hellinger.value, 2 * hellinger.std_error});
    if (tv.value > 0.99) return;
    at_most(of(Measure::kRenyi, 0.3), of(Measure::kRenyi, 0.8));
    at_most(of(Measure::kRenyi, 0.8), kl);
  });
}

TEST(Family, DivergenceIsTheBregmanDivergenceOfTheLogPartition) {
  for_every_family(10, is_exponential, [](Members& members) {
    const Distribution p = members.any(3);
    const Distribution q = members.beside(p);
    const Vector from = p.natural().values;
    Vector step = q.natural().values;
    for (std::size_t k = 0; k < step.size(); ++k) step[k] -= from[k];
    const auto along = [&](const Vector& v) {
      return std::inner_product(v.begin(), v.end(), step.begin(), 0.0);
    };
    const auto between = [&](double s) {
      return members.like(p, "natural", for_entries(1, step.size(), [&](auto, auto k) {
                            return from[k] + (s * step[k]);
                          }));
    };
    const double rise = q.log_partition()[0] - p.log_partition()[0];
    RC_ASSERT(mismatch(kl(p, q), rise - along(p.expectation().values)) < 1e-9);
    RC_ASSERT(mismatch(divergence(Measure::kRenyi, p, q, {.alpha = 0.25}).value,
                       (p.log_partition()[0] + (0.75 * rise) - between(0.75).log_partition()[0]) /
                           0.75) < 1e-9);
    // Near P, it is half the square of the distance in Fisher's metric.
    const double length = std::sqrt(along(product(p.fisher().values, step)));
    const double s = 1e-7 / length;
    RC_PRE(s < 1e-5);
    RC_ASSERT(mismatch(kl(p, between(s)) / 0.5e-14, 1) < 1e-4);
    RC_ASSERT(mismatch(divergence(Measure::kHellinger, p, between(s)).value / std::sqrt(1e-14 / 8),
                       1) < 1e-4);
  });
}

}  // namespace
}  // namespace expfam
