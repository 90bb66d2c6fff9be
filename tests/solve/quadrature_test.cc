#include "solve/quadrature.h"

#include <cmath>

#include "base/constants.h"
#include "solve/roots.h"
#include "support.h"

namespace expfam {
namespace {

template <class Logarithm>
Integral integral_of(const Line& line, const Logarithm& logarithm) {
  return integrate(line, [&](std::span<const double> x, double* log_size, double* /*factor*/) {
    for (std::size_t i = 0; i < x.size(); ++i) log_size[i] = logarithm(x[i]);
  });
}

TEST(Quadrature, FindsANarrowPeakFarFromEveryLandmark) {
  const Integral peak = integral_of({-kInfinity, kInfinity},
                                    [](double x) { return 5000 - ((x - 3e6) * (x - 3e6) / 2); });
  EXPECT_NEAR(peak.log(), 5000 + (kLogTwoPi / 2), 1e-11);
}

TEST(Quadrature, ExtrapolatesToSingularAndInfiniteEnds) {
  EXPECT_NEAR(integral_of({0, 1}, [](double x) { return -0.999 * std::log(x); }).value(), 1000,
              1e-7);
  EXPECT_NEAR(integral_of({0, 1}, [](double x) { return -0.5 * std::log(x * (1 - x)); }).value(),
              kPi, 1e-12);
  EXPECT_NEAR(
      integral_of({0, 1}, [](double x) { return std::log(-std::log(x)) - (0.99 * std::log(x)); })
          .value(),
      1e4, 1e-6);
  EXPECT_NEAR(integral_of({1, kInfinity}, [](double x) { return -1.01 * std::log(x); }).value(),
              100, 1e-9);
}

TEST(Quadrature, SeesThatAnIntegralDiverges) {
  EXPECT_EQ(integral_of({1, kInfinity}, [](double x) { return -std::log(x); }).value(), kInfinity);
  EXPECT_EQ(integral_of({0, 1}, [](double x) { return -1.2 * std::log(x); }).value(), kInfinity);
  EXPECT_EQ(integral_of({.lower = 0, .upper = kInfinity, .wild = true},
                        [](double x) { return (1e-30 * x * x) - x; })
                .value(),
            kInfinity);
}

TEST(Quadrature, SumsLongRunsOfIntegers) {
  const auto inverse_square = [](double k) { return -2 * std::log(k); };
  EXPECT_NEAR(integral_of({1, kInfinity, true}, inverse_square).value(), kPi * kPi / 6, 1e-14);
  const double n = 123'456'789;
  EXPECT_NEAR(integral_of({1, n, true}, [](double k) { return -std::log(k); }).value(),
              std::log(n) + kEuler + (0.5 / n), 1e-12);
}

TEST(Roots, HalvingClosesAnInfiniteBracketInSixtyFourSteps) {
  double low = -kInfinity;
  double high = kInfinity;
  for (int step = 0; step < 64; ++step) {
    const double middle = halfway(low, high);
    (middle < -1e-7 ? low : high) = middle;
  }
  EXPECT_EQ(high, -1e-7);
  EXPECT_NEAR(find_root([](double x) { return (x * x) - 2; }, 0, 5), std::sqrt(2), 1e-15);
}

}  // namespace
}  // namespace expfam
