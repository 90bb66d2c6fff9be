#pragma once

// The limits on a model's size. docs/limits.md lists them.

#include <cstddef>

namespace expfam {

inline constexpr std::size_t kMaxFormulaBytes = 1'000'000;
inline constexpr std::size_t kMaxNesting = 200;
inline constexpr std::size_t kMaxTerms = 15'000;
/// Of a polynomial or a spline.
inline constexpr std::size_t kMaxDegree = 50;
inline constexpr std::size_t kMaxBasisColumns = 1000;
inline constexpr std::size_t kMaxColumns = 1'000'000;
/// Columns outside the largest factor. They cost memory as their square and time as their cube.
inline constexpr std::size_t kMaxDenseColumns = 12'000;
/// The largest factor's levels times the other columns.
inline constexpr std::size_t kMaxCrossElements = 150'000'000;

/// Of a multinomial response; and, without a penalty, the coefficients for all of them together.
inline constexpr std::size_t kMaxClasses = 100;
inline constexpr std::size_t kMaxClassCoefficients = 5000;

/// A posterior's coefficients, and those times its draws.
inline constexpr std::size_t kMaxPosteriorColumns = 2000;
inline constexpr std::size_t kMaxDrawnNumbers = 100'000'000;

/// Robust errors and Firth's method treat every column as dense.
inline constexpr std::size_t kMaxInfluenceColumns = 3000;

}  // namespace expfam
