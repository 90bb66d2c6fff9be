// What a fitted model says about its coefficients.

#include "models/glm/model.h"

#include <cmath>

#include "base/text.h"
#include "design/limits.h"
#include "linalg/products.h"

namespace expfam {

std::shared_ptr<const Encoding> encoding_of(const Model::State& state) {
  if (state.encoding || !state.arrays) return state.encoding;
  const ArrayShape& arrays = *state.arrays;
  std::string formula = arrays.intercept ? "y ~ 1" : "y ~ 0";
  std::map<std::string, InputType> inputs;
  for (std::size_t j = 1; j <= arrays.width; ++j) {
    formula += compose(" + x{}", j);
    inputs[compose("x{}", j)] = InputType::kNumber;
  }
  if (arrays.has_offset) {
    formula += " + offset(offset)";
    inputs["offset"] = InputType::kNumber;
  }
  return std::make_shared<Encoding>(Encoding{
      parse_formula(formula, {}), std::move(inputs), {}, std::vector<Shape>(arrays.width)});
}

std::vector<std::string> column_names(const Model::State& state) {
  if (!state.arrays) return column_names(*state.encoding);
  std::vector<std::string> names(state.arrays->intercept ? 1 : 0, "(Intercept)");
  for (std::size_t j = 1; j <= state.arrays->width; ++j) names.push_back(compose("x{}", j));
  return names;
}

std::vector<std::string> term_names(const Model::State& state) {
  std::vector<std::string> columns = column_names(state);
  if (state.summary.classes.empty()) return columns;
  std::vector<std::string> names;
  for (const std::string& level : std::span(state.summary.classes).subspan(1)) {
    for (const std::string& column : columns) names.push_back(compose("{}:{}", level, column));
  }
  return names;
}

double shape_of(const FitSummary& summary) {
  for (const auto& [name, member] : kShapes) {
    if (!std::isnan(summary.*member)) return summary.*member;
  }
  return 0;
}

std::vector<std::string> Model::terms() const { return term_names(*state_); }

std::vector<double> Model::covariance() const {
  const RootForm& form = state_->covariance;
  const std::vector<double>& estimate = state_->summary.estimate;
  const std::size_t size = estimate.size();
  if (size > 2 * kMaxDenseColumns) {
    refuse("the covariance of {} coefficients is too large to form; the limit is {}", size,
           2 * kMaxDenseColumns);
  }
  std::vector<double> matrix(size * size);
  for (std::size_t i = 0; i < size; ++i) {
    double* row = matrix.data() + (i * size);
    add_product({i + 1, form.root[0], form.root.columns(), form.root.stride()}, form.root[i], row);
    row[i] += form.diagonal[i] * form.diagonal[i];
    for (std::size_t j = 0; j <= i; ++j) {
      if (!std::isfinite(estimate[i]) || !std::isfinite(estimate[j]) || state_->summary.penalised())
        row[j] = kNaN;
      matrix[(j * size) + i] = row[j];
    }
  }
  return matrix;
}

Fit::Fit(Model fitted) : FitSummary(fitted.state().summary), model(std::move(fitted)) {}

}  // namespace expfam
