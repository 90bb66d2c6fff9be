#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

#include "expfam/error.h"
#include "expfam/family.h"

namespace expfam {

/// Regression's side of `Formulas`: `deviance_facts()`, and a static function on doubles for each
/// of `DevianceForm`'s.
template <class Formulas>
class ScalarDevianceForm final : public DevianceForm {
 public:
  ScalarDevianceForm() : DevianceForm(Formulas::deviance_facts()) {}

  void unit_deviance(const double* y, Means means, std::span<double> out) const override {
    for (std::size_t i = 0; i < out.size(); ++i)
      out[i] = Formulas::unit_deviance(y[i], at(means, i));
  }
  void variance(Means means, std::span<double> out) const override {
    for (std::size_t i = 0; i < out.size(); ++i) out[i] = Formulas::unit_variance(at(means, i));
  }
  void variance_slope(Means means, std::span<double> out) const override {
    for (std::size_t i = 0; i < out.size(); ++i) out[i] = Formulas::variance_slope(at(means, i));
  }
  void saturated_log_density(const double* y, const double* precision,
                             std::span<double> out) const override {
    for (std::size_t i = 0; i < out.size(); ++i)
      out[i] = Formulas::saturated_log_density(y[i], precision[i]);
  }

 private:
  static Mean<double> at(Means means, std::size_t i) {
    return {means.value[i], means.complement[i]};
  }
};

/// Makes a univariate exponential family of formulas on doubles. `Formulas` is a struct whose only
/// data are its parameters, as doubles, with these members (see examples/own_family.cc):
///
///     static FamilyFacts facts();
///     Interval support() const;
///     std::array<double, K> statistics(double x) const;
///     double log_base(double x) const;
///     std::array<double, K> natural() const;
///     double log_partition() const;
///     Formulas from_natural(std::array<double, K> natural) const;
///
/// Every value in a parameter's domain must give a member. `Formulas start(const Sample&) const`,
/// if it has that, is a rough estimate for the search to begin at. Those of `ScalarDevianceForm`,
/// if it has them, make it serve for regression too.
template <class Formulas>
class ScalarFamily final : public Family {
 public:
  ScalarFamily() : Family(Formulas::facts()) {
    const std::vector<Parameter>& parameters = facts().parameters;
    const auto single = [](const Parameter& parameter) {
      return parameter.domain < Domain::kReals;
    };
    if (parameters.size() * sizeof(double) != sizeof(Formulas) ||
        !std::ranges::all_of(parameters, single) || facts().space > Space::kIntegers) {
      throw InputError(name() +
                       ": the struct must have one double for each parameter, and a point must be "
                       "a single number");
    }
    if (!kHasStart && std::ranges::count(parameters, Role::kEdge, &Parameter::role) > 0) {
      throw InputError(
          name() + ": a parameter that is an edge needs start(sample), which gives its estimate");
    }
  }

  [[nodiscard]] std::vector<Values> starts(const Sample& sample,
                                           const Values& some) const override {
    if constexpr (kHasStart) return {values_of(member(some, 0).start(sample))};
    return {some};
  }

  void support(const Parameters& p, std::span<double> lower, double* upper) const override {
    for (std::size_t i = 0; i < lower.size(); ++i) {
      const Interval ends = member(p, i).support();
      lower[i] = ends.lower;
      upper[i] = ends.upper;
    }
  }
  void log_density(const Parameters& p, const double* x, std::span<double> out) const override {
    Statistics eta{};
    double partition = 0;
    for (std::size_t i = 0; i < out.size(); ++i) {
      const Formulas formulas = member(p, i);
      if (i == 0 || p.vary()) {
        eta = formulas.natural();
        partition = formulas.log_partition();
      }
      out[i] = x[i];
      if (std::isnan(x[i])) continue;
      const Statistics t = formulas.statistics(x[i]);
      out[i] = formulas.log_base(x[i]) - partition;
      for (std::size_t k = 0; k < t.size(); ++k)
        out[i] += eta[k] == 0 || t[k] == 0 ? 0 : eta[k] * t[k];
    }
  }
  void statistics(const Parameters& p, const double* x, std::size_t count,
                  Vector& out) const override {
    out.resize(std::tuple_size_v<Statistics> * count);
    for (std::size_t i = 0; i < count; ++i) {
      const Statistics t = member(p, i).statistics(x[i]);
      for (std::size_t k = 0; k < t.size(); ++k) out[(k * count) + i] = t[k];
    }
  }
  void log_base(const Parameters& p, const double* x, std::span<double> out) const override {
    for (std::size_t i = 0; i < out.size(); ++i) out[i] = member(p, i).log_base(x[i]);
  }
  [[nodiscard]] Vector natural(const Parameters& p) const override {
    const Statistics eta = member(p, 0).natural();
    return {eta.begin(), eta.end()};
  }
  [[nodiscard]] double log_partition(const Parameters& p) const override {
    return member(p, 0).log_partition();
  }
  void from_natural(const Vector& natural, Values& values) const override {
    Statistics eta{};
    std::copy_n(natural.begin(), eta.size(), eta.begin());
    values = values_of(member(values, 0).from_natural(eta));
  }
  [[nodiscard]] const DevianceForm* deviance_form() const override {
    if constexpr (requires { Formulas::deviance_facts(); }) {
      static const ScalarDevianceForm<Formulas> form;
      return &form;
    }
    return nullptr;
  }

 private:
  using Numbers = std::array<double, sizeof(Formulas) / sizeof(double)>;
  using Statistics = decltype(Formulas().natural());

  static constexpr bool kHasStart = requires { &Formulas::start; };

  static Values values_of(const Formulas& formulas) {
    Values values;
    for (const double number : std::bit_cast<Numbers>(formulas)) values.push_back({number});
    return values;
  }

  static Formulas member(const Parameters& p, std::size_t point) {
    Numbers numbers{};
    for (std::size_t k = 0; k < numbers.size(); ++k) numbers[k] = p[k][point * p[k].step];
    return std::bit_cast<Formulas>(numbers);
  }
};

}  // namespace expfam
