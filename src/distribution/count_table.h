#pragma once

#include <cstdint>
#include <optional>

#include "families/law.h"

namespace expfam {

/// One function of a distribution of counts, worked out once for each count in its bulk. The
/// answers are those of `Law::evaluate`, which also gives the few that the table lacks.
class CountTable {
 public:
  /// Empty unless it would save time on that many points.
  static std::optional<CountTable> make(const Law& law, Function function, std::size_t points);

  /// `x` may be `out`.
  void look_up(const double* x, std::span<double> out) const;

 private:
  CountTable(const Law& law, Function function, double first, std::size_t size);

  /// False if the table lacks the answer.
  bool find_value(double x, double& value) const;
  bool find_count(double level, double& count) const;

  Law law_;
  Function function_;
  double first_;
  /// The function; or for an inverse, the last level that gives each count, negated for isf.
  Vector values_;
  /// For each of some equal bands of levels, the first place in `values_` that it can give.
  std::vector<std::uint32_t> guide_;
};

}  // namespace expfam
