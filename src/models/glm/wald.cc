// Wald's tests and intervals, for coefficients and for their linear combinations.

#include <algorithm>
#include <cmath>
#include <tuple>

#include <fast_float/fast_float.h>

#include "base/text.h"
#include "models/glm/bayes/summary.h"
#include "models/glm/model.h"
#include "table/spelling.h"

namespace expfam {
namespace {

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

Wald::Wald(const Model::State& state, double level) : reference_(state.degrees_of_freedom) {
  check_level(level);
  reach_ = -reference_.quantile((1 - level) / 2);
}

Coefficient Wald::row(std::string term, double value, double error) const {
  return {std::move(term),
          value,
          error,
          value / error,
          reference_.two_sided(value / error),
          value - (reach_ * error),
          value + (reach_ * error)};
}

std::vector<Coefficient> Fit::coefficients(std::optional<double> at) const {
  const Wald wald(model.state(), at.value_or(level));
  if (!conf_low.empty() && at.value_or(level) != level)
    refuse("the intervals were profiled at the level {}; another needs a new fit", level);
  const std::vector<std::string> names = column_names(model.state());
  std::vector<Coefficient> table;
  for (std::size_t j = 0; j < estimate.size(); ++j) {
    Coefficient& row =
        table.emplace_back(wald.row(names[j % names.size()], estimate[j], std_error[j]));
    if (!classes.empty()) row.response = classes[1 + (j / names.size())];
    if (!conf_low.empty())
      std::tie(row.conf_low, row.conf_high) = std::pair(conf_low[j], conf_high[j]);
  }
  if (!posterior) return table;
  if (!posterior->extra.empty())
    table.push_back(wald.row(posterior->extra, posterior->mean.back(), posterior->sd.back()));
  for (std::size_t j = 0; j < table.size(); ++j)
    table[j] = posterior_row(*posterior, {{j, 1}}, table[j], at.value_or(level));
  return table;
}

Coefficient Fit::contrast(const std::string& sum, std::optional<double> at) const {
  const std::vector<std::string> names = model.terms();
  const SparseVector factors = to_sparse(parse_contrast(sum, names));
  for (const auto& [j, factor] : factors) {
    if (!std::isfinite(estimate[j]))
      throw NoAnswerError(compose("the contrast {} needs {}, which has no finite estimate",
                                  quote(sum), quote(names[j])));
  }
  Vector scratch;
  const Coefficient row =
      Wald(model.state(), at.value_or(level))
          .row(sum, dot(factors, estimate), model.state().covariance.deviation(factors, scratch));
  return posterior ? posterior_row(*posterior, factors, row, at.value_or(level)) : row;
}

}  // namespace expfam
