#include "models/maxent/moments.h"

#include <algorithm>
#include <cmath>

#include "base/constants.h"
#include "design/requests.h"
#include "distribution/arrays.h"
#include "distribution/spec.h"
#include "models/maxent/near_rows.h"
#include "table/spelling.h"

namespace expfam {
namespace {

Vector values_of(const Syntax& expression, std::span<const double> x) {
  Requests({"x"}).check(expression.root(), expression);
  Scope scope{.rows = x.size(),
              .columns = {{"x", {.name = "x", .values = Numbers(x.data(), x.size())}}},
              .control = {.threads = 1}};
  const Value value = evaluate(expression.root(), expression, scope);
  if (value.kind == ColumnKind::kText || value.width() > 1 ||
      (value.constant && value.values.size() != 1)) {
    expression.fail(expression.root(), "this must give one number for each x");
  }
  const Numbers numbers = conform(value, Reading::kNumber).values;
  Vector values(x.size(), numbers[0]);
  if (!value.constant) numbers.copy(0, x.size(), values.data());
  return values;
}

void add_literals(const Node& node, Vector& literals) {
  if (node.kind == Node::Kind::kNumber)
    literals.insert(literals.end(), {node.number, -node.number});
  for (const Node& argument :
       std::span(node.arguments).first(node.is_call("^") ? 1 : node.arguments.size()))
    add_literals(argument, literals);
}

}  // namespace

Moments::Moments(const MaxentOptions& options) : options_(options) {
  for (const std::string& moment : options.moments) {
    const std::size_t place = moment.rfind('=');
    if (place == std::string::npos || place == 0 ||
        moment.find_last_of("<>!=", place - 1) == place - 1) {
      refuse("the moment {} has no target; write it as in 'x^2=17.5' or 'x>=5=0.5'", quote(moment));
    }
    expressions_.emplace_back(std::string(trim(std::string_view(moment).substr(0, place))));
    const Syntax target(moment.substr(place + 1));
    const Vector values = values_of(target, Vector{1, 2});
    if (values[0] != values[1] || !std::isfinite(values[0]))
      refuse("the target of the moment {} must be a finite number", quote(moment));
    targets_.push_back(values[0]);
  }
}

Vector Moments::excess(std::size_t k, std::span<const double> x) const {
  Vector values = values_of(expressions_[k], x);
  for (double& value : values) value = excess_over(value, targets_[k]);
  return values;
}

Vector Moments::literals() const {
  Vector found;
  for (const Syntax& expression : expressions_) add_literals(expression.root(), found);
  if (!options_.base_expression.empty())
    add_literals(Syntax(options_.base_expression).root(), found);
  return found;
}

Vector Moments::base(std::span<const double> x) const {
  if (!options_.base_expression.empty()) return values_of(Syntax(options_.base_expression), x);
  return options_.base.empty() ? Vector(x.size(), 1) : options_.base;
}

Balance Moments::solve(std::span<const double> x, std::span<const double> masses) const {
  Problem problem{{masses.begin(), masses.end()}, {{.targets = {1}}}, {}};
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (!(masses[i] >= 0 && masses[i] < kInfinity))
      refuse("the base must be finite and not negative, but is {} at x = {}", base(x)[i], x[i]);
  }
  if (std::ranges::max(masses) == 0) refuse("the base is 0 everywhere");
  Vector units{1};
  for (std::size_t k = 0; k < size(); ++k) {
    Vector values = excess(k, x);
    for (std::size_t i = 0; i < x.size(); ++i) {
      if (masses[i] > 0 && !std::isfinite(values[i]))
        refuse("the moment {} is {} at x = {}", quote(expression(k)),
               std::isnan(values[i]) ? "undefined" : "infinite", x[i]);
    }
    units.push_back(standardise(values, masses));
    problem.constraints.push_back({options_.moments[k], std::move(values), false, {0}});
  }
  std::optional<Balance> near = balance_near_rows(problem, options_.control);
  Balance solution = near ? std::move(*near) : balance(problem, options_.control);
  for (std::size_t k = 0; k < units.size(); ++k) {
    solution.multipliers[k] /= units[k];
    for (Vector& direction : solution.directions)
      direction[k] = std::abs(direction[k]) > 1e-8 ? direction[k] / units[k] : 0;
  }
  return solution;
}

Maxent Moments::conclude(const Balance& solution, double log_partition) const {
  Maxent result{.log_partition = log_partition};
  for (std::size_t k = 0; k < size(); ++k) {
    const bool infinite = std::ranges::any_of(
        solution.directions, [&](const Vector& direction) { return direction[k + 1] != 0; });
    result.moments.push_back(expression(k));
    result.natural.push_back(infinite ? kNaN : solution.multipliers[k + 1] + 0.0);
    result.log_partition += result.natural.back() * targets_[k];
  }
  if (!solution.directions.empty()) {
    result.warnings.push_back(
        {"boundary",
         compose(
             "{} can be met only with probabilities of 0, which no finite natural parameters give",
             list_of(solution.bounding))});
  }
  return result;
}

}  // namespace expfam
