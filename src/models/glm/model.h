#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "design/encoding.h"
#include "expfam/glm.h"
#include "families/reference.h"
#include "linalg/cholesky.h"
#include "models/glm/recession.h"

namespace expfam {

/// What stands in for a formula in a model of arrays.
struct ArrayShape {
  std::size_t width = 0;
  bool intercept = true;
  bool has_offset = false;
};

/// What tells one fit's rows from another's.
struct RowMark {
  /// The data's rows, and a hash of those used.
  std::size_t total = 0;
  std::uint32_t kept = 0;
  /// See `ResponseSums::checksum`; and the size of its terms.
  double responses = kNaN;
  double size = 0;
};

struct Model::State {
  FitSummary summary;
  /// For a model of arrays, it is made only when it is needed: see `encoding_of`.
  std::shared_ptr<const Encoding> encoding;
  std::optional<ArrayShape> arrays;
  /// The level or value of the response whose probability is modelled, if it has levels.
  std::string event;
  /// All of the response's levels, if it has any.
  std::vector<std::string> levels;
  /// The columns that the fit took these from.
  std::string weights;
  std::string frequency;
  RowMark rows;
  bool estimated_shape = false;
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

/// The design's columns; and the coefficients, which differ from those only with classes.
std::vector<std::string> column_names(const Model::State& state);
std::vector<std::string> term_names(const Model::State& state);

inline std::size_t predictors_of(const FitSummary& summary) {
  return summary.classes.empty() ? 1 : summary.classes.size() - 1;
}

inline constexpr auto kShapes = std::to_array<std::pair<const char*, double FitSummary::*>>(
    {{"theta", &FitSummary::theta},
     {"precision", &FitSummary::precision},
     {"power", &FitSummary::power}});

/// Whichever the family has; 0 if none.
double shape_of(const FitSummary& summary);

/// Tests and intervals from estimates and their standard errors.
class Wald {
 public:
  Wald(const Model::State& state, double level);

  [[nodiscard]] Coefficient row(std::string term, double value, double error) const;
  /// An interval's half width, in standard errors.
  [[nodiscard]] double reach() const { return reach_; }

 private:
  Reference reference_;
  double reach_ = 0;
};

Json describe(const Coefficient& row);

/// The result of `expfam fit --json`.
Json describe(const Fit& fit, const TableOptions& options = {});

/// The first `kUsualLists` are always given; the others only where they are not empty.
inline constexpr std::size_t kUsualLists = 5;
inline constexpr auto kPredictionLists =
    std::to_array<std::pair<const char*, std::vector<double> Prediction::*>>(
        {{"prediction", &Prediction::prediction},
         {"link", &Prediction::link},
         {"link_std_error", &Prediction::link_std_error},
         {"conf_low", &Prediction::conf_low},
         {"conf_high", &Prediction::conf_high},
         {"predictive_low", &Prediction::predictive_low},
         {"predictive_high", &Prediction::predictive_high}});

inline constexpr auto kDiagnosticLists =
    std::to_array<std::pair<const char*, std::vector<double> Diagnostics::*>>(
        {{"fitted", &Diagnostics::fitted},
         {"response", &Diagnostics::response},
         {"pearson", &Diagnostics::pearson},
         {"deviance", &Diagnostics::deviance},
         {"standardised", &Diagnostics::standardised},
         {"leverage", &Diagnostics::leverage},
         {"cooks_distance", &Diagnostics::cooks_distance}});

inline constexpr auto kPathLists =
    std::to_array<std::pair<const char*, std::vector<double> Path::*>>(
        {{"lambda", &Path::lambda},
         {"deviance", &Path::deviance},
         {"nonzero", &Path::nonzero},
         {"cv_deviance", &Path::cv_deviance},
         {"cv_std_error", &Path::cv_std_error}});

/// The lists, as named columns. With classes, there is one for each, such as "prediction[bus]".
std::vector<Column> describe(Prediction prediction, std::span<const std::string> classes);
std::vector<Column> describe(Diagnostics diagnostics);

/// The other way, for a saved model.
FitSummary read_summary(const Json& fit);

/// `label` names the bytes in messages.
Model load_model(std::string_view bytes, std::string_view label);

}  // namespace expfam
