#pragma once

// Random members of any family, and two families that state only what a user must.

#include <array>
#include <cmath>
#include <random>

#include <rapidcheck.h>
#include <rapidcheck/detail/TestListenerAdapter.h>

#include "base/constants.h"
#include "distribution/arrays.h"
#include "distribution/state.h"
#include "expfam/scalar_family.h"
#include "families/domains.h"
#include "families/law.h"
#include "linalg/square.h"
#include "linalg/vectors.h"
#include "simd/special.h"
#include "support.h"

namespace expfam {

/// Fisher's logarithmic series.
struct LogSeries {
  double p;

  static FamilyFacts facts() {
    return {.title = "LogSeries",
            .parameters = {{"p", Domain::kPositiveChance}},
            .space = Space::kIntegers};
  }
  [[nodiscard]] Interval support() const { return {1, kInfinity}; }
  [[nodiscard]] std::array<double, 1> statistics(double x) const { return {x}; }
  [[nodiscard]] double log_base(double x) const { return -std::log(x); }
  [[nodiscard]] std::array<double, 1> natural() const { return {std::log(p)}; }
  [[nodiscard]] double log_partition() const { return std::log(-std::log1p(-p)); }
  [[nodiscard]] LogSeries from_natural(std::array<double, 1> natural) const {
    return {std::exp(natural[0])};
  }
};

/// The logarithm of a gamma variable.
struct LogGamma {
  double shape;
  double rate;

  static FamilyFacts facts() {
    return {.title = "LogGamma",
            .parameters = {{"shape", Domain::kPositive}, {"rate", Domain::kPositive}}};
  }
  [[nodiscard]] Interval support() const { return {}; }
  [[nodiscard]] std::array<double, 2> statistics(double x) const { return {x, std::exp(x)}; }
  [[nodiscard]] double log_base(double /*x*/) const { return 0; }
  [[nodiscard]] std::array<double, 2> natural() const { return {shape, -rate}; }
  [[nodiscard]] double log_partition() const {
    int sign = 0;  // std::lgamma would write it to a global, from several threads
    return ::lgamma_r(shape, &sign) - (shape * std::log(rate));
  }
  [[nodiscard]] LogGamma from_natural(std::array<double, 2> natural) const {
    return {natural[0], -natural[1]};
  }
};

/// The built-in families, and those two.
inline std::vector<const Family*> all_families() {
  static const ScalarFamily<LogSeries> series;
  static const ScalarFamily<LogGamma> log_gamma;
  std::vector<const Family*> list(families().begin(), families().end());
  list.insert(list.end(), {&series, &log_gamma});
  return list;
}

class Members {
 public:
  Members(const Family& of, std::uint64_t seed) : family(of), random_(seed) {}

  double uniform(double low, double high) {
    return std::uniform_real_distribution(low, high)(random_);
  }

  /// With `tame`, its moments up to the fourth exist.
  Distribution any(std::size_t dimension, bool tame = false) {
    Values values = typical(family.facts(), dimension);
    for (std::size_t k = 0; k < values.size(); ++k)
      fill(family.facts().parameters[k], dimension, tame, values[k]);
    return completed(std::move(values));
  }

  /// With the fixed parameters of `other`.
  Distribution beside(const Distribution& other) {
    Values values = any(other.state().dimension).state().values;
    values.resize(family.facts().parameters.size());
    for (std::size_t k = 0; k < values.size(); ++k) {
      if (family.facts().parameters[k].role >= Role::kFixed) values[k] = other.state().values[k];
    }
    return completed(std::move(values));
  }

  /// With those fixed parameters, and other natural or expectation parameters.
  [[nodiscard]] Distribution like(const Distribution& other, const char* kind,
                                  Vector numbers) const {
    std::vector<Argument> arguments{{kind, std::move(numbers)}};
    for (std::size_t k = 0; k < family.facts().parameters.size(); ++k) {
      if (family.facts().parameters[k].role >= Role::kFixed)
        arguments.push_back(other.parameters()[k]);
    }
    return {family, arguments};
  }

  const Family& family;

 private:
  [[nodiscard]] Distribution completed(Values values) const {
    EXPECT_EQ(complete(family, values), "");
    return distribution_of(family, std::move(values));
  }

  void fill(const Parameter& parameter, std::size_t d, bool tame, Vector& value) {
    const Domain domain = parameter.domain;
    const bool degrees = parameter.name == "df" && !family.facts().univariate();
    for (double& x : value) {
      if (domain == Domain::kCount) {
        x = std::round(uniform(2, family.facts().univariate() ? 80 : 12));
      } else if (domain == Domain::kChance || domain == Domain::kPositiveChance ||
                 domain == Domain::kChances) {
        x = uniform(0.1, 0.9);
      } else if (domain == Domain::kReal || domain == Domain::kReals ||
                 domain >= Domain::kDirection) {
        x = uniform(-1.5, 1.5);
      } else if (tame && (parameter.name == "df" || parameter.name == "shape")) {
        x = uniform(12, 20);
      } else {
        x = (degrees ? double(d) + 1 : 0) +
            std::exp(uniform(-1, parameter.name == "sdlog" ? -0.5 : 2.5));
      }
    }
    if (domain == Domain::kChances) value = scaled(1 / sum_of(value), value);
    if (domain == Domain::kDirection)
      value = scaled(
          1 / std::sqrt(std::inner_product(value.begin(), value.end(), value.begin(), 0.0)), value);
    if (domain != Domain::kCovariance) return;
    value = times_transpose(value);
    for (std::size_t k = 0; k < value.size(); k += d + 1) value[k] += 0.7;
  }

  std::mt19937_64 random_;
};

/// Checks `law(members)` for every family that `applies` accepts, `cases` times on each instruction
/// set.
template <class Applies, class Law>
void for_every_family(int cases, const Applies& applies, const Law& law) {
  on_every_target([&] {
    for (const Family* family : all_families()) {
      if (!applies(family->facts())) continue;
      rc::detail::TestParams settings = rc::detail::configuration().testParams;
      settings.maxSuccess = cases;
      settings.disableShrinking = true;
      rc::detail::TestListenerAdapter quiet;
      const auto property = [&] {
        Members members(*family, *rc::gen::resize(100, rc::gen::arbitrary<std::uint64_t>()));
        law(members);
      };
      const auto result =
          rc::detail::checkTestable(property, rc::detail::TestMetadata(), settings, quiet);
      std::ostringstream message;
      rc::detail::printResultMessage(result, message);
      EXPECT_TRUE(result.template is<rc::detail::SuccessResult>())
          << family->name() << ": " << message.str();
    }
  });
}

inline bool any_family(const FamilyFacts& /*facts*/) { return true; }
inline bool is_exponential(const FamilyFacts& facts) { return facts.exponential; }
inline bool is_univariate(const FamilyFacts& facts) { return facts.univariate(); }

/// 0 where they agree.
inline double mismatch(double a, double b) {
  return a == b ? 0 : std::abs(a - b) / (1 + std::abs(b));
}

inline Vector draws(const Distribution& distribution, std::size_t count, std::uint64_t seed) {
  Vector points(count * distribution.state().law().width());
  distribution.sample(points, seed);
  return points;
}

inline Vector at_points(const Distribution& distribution, Function function, const Vector& points) {
  Vector values(points.size() / distribution.state().law().width());
  distribution.evaluate(function, points, values);
  return values;
}

}  // namespace expfam
