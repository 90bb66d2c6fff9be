#include "models/latent/mixture/pass.h"

#include <cmath>

#include "base/parallel.h"
#include "families/law.h"
#include "linalg/multiply.h"
#include "linalg/products.h"
#include "linalg/vectors.h"
#include "models/latent/engine.h"
#include "simd/special.h"

namespace expfam {
namespace {

/// Of the terms of a log-density, whose rounding is then about 1e-10.
constexpr double kMostCancellation = 1e6;
/// A row with less weight than this adds nothing to a summary.
constexpr double kNegligible = 1e-16;

/// The sums of some rows.
struct Partial {
  Sums sums;
  /// Of the tabulated statistics.
  Matrix totals;
};

class Sweeper {
 public:
  Sweeper(const Scheme& scheme, const Blend& blend, bool tabulating)
      : scheme_(scheme),
        weigher_(scheme, blend, tabulating),
        size_(blend.size()),
        parts_(scheme.parts.size()) {}

  [[nodiscard]] Partial nothing() const {
    return {{0, Vector(size_), std::vector<Summary>(scheme_.summarised ? size_ * parts_ : 0)},
            {size_, weigher_.first_statistic(parts_)}};
  }

  [[nodiscard]] Partial sum(const Sample& rows) const {
    Partial partial = nothing();
    std::vector<SparseVector> own(size_);  // the rows of each component that has a direct member
    std::vector<char> direct(size_);
    for (std::size_t m = 0; m < partial.sums.summaries.size(); ++m)
      direct[m / parts_] |= weigher_.tabulated(m) ? 0 : 1;
    weigher_.weigh(rows, [&](std::size_t first, std::size_t count, Weighed& block) {
      const double* weights = rows.weights != nullptr ? rows.weights + first : kOnes.data();
      partial.sums.value += dot({block.log_density.data(), count}, weights);
      for (std::size_t k = 0; k < size_; ++k) {
        double* shares = block.shares[k];
        partial.sums.counts[k] += dot({shares, count}, weights);
        if (rows.weights != nullptr)
          std::transform(shares, shares + count, weights, shares, std::multiplies());
        if (direct[k] == 0) continue;
        std::size_t size = own[k].size();
        own[k].resize(size + count);
        for (std::size_t i = 0; i < count; ++i) {
          own[k][size] = {first + i, shares[i]};
          size += shares[i] > kNegligible ? 1 : 0;
        }
        own[k].resize(size);
      }
      if (partial.totals.columns() > 0)
        add_crossed(block.shares, block.statistics, count, partial.totals);
    });
    for (std::size_t m = 0; m < partial.sums.summaries.size(); ++m) {
      if (!weigher_.tabulated(m))
        partial.sums.summaries[m] = summarise(rows, own[m / parts_], m % parts_);
    }
    return partial;
  }

  void merge(const Partial& more, Partial& total) const {
    total.sums.add(more.sums, scheme_);
    add_scaled(1, more.totals.flat(), total.totals.flat().data());
  }

  [[nodiscard]] Sums finish(Partial total) const {
    for (std::size_t m = 0; m < total.sums.summaries.size(); ++m) {
      const double count = total.sums.counts[m / parts_];
      if (!weigher_.tabulated(m) || !(count > kNegligible)) continue;
      const Strand& part = scheme_.parts[m % parts_];
      const std::span sums(total.totals[m / parts_] + weigher_.first_statistic(m % parts_),
                           part.typical.size());
      Summary& summary = total.sums.summaries[m] =
          scheme_.family->centre(part.reference, scaled(1 / count, sums));
      summary.weight = count;
      summary.gap.resize(part.summary.gap.size());
      summary.residual.resize(summary.mean.size());
    }
    return std::move(total.sums);
  }

 private:
  [[nodiscard]] Summary summarise(const Sample& rows, const SparseVector& own,
                                  std::size_t part) const {
    const std::size_t width = scheme_.width;
    Buffer<double> points(own.size() * width);
    Buffer<double> weights(own.size());
    for (std::size_t i = 0; i < own.size(); ++i) {
      const double* cells = scheme_.cells(rows, own[i].index, part);
      for (std::size_t j = 0; j < width; ++j) points[(i * width) + j] = cells[j];
      weights[i] = own[i].value;
    }
    return own.empty()
               ? Summary()
               : scheme_.family->summarise(scheme_.parts[part].reference,
                                           {points.data(), own.size(), width, weights.data()});
  }

