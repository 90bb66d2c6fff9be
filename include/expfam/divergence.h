#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "expfam/distribution.h"
#include "expfam/error.h"

namespace expfam {

/// In natural logarithms.
enum class Measure : std::uint8_t {
  kKl,            ///< the integral of p log(p/q)
  kCrossEntropy,  ///< that of -p log q
  kTv,            ///< half that of |p - q|
  kHellinger,     ///< the root of 1 less that of sqrt(p q)
  kRenyi,         ///< log(that of p^alpha q^(1 - alpha)) / (alpha - 1)
};

struct DivergenceOptions {
  double alpha = 0.5;
  /// From each distribution, where only Monte Carlo gives an answer.
  std::size_t draws = 200'000;
  std::uint64_t seed = 0;
  Control control = {};
};

struct Divergence {
  double value = 0;
  /// 0 unless the value is a Monte Carlo estimate.
  double std_error = 0;
};

/// P and Q may be of different families. Throws `NoAnswerError` rather than be inaccurate.
Divergence divergence(Measure measure, const Distribution& p, const Distribution& q,
                      const DivergenceOptions& options = {});

inline double kl(const Distribution& p, const Distribution& q) {
  return divergence(Measure::kKl, p, q).value;
}

struct Divergences {
  /// kl, reverse_kl, cross_entropy, tv, hellinger, and with an alpha, renyi. A measure that has no
  /// accurate answer is NaN, and a warning says why.
  std::vector<std::pair<std::string, Divergence>> measures;
  std::vector<Warning> warnings;
};

Divergences compare(const Distribution& p, const Distribution& q, std::optional<double> alpha = {},
                    DivergenceOptions options = {});

}  // namespace expfam
