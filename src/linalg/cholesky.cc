#include "linalg/cholesky.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/parallel.h"
#include "linalg/gram.h"
#include "linalg/products.h"

namespace expfam {
namespace {

/// A Gram matrix holds about 16 digits, so columns that pass this test keep 10 in the inverse.
constexpr double kSmallestPivot = 1e-6;
/// The relative rounding error of a Gram matrix summed over very many rows, generously.
constexpr double kGramError = 1e-12;
constexpr std::size_t kBlock = 24;

DenseRows rows_of(const Matrix& matrix, std::size_t first, std::size_t count) {
  return {count, matrix[first], matrix.columns(), matrix.stride()};
}

/// Of `values` with one more, also where their squares would overflow.
double length_of(std::span<const double> values, double more) {
  const double plain = std::sqrt(dot(values, values.data()) + (more * more));
  if (plain > 1e-140 && plain < 1e140) return plain;
  for (const double value : values) more = std::hypot(more, value);
  return more;
}

}  // namespace

void BlockGram::reset(const Partition& shape) {
  partition = shape;
  run.assign(shape.count, 0.0);
  cross.reset(shape.count, shape.others());
  others.reset(shape.others(), shape.others());
}

double RootForm::deviation(std::size_t index) const {
  return length_of({root[index], root.columns()}, diagonal[index]);
}

double RootForm::deviation(std::span<const Entry> combination, std::vector<double>& scratch) const {
  scratch.assign(root.columns(), 0.0);
  for (const auto& [j, factor] : combination) {
    add_scaled(factor, {root[j], root.columns()}, scratch.data());
    if (diagonal[j] != 0) scratch.push_back(factor * diagonal[j]);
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

void Cholesky::eliminate_run(const BlockGram& gram, std::span<const char> omitted) {
  const std::size_t size = partition_.others();
  upper_ = gram.others;
  run_inverse_.assign(partition_.count, 0.0);
  if (partition_.count == 0) return;

  projection_.reset(partition_.count, size);
  for (std::size_t level = 0; level < partition_.count; ++level) {
    const std::size_t column = partition_.first + level;
    if (!omitted.empty() && omitted[column] != 0) continue;
    if (gram.run[level] > 0) {
      run_inverse_[level] = 1 / gram.run[level];
      for (std::size_t j = 0; j < size; ++j) {
        projection_[level][j] = gram.cross[level][j] / gram.run[level];
      }
    } else {
      weak_.push_back({column, {{column, 1}}, 0});
    }
  }
  constexpr std::size_t kDepth = 128;
  for (std::size_t level = 0; level < partition_.count; level += kDepth) {
    for (std::size_t i = 0; i < size; i += kBlock) {
      subtract_product(gram.cross[level] + i, projection_[level] + i, upper_[i] + i,
                       upper_.stride(), std::min(kDepth, partition_.count - level),
                       std::min(kBlock, size - i), size - i);
    }
  }
}

// Row operations turn [S | I] into [R | inverse of R']. Just before a row is scaled, its right half
// is the combination of columns that leaves that column's remainder.
void Cholesky::factorise(const BlockGram& gram, std::span<const char> omitted,
                         std::span<const double> floors, const Control& control) {
  partition_ = gram.partition;
  weak_.clear();
  eliminate_run(gram, omitted);
  const std::size_t size = partition_.others();
  const std::size_t stride = upper_.stride();
  lower_.reset(size, size);
  lengths_.resize(size);
  for (std::size_t j = 0; j < size; ++j) lengths_[j] = std::sqrt(std::abs(gram.others[j][j]));

  for (std::size_t first = 0; first < size; first += kBlock) {
    const std::size_t rows = std::min(kBlock, size - first);
    const auto update = [&](std::size_t block, std::size_t /*worker*/) {
      const std::size_t j = block * kBlock;
      Matrix& half = j < first ? lower_ : upper_;
      const std::size_t top = j < first ? j : 0;  // above it, the lower triangle is zero
      subtract_product(upper_[top] + first, half[top] + j, half[first] + j, stride, first - top,
                       rows, std::min(kBlock, size - j));
    };
    if (first > 0) {
      for_each_chunk(for_rows(control, 2 * first * size), "factorising", divide_up(size, kBlock),
                     update);
    }
    for (std::size_t row = first; row < first + rows; ++row) {
      const std::size_t column = partition_.column_of(row);
      finish_row(row, !omitted.empty() && omitted[column] != 0,
                 floors.empty() ? 0 : floors[column]);
    }
  }
}

void Cholesky::finish_row(std::size_t row, bool omitted, double floor) {
  const std::size_t size = partition_.others();
  const std::size_t first = row - (row % kBlock);
  double* upper = upper_[row];
  double* lower = lower_[row];
  std::array<double, kBlock> factors{};
  for (std::size_t k = first; k < row; ++k) factors[k - first] = -upper_[k][row];
  add_transposed_product({row - first, upper_[first] + row, size - row, upper_.stride()},
                         factors.data(), upper + row);
  add_transposed_product({row - first, lower_[first], row, lower_.stride()}, factors.data(), lower);
  lower[row] = 1;

  double growth = 0;  // rounding errors in the pivot are relative to this
  for (std::size_t k = 0; k <= row; ++k) {
    if (lower[k] != 0) growth += (lower[k] * lengths_[k]) * (lower[k] * lengths_[k]);
  }
  const double pivot = upper[row];
  const bool sound = pivot > kSmallestPivot * growth && pivot > floor;
  if (!sound && !omitted) {
    weak_.push_back({partition_.column_of(row), to_sparse(with_run(lower)),
                     std::max(pivot, 0.0) + (kGramError * growth)});
  }
  if (!sound || omitted) {
    std::fill(upper + row, upper + size, 0.0);
    std::fill_n(lower, row + 1, 0.0);
    return;
  }
  const double scale = 1 / std::sqrt(pivot);
  for (std::size_t k = row; k < size; ++k) upper[k] *= scale;
  for (std::size_t k = 0; k <= row; ++k) lower[k] *= scale;
}

std::vector<double> Cholesky::with_run(const double* combination) const {
  std::vector<double> full(partition_.columns);
  const std::span run = std::span(full).subspan(partition_.first, partition_.count);
  if (!run.empty()) add_product(rows_of(projection_, 0, run.size()), combination, run.data());
  for (double& value : run) value = -value;
  for (std::size_t j = 0; j < partition_.others(); ++j) {
    full[partition_.column_of(j)] = combination[j];
  }
  return full;
}

void Cholesky::solve(std::span<double> v) const {
  const std::size_t size = partition_.others();
  const std::span run = v.subspan(partition_.first, partition_.count);
  std::vector<double> scratch(3 * size);
  double* right = scratch.data();
  double* half = right + size;
  double* others = half + size;
  if (!run.empty()) add_transposed_product(rows_of(projection_, 0, run.size()), run.data(), right);
  for (std::size_t j = 0; j < size; ++j) right[j] = v[partition_.column_of(j)] - right[j];
  add_product(rows_of(lower_, 0, size), right, half);
  add_transposed_product(rows_of(lower_, 0, size), half, others);

  for (std::size_t level = 0; level < run.size(); ++level) run[level] *= -run_inverse_[level];
  if (!run.empty()) add_product(rows_of(projection_, 0, run.size()), others, run.data());
  for (double& value : run) value = -value;
  for (std::size_t j = 0; j < size; ++j) v[partition_.column_of(j)] = others[j];
}

double Cholesky::sensitivity() const {
  constexpr int kPowerSteps = 5;
  std::vector<double> v(lengths_.size());
  for (std::size_t j = 0; j < v.size(); ++j) v[j] = std::sin(double(j * j) + 1);  // no pattern
  double growth = 0;
  for (int step = 0; step < kPowerSteps; ++step) {
    const double length = std::sqrt(dot(v, v.data()));
    for (std::size_t j = 0; j < v.size(); ++j) v[j] *= lengths_[j] / length;
    solve(v);
    for (std::size_t j = 0; j < v.size(); ++j) v[j] *= lengths_[j];
    growth = std::sqrt(dot(v, v.data()));
  }
  return growth;
}

RootForm Cholesky::inverse() const {
  const std::size_t size = partition_.others();
  RootForm form{std::vector<double>(partition_.columns), Matrix(partition_.columns, size)};
  for (std::size_t level = 0; level < partition_.count; ++level) {
    const std::size_t column = partition_.first + level;
    form.diagonal[column] = std::sqrt(run_inverse_[level]);
    add_product(rows_of(lower_, 0, size), projection_[level], form.root[column]);
    for (std::size_t k = 0; k < size; ++k) form.root[column][k] *= -1;
  }
  for (std::size_t k = 0; k < size; ++k) {
    for (std::size_t j = 0; j <= k; ++j) form.root[partition_.column_of(j)][k] = lower_[k][j];
  }
  return form;
}

}  // namespace expfam
