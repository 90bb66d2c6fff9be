#include "models/glm/scored_rows.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "models/glm/response.h"
#include "table/column.h"

namespace expfam {
namespace {

Regression fitted_regression(const FitSummary& fit, const Family* own) {
  Regression regression =
      choose_regression(fit.power >= 2 ? "tweedie(2)" : fit.family, own, fit.link)
          .with_shape(shape_of(fit));
  if (regression.has_classes() == fit.classes.empty())
    refuse("the saved model is damaged: its classes do not match its family");
  regression.predictors = predictors_of(fit);
  return regression;
}

}  // namespace

Vector values_or(const Numbers& values, std::size_t size, double otherwise) {
  Vector result(size, otherwise);
  if (!values.empty()) values.copy(0, size, result.data());
  return result;
}

ScoredRows::ScoredRows(const Model::State& fitted, const Data& data, const ScoreOptions& options)
    : model(fitted),
      control(options.control),
      regression(fitted_regression(model.summary, options.own_family)),
      frame(choose_rows(model, data, options, options.by, true)),
      size(frame.rows.size()),
      width(std::max<std::size_t>(model.summary.classes.size(), 1)),
      weights(size),
      dropped(frame.dropped) {
  Observations observations{.weights = frame.weights, .frequency = frame.frequency};
  const std::string label = encoding_of(model)->formula.response.label;
  const Response response{frame.response, label, frame.rows};
  code_as_fitted(response, regression, {model.levels, model.event}, observations);
  const ResponseSums sums = sum_response(observations, regression, options.control);
  check_size(label, sums);
  check_support(response, regression, observations, sums.range);
  y = values_or(observations.response, size, 0);
  frequency = values_or(frame.frequency, size, 1);
  for_each_block(options.control, size, [&](std::size_t first, std::size_t count) {
    RowBlock scratch;
    std::copy_n(total_weights(observations, first, count, scratch), count, &weights[first]);
  });
  exposure = values_or(model.summary.link == "log" ? frame.offset : Numbers(), size, 0);
  for (double& value : exposure) value = std::exp(value);
  if (frame.groups.kind == ColumnKind::kNumber && !frame.groups.values.empty())
    frame.groups = label_numbers(frame.groups);

  KeptRows sources = std::exchange(frame.rows, KeptRows(size));
  prediction = predict_frame(model, frame, {.intervals = false, .control = options.control});
  frame.rows = std::move(sources);
  for (std::size_t i = 0; i < size; ++i) {
    if (std::ranges::none_of(std::span(prediction.prediction).subspan(i * width, width),
                             [](double p) { return std::isnan(p); }))
      continue;
    weights[i] = 0;
    ++dropped;
  }
  if (std::ranges::none_of(weights, [](double weight) { return weight > 0; }))
    throw NoAnswerError("the model has a prediction for none of these rows");
}

}  // namespace expfam
