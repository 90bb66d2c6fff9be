#pragma once

// The rows of a fit, checked against the family.

#include <memory>

#include "design/frame.h"
#include "expfam/glm.h"
#include "models/glm/model.h"
#include "models/glm/observations.h"

namespace expfam {

FrameOptions frame_options(const FitOptions& options);

/// Sets what every method reports alike. The regression must hold its shape.
void describe_model(const Regression& regression, const ResponseSums& response, bool intercept,
                    Model::State& state);

/// Rows in memory, ready to be fitted.
class Training {
 public:
  /// `response` is the column or columns, as yet unchecked; `observations` has all else. Describes
  /// them in `state`. `NoAnswerError` if a label is missing.
  Training(const Frame& frame, const Value& response, std::string_view label,
           Observations observations, const Column& clusters, Regression regression,
           const FitOptions& options, Model::State& state);
  Training(const TrainingFrame& frame, Regression regression, const FitOptions& options,
           Model::State& state);

  [[nodiscard]] const Regression& regression() const { return regression_; }
  [[nodiscard]] const ResponseSums& response() const { return response_; }
  /// The arguments must outlive the result.
  [[nodiscard]] std::unique_ptr<RowSource> rows(const DesignMatrix& design,
                                                const Control& control) const;
  [[nodiscard]] const Observations& observations() const { return observations_; }
  [[nodiscard]] const Likelihood& likelihood() const { return *likelihood_; }

 private:
  void set_clusters(Column labels);

  Regression regression_;
  Observations observations_;
  std::unique_ptr<Likelihood> likelihood_;
  ResponseSums response_;
};

/// A `where` that leaves the rows of such a fit.
std::string rows_used(const FitOptions& options);

}  // namespace expfam
