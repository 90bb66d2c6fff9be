#include "models/maxent/columns.h"

#include <algorithm>
#include <cmath>

#include "base/parallel.h"
#include "base/text.h"
#include "linalg/lookup.h"
#include "linalg/products.h"
#include "table/column.h"

namespace expfam {
namespace {

/// Their Gram matrix is dense, and each thread has one.
constexpr std::size_t kMostOthers = 3000;
constexpr double kMostCrossed = 3e7;

}  // namespace

/// A block of rows: for each constraint, its codes or its numbers.
struct ConstraintColumns::Loaded {
  std::size_t count = 0;
  Buffer<std::int32_t> codes;
  Buffer<double> numbers;

  [[nodiscard]] const std::int32_t* codes_of(std::size_t k) const { return &codes[k * kBlockRows]; }
  [[nodiscard]] std::span<const double> numbers_of(std::size_t k) const {
    return {&numbers[k * kBlockRows], count};
  }
};

ConstraintColumns::ConstraintColumns(std::vector<Constraint> constraints, std::size_t rows,
                                     Control control)
    : rows_(rows), control_(for_rows(std::move(control), rows)) {
  for (Constraint& constraint : constraints) add(std::move(constraint));
  if (partition_.others() > kMostOthers ||
      double(partition_.others()) * double(partition_.count) > kMostCrossed) {
    refuse(
        "there are {} targets outside the largest factor, which has {}; the limits are {}, and "
        "{:.0f} for their product",
        partition_.others(), partition_.count, kMostOthers, kMostCrossed);
  }
}

void ConstraintColumns::add(Constraint constraint) {
  if (constraint.factor && constraint.targets.size() > std::max<std::size_t>(partition_.count, 64))
    partition_ = {0, size(), constraint.targets.size()};
  targets_.insert(targets_.end(), constraint.targets.begin(), constraint.targets.end());
  firsts_.push_back(partition_.columns = size());
  constraints_.push_back(std::move(constraint));
}

void ConstraintColumns::load(std::size_t first, std::size_t count, Loaded& block) const {
  block.count = count;
  block.codes.resize(constraints_.size() * kBlockRows);
  block.numbers.resize(constraints_.size() * kBlockRows);
  for (std::size_t k = 0; k < constraints_.size(); ++k) {
    const Constraint& constraint = constraints_[k];
    if (constraint.values.empty()) {
      std::fill_n(&block.numbers[k * kBlockRows], count, 1);
    } else if (constraint.factor) {
      constraint.values.copy(first, count, &block.codes[k * kBlockRows]);
    } else {
      constraint.values.copy(first, count, &block.numbers[k * kBlockRows]);
    }
  }
}

void ConstraintColumns::multiply(const Loaded& block, std::span<const double> v,
                                 std::span<double> out) const {
  std::ranges::fill(out, 0);
  std::vector<Lookup<const double>> lookups;
  for (std::size_t k = 0; k < constraints_.size(); ++k) {
    constraints_[k].factor ? lookups.push_back({&v[first(k)], block.codes_of(k), nullptr})
                           : add_scaled(v[first(k)], block.numbers_of(k), out.data());
  }
  gather(lookups, out);
}

void ConstraintColumns::add_gram(const Loaded& block, std::span<const double> curvatures,
                                 BlockGram& gram) const {
  std::array<double, kBlockRows> scaled;
  for (std::size_t a = 0; a < constraints_.size(); ++a) {
    const bool coded = constraints_[a].factor;
    for (std::size_t i = 0; i < block.count; ++i)
      scaled[i] = coded ? curvatures[i] : curvatures[i] * block.numbers_of(a)[i];
    for (std::size_t b = a; b < constraints_.size(); ++b) {
      if (!coded && !constraints_[b].factor) {
        gram.add(first(a), first(b), dot(block.numbers_of(b), scaled.data()));
        continue;
      }
      // The entries for this pair lie at steps of these sizes, with a's code and with b's.
      const bool a_runs = partition_.in_run(first(a));
      const bool b_runs = partition_.in_run(first(b));
      const std::size_t i = a_runs ? 0 : partition_.other_of(first(a));
      const std::size_t j = b_runs ? 0 : partition_.other_of(first(b));
      double* const table = a_runs && b_runs ? gram.run.data()
                            : a_runs         ? gram.cross[0] + j
                            : b_runs         ? gram.cross[0] + i
                                             : gram.others[i] + j;
      const std::size_t stride = a_runs && b_runs ? 0 : gram.others.stride();
      const std::size_t down = b_runs && !a_runs ? 1 : stride;
      const std::size_t across = b_runs && !a_runs ? stride : 1;
      const std::int32_t* first_codes = block.codes_of(a);
      const std::int32_t* second_codes = block.codes_of(b);
      if (coded && constraints_[b].factor) {
        for (std::size_t r = 0; r < block.count; ++r)
          table[(first_codes[r] * down) + (second_codes[r] * across)] += scaled[r];
      } else if (coded) {
        for (std::size_t r = 0; r < block.count; ++r)
          table[first_codes[r] * down] += scaled[r] * block.numbers_of(b)[r];
      } else {
        for (std::size_t r = 0; r < block.count; ++r) table[second_codes[r] * across] += scaled[r];
      }
    }
  }
}

Buffer<double> ConstraintColumns::times(std::span<const double> v) const {
  Buffer<double> products(rows_);
  Vector unused(size());
  sweep(
      v,
      [&](std::size_t first, std::span<double> block, double* weights, double*) {
        std::ranges::copy(block, &products[first]);
        std::fill_n(weights, block.size(), 0);
        return 0.0;
      },
      unused, nullptr);
  return products;
}

Vector ConstraintColumns::row_sizes() const {
  Vector sizes(rows_, 1);
  for (const Constraint& constraint : constraints_) {
    if (constraint.factor) continue;
    for_each_value<double>(constraint.values, [&](std::size_t i, double x) {
      sizes[i] = std::max(sizes[i], std::abs(x));
    });
  }
  return sizes;
}

SparseVector ConstraintColumns::row(std::size_t index) const {
  SparseVector entries;
  for (std::size_t k = 0; k < constraints_.size(); ++k) {
    const Constraint& constraint = constraints_[k];
    const double value = constraint.values.empty() ? 1 : constraint.values[index];
    const Entry entry =
        constraint.factor ? Entry{first(k) + std::size_t(value), 1} : Entry{first(k), value};
    if (entry.value != 0 && !std::isnan(targets_[entry.index])) entries.push_back(entry);
  }
  return entries;
}

double ConstraintColumns::sweep(std::span<const double> v, const Weigh& weigh,
                                std::span<double> sums, BlockGram* gram, bool absolute) const {
  struct Worker {
    Loaded block;
    Vector sums;
    BlockGram gram;
    double total = 0;
  };
  const std::size_t chunks = divide_up(rows_, kChunkRows);
  std::vector<Worker> workers(worker_count(control_, chunks));
  std::ranges::fill(sums, 0);
  if (gram != nullptr) gram->reset(partition_);
  double total = 0;
  const auto work = [&](std::size_t chunk, std::size_t index) {
    Worker& worker = workers[index];
    worker.sums.assign(size(), 0);
    worker.total = 0;
    if (gram != nullptr) worker.gram.reset(partition_);
    std::array<std::array<double, kBlockRows>, 3> scratch;
    for (std::size_t start = chunk * kChunkRows; start < std::min(rows_, (chunk + 1) * kChunkRows);
         start += kBlockRows) {
      const std::size_t count = std::min(kBlockRows, rows_ - start);
      const std::span weights = std::span(scratch[1]).first(count);
      load(start, count, worker.block);
      multiply(worker.block, v, std::span(scratch[0]).first(count));
      worker.total +=
          weigh(start, std::span(scratch[0]).first(count), weights.data(), scratch[2].data());
      std::vector<Lookup<double>> lookups;
      for (std::size_t k = 0; k < constraints_.size(); ++k) {
        double* sum = &worker.sums[first(k)];
        for (std::size_t i = 0; absolute && !constraints_[k].factor && i < count; ++i)
          worker.block.numbers[(k * kBlockRows) + i] = std::abs(worker.block.numbers_of(k)[i]);
        constraints_[k].factor ? lookups.push_back({sum, worker.block.codes_of(k), nullptr})
                               : void(*sum += dot(worker.block.numbers_of(k), weights.data()));
      }
      scatter(lookups, weights);
      if (gram != nullptr) add_gram(worker.block, std::span(scratch[2]).first(count), worker.gram);
    }
  };
  for_each_chunk(control_, "balancing", chunks, work, [&](std::size_t, std::size_t index) {
    const Worker& worker = workers[index];
    total += worker.total;
    add_scaled(1, worker.sums, sums.data());
    if (gram == nullptr) return;
    add_scaled(1, worker.gram.run, gram->run.data());
    add_scaled(1, worker.gram.cross.flat(), gram->cross.flat().data());
    add_scaled(1, worker.gram.others.flat(), gram->others.flat().data());
  });
  return total;
}

}  // namespace expfam
