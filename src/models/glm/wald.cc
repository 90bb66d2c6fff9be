// Wald's tests and intervals, for coefficients and for their linear combinations.

#include <algorithm>
#include <cmath>

#include <fast_float/fast_float.h>

#include "base/text.h"
#include "families/reference.h"
#include "linalg/products.h"
#include "models/glm/model.h"
#include "table/spelling.h"

namespace expfam {
namespace {

class Wald {
 public:
  Wald(const Model::State& state, double level) : reference_(state.degrees_of_freedom) {
    if (!(level > 0 && level < 1)) refuse("level must be between 0 and 1, not {}", level);
    reach_ = -reference_.quantile((1 - level) / 2);
  }

  [[nodiscard]] Coefficient row(std::string term, double value, double error) const {
    return {std::move(term),
            value,
            error,
            value / error,
            reference_.two_sided(value / error),
            value - (reach_ * error),
            value + (reach_ * error)};
  }

 private:
  Reference reference_;
  double reach_ = 0;
};

/// The factor of each term. Names may hold any sign, so the longest one that fits is taken.
Vector parse_contrast(const std::string& text, const std::vector<std::string>& names) {
  Vector factors(names.size());
  std::string_view rest = trim(text);
  do {
    double factor = rest.starts_with('-') ? -1 : 1;
    if (rest.starts_with('-') || rest.starts_with('+')) rest = trim(rest.substr(1));
    double number = 0;
    const auto parsed = fast_float::from_chars(rest.data(), rest.data() + rest.size(), number);
    const std::string_view after = trim(rest.substr(parsed.ptr - rest.data()));
    if (parsed.ec == std::errc() && std::isfinite(number) && after.starts_with('*')) {
      factor *= number;
      rest = trim(after.substr(1));
    }
    const auto fit = [&](const std::string& name) -> std::size_t {
      const std::string_view next = trim(rest.substr(std::min(name.size(), rest.size())));
      return rest.starts_with(name) && (next.empty() || next[0] == '+' || next[0] == '-')
                 ? name.size()
                 : 0;
    };
    const auto name = std::ranges::max_element(names, {}, fit);
    if (name == names.end() || fit(*name) == 0) {
      const std::string word(trim(rest.substr(0, rest.find_first_of("+-"))));
      refuse(
          "the contrast {} is a sum of coefficients, such as 'x - 2*g[b]', but {} is not one. {}",
          quote(text), quote(word), suggest(word, names));
    }
    factors[name - names.begin()] += factor;
    rest = trim(rest.substr(name->size()));
  } while (!rest.empty());
  return factors;
}

}  // namespace

std::vector<Coefficient> Fit::coefficients(double level) const {
  const Wald wald(model.state(), level);
  std::vector<Coefficient> table;
  for (std::string& term : model.terms())
    table.push_back(wald.row(std::move(term), estimate[table.size()], std_error[table.size()]));
  return table;
}

Coefficient Fit::contrast(const std::string& sum, double level) const {
  const RootForm& covariance = model.state().covariance;
  const std::vector<std::string> names = model.terms();
  Vector spread(covariance.root.columns());
  double value = 0;
  double error = 0;
  for (const auto& [j, factor] : to_sparse(parse_contrast(sum, names))) {
    if (!std::isfinite(estimate[j]))
      throw NoAnswerError(compose("the contrast {} needs {}, which has no finite estimate",
                                  quote(sum), quote(names[j])));
    value += factor * estimate[j];
    error = std::hypot(error, factor * covariance.diagonal[j]);
    add_scaled(factor, {covariance.root[j], spread.size()}, spread.data());
  }
  for (const double part : spread) error = std::hypot(error, part);
  return Wald(model.state(), level).row(sum, value, error);
}

}  // namespace expfam
