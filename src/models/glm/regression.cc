#include "models/glm/regression.h"

#include <algorithm>

#include "base/text.h"

namespace expfam {
namespace {

constexpr std::string_view kQuasi = "quasi";

/// Also takes R's spellings, in any letter case.
std::string usual_name(const std::string& name) {
  const std::string lower = lower_case(name);
  if (lower == "normal") return "gaussian";
  if (lower == "inverse.gaussian") return "invgauss";
  return lower == "1/mu^2" ? "inverse-square" : lower;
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

std::vector<std::string> regression_names() {
  std::vector<std::string> names;
  for (const DevianceForm* family : deviance_forms()) names.push_back(family->facts().name);
  for (const DevianceForm* family : deviance_forms()) {
    if (!family->facts().has_dispersion) {
      names.push_back(std::string(kQuasi) + family->facts().name);
    }
  }
  return names;
}

const Link& find_link(const std::string& name) {
  for (const Link* link : links()) {
    if (link->facts().name == name) return *link;
  }
  refuse("there is no link {}", quote(name));
}

Regression choose_regression(const std::string& family, const Family* own_family,
                             const std::string& link) {
  const DevianceForm* own = own_family != nullptr ? own_family->deviance_form() : nullptr;
  if (own_family != nullptr && own == nullptr) {
    refuse("the family {} states no unit deviance, which regression needs",
           quote(own_family->name()));
  }
  const std::string name = own != nullptr ? own->facts().name : usual_name(family);
  const bool quasi = own == nullptr && name.starts_with(kQuasi);
  for (const DevianceForm* known : deviance_forms()) {
    const bool named =
        known->facts().name == std::string_view(name).substr(quasi ? kQuasi.size() : 0);
    if (own == nullptr && named && !(quasi && known->facts().has_dispersion)) own = known;
  }
  if (own == nullptr) {
    refuse("there is no family {}. {}", quote(family), suggest(family, regression_names()));
  }

  const std::vector<std::string>& suitable = own->facts().links;
  const auto chosen =
      link.empty() ? suitable.begin() : std::ranges::find(suitable, usual_name(link));
  if (chosen == suitable.end()) {
    refuse("the {} family has no link {}. {}", name, quote(link), suggest(link, suitable));
  }
  return {{find_link(*chosen), own->facts().means}, name, own, quasi};
}

}  // namespace expfam
