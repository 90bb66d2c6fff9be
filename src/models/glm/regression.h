#pragma once

#include <cmath>
#include <memory>
#include <string>
#include <vector>

#include "expfam/family.h"
#include "families/link.h"

namespace expfam {

class Likelihood;
struct Regression;

/// A link, held to the means that a family allows.
struct LinkRange {
  LinkRange(const Link& chosen, Interval family_means);

  /// Whether some linear predictors are not valid.
  [[nodiscard]] bool bounded() const {
    return std::isfinite(etas.lower) || std::isfinite(etas.upper);
  }

  const Link* link;
  Interval means;
  /// The linear predictor at `means.lower` and at `means.upper`.
  double at_lower;
  double at_upper;
  /// The open interval of valid linear predictors.
  Interval etas;
};

/// A parameter that all rows share and on which the best coefficients depend.
struct ShapeFacts {
  /// Empty for a family that has none.
  std::string_view name;
  /// Where an estimate may lie.
  Interval range;
  /// The search keeps inside these, whose upper end is per unit of the mean count.
  Interval search;
  double start = 1;
  /// The family at the upper end of `range`; empty if no distribution is there.
  std::string_view limit;
  /// What it says of the data if the likelihood rises towards the lower end.
  std::string_view too_low;
};

struct RegressionFamily {
  const DevianceFacts* facts;
  /// Null if the family is not of that form. Its deviance is then -2 times its log-likelihood.
  const DevianceForm* form;
  std::unique_ptr<Likelihood> (*likelihood)(const Regression&);
  ShapeFacts shape_facts = {};

  [[nodiscard]] bool is_tweedie() const { return shape_facts.name == "power"; }
};

/// A family with a link.
struct Regression : LinkRange, RegressionFamily {
  std::string name;
  /// Only the family's mean and variance are assumed, so there is no likelihood.
  bool quasi = false;
  /// NaN if it is to be estimated.
  double shape = 0;
  /// The linear predictors of a row: for classes, one for each but the first.
  std::size_t predictors = 1;

  [[nodiscard]] bool has_support(DevianceFacts::Support support) const {
    return facts->support == support;
  }
  [[nodiscard]] bool has_classes() const { return has_support(DevianceFacts::Support::kClasses); }
  [[nodiscard]] bool estimates_dispersion() const { return quasi || facts->has_dispersion; }
  [[nodiscard]] bool estimates_shape() const { return std::isnan(shape); }
  [[nodiscard]] bool canonical() const { return link->facts().name == facts->canonical_link; }
  [[nodiscard]] bool takes_firth() const {
    return canonical() && !estimates_dispersion() && !bounded() && !has_classes();
  }
  /// Whether the best common rate is the responses' sum over that of the offsets' exponentials.
  [[nodiscard]] bool has_rates() const {
    return canonical() && link->facts().name == "log" && shape_facts.name.empty();
  }
  /// Whether some responses make the deviance other than convex in the linear predictor.
  [[nodiscard]] bool may_have_several_maxima() const;
  /// Whether the deviance is a quadratic in the coefficients.
  [[nodiscard]] bool quadratic() const { return canonical() && link->facts().name == "identity"; }

  [[nodiscard]] Regression with_shape(double value) const {
    Regression held = *this;
    held.shape = value;
    return held;
  }
  /// For smaller models whose deviances are compared with that of a fit. A unit deviance changes
  /// its scale with the shape, which is therefore held, as in R.
  [[nodiscard]] Regression nested_in(double fitted_shape) const {
    return form != nullptr ? with_shape(fitted_shape) : *this;
  }
};

/// Those of the built-in distributions that have one.
std::vector<const DevianceForm*> deviance_forms();

/// Those, and the families that only regression has.
std::vector<RegressionFamily> regression_families();

/// The names that `choose_regression` takes.
std::vector<std::string> regression_names();

/// `family` may give a shape, as in "tweedie(power=1.5)". `own`, if given, replaces it. An empty
/// `link` is the family's default.
Regression choose_regression(const std::string& family, const Family* own, const std::string& link);

const Link& find_link(const std::string& name);

}  // namespace expfam
