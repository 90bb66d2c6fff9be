#pragma once

// A sample of a model's rows, of equal weight, on which it is checked by eye.

#include "models/glm/response_law.h"
#include "models/glm/scored_rows.h"

namespace expfam {

struct CaseResiduals {
  Vector values;
  /// Whether they are Dunn and Smyth's (1996), "Randomized quantile residuals", which are normal
  /// if the model is right. Otherwise they are Pearson's.
  bool exact;
};

class Cases {
 public:
  /// A posterior predicts at its mean.
  Cases(const Model::State& model, const Data& data, const ScoreOptions& options);

  /// Whether the sample has every row.
  [[nodiscard]] bool complete() const { return complete_; }
  /// Of all the rows.
  [[nodiscard]] Score score() const { return expfam::score(rows_); }
  [[nodiscard]] const std::vector<Column>& inputs() const { return inputs_; }
  /// Both are empty with classes.
  [[nodiscard]] const Vector& observed() const { return observed_; }
  [[nodiscard]] const Vector& fitted() const { return law_.mean; }

  [[nodiscard]] CaseResiduals residuals() const;
  /// The responses again, under each of some draws; none without draws, or without a distribution.
  [[nodiscard]] std::vector<Vector> replicates() const;

 private:
  /// The number of observations that each row's response is the mean of.
  [[nodiscard]] Vector sizes();

  const Model::State& model_;
  Model::State at_mean_;
  Control control_;
  ScoredRows rows_;
  std::vector<std::size_t> chosen_;
  bool complete_ = true;
  std::vector<Column> inputs_;
  Vector observed_;
  ResponseLaw law_;
  /// Whether the law is known, and the responses are among its values.
  bool lawful_;
};

}  // namespace expfam
