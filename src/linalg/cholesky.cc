#include "linalg/cholesky.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/parallel.h"
#include "linalg/products.h"
#include "linalg/subtract.h"

namespace expfam {
namespace {

/// A Gram matrix holds about 16 digits, so columns that pass this test keep 10 in the inverse.
constexpr double kSmallestPivot = 1e-6;
/// The relative rounding error of a Gram matrix summed over very many rows, generously.
constexpr double kGramError = 1e-12;
/// Rows are finished in blocks; and before that updated in bands, which repay packing the others.
constexpr std::size_t kBlock = 24;
constexpr std::size_t kBand = 10 * kBlock;
/// A level that meets fewer than one in this many of the other columns skips the rest.
constexpr std::size_t kSparse = 8;

}  // namespace

void Cholesky::project(const BlockGram& gram, std::span<const char> omitted) {
  const std::size_t size = partition_.others();
  const std::span cross = gram.cross.flat();
  const bool sparse =
      size > kBand && kSparse * (cross.size() - std::ranges::count(cross, 0)) < cross.size();
  run_inverse_.assign(partition_.count, 0.0);
  projection_.reset(sparse ? 0 : partition_.count, size);
  sparse_projection_.assign(sparse ? partition_.count : 0, {});
  for (std::size_t level = 0; level < partition_.count; ++level) {
    const std::size_t column = partition_.first + level;
    if (!omitted.empty() && omitted[column] != 0) continue;
    if (!(gram.run[level] > 0)) {
      weak_.push_back({column, {{column, 1}}, 0});
      continue;
    }
    run_inverse_[level] = 1 / gram.run[level];
    if (sparse) {
      sparse_projection_[level] = to_sparse({gram.cross[level], size});
      for (Entry& entry : sparse_projection_[level]) entry.value /= gram.run[level];
    } else {
      for (std::size_t j = 0; j < size; ++j)
        projection_[level][j] = gram.cross[level][j] / gram.run[level];
    }
  }
}

void Cholesky::eliminate_run(const BlockGram& gram, const Control& control) {
  const std::size_t size = partition_.others();
  upper_.reset(size, size);
  lower_.reset(size, size);
  const auto eliminate = [&](std::size_t block, std::size_t /*worker*/) {
    const std::size_t first = block * kBlock;
    const std::size_t end = std::min(first + kBlock, size);
    for (std::size_t j = first; j < end; ++j) {
      std::copy(gram.others[j] + j, gram.others[j] + size, upper_[j] + j);
      std::fill_n(lower_[j], j, 0.0);  // a fresh page that is read first faults twice
    }
    if (projection_.rows() > 0) {
      subtract_product(gram.cross[0] + first, projection_[0] + first, upper_[first] + first,
                       upper_.stride(), partition_.count, end - first, size - first);
    }
    for (std::size_t level = 0; level < sparse_projection_.size(); ++level) {
      const SparseVector& entries = sparse_projection_[level];
      for (auto a = std::ranges::lower_bound(entries, first, {}, &Entry::index);
           a != entries.end() && a->index < end; ++a) {
        const double factor = a->value * gram.run[level];
        for (const Entry& b : std::span(a, entries.end()))
          upper_[a->index][b.index] -= factor * b.value;
      }
    }
  };
  for_each_chunk(for_rows(control, (partition_.count + 16) * size * size / 256), "factorising",
                 divide_up(size, kBlock), eliminate);
}

// Row operations turn [S | I] into [R | inverse of R']. Just before a row is scaled, its right half
// is the combination of columns that leaves that column's remainder.
void Cholesky::factorise(const BlockGram& gram, std::span<const char> omitted,
                         std::span<const double> floors, const Control& control) {
  partition_ = gram.partition;
  weak_.clear();
  project(gram, omitted);
  eliminate_run(gram, control);
  const std::size_t size = partition_.others();
  lengths_.resize(size);
  for (std::size_t j = 0; j < size; ++j) lengths_[j] = std::sqrt(std::abs(gram.others[j][j]));

  for (std::size_t first = 0; first < size; first += kBlock) {
    if (first % kBand == 0) update(0, first, kBand, control);
    update(first - (first % kBand), first, kBlock, control);
    for (std::size_t row = first; row < std::min(first + kBlock, size); ++row) {
      const std::size_t column = partition_.column_of(row);
      finish_row(row, !omitted.empty() && omitted[column] != 0,
                 floors.empty() ? 0 : floors[column]);
    }
  }
}

void Cholesky::update(std::size_t top, std::size_t first, std::size_t rows,
                      const Control& control) {
  const std::size_t size = partition_.others();
  if (top == first) return;
  const std::size_t left = divide_up(first, kBand);
  const auto work = [&](std::size_t piece, std::size_t /*worker*/) {
    const bool lower = piece < left;
    const std::size_t j = lower ? piece * kBand : first + ((piece - left) * kBand);
    Matrix& half = lower ? lower_ : upper_;
    const std::size_t from =
        lower ? std::max(top, j) : top;  // above it, the lower triangle is zero
    subtract_product(upper_[from] + first, half[from] + j, half[first] + j, half.stride(),
                     first - from, std::min(rows, size - first),
                     std::min(kBand, (lower ? first : size) - j));
  };
  for_each_chunk(for_rows(control, 2 * (first - top) * size), "factorising",
                 left + divide_up(size - first, kBand), work);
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

void Cholesky::add_projected(const double* others, std::span<double> out) const {
  if (projection_.rows() > 0) add_product(rows_of(projection_, 0, out.size()), others, out.data());
  for (std::size_t level = 0; level < sparse_projection_.size(); ++level)
    out[level] += dot(sparse_projection_[level], {others, partition_.others()});
}

std::vector<double> Cholesky::with_run(const double* combination) const {
  std::vector<double> full(partition_.columns);
  const std::span run = std::span(full).subspan(partition_.first, partition_.count);
  add_projected(combination, run);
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
  if (projection_.rows() > 0)
    add_transposed_product(rows_of(projection_, 0, run.size()), run.data(), right);
  for (std::size_t level = 0; level < sparse_projection_.size(); ++level)
    add_scaled(run[level], sparse_projection_[level], {right, size});
  for (std::size_t j = 0; j < size; ++j) right[j] = v[partition_.column_of(j)] - right[j];
  for (std::size_t first = 0; first < size; first += kBlock) {
    const std::size_t end = std::min(first + kBlock, size);
    const DenseRows block{end - first, lower_[first], end, lower_.stride()};
    add_product(block, right, half + first);
    add_transposed_product(block, half + first, others);
  }

  for (std::size_t level = 0; level < run.size(); ++level) run[level] *= -run_inverse_[level];
  add_projected(others, run);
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

RootForm Cholesky::inverse(const Control& control) const {
  const std::size_t size = partition_.others();
  RootForm form{std::vector<double>(partition_.columns), Matrix(partition_.columns, size)};
  for (std::size_t level = 0; level < partition_.count; ++level)
    form.diagonal[partition_.first + level] = std::sqrt(run_inverse_[level]);
  // A block of the root's columns at a time, with the others' rows side by side in the cache.
  const auto work = [&](std::size_t block, std::size_t /*worker*/) {
    const std::size_t first = block * kBlock;
    const std::size_t end = std::min(first + kBlock, size);
    Matrix part(end, kBlock);
    for (std::size_t j = 0; j < end; ++j) {
      for (std::size_t k = first; k < end; ++k) part[j][k - first] = lower_[k][j];
      std::copy_n(part[j], end - first, form.root[partition_.column_of(j)] + first);
    }
    std::vector<const double*> rows;
    std::vector<double> factors;
    for (std::size_t level = 0; level < partition_.count; ++level) {
      std::array<double, kBlock> sums{};
      if (projection_.rows() > 0) {
        add_transposed_product(rows_of(part, 0, end), projection_[level], sums.data());
      } else {
        rows.clear();
        factors.clear();
        for (const auto& [j, value] : sparse_projection_[level]) {
          if (j >= end) break;
          rows.push_back(part[j]);
          factors.push_back(value);
        }
        add_product({.count = kBlock, .columns = rows}, factors.data(), sums.data());
      }
      std::transform(sums.begin(), sums.begin() + (end - first),
                     form.root[partition_.first + level] + first, std::negate());
    }
  };
  for_each_chunk(for_rows(control, partition_.columns * size / 4), "inverting",
                 divide_up(size, kBlock), work);
  return form;
}

}  // namespace expfam
