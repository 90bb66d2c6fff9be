#include "families/chart.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/constants.h"
#include "families/domains.h"
#include "linalg/products.h"
#include "linalg/square.h"
#include "solve/differences.h"

namespace expfam {
namespace {

std::size_t coordinates_of(Domain domain, std::size_t size) {
  if (domain == Domain::kCovariance) return side_of(size) * (side_of(size) + 1) / 2;
  return domain == Domain::kChances || domain == Domain::kDirection ? size - 1 : size;
}

bool additive(Domain domain) { return domain == Domain::kReal || domain == Domain::kReals; }

/// L M M' L', where L is the Cholesky factor, and the move fills the triangle of M.
void move_covariance(const double* move, Vector& value) {
  const std::size_t d = side_of(value.size());
  Vector factor(value.size());
  for (std::size_t i = 0; i < d; ++i) {
    for (std::size_t j = 0; j <= i; ++j, ++move)
      factor[(i * d) + j] = i == j ? std::exp(*move) : *move;
  }
  value = times_transpose(multiply_lower(lower_root(value), factor));
}

void move_value(Domain domain, const double* move, Vector& value) {
  if (domain == Domain::kCovariance) return move_covariance(move, value);
  const bool constrained = domain == Domain::kChances || domain == Domain::kDirection;
  const double* const anchor =
      &*std::ranges::max_element(value, {}, [](double x) { return std::abs(x); });
  for (double& x : value) {
    if (constrained && &x == anchor) continue;
    const double step = *move++;
    if (additive(domain) || domain == Domain::kDirection) {
      x += step;
    } else {
      const bool chance = domain == Domain::kChance || domain == Domain::kPositiveChance;
      x += x * std::expm1(step) * (chance ? (1 - x) / (1 + (x * std::expm1(step))) : 1);
    }
  }
  if (!constrained) return;
  const double size = domain == Domain::kChances ? std::reduce(value.begin(), value.end())
                                                 : std::sqrt(dot(value, value.data()));
  for (double& x : value) x /= size;
}

class Chart final : public Landscape {
 public:
  Chart(const Family& family, Values& values, const std::vector<bool>& held, const Loss& loss)
      : family_(family),
        parameters_(family.facts().parameters),
        values_(values),
        held_(held),
        loss_(loss) {
    values_.resize(parameters_.size());
  }

  [[nodiscard]] std::vector<double> units() const override {
    std::vector<double> units;
    for_each_coordinate([&](const double* x) {
      const bool unbounded = x != nullptr && family_.facts().space != Space::kCircle;
      units.push_back(!unbounded ? kNaN : *x == 0 ? 1 : std::abs(*x) / 16);
    });
    return units;
  }
  double value(std::span<const double> move) override {
    Values values = moved(move, 1);
    return complete(family_, values).empty() ? loss_.value(values) : kInfinity;
  }
  double cancelling_size() override {
    Values values = values_;
    return loss_.cancelling && complete(family_, values).empty() ? loss_.cancelling(values) : 0;
  }
  void advance(std::span<const double> move) override { values_ = moved(move, 1); }
  void snap(std::span<double> move) const override {
    double* step = move.data();
    for_each_coordinate([&](const double* x) {
      if (x != nullptr) *step = ((4 * *x) + *step) - (4 * *x);
      ++step;
    });
  }

  /// By the delta method.
  [[nodiscard]] Values deviations(const std::vector<PrincipalAxis>& axes) const {
    Values sums(axes.empty() ? 0 : parameters_.size());
    for (const auto& [move, curvature] : axes) {
      const std::array at{moved(move, 1), moved(move, -1), moved(move, 2), moved(move, -2)};
      for (std::size_t k = 0; k < sums.size(); ++k) {
        sums[k].resize(held_[k] ? 0 : values_[k].size());
        for (std::size_t j = 0; j < sums[k].size(); ++j) {
          const double slope =
              ((8 * (at[0][k][j] - at[1][k][j])) - (at[2][k][j] - at[3][k][j])) / 12;
          sums[k][j] = std::hypot(sums[k][j], slope / std::sqrt(curvature));
        }
      }
    }
    return sums;
  }

 private:
  /// Passes the number to which the coordinate is added, or null if it is not added.
  template <class Visit>
  void for_each_coordinate(const Visit& visit) const {
    for (std::size_t k = 0; k < parameters_.size(); ++k) {
      for (std::size_t j = 0;
           !held_[k] && j < coordinates_of(parameters_[k].domain, values_[k].size()); ++j) {
        visit(additive(parameters_[k].domain) ? &values_[k][j] : nullptr);
      }
    }
  }

  [[nodiscard]] Values moved(std::span<const double> move, double times) const {
    Vector steps(move.begin(), move.end());
    for (double& step : steps) step *= times;
    Values values = values_;
    const double* next = steps.data();
    for (std::size_t k = 0; k < parameters_.size(); ++k) {
      if (held_[k]) continue;
      move_value(parameters_[k].domain, next, values[k]);
      next += coordinates_of(parameters_[k].domain, values[k].size());
    }
    return values;
  }

  const Family& family_;
  const std::vector<Parameter>& parameters_;
  Values& values_;
  const std::vector<bool>& held_;
  const Loss& loss_;
};

}  // namespace

std::size_t degrees_of_freedom(const FamilyFacts& facts, const Values& values,
                               const std::vector<bool>& held) {
  std::size_t count = 0;
  for (std::size_t k = 0; k < held.size(); ++k)
    count += held[k] ? 0 : coordinates_of(facts.parameters[k].domain, values[k].size());
  return count;
}

Values minimise_loss(const Family& family, Values& values, const std::vector<bool>& held,
                     const Loss& loss) {
  Chart chart(family, values, held, loss);
  return chart.deviations(descend(chart));
}

Values inverse_curvature(const Family& family, Values values, const std::vector<bool>& held,
                         const Loss& loss) {
  Chart chart(family, values, held, loss);
  return chart.deviations(axes_at_zero(chart));
}

Loss canonical_loss(const Family& family, Vector expectation) {
  const auto value = [&family, means = expectation](const Parameters& p) {
    return family.log_partition(p) - dot(family.natural(p), means.data());
  };
  return {value, [&family, means = std::move(expectation)](const Parameters& p) {
            const Vector natural = family.natural(p);
            return std::transform_reduce(natural.begin(), natural.end(), means.begin(), 0.0,
                                         std::plus(),
                                         [](double a, double b) { return std::abs(a * b); });
          }};
}

}  // namespace expfam
