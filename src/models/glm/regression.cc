#include "models/glm/regression.h"

#include <algorithm>

#include "base/text.h"
#include "distribution/spec.h"
#include "models/glm/families/list.h"
#include "models/glm/likelihood.h"

namespace expfam {
namespace {

constexpr std::string_view kQuasi = "quasi";

/// Also takes R's spellings, in any letter case.
std::string usual_name(const std::string& name) {
  const std::string lower = lower_case(name);
  if (lower == "normal") return "gaussian";
  if (lower == "negative.binomial") return "negbinomial";
  if (lower == "inverse.gaussian") return "invgauss";
  return lower == "1/mu^2" ? "inverse-square" : lower;
}

RegressionFamily family_of(const DevianceForm* form) {
  return {&form->facts(), form, make_likelihood<GlmLikelihood>};
}

bool has_quasi(const RegressionFamily& family) {
  return family.form != nullptr && !family.facts->has_dispersion && family.shape_facts.name.empty();
}

/// NaN if it is left to be estimated.
double given_shape(const Spec& spec, const ShapeFacts& facts) {
  if (spec.arguments.empty()) return facts.name.empty() ? 0 : kNaN;
  if (facts.name.empty())
    refuse("the {} family takes no parameter in a regression", printable(spec.name));
  const auto& [name, value] = spec.arguments[0];
  if (spec.arguments.size() > 1 || (!name.empty() && lower_case(name) != facts.name) ||
      !value.shape.empty()) {
    refuse("the {0} family takes one number, as in {0}({1}={2})", printable(spec.name), facts.name,
           facts.start);
  }
  const bool power = facts.name == "power";
  const double most = power ? 6 : facts.limit.empty() ? kLargest : kInfinity;
  if (!(value[0] > 0 && value[0] >= facts.range.lower && value[0] <= most)) {
    refuse("{} must be {}, not {}", facts.name, power ? "from 1 to 6" : "a number above 0",
           value[0]);
  }
  return value[0];
}

}  // namespace

LinkRange::LinkRange(const Link& chosen, Interval family_means)
    : link(&chosen),
      means{std::max(family_means.lower, chosen.facts().means.lower),
            std::min(family_means.upper, chosen.facts().means.upper)},
      at_lower(chosen.apply(means.lower)),
      at_upper(chosen.apply(means.upper)) {
  // The inverse link on all the reals has both ends at 0, and every other value is valid.
  if (at_lower != at_upper) etas = {std::min(at_lower, at_upper), std::max(at_lower, at_upper)};
}

std::vector<const DevianceForm*> deviance_forms() {
  std::vector<const DevianceForm*> forms;
  for (const Family* family : families()) {
    if (family->deviance_form() != nullptr) forms.push_back(family->deviance_form());
  }
  return forms;
}

std::vector<RegressionFamily> regression_families() {
  std::vector<RegressionFamily> list;
  for (const DevianceForm* form : deviance_forms()) list.push_back(family_of(form));
  list.insert(list.end(),
              {negbinomial_family(), tweedie_family(true), multinomial_family(), beta_family()});
  return list;
}

std::vector<std::string> regression_names() {
  std::vector<std::string> names;
  for (const RegressionFamily& family : regression_families()) {
    names.push_back(family.facts->name);
    if (has_quasi(family)) names.push_back(std::string(kQuasi) + family.facts->name);
  }
  return names;
}

const Link& find_link(const std::string& name) {
  for (const Link* link : links()) {
    if (link->facts().name == name) return *link;
  }
  refuse("there is no link {}", quote(name));
}

bool Regression::may_have_several_maxima() const {
  const std::string_view by = link->facts().name;
  if (canonical() || form == nullptr) return false;
  if (has_support(DevianceFacts::Support::kProportions)) return by == "cauchit";
  if (by == "log") return name == "gaussian" || name == "invgauss" || (is_tweedie() && shape > 2);
  return facts->name != "poisson" && !(name == "invgauss" && by == "inverse");
}

Regression choose_regression(const std::string& family, const Family* own_family,
                             const std::string& link) {
  const DevianceForm* own = own_family != nullptr ? own_family->deviance_form() : nullptr;
  if (own_family != nullptr && own == nullptr) {
    refuse("the family {} states no unit deviance, which regression needs",
           quote(own_family->name()));
  }
  const Spec spec = own == nullptr && family.find('(') != std::string::npos ? parse_spec(family)
                                                                            : Spec{family, {}};
  const std::string name = own != nullptr ? own->facts().name : usual_name(spec.name);
  const bool quasi = own == nullptr && name.starts_with(kQuasi);
  static const auto* const known = new std::vector(regression_families());
  const auto found = std::ranges::find_if(*known, [&](const RegressionFamily& one) {
    return one.facts->name == std::string_view(name).substr(quasi ? kQuasi.size() : 0) &&
           (!quasi || has_quasi(one));
  });
  if (own == nullptr && found == known->end()) {
    refuse("there is no family {}. {}", quote(spec.name), suggest(spec.name, regression_names()));
  }
  RegressionFamily result = own != nullptr ? family_of(own) : *found;
  const double shape = given_shape(spec, result.shape_facts);
  if (result.is_tweedie() && shape >= 2) result = tweedie_family(false);

  const std::vector<std::string>& suitable = result.facts->links;
  const auto chosen =
      link.empty() ? suitable.begin() : std::ranges::find(suitable, usual_name(link));
  if (chosen == suitable.end()) {
    refuse("the {} family has no link {}. {}", name, quote(link), suggest(link, suitable));
  }
  return {{find_link(*chosen), result.facts->means}, result, name, quasi, shape};
}

}  // namespace expfam
