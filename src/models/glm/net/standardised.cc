#include "models/glm/net/standardised.h"

#include <algorithm>
#include <cmath>

#include "linalg/products.h"

namespace expfam {

Scaling::Scaling(const Spread& spread, bool has_intercept, const Regression& regression)
    : intercept(has_intercept),
      predictors(regression.predictors),
      blocks(predictors + (regression.has_classes() ? 1 : 0)),
      weight(spread.weight),
      centres(intercept ? spread.mean : Vector(spread.mean.size())) {
  for (const double variance : spread.variance)
    inverse_scales.push_back(variance > 0 ? 1 / std::sqrt(variance) : 0);
  if (!intercept) return;
  centres[0] = 0;
  inverse_scales[0] = 1;
}

Scaling Scaling::with_columns(std::span<const std::size_t> kept) const {
  Scaling part = *this;
  for (Vector* list : {&part.centres, &part.inverse_scales}) {
    for (std::size_t k = 0; k < kept.size(); ++k) (*list)[k] = (*list)[kept[k]];
    list->resize(kept.size());
  }
  return part;
}

std::vector<char> Scaling::unpenalised() const {
  std::vector<char> flags(size());
  for (std::size_t k = 0; k < blocks && intercept; ++k) flags[k * columns()] = 1;
  return flags;
}

void Scaling::to_coefficients(std::span<const double> point, Vector& coefficients) const {
  const std::size_t width = columns();
  const bool has_first = blocks > predictors;
  for (std::size_t k = blocks - predictors; k < blocks; ++k) {
    coefficients.resize(coefficients.size() + width);
    const std::span own = std::span(coefficients).last(width);
    for (std::size_t j = 0; j < width; ++j)
      own[j] = (point[(k * width) + j] - (has_first ? point[j] : 0)) * inverse_scales[j];
    if (intercept) own[0] -= dot(own, centres.data());
  }
}

void Scaling::to_coordinates(const double* derivatives, double factor, double* out) const {
  const std::size_t width = columns();
  const bool has_first = blocks > predictors;
  if (has_first) std::fill_n(out, width, 0.0);
  for (std::size_t k = 0; k < predictors && width > 0; ++k) {
    const double* from = derivatives + (k * width);
    double* to = out + ((k + blocks - predictors) * width);
    const double total = from[0];
    for (std::size_t j = 0; j < width; ++j)
      to[j] = factor * inverse_scales[j] * (from[j] - (centres[j] * total));
    if (has_first) add_scaled(-1, {to, width}, out);
  }
}

StandardisedLoss::StandardisedLoss(RowSource& rows, Scaling scaling, double shape)
    : rows_(rows), scaling_(std::move(scaling)), request_{.shape = shape} {
  constexpr double kDescentCost = 500;  // for each coordinate, in the step that follows
  gradient_cost = rows.shape().gradient_cost + (kDescentCost * double(scaling_.size()));
}

double StandardisedLoss::evaluate(std::span<const double> point, std::span<double> gradient) {
  request_.parameters.clear();
  scaling_.to_coefficients(point, request_.parameters);
  rows_.sum(request_, sums_);
  spent_ += gradient_cost;
  scaling_.to_coordinates(sums_.score.data(), -1 / scaling_.weight, gradient.data());
  const double value = sums_.totals.deviance / (2 * scaling_.weight);
  return std::isfinite(value + dot(gradient, point.data())) ? value : kInfinity;
}

double StandardisedLoss::scale() const {
  const RowTotals& totals = sums_.totals;
  return (totals.deviance > 0 ? std::min(totals.deviance, totals.pearson) : totals.pearson) /
         (2 * scaling_.weight);
}

void StandardisedLoss::curve(std::span<const double> point, Curvature& curvature) {
  // The full curvature saves passes, and is bought once those have cost twice as much.
  const auto size = double(point.size());
  const double price = rows_.shape().information_cost + (20 * size * size);
  const bool full = size <= 2000 && price < (spent_ / 2) + std::max(30 * gradient_cost, 1e7);
  curvature_cost = full ? price : 2 * gradient_cost;
  curvature.diagonal.resize(point.size());
  full ? curve_fully(point, curvature) : curve_diagonally(point, curvature);
}

void StandardisedLoss::curve_fully(std::span<const double> point, Curvature& curvature) {
  const std::size_t width = scaling_.columns();
  PassRequest request{.shape = request_.shape,
                      .information = Information::kExpected,
                      .single_precision = true,
                      .with_score = false};
  // Centring afterwards would cancel too many digits of a column such as a timestamp.
  Scaling scaling = scaling_;
  for (std::size_t j = 0; j < width; ++j) {
    const double remoteness = std::abs(scaling.centres[j]) * scaling.inverse_scales[j];
    request.single_precision &= remoteness < 2;
    if (remoteness < 1e3) continue;
    for (std::size_t first = 0; first < scaling.predictors * width; first += width) {
      request.basis.push_back({first + j, {{first, -scaling.centres[j]}, {first + j, 1}}});
    }
    scaling.centres[j] = 0;
  }
  scaling.to_coefficients(point, request.parameters);
  PassSums sums;
  rows_.sum(request, sums);

  // The map to coordinates, along each row and then down the columns.
  const std::size_t count = request.parameters.size();
  const std::size_t size = point.size();
  Matrix& full = curvature.full;
  full.reset(size, size);
  Vector row(count);
  Vector first(size);
  for (std::size_t a = 0; a < count; ++a) {
    const std::size_t j = a % width;
    double* own = full[size - count + a];
    for (std::size_t b = 0; b < count; ++b) row[b] = sums.information.at(a, b);
    scaling.to_coordinates(row.data(), scaling.inverse_scales[j] / scaling.weight, own);
    if (j == 0) first.assign(own, own + size);
    add_scaled(-scaling.centres[j] * scaling.inverse_scales[j], first, own);
    if (size > count) add_scaled(-1, {own, size}, full[j]);
  }
  // Rounding must not make it indefinite.
  for (std::size_t a = 0; a < size; ++a)
    curvature.diagonal[a] = full[a][a] *= 1 + 1e-10 + (100 * sums.rounding);
}

void StandardisedLoss::curve_diagonally(std::span<const double> point, Curvature& curvature) {
  PassRequest request{.shape = request_.shape, .information = Information::kExpected};
  scaling_.to_coefficients(point, request.parameters);
  const std::size_t width = scaling_.columns();
  const bool has_first = scaling_.blocks > scaling_.predictors;
  std::ranges::fill(curvature.diagonal, 0.0);
  std::size_t first = has_first ? width : 0;
  for (const auto& [weight, mean, variance] : rows_.sum_spread(request)) {
    for (std::size_t j = 0; j < width; ++j) {
      const double offset = mean[j] - scaling_.centres[j];
      const double inverse = scaling_.inverse_scales[j];
      const double own =
          weight / scaling_.weight * (variance[j] + (offset * offset)) * inverse * inverse;
      curvature.diagonal[first + j] = own;
      if (has_first) curvature.diagonal[j] += own / double(scaling_.predictors);
    }
    first += width;
  }
}

}  // namespace expfam
