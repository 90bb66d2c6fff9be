#pragma once

// The maximum of one family's likelihood, for points that lie in its support.

#include "expfam/control.h"
#include "expfam/family.h"
#include "models/estimate/sums.h"

namespace expfam {

struct Likeliest {
  /// Complete.
  Values values;
  /// Each estimate's standard error, times the root of the number of points. Empty for a parameter
  /// that is held or an edge.
  Values deviations;
  /// The parameter that lies at an end of its domain, if any does.
  const Parameter* boundary = nullptr;
};

/// Sums over all the points, where a sample only stands for them.
class Totals {
 public:
  virtual ~Totals() = default;
  [[nodiscard]] virtual Summary summarise(const Family& family, const Parameters& p) const = 0;
  [[nodiscard]] virtual double log_likelihood(const Family& family, const Parameters& p) const = 0;
};

/// `values` is some member, with the `held` parameters. `NoAnswerError` says why there is none.
Likeliest maximise(const Family& family, const Sample& sample, Values values,
                   const std::vector<bool>& held, const Control& control,
                   const Totals* totals = nullptr);

/// The same for points that have this summary about `values`, whose fixed parameters stay. Empty
/// if there is no maximum.
Values maximise(const Family& family, const Summary& summary, Values values,
                const std::vector<bool>& held);

/// The roots of the diagonal of an exponential family's inverse Fisher information, for the
/// parameters that are not held. Empty if there are too many to derive them.
Values inverse_information(const Family& family, const Values& values,
                           const std::vector<bool>& held);

}  // namespace expfam
