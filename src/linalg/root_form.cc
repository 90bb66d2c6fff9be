#include "linalg/root_form.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace expfam {
namespace {

/// Of `values` with one more, also where their squares would overflow.
double length_of(std::span<const double> values, double more) {
  const double plain = std::sqrt(dot(values, values.data()) + (more * more));
  if (plain > 1e-140 && plain < 1e140) return plain;
  for (const double value : values) more = std::hypot(more, value);
  return more;
}

}  // namespace

double RootForm::deviation(std::size_t index) const {
  return length_of({root[index], root.columns()}, diagonal[index]);
}

double RootForm::deviation(std::span<const Entry> combination, std::vector<double>& scratch) const {
  scratch.assign(root.columns(), 0.0);
  std::array<const double*, 32> rows;
  std::array<double, rows.size()> factors;
  std::size_t count = 0;
  for (const Entry& entry : combination) {
    if (diagonal[entry.index] != 0) scratch.push_back(entry.value * diagonal[entry.index]);
    rows[count] = root[entry.index];
    factors[count++] = entry.value;
    if (count < rows.size() && &entry != &combination.back()) continue;
    add_product({.count = root.columns(), .columns = {rows.data(), std::exchange(count, 0)}},
                factors.data(), scratch.data());
  }
  return length_of(scratch, 0);
}

std::vector<double> RootForm::times(std::span<const double> v) const {
  std::vector<double> half(root.columns());
  std::vector<double> result(v.size());
  for (std::size_t j = 0; j < v.size(); ++j) result[j] = diagonal[j] * (diagonal[j] * v[j]);
  add_transposed_product(rows_of(root, 0, v.size()), v.data(), half.data());
  add_product(rows_of(root, 0, v.size()), half.data(), result.data());
  return result;
}

Matrix semidefinite_root(const Matrix& lower) {
  const std::size_t size = lower.rows();
  Matrix root(size, size);
  std::vector<double> left(size, 1);  // the share of each diagonal entry that is not yet explained
  for (std::size_t j = 0; j < size; ++j) left[j] = lower[j][j] > 0 ? 1 : 0;
  for (std::size_t k = 0; k < size; ++k) {
    const std::size_t pivot = std::ranges::max_element(left) - left.begin();
    if (!(left[pivot] > 1e-13)) break;
    const double length = root[pivot][k] =
        std::sqrt(std::exchange(left[pivot], 0) * lower[pivot][pivot]);
    for (std::size_t j = 0; j < size; ++j) {
      if (!(left[j] > 0)) continue;
      root[j][k] =
          (lower[std::max(j, pivot)][std::min(j, pivot)] - dot({root[j], k}, root[pivot])) / length;
      left[j] -= root[j][k] * root[j][k] / lower[j][j];
    }
  }
  return root;
}

}  // namespace expfam
