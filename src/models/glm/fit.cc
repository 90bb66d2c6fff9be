// From a formula or from arrays to rows in memory, and their fit.

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "design/frame.h"
#include "models/glm/arrays.h"
#include "models/glm/bayes/bayes.h"
#include "models/glm/estimate.h"
#include "models/glm/options.h"
#include "models/glm/parts/fit.h"
#include "models/glm/training.h"
#include "table/column.h"

namespace expfam {
namespace {

Fit fit_in_memory(const Frame& frame, const Training& training, const FitOptions& options,
                  Model::State state) {
  Diagnostics diagnostics;
  if (is_bayesian(options)) {
    estimate_posterior(frame.design, training, options, state);
  } else {
    diagnostics = estimate(*training.rows(frame.design, options.control), training.regression(),
                           training.response(), options, state);
  }
  for (const auto& [name, member] : kDiagnosticLists) {
    const Vector kept = std::exchange(diagnostics.*member,
                                      Vector(options.diagnostics ? frame.rows.total() : 0, kNaN));
    for (std::size_t row = 0; row < kept.size(); ++row)
      (diagnostics.*member)[frame.rows.source(row)] = kept[row];
  }
  Fit result(Model(std::make_shared<Model::State>(std::move(state))));
  result.diagnostics = std::move(diagnostics);
  return result;
}

class ArrayFit {
 public:
  ArrayFit(const Arrays& arrays, const FitOptions& options)
      : arrays_(arrays),
        options_(options),
        survey_(!arrays.sampling_weights.empty()),
        regression_(regression_of(options, !arrays.cluster.empty(), survey_)),
        observations_{arrays.y,
                      {},
                      survey_ ? arrays.sampling_weights : arrays.weights,
                      arrays.frequency,
                      arrays.offset},
        clusters_(arrays.cluster),
        strata_(arrays.strata),
        frame_(array_frame(arrays.x, arrays.intercept)) {
    if (!(options.weights + options.frequency + options.where + options.event + options.cluster +
          options.sampling_weights + options.strata)
             .empty()) {
      refuse(
          "the options that name columns, and where and event, need a formula; arrays bring their "
          "own");
    }
    if (survey_ && !(arrays.weights.empty() && arrays.frequency.empty()))
      refuse("sampling weights take no other weights or frequencies");
    if (!survey_ && !strata_.empty()) refuse("strata need sampling weights");
    for (const NamedVector& vector : vectors_) {
      if (&vector == vectors_.data() || !vector.values->empty()) check_length(arrays.x, vector);
    }
    if (arrays.y.empty()) refuse("the data has no rows");
  }

  Fit run() {
    drop_weightless();
    // A NaN or an infinity makes the first pass fail, so X is searched for one only after a
    // failure.
    try {
      if (surely_finite(strata_) && surely_finite(clusters_)) return fit_rows();
    } catch (const NoAnswerError&) {
      if (!drop_incomplete()) throw;
      return fit_rows();
    }
    drop_incomplete();
    return fit_rows();
  }

 private:
  void drop_weightless() {
    std::vector<char> weightless(
        observations_.weights.empty() && observations_.frequency.empty() ? 0 : arrays_.y.size());
    for (const NamedVector& weight : std::span(vectors_).subspan(1, 2)) {
      for_each_value<double>(*weight.values, [&](std::size_t row, double value) {
        check_weight(value, weight.values == &observations_.frequency, weight.name, row);
        if (value == 0) weightless[row] = 1;
      });
    }
    drop_rows(weightless, frame_, vectors_);
    if (frame_.rows.size() == 0) refuse("every row has zero weight or zero frequency");
  }

  bool drop_incomplete() {
    const std::size_t before = frame_.rows.size();
    const MissingCounts missing = drop_missing(frame_, vectors_);
    if (missing.empty()) return false;
    if (frame_.rows.size() == 0)
      refuse("no row is left: each has a missing value ({})", to_text(missing));
    dropped_ = before - frame_.rows.size();
    frame_.warnings.push_back(rows_dropped(dropped_, missing));
    return true;
  }

  Fit fit_rows() {
    Model::State state{.arrays = ArrayShape{arrays_.x.storage().width, arrays_.intercept,
                                            !arrays_.offset.empty()}};
    state.summary.n_dropped = dropped_;
    Column clusters{.name = "cluster", .values = clusters_};
    if (survey_) {
      SurveyUnits units = survey_units({.name = "strata", .values = arrays_.strata},
                                       {.values = arrays_.cluster}, frame_.rows);
      observations_.strata = std::move(units.strata);
      clusters.values = std::move(units.clusters);
    }
    const Training training(frame_, {{.values = observations_.response}}, "y", observations_,
                            clusters, regression_, options_, state);
    return fit_in_memory(frame_, training, options_, std::move(state));
  }

  const Arrays& arrays_;
  const FitOptions& options_;
  bool survey_;
  Regression regression_;
  Observations observations_;
  Numbers clusters_;
  Numbers strata_;
  std::array<NamedVector, 6> vectors_{{{"y", &observations_.response},
                                       {"weights", &observations_.weights},
                                       {"frequency", &observations_.frequency},
                                       {"offset", &observations_.offset},
                                       {"cluster", &clusters_},
                                       {"strata", &strata_}}};
  Frame frame_;
  std::size_t dropped_ = 0;
};

}  // namespace

Fit fit(const std::string& formula, const Data& data, const FitOptions& options) {
  if (data.batch_rows() > 0) return fit_in_parts(formula, data, options);
  const Regression regression = regression_of(options);
  TrainingFrame frame = training_frame(data, formula, frame_options(options), options.control);
  Model::State state;
  const Training training(frame, regression, options, state);
  state.encoding = std::make_shared<Encoding>(std::move(frame.encoding));
  return fit_in_memory(frame, training, options, std::move(state));
}

Fit fit_arrays(const Arrays& arrays, const FitOptions& options) {
  return ArrayFit(arrays, options).run();
}

}  // namespace expfam
