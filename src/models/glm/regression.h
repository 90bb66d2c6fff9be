#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "expfam/family.h"
#include "families/link.h"

namespace expfam {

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

/// A family with a link.
struct Regression : LinkRange {
  std::string name;
  const DevianceForm* family;
  /// Only the family's mean and variance are assumed, so there is no likelihood.
  bool quasi;

  [[nodiscard]] bool estimates_dispersion() const {
    return quasi || family->facts().has_dispersion;
  }
  [[nodiscard]] bool canonical() const {
    return link->facts().name == family->facts().canonical_link;
  }
  [[nodiscard]] bool takes_firth() const {
    return canonical() && !estimates_dispersion() && !bounded();
  }
  /// Whether the deviance is a quadratic in the coefficients.
  [[nodiscard]] bool quadratic() const { return canonical() && link->facts().name == "identity"; }
};

/// Those of the built-in families that have one.
std::vector<const DevianceForm*> deviance_forms();

/// The names that `choose_regression` takes.
std::vector<std::string> regression_names();

/// `own`, if given, replaces the named family. An empty `link` is the family's default.
Regression choose_regression(const std::string& family, const Family* own, const std::string& link);

const Link& find_link(const std::string& name);

}  // namespace expfam
