#include "models/glm/checks/cases.h"

#include <algorithm>
#include <cmath>

#include "expfam/distribution.h"
#include "linalg/vectors.h"
#include "models/estimate/own_rows.h"
#include "simd/random.h"

namespace expfam {
namespace {

constexpr std::size_t kMostCases = 20'000;
constexpr std::size_t kReplicates = 60;

Model::State at_mean(Model::State model) {
  model.summary.posterior = nullptr;
  return model;
}

bool whole(double x) { return std::abs(x - std::round(x)) < 1e-6 * (1 + std::abs(x)); }

}  // namespace

Cases::Cases(const Model::State& model, const Data& data, const ScoreOptions& options)
    : model_(model),
      at_mean_(at_mean(model)),
      control_(options.control),
      rows_(at_mean_, data, options),
      law_{model.summary},
      lawful_(law_.known() && options.own_family == nullptr) {
  const Vector each = sizes();
  const Vector counts =
      for_entries(1, rows_.size, [&](auto, auto i) { return rows_.weights[i] / each[i]; });
  chosen_ = thin(rows_.size, counts.data(), kMostCases);
  complete_ = chosen_.size() < kMostCases;
  std::vector<std::size_t> sources;
  for (const std::size_t i : chosen_) sources.push_back(rows_.frame.rows.source(i));
  inputs_ = rows_.frame.inputs;
  for (Column& column : inputs_) column.values = column.values.take(sources);
  if (rows_.regression.has_classes()) return;
  for (const std::size_t i : chosen_) {
    observed_.push_back(rows_.y[i]);
    law_.mean.push_back(rows_.expected(i, 0));
    law_.sizes.push_back(lawful_ && model.summary.family == "binomial" ? std::round(each[i])
                                                                       : each[i]);
  }
  law_.extra.assign(chosen_.size(), extra_of(model.summary));
  lawful_ = lawful_ && law_.extra[0] > 0;
}

/// A survey's weights say how many rows each stands for. So do those beside trials, and those of
/// plain counts or outcomes, unless they are clearly the exposures of rates.
Vector Cases::sizes() {
  Vector each(rows_.size, 1);
  if (rows_.regression.has_classes() || model_.summary.family == "beta") return each;
  const Vector given = values_or(rows_.frame.weights, rows_.size, 1);
  bool rates = !std::ranges::all_of(given, whole);
  for (std::size_t i = 0; i < rows_.size; ++i) rates = rates && whole(given[i] * rows_.y[i]);
  const bool plain = rows_.frame.response.width() > 1 ||
                     (law_.discrete() && !rates && std::ranges::all_of(rows_.y, whole));
  const bool repeats = model_.summary.n_strata > 0 || (plain && !rows_.regression.quasi);
  for (std::size_t i = 0; i < each.size(); ++i) {
    if (!(rows_.weights[i] > 0)) continue;
    each[i] = rows_.weights[i] / rows_.frequency[i] / (repeats ? given[i] : 1);
    if (law_.discrete() && !whole(each[i] * rows_.y[i])) lawful_ = false;
    if (model_.summary.family == "binomial" && !whole(each[i])) lawful_ = false;
  }
  return each;
}

CaseResiduals Cases::residuals() const {
  const std::size_t n = chosen_.size();
  const FitSummary& fit = model_.summary;
  std::array<Vector, 3> chances{Vector(n), Vector(n), Vector(n)};
  if (rows_.regression.has_classes()) {
    for (std::size_t c = 0; c < n; ++c) {
      const auto own = std::size_t(rows_.y[chosen_[c]]);
      for (std::size_t k = 0; k < rows_.width; ++k)
        chances[k < own ? 0 : k == own ? 1 : 2][c] += rows_.expected(chosen_[c], k);
    }
  } else if (lawful_) {
    chances = law_.chances(observed_);
  } else {
    Vector values(rows_.regression.form != nullptr ? n : 0);
    const double dispersion = std::isnan(fit.dispersion) ? fit.deviance / fit.n : fit.dispersion;
    for (std::size_t c = 0; c < values.size(); ++c) {
      const double complement = 1 - law_.mean[c];
      rows_.regression.form->variance({&law_.mean[c], &complement, shape_of(fit)}, {&values[c], 1});
      values[c] =
          (observed_[c] - law_.mean[c]) * std::sqrt(law_.sizes[c] / (dispersion * values[c]));
    }
    return {values, false};
  }
  const auto& [below, equal, above] = chances;
  const Distribution normal("normal(0, 1)");
  Vector values(n);
  draw_uniform({}, 1, values);
  for (std::size_t c = 0; c < n; ++c) {
    const double lower = std::max(below[c] + (values[c] * equal[c]), 1e-300);
    const double upper = std::max(above[c] + ((1 - values[c]) * equal[c]), 1e-300);
    values[c] = lower < upper ? normal.quantile(lower) : normal.isf(upper);
  }
  return {values, true};
}

std::vector<Vector> Cases::replicates() const {
  const std::shared_ptr<const Posterior>& posterior = model_.summary.posterior;
  if (!posterior || posterior->draws.empty() || !lawful_) return {};
  Table table;
  for (const Column& column : inputs_) table.add(column);
  if (inputs_.empty()) table.add("", observed_);
  const Frame frame = prediction_frame(table, *encoding_of(model_), Unseen::kReference, control_);
  const std::size_t size = posterior->mean.size();
  Model::State drawn = at_mean_;
  ResponseLaw law = law_;
  std::vector<Vector> all;
  for (std::size_t r = 0; r < kReplicates; ++r) {
    const double* draw =
        &posterior->draws[r * (posterior->draws.size() / size) / kReplicates * size];
    std::copy_n(draw, drawn.coefficients.size(), drawn.coefficients.begin());
    law.mean = predict_frame(drawn, frame, {.intervals = false, .control = control_}).prediction;
    if (!posterior->extra.empty()) std::ranges::fill(law.extra, draw[size - 1]);
    if (std::isfinite(sum_of(law.mean))) all.push_back(law.draw(r));
  }
  return all;
}

}  // namespace expfam