  const Scheme& scheme_;
  Weigher weigher_;
  std::size_t size_;
  std::size_t parts_;
};

Sample chunk_of(const Sample& rows, std::size_t chunk) {
  return rows.part(chunk * kLatentChunk,
                   std::min(kLatentChunk, rows.size - (chunk * kLatentChunk)));
}

}  // namespace

Weigher::Weigher(const Scheme& scheme, const Blend& blend, bool tabulating)
    : scheme_(scheme),
      blend_(blend),
      tabulated_(blend.members.size()),
      starts_{0},
      constants_(blend.log_weights) {
  const std::size_t parts = scheme.parts.size();
  for (const Strand& part : scheme.parts)
    starts_.push_back(starts_.back() + (tabulating ? part.typical.size() : 0));
  naturals_.reset(blend.size(), starts_.back());
  for (std::size_t m = 0; tabulating && m < blend.members.size(); ++m) {
    const Vector& typical = scheme.parts[m % parts].typical;
    if (typical.empty()) continue;
    const Vector natural = scheme.family->natural(blend.members[m]);
    const double log_partition = scheme.family->log_partition(blend.members[m]);
    double size = std::abs(log_partition);
    for (std::size_t j = 0; j < natural.size(); ++j) size += std::abs(natural[j]) * typical[j];
    if (!(size < kMostCancellation)) continue;
    tabulated_[m] = 1;
    constants_[m / parts] -= log_partition;
    std::ranges::copy(natural, naturals_[m / parts] + starts_[m % parts]);
  }
}

void Weigher::weigh(const Sample& rows,
                    const std::function<void(std::size_t, std::size_t, Weighed&)>& visit) const {
  const std::size_t most = std::min(kBlock, rows.size);
  Weighed block;
  block.shares.reset(blend_.size(), most);
  block.columns.reset(scheme_.parts.size() > 1 ? rows.width : 0, most);
  block.statistics.reset(starts_.back(), most);
  for (std::size_t first = 0; first < rows.size; first += kBlock) {
    const std::size_t count = std::min(kBlock, rows.size - first);
    weigh_block(rows.part(first, count), block);
    visit(first, count, block);
  }
}

void Weigher::weigh_block(const Sample& rows, Weighed& block) const {
  const Family& family = *scheme_.family;
  const std::size_t count = rows.size;
  const std::size_t parts = scheme_.parts.size();
  if (parts > 1) load_cases(rows.points, count, block.columns);
  fill_cases(constants_, count, block.shares);
  Block common{};
  Block base;
  Block direct;
  for (std::size_t f = 0; f < parts; ++f) {
    const double* x = parts > 1 ? block.columns[f] : rows.points;
    std::size_t users = 0;
    for (std::size_t k = 0; k < blend_.size(); ++k) users += tabulated_[(k * parts) + f];
    if (users > 0) {
      family.statistics(scheme_.parts[f].reference, x, count, block.scratch);
      for (std::size_t j = starts_[f]; j < starts_[f + 1]; ++j)
        std::copy_n(&block.scratch[(j - starts_[f]) * count], count, block.statistics[j]);
      family.log_base(scheme_.parts[f].reference, x, {base.data(), count});
    }
    if (users == blend_.size()) {
      add_scaled(1, {base.data(), count}, common.data());
      continue;
    }
    for (std::size_t k = 0; k < blend_.size(); ++k) {
      const std::size_t m = (k * parts) + f;
      if (!tabulated(m))
        Law{family, blend_.members[m]}.evaluate(Function::kLogPdf, x, {direct.data(), count});
      add_scaled(1, {(tabulated(m) ? base : direct).data(), count}, block.shares[k]);
    }
  }
  if (starts_.back() > 0) add_times(naturals_, block.statistics, count, block.shares);
  softmax(runs_of(block.shares, count), block.log_density.data());
  add_scaled(1, {common.data(), count}, block.log_density.data());
}

void Sums::add(const Sums& more, const Scheme& scheme) {
  if (counts.empty()) return void(*this = more);
  value += more.value;
  add_scaled(1, more.counts, counts.data());
  for (std::size_t m = 0; m < more.summaries.size(); ++m)
    summaries[m].merge(more.summaries[m], scheme.family->facts().gap);
}

Sums sweep(const Scheme& scheme, const Blend& blend, const Sample& rows, bool tabulating,
           const Control& control) {
  const Sweeper sweeper(scheme, blend, tabulating);
  const std::size_t chunks = divide_up(rows.size, kLatentChunk);
  std::vector<Partial> partials(worker_count(control, chunks));
  Partial total = sweeper.nothing();
  for_each_chunk(
      control, "fitting the mixture", chunks,
      [&](std::size_t chunk, std::size_t worker) {
        partials[worker] = sweeper.sum(chunk_of(rows, chunk));
      },
      [&](auto, std::size_t worker) { sweeper.merge(partials[worker], total); });
  return sweeper.finish(std::move(total));
}

Vector log_densities(const Scheme& scheme, const Blend& blend, const Sample& rows,
                     const Control& control) {
  const Weigher weigher(scheme, blend, true);
  Vector logs(rows.size);
  for_each_chunk(control, "fitting the mixture", divide_up(rows.size, kLatentChunk),
                 [&](std::size_t chunk, auto) {
                   weigher.weigh(chunk_of(rows, chunk),
                                 [&](std::size_t first, std::size_t count, const Weighed& block) {
                                   std::copy_n(block.log_density.data(), count,
                                               &logs[(chunk * kLatentChunk) + first]);
                                 });
                 });
  return logs;
}

Vector shares_of(const Scheme& scheme, const Blend& blend, std::size_t k, const Sample& rows,
                 const Vector& log_densities, const Control& control) {
  Vector shares = expfam::log_densities(scheme, component_of(blend, k), rows, control);
  add_scaled(-1, log_densities, shares.data());
  exp_each(shares);
  return shares;
}

Blend component_of(const Blend& blend, std::size_t k) {
  const std::size_t parts = blend.members.size() / blend.size();
  const std::span members = std::span(blend.members).subspan(k * parts, parts);
  return {{blend.log_weights[k]}, {members.begin(), members.end()}};
}

}  // namespace expfam
