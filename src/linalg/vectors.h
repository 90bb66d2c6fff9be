#pragma once

// Small steps on lists of numbers, where speed does not matter.

#include <numeric>
#include <span>

#include "expfam/parameters.h"

namespace expfam {

inline double sum_of(std::span<const double> x) { return std::accumulate(x.begin(), x.end(), 0.0); }

inline void scale_into(double factor, std::span<const double> x, std::span<double> out) {
  for (std::size_t k = 0; k < x.size(); ++k) out[k] = factor * x[k];
}

inline Vector scaled(double factor, std::span<const double> x) {
  Vector result(x.size());
  scale_into(factor, x, result);
  return result;
}

inline void append(Vector& to, std::span<const double> more) {
  to.insert(to.end(), more.begin(), more.end());
}

/// `out` gets the columns of `rows` rows as its rows.
inline void transpose(const double* in, std::size_t rows, std::span<double> out) {
  const std::size_t columns = out.size() / rows;
  for (std::size_t j = 0; j < columns; ++j) {
    for (std::size_t i = 0; i < rows; ++i) out[(j * rows) + i] = in[(i * columns) + j];
  }
}

/// A number for each entry of `count` points, from a function of the point and the entry.
template <class Function>
Vector for_entries(std::size_t count, std::size_t width, const Function& function) {
  Vector values(count * width);
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t j = 0; j < width; ++j) values[(i * width) + j] = function(i, j);
  }
  return values;
}

}  // namespace expfam
