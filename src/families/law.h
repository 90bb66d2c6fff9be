#pragma once

// One member of a family, or one for each point: the functions of `Family`, for any points and any
// number of them, on the caller's thread.

#include <array>
#include <span>

#include "expfam/family.h"
#include "expfam/function.h"
#include "solve/quadrature.h"

namespace expfam {

inline constexpr std::size_t kBlock = Family::kBlock;
using Block = std::array<double, kBlock>;

struct Law {
  const Family& family;
  Parameters parameters;

  /// A point outside the support is an ordinary one, and NaN gives NaN. `x` may be `out`.
  void evaluate(Function function, const double* x, std::span<double> out) const;
  void draw(Stream stream, std::span<double> out) const;

  [[nodiscard]] double operator()(Function function, double x) const {
    evaluate(function, &x, {&x, 1});
    return x;
  }
  [[nodiscard]] double moment(Moment which) const {
    double value = 0;
    family.moment(which, parameters, {&value, 1});
    return value;
  }
  [[nodiscard]] Interval support() const {
    Interval ends;
    family.support(parameters, {&ends.lower, 1}, &ends.upper);
    return ends;
  }
  /// The numbers in a point.
  [[nodiscard]] std::size_t width() const;
  /// The support, for quadrature, with a landmark at the bulk.
  [[nodiscard]] Line line() const;
  /// P(from < X <= to), by quadrature on a part of `whole`, its line.
  [[nodiscard]] Integral mass_between(const Line& whole, double from, double to) const;
};

/// The length of the first vector among the parameters, or the side of the first matrix.
std::size_t dimension_of(const FamilyFacts& facts, const Parameters& p);

/// The numbers in a point of that dimension.
std::size_t width_of(Space space, std::size_t dimension);

/// Where the density is highest, and how far from there it falls much, from the density alone.
Landmark find_bulk(const Law& law);

bool is_accurate(const Integral& integral);

/// The value of an integral, or `NoAnswerError` if it is not accurate to a relative 1e-7, give or
/// take `slack`.
double trusted(const Integral& integral, const char* what, double slack = 0);

// For law.cc and the tables of counts. They take at most a block of a univariate law's points.

void evaluate_density(const Law& law, const double* x, bool logarithm, std::span<double> out);
/// `lenient` moves a probability by what rounding may have cost it, towards a smaller quantile.
void evaluate_tail(const Law& law, const double* x, Function function, bool lenient,
                   std::span<double> out);
void evaluate_quantile(const Law& law, const double* levels, bool above, std::span<double> out);

}  // namespace expfam
