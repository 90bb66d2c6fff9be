#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "design/encoding.h"
#include "expfam/glm.h"
#include "linalg/cholesky.h"
#include "models/glm/recession.h"

namespace expfam {

/// What stands in for a formula in a model of arrays.
struct ArrayShape {
  std::size_t width = 0;
  bool intercept = true;
  bool has_offset = false;
};

struct Model::State {
  FitSummary summary;
  /// For a model of arrays, it is made only when it is needed: see `encoding_of`.
  std::shared_ptr<const Encoding> encoding;
  std::optional<ArrayShape> arrays;
  /// The level or value of the response whose probability is modelled, if it has levels.
  std::string event;
  /// The family's valid means.
  Interval means;
  /// Those of Student's t for tests and intervals; infinite if the dispersion is known.
  double degrees_of_freedom = kInfinity;

  /// Finite: see `Maximum::coefficients`.
  std::vector<double> coefficients;
  RootForm covariance;
  std::vector<SparseVector> dependencies;
  Separation separation;
};

/// For arrays, that of the formula y ~ x1 + x2 + ... + offset(offset).
std::shared_ptr<const Encoding> encoding_of(const Model::State& state);

std::vector<std::string> term_names(const Model::State& state);

/// The result of `expfam fit --json`.
Json describe(const Fit& fit, const TableOptions& options = {});

inline constexpr auto kPredictionLists =
    std::to_array<std::pair<const char*, std::vector<double> Prediction::*>>(
        {{"prediction", &Prediction::prediction},
         {"link", &Prediction::link},
         {"link_std_error", &Prediction::link_std_error},
         {"conf_low", &Prediction::conf_low},
         {"conf_high", &Prediction::conf_high}});

/// A prediction's lists, as named columns.
std::vector<Column> describe(Prediction prediction);

}  // namespace expfam
