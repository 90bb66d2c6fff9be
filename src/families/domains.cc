#include "families/domains.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/constants.h"
#include "base/text.h"
#include "linalg/products.h"
#include "linalg/square.h"

namespace expfam {
namespace {

/// A covariance with a pivot below this share of its variance is singular up to rounding.
constexpr double kSmallestPivot = 1e-12;

template <class Test>
std::string each_must(std::span<const double> value, const char* rule, const Test& test) {
  std::size_t passed = 0;
  for (const double x : value) passed += test(x) ? 1 : 0;
  if (passed == value.size()) return {};
  const auto bad = std::ranges::find_if_not(value, test);
  return compose("must be {}, not {}{}", *bad > 0 && *bad < kSmallest ? "at least 2.3e-308" : rule,
                 *bad, value.size() > 1 ? compose(" (entry {})", bad - value.begin()) : "");
}

std::string normalise(std::span<double> value, double size, const char* measure) {
  if (!(std::abs(size - 1) <= kRounded))
    return compose("must have a {} of 1, not {:.10g}", measure, size);
  if (std::abs(size - 1) > kEpsilon * double(value.size())) {
    for (double& x : value) x /= size;
  }
  return {};
}

std::string mend_covariance(std::span<double> value) {
  const std::size_t d = side_of(value.size());
  for (std::size_t i = 0; i < d; ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      double& low = value[(i * d) + j];
      double& high = value[(j * d) + i];
      if (std::abs(low - high) >
          kRounded * std::sqrt(std::abs(value[(i * d) + i] * value[(j * d) + j]))) {
        return compose("must be symmetric, but has {} at [{}][{}] and {} at [{}][{}]", high, j, i,
                       low, i, j);
      }
      low = high = std::midpoint(low, high);
    }
  }
  return lower_root(value, kSmallestPivot).empty() ? "must be positive definite" : "";
}

}  // namespace

std::size_t rank_of(Domain domain) {
  return domain == Domain::kCovariance ? 2 : domain >= Domain::kReals ? 1 : 0;
}

std::string mend(Domain domain, std::span<double> value) {
  const auto finite = [&] {
    return each_must(value, "finite", [](double x) { return std::abs(x) < kInfinity; });
  };
  const auto chances = [&] {
    return each_must(value, "between 0 and 1",
                     [](double x) { return (x == 0) | ((x >= kSmallest) & (x <= 1)); });
  };
  std::string problem;
  switch (domain) {
    case Domain::kReal:
    case Domain::kReals:
      return finite();
    case Domain::kPositive:
    case Domain::kPositives:
      return each_must(value, "positive and finite",
                       [](double x) { return (x >= kSmallest) & (x < kInfinity); });
    case Domain::kNonNegative:
      return each_must(value, "finite and at least 0",
                       [](double x) { return (x >= 0) & (x < kInfinity); });
    case Domain::kChance:
      return chances();
    case Domain::kPositiveChance:
      return each_must(value, "above 0 and at most 1",
                       [](double x) { return (x >= kSmallest) & (x <= 1); });
    case Domain::kCount:
      return each_must(value, "a whole number from 0 to 2^53", [](double x) {
        return (x >= 0) & (x <= 0x1p53) & ((x >= 0x1p52) | (x + 0x1p52 - 0x1p52 == x));
      });
    case Domain::kChances:
      problem = chances();
      return problem.empty() ? normalise(value, std::reduce(value.begin(), value.end()), "sum")
                             : problem;
    case Domain::kDirection:
      return normalise(value, std::sqrt(dot(value, value.data())), "length");
    case Domain::kCovariance:
      problem = finite();
      return problem.empty() ? mend_covariance(value) : problem;
  }
  return problem;
}

std::string complete(const Family& family, Values& values, bool closed) {
  const FamilyFacts& facts = family.facts();
  for (std::size_t k = 0; k < facts.parameters.size(); ++k) {
    const Parameter& parameter = facts.parameters[k];
    const bool rate = facts.discrete() && facts.exponential &&
                      parameter.domain == Domain::kPositive && parameter.role == Role::kPlain;
    const std::string problem =
        mend(closed && rate ? Domain::kNonNegative : parameter.domain, values[k]);
    if (!problem.empty()) return parameter.name + " " + problem;
  }
  try {
    family.prepare(values);
  } catch (const InputError& error) {
    return error.what();
  }
  return {};
}

Values typical(const FamilyFacts& facts, std::size_t dimension) {
  const auto d = double(dimension);
  Values values;
  values.reserve(Parameters::kMost);
  for (const Parameter& parameter : facts.parameters) {
    const Domain domain = parameter.domain;
    const std::size_t rank = rank_of(domain);
    const bool zero =
        domain == Domain::kReal || domain == Domain::kReals || domain >= Domain::kDirection;
    const bool half = domain == Domain::kChance || domain == Domain::kPositiveChance;
    Vector& value = values.emplace_back(rank == 0   ? 1
                                        : rank == 1 ? dimension
                                                    : dimension * dimension,
                                        zero                         ? 0
                                        : half                       ? 0.5
                                        : domain == Domain::kChances ? 1 / d
                                                                     : 2 + d);
    for (std::size_t k = 0; domain >= Domain::kDirection && k < value.size(); k += dimension + 1)
      value[k] = 1;
  }
  return values;
}

}  // namespace expfam
