#pragma once

// Rows whose response is known, beside a model's predictions for them.

#include "models/glm/predict.h"
#include "models/glm/regression.h"

namespace expfam {

struct ScoredRows {
  ScoredRows(const Model::State& fitted, const Data& data, const ScoreOptions& options);

  [[nodiscard]] double actual(std::size_t i, std::size_t k) const {
    return regression.has_classes() ? double(y[i] == double(k)) : y[i];
  }
  [[nodiscard]] double expected(std::size_t i, std::size_t k) const {
    return prediction.prediction[(i * width) + k];
  }

  const Model::State& model;
  Control control;
  Regression regression;
  ScoringFrame frame;
  std::size_t size;
  /// The classes, or 1.
  std::size_t width;
  Vector y;
  Vector frequency;
  /// With the frequencies and the trials; 0 for a row with no prediction.
  Vector weights;
  Vector exposure;
  Prediction prediction;
  /// Those with missing values, and those with no prediction.
  std::size_t dropped;
};

Score score(const ScoredRows& rows);

/// The values; or `size` times `otherwise`, if there are none.
Vector values_or(const Numbers& values, std::size_t size, double otherwise);

}  // namespace expfam
