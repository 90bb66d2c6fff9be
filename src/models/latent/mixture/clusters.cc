// Seeds are the greedy k-means++ of Arthur and Vassilvitskii (2007).

#include "models/latent/mixture/clusters.h"

#include <cmath>
#include <numeric>

#include "base/constants.h"
#include "families/law.h"
#include "families/sample.h"
#include "linalg/multiply.h"
#include "linalg/products.h"
#include "linalg/vectors.h"
#include "simd/random.h"

namespace expfam {
namespace {

constexpr std::size_t kMostRanked = 16;
constexpr std::size_t kTrials = 3;
constexpr int kRounds = 5;

/// Ties share the middle of their ranks.
void rank(const Sample& values, double* out) {
  std::vector<std::size_t> order(values.size);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) { return values.points[i]; });
  double below = 0;
  for (std::size_t first = 0, end = 0; first < order.size(); first = end) {
    double tied = 0;
    while (end < order.size() && values.points[order[end]] == values.points[order[first]])
      tied += values.weight(order[end++]);
    for (std::size_t i = first; i < end; ++i) out[order[i]] = below + (tied / 2);
    below += tied;
  }
}

class KMeans {
 public:
  KMeans(const Matrix& features, const Sample& rows)
      : features_(features), rows_(rows), labels_(rows.size), nearest_(rows.size, kInfinity) {}

  /// `spread` draws far rows sooner. Each seed takes `kTrials` of the uniform numbers.
  void seed(std::span<const double> uniforms, bool spread) {
    Vector sums(rows_.size);
    for (std::size_t k = 0; k < uniforms.size() / kTrials; ++k) {
      double total = 0;
      for (std::size_t i = 0; i < rows_.size; ++i)
        sums[i] = total += rows_.weight(i) * (k > 0 && spread   ? nearest_[i]
                                              : nearest_[i] > 0 ? 1
                                                                : 0);
      std::pair<double, Vector> best{kInfinity, {}};
      for (const double u : uniforms.subspan(k * kTrials, k > 0 && spread ? kTrials : 1)) {
        const std::size_t row = std::ranges::lower_bound(sums, u * total) - sums.begin();
        Vector far = distances(for_entries(1, features_.rows(), [&](auto, auto j) {
                                 return features_[j][row];
                               }).data());
        double cost = 0;
        for (std::size_t i = 0; i < rows_.size; ++i)
          cost += rows_.weight(i) * std::min(far[i], nearest_[i]);
        if (cost < best.first || best.second.empty()) best = {cost, std::move(far)};
      }
      claim(best.second, k);
    }
  }

  /// One round of Lloyd's method.
  void recentre(std::size_t groups) {
    Matrix sums(groups, features_.rows());
    Vector sizes(groups);
    for (std::size_t i = 0; i < rows_.size; ++i) {
      sizes[labels_[i]] += rows_.weight(i);
      for (std::size_t j = 0; j < features_.rows(); ++j)
        sums[labels_[i]][j] += rows_.weight(i) * features_[j][i];
    }
    std::ranges::fill(nearest_, kInfinity);
    for (std::size_t k = 0; k < groups; ++k) {
      if (sizes[k] > 0)
        claim(distances(scaled(1 / sizes[k], {sums[k], features_.rows()}).data()), k);
    }
  }

  [[nodiscard]] const Labels& labels() const { return labels_; }

 private:
  [[nodiscard]] Vector distances(const double* centre) const {
    Vector squares(rows_.size);
    for (std::size_t j = 0; j < features_.rows(); ++j) {
      const double* x = features_[j];
      const double middle = centre[j];
      for (std::size_t i = 0; i < squares.size(); ++i)
        squares[i] += (x[i] - middle) * (x[i] - middle);
    }
    return squares;
  }

  void claim(const Vector& far, std::size_t k) {
    for (std::size_t i = 0; i < far.size(); ++i) {
      labels_[i] = far[i] < nearest_[i] ? k : labels_[i];
      nearest_[i] = std::min(nearest_[i], far[i]);
    }
  }

  const Matrix& features_;
  Sample rows_;
  Labels labels_;
  Vector nearest_;
};

Matrix carriers_of(const Scheme& scheme, const Sample& rows) {
  std::vector<Vector> features;
  Vector carriers;
  for (std::size_t f = 0; f < scheme.parts.size(); ++f) {
    const std::size_t before = features.size();
    for (std::size_t first = 0; first < rows.size; first += kBlock) {
      const std::size_t count = std::min(kBlock, rows.size - first);
      const Vector points = for_entries(
          count, scheme.width, [&](auto i, auto j) { return scheme.cells(rows, first + i, f)[j]; });
      scheme.family->carriers(scheme.parts[f].pooled, points.data(), count, carriers);
      features.resize(before + (carriers.size() / count));
      for (std::size_t j = before; j < features.size(); ++j)
        append(features[j], {&carriers[(j - before) * count], count});
    }
  }
  Matrix all(features.size(), rows.size);
  for (std::size_t j = 0; j < features.size(); ++j) std::ranges::copy(features[j], all[j]);
  return all;
}

}  // namespace

Clusters::Clusters(const Scheme& scheme, const Sample& rows) : rows_(rows) {
  const Matrix plain = carriers_of(scheme, rows);
  views_.assign(plain.rows() <= kMostRanked ? 3 : 2, plain);
  for (std::size_t j = 0; j < plain.rows(); ++j) {
    const Sample values{plain[j], rows.size, 1, rows.weights};
    const auto [mean, variance] = mean_and_variance(values);
    const double unit = variance > 0 && variance < kInfinity ? 1 / std::sqrt(variance) : 0;
    for (std::size_t i = 0; i < rows.size; ++i) views_[0][j][i] = unit * (plain[j][i] - mean);
    if (views_.size() > 2) rank(values, views_[2][j]);
  }
}

Labels Clusters::divide(std::size_t groups, std::uint64_t seed, std::size_t attempt) const {
  Vector uniforms(groups * kTrials);
  draw_uniform({seed, 0, std::uint32_t(attempt)}, 1, uniforms);
  // Half are plain k-means. It leads to few groupings, so the others stop at their seeds.
  const std::size_t way = attempt % 4;
  KMeans means(views_[attempt % views_.size()], rows_);
  means.seed(uniforms, way != 3);
  for (int round = 0; way < 2 && round < kRounds; ++round) means.recentre(groups);
  return means.labels();
}

}  // namespace expfam
