#include "models/glm/bayes/prior.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "distribution/spec.h"
#include "models/glm/rank.h"
#include "models/glm/start.h"
#include "table/spelling.h"

namespace expfam {
namespace {

/// The width of a default prior, in typical changes of the linear predictor (Gelman and others
/// 2008).
constexpr double kWidth = 2.5;

/// So that the prior that is printed is the one used.
double rounded(double value, int digits) {
  return parse_number(compose("{:.{}g}", value, digits), '.').value_or(value);
}

/// A typical change of the linear predictor.
double predictor_unit(const PriorInputs& inputs) {
  const Regression& regression = inputs.regression;
  if (!regression.link->facts().has_units) return 1;
  const double eta = central_predictor(regression, inputs.response);
  const Linked linked(*regression.link, &eta, 1);
  double variance = 0;
  regression.form->variance({linked.mean.data(), linked.complement.data(),
                             regression.estimates_shape() ? kInfinity : regression.shape},
                            {&variance, 1});
  const double dispersion =
      regression.facts->has_dispersion ? inputs.dispersion : std::max(inputs.dispersion, 1.0);
  return std::sqrt(variance * dispersion * inputs.response.multiplicity / inputs.response.weight) /
         std::abs(linked.slope[0]);
}

/// For each coefficient, 1 over the standard deviation that the other columns leave in its own.
/// Where that is small, as for a year beside its square, modest effects need huge coefficients. All
/// are 0 if the rows are so few that chance alone makes it small.
Vector inverse_remainders(const PriorInputs& inputs) {
  Vector result(inputs.rows.shape().columns);
  if (inputs.response.observations < 2 * double(inputs.spread.mean.size())) return result;
  const Rank rank = find_rank(inputs.rows, {}, {}, result, inputs.control);
  const auto classes = double(inputs.regression.predictors + 1);
  const double factor = std::sqrt(rank.rows / (classes > 2 ? 2 * classes : 1));
  PassSums sums;
  inputs.rows.sum({.basis = rank.basis, .information = Information::kUnit}, sums);
  Cholesky cholesky;
  cholesky.factorise(sums.information, rank.omitted, {}, inputs.control);
  const RootForm covariance = to_design(rank.basis, cholesky.inverse());
  for (std::size_t j = 0; j < result.size(); ++j) result[j] = factor * covariance.deviation(j);
  return result;
}

std::vector<Prior> default_priors(const Extra& extra, const PriorInputs& inputs, bool needed) {
  const Vector remainders =
      needed ? inverse_remainders(inputs) : Vector(inputs.rows.shape().columns);
  const auto& [weight, means, variances] = inputs.spread;
  const double width = kWidth * predictor_unit(inputs);
  const Vector start = flat_start(inputs.rows.shape(), inputs.regression, inputs.response);
  std::vector<Prior> priors;
  for (std::size_t index = 0; index < inputs.rows.shape().columns; ++index) {
    const std::size_t j = index % means.size();
    if (j == 0 && inputs.rows.shape().intercept) {
      const double centre = inputs.regression.link->facts().means.upper == 1 ? 0 : start[index];
      const int digits = 3 + int(std::log10(1 + (std::abs(centre) / width)));
      Prior& prior =
          priors.emplace_back(Prior::normal(rounded(centre, digits), rounded(2 * width, 3)));
      prior.text += means.size() > 1 ? " at the columns' means" : "";
      prior.direction = to_sparse(means);
      for (Entry& entry : prior.direction) entry.index += index;
      continue;
    }
    const bool indicator =
        std::abs(variances[j] - (means[j] * (1 - means[j]))) < 1e-9 * variances[j];
    const double spread = indicator          ? 1
                          : variances[j] > 0 ? std::sqrt(variances[j])
                          : means[j] != 0    ? std::abs(means[j])
                                             : 1;
    // Without an intercept, the coefficients must also reach the response's level.
    const double level = inputs.rows.shape().intercept
                             ? 0
                             : std::abs(central_predictor(inputs.regression, inputs.response) -
                                        (inputs.response.weighted_offset / weight));
    priors.push_back(
        Prior::normal(0, rounded((width + (kWidth * level)) / spread *
                                     std::max(1.0, remainders[index] * std::sqrt(variances[j]) / 2),
                                 3)));
  }
  if (extra.name.empty()) return priors;
  priors.push_back(Prior::parse(
      extra.power < 0 ? compose("exponential({:.3g})", 1 / extra.start)
                      : compose("lognormal({:.3g}, {})", std::log(extra.start) + 1, kWidth),
      true));
  return priors;
}

/// The name, which may be empty, and the distribution.
std::pair<std::string, std::string> split_statement(std::string_view text) {
  int depth = 0;
  for (std::size_t k = text.size(); k-- > 0;) {
    depth += (text[k] == ')' ? 1 : 0) - (text[k] == '(' ? 1 : 0);
    if (text[k] == '=' && depth == 0)
      return {std::string(trim(text.substr(0, k))), std::string(trim(text.substr(k + 1)))};
  }
  return {"", std::string(trim(text))};
}

/// 3 for a parameter's own name, 2 for its column in any class, 1 for its factor, and else 0.
int match(const std::string& stated, const std::string& name, const std::string& column) {
  if (stated == name || stated == column) return stated == name ? 3 : 2;
  return column.starts_with(stated + "[") && column.find(']', stated.size()) + 1 == column.size()
             ? 1
             : 0;
}

}  // namespace

Prior Prior::normal(double mean, double sd) {
  return {.kind = Kind::kNormal,
          .centre = mean,
          .scale = sd,
          .constant = -std::log(sd) - (kLogTwoPi / 2),
          .text = compose("normal({}, {})", mean, sd)};
}

Prior Prior::parse(const std::string& text, bool positive) {
  const std::string name = lower_case(parse_spec(text).name);
  const std::vector<std::string> kinds{"flat",  "normal",    "studentt",   "laplace",
                                       "gamma", "lognormal", "exponential"};
  const auto found = std::size_t(std::ranges::find(kinds, name) - kinds.begin());
  if (found == kinds.size()) refuse("there is no prior {}. {}", quote(name), suggest(name, kinds));
  if (found == 0 && !parse_spec(text).arguments.empty())
    refuse("the prior flat takes no numbers: it has no bounds");
  if (found == 0) return {.positive = positive};
  const Distribution distribution(text);
  if (!distribution.batch_shape().empty())
    refuse("the prior {} must have single numbers", quote(text));
  Vector p;
  for (const Argument& argument : distribution.parameters()) p.push_back(argument.value[0]);
  Prior prior{.kind = name == "exponential" ? Kind::kGamma : Kind(found), .text = text};
  prior.positive = positive || prior.kind >= Kind::kGamma;
  if (prior.kind == Kind::kGamma) {
    prior.scale = 1 / p.back();
    prior.shape = p.size() > 1 ? p[0] : 1;
  } else {
    prior.centre = p[p.size() - 2];
    prior.scale = p.back();
    prior.shape = p[0];
  }
  if (!std::isfinite(prior.shape)) refuse("the prior {} must have finite numbers", quote(text));
  const double typical = distribution.quantile(
      prior.kind == Kind::kGamma ? 1 - (std::min(prior.shape, 1.0) / 2) : 0.5);
  prior.constant = distribution.logpdf(typical) - prior.at(typical).value -
                   (prior.positive ? distribution.logsf(0) : 0);
  return prior;
}

Bend Prior::at(double x, double softness) const {
  const double z = ((kind == Kind::kLogNormal ? std::log(x) : x) - centre) / scale;
  const double inverse = 1 / scale;
  switch (kind) {
    case Kind::kNormal:
      return {constant - (z * z / 2), -z * inverse, inverse * inverse, inverse * inverse};
    case Kind::kStudentT: {
      const double precision = (shape + 1) / (shape + (z * z)) * inverse * inverse;
      return {constant - ((shape + 1) / 2 * std::log1p(z * z / shape)), -precision * z * scale,
              precision * (shape - (z * z)) / (shape + (z * z)), precision};
    }
    case Kind::kLaplace: {
      const double size = std::max(std::hypot(z, softness), kSmallest);
      const double curvature = std::pow(softness / size * inverse, 2) / size;
      return {constant - size + softness, -z / size * inverse, curvature,
              curvature + (1e-4 * inverse * inverse / std::max(size, 1.0))};
    }
    case Kind::kGamma:
      return {constant + ((shape - 1) * std::log(x)) - z, ((shape - 1) / x) - inverse,
              (shape - 1) / (x * x), std::max(shape - 1, 0.0) / (x * x)};
    case Kind::kLogNormal:
      return {constant - (z * z / 2) - std::log(x), -(1 + (z * inverse)) / x,
              ((inverse * inverse) - 1 - (z * inverse)) / (x * x), inverse * inverse / (x * x)};
    case Kind::kFlat:
      break;
  }
  return {};
}

Extra extra_of(const Regression& regression, double dispersion) {
  if (regression.estimates_shape())
    return {compose("({})", regression.shape_facts.name), 0, regression.shape_facts.start};
  if (!regression.facts->has_dispersion) return {};
  return regression.name == "gaussian" ? Extra{"(sigma)", -2, std::sqrt(dispersion)}
                                       : Extra{"(shape)", 1, 1 / dispersion};
}

std::vector<Prior> choose_priors(std::span<const std::string> stated,
                                 const std::vector<std::string>& names, const Extra& extra,
                                 const PriorInputs& inputs) {
  std::vector<Prior> priors =
      default_priors(extra, inputs, std::ranges::none_of(stated, [](const std::string& one) {
                       return split_statement(one).first.empty();
                     }));
  const std::size_t width = inputs.spread.mean.size();
  std::vector<int> closeness(priors.size(), -1);
  std::vector<std::string> seen;
  for (const std::string& statement : stated) {
    const auto [name, text] = split_statement(statement);
    if (std::ranges::count(seen, name) > 0)
      refuse("there are two priors for {}", name.empty() ? "all coefficients" : quote(name));
    seen.push_back(name);
    const Prior prior = Prior::parse(text, !name.empty() && name == extra.name);
    bool used = name.empty();
    for (std::size_t j = 0; j < priors.size(); ++j) {
      const bool is_coefficient = j < inputs.rows.shape().columns;
      // With classes, a name is the class, a colon, and the column.
      const std::size_t prefix = is_coefficient && inputs.regression.has_classes()
                                     ? inputs.classes[1 + (j / width)].size() + 1
                                     : 0;
      const int how = name.empty() ? 0 : match(name, names[j], names[j].substr(prefix));
      const bool applies =
          name.empty() ? is_coefficient && !(inputs.rows.shape().intercept && j % width == 0)
                       : how > 0;
      used = used || applies;
      if (applies && how > closeness[j]) std::tie(priors[j], closeness[j]) = std::pair(prior, how);
    }
    if (!used)
      refuse("the prior {} is for {}, which is no parameter of this model. {}", quote(text),
             quote(name), suggest(name, names));
  }
  for (std::size_t j = 0; j < priors.size(); ++j) {
    if (priors[j].direction.empty()) priors[j].direction = {{j, 1}};
  }
  return priors;
}

}  // namespace expfam
