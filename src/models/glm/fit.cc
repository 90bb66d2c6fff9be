// From a formula or from arrays to rows in memory, and their fit.

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "design/frame.h"
#include "models/glm/arrays.h"
#include "models/glm/estimate.h"
#include "models/glm/memory_rows.h"
#include "models/glm/sandwich.h"
#include "models/glm/training.h"
#include "table/column.h"

namespace expfam {
namespace {

Fit fit_in_memory(const Frame& frame, const Observations& observations, std::string_view label,
                  const Regression& regression, Model::State state, const FitOptions& options) {
  const GlmLikelihood likelihood(regression);
  const std::unique_ptr<RowSource> rows =
      memory_rows(frame.design, observations, *regression.family, likelihood, options.control);
  const ResponseSums response = rows->sum_response();
  check_response(regression, observations, response, frame.rows, label);
  state.summary.method = options.method;
  state.summary.vcov = choose_vcov(options, observations.clusters > 0);
  state.summary.n_clusters = observations.clusters;
  state.summary.warnings = frame.warnings;
  return estimate(*rows, regression, response, std::make_shared<Model::State>(std::move(state)),
                  options.control);
}

}  // namespace

Fit fit(const std::string& formula, const Data& data, const FitOptions& options) {
  const Regression regression = regression_of(options);
  TrainingFrame frame = training_frame(data, formula, frame_options(options), options.control);
  Model::State state;
  const Observations observations = observations_of(frame, regression, options, state.event);
  const std::string label = frame.encoding.formula.response.label;
  state.summary.n_dropped = frame.dropped;
  state.encoding = std::make_shared<Encoding>(std::move(frame.encoding));
  return fit_in_memory(frame, observations, label, regression, std::move(state), options);
}

Fit fit_arrays(const Arrays& arrays, const FitOptions& options) {
  const Regression regression = regression_of(options);
  if (!(options.weights + options.frequency + options.where + options.event + options.cluster)
           .empty()) {
    refuse(
        "the options weights, frequency, where, event and cluster need a formula; arrays bring "
        "their own");
  }
  Observations observations{arrays.y, {}, arrays.weights, arrays.frequency, arrays.offset};
  Numbers labels = arrays.cluster;
  const std::array<NamedVector, 5> vectors{{{"y", &observations.response},
                                            {"weights", &observations.weights},
                                            {"frequency", &observations.frequency},
                                            {"offset", &observations.offset},
                                            {"cluster", &labels}}};
  for (const NamedVector& vector : vectors) {
    if (&vector == vectors.data() || !vector.values->empty()) check_length(arrays.x, vector);
  }
  if (arrays.y.empty()) refuse("the data has no rows");
  std::vector<char> weightless(
      arrays.weights.empty() && arrays.frequency.empty() ? 0 : arrays.y.size());
  for (const NamedVector& weight : std::span(vectors).subspan(1, 2)) {
    for_each_value<double>(*weight.values, [&](std::size_t row, double value) {
      check_weight(value, weight.values == &observations.frequency, weight.name, row);
      if (value == 0) weightless[row] = 1;
    });
  }
  Frame frame = array_frame(arrays.x, arrays.intercept);
  drop_rows(weightless, frame, vectors);
  if (frame.rows.size() == 0) refuse("every row has zero weight or zero frequency");
  Model::State state{
      .arrays = ArrayShape{arrays.x.storage().width, arrays.intercept, !arrays.offset.empty()}};

  const auto fit_rows = [&] {
    if (!labels.empty()) set_clusters({.name = "cluster", .values = labels}, observations);
    return fit_in_memory(frame, observations, "y", regression, state, options);
  };

  // A NaN or an infinity makes the first pass fail, so X is searched for one only after a failure.
  try {
    return fit_rows();
  } catch (const NoAnswerError&) {
    const std::size_t before = frame.rows.size();
    const MissingCounts missing = drop_missing(frame, vectors);
    if (missing.empty()) throw;
    if (frame.rows.size() == 0) {
      refuse("no row is left: each has a missing value ({})", to_text(missing));
    }
    state.summary.n_dropped = before - frame.rows.size();
    frame.warnings.push_back(rows_dropped(state.summary.n_dropped, missing));
  }
  return fit_rows();
}

}  // namespace expfam
