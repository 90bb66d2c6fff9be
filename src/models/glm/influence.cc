#include "models/glm/influence.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "design/limits.h"
#include "linalg/gram.h"
#include "models/glm/pass.h"

namespace expfam {
namespace {

using Kind = InfluenceRequest::Kind;

/// Above this, a row is fitted by a coefficient of its own.
constexpr double kWholeLeverage = 1 - 1e-5;
constexpr std::size_t kChunkTiles = 16;

/// One thread's work on a chunk.
class Share {
 public:
  Share(const Layout& layout, const Observations& rows, const Likelihood& likelihood,
        const InfluenceRequest& request, const std::vector<Slots>& axes)
      : layout_(layout),
        rows_(rows),
        request_(request),
        axes_(axes),
        worker_(layout, rows, likelihood),
        turned_(axes.size(), layout.tile_rows()),
        magnitudes_(round_up(axes.size(), kPadding)) {
    for (std::size_t k = 0; k < axes.size(); ++k) columns_.push_back(turned_[k]);
  }

  void clear() {
    if (request_.kind == Kind::kRows) meat_.reset(axes_.size(), axes_.size());
    layout_.clear(adjustment_);
    scores_.clear();
    leverages_.clear();
    clusters_.clear();
    exact_ = 0;
  }

  void add_tile(const PassPlan& plan, std::size_t first, std::size_t count) {
    worker_.load(plan, first, count);
    RowTotals unused;
    const LikelihoodTile& view = worker_.evaluate(plan, unused);
    RowBlock leverage{};
    for (std::size_t k = 0; k < axes_.size(); ++k) {
      double* z = turned_[k];
      std::fill_n(z, count, 0.0);
      worker_.tile().add_product(axes_[k], z);
      for (std::size_t i = 0; i < count; ++i) leverage[i] += view.curvatures[0][i] * z[i] * z[i];
    }
    if (request_.kind == Kind::kFirth) return adjust(view, leverage);
    RowBlock copies;
    copies.fill(1);
    if (!rows_.frequency.empty()) rows_.frequency.copy(first, count, copies.data());
    if (request_.kind == Kind::kClusters)
      leverages_.insert(leverages_.end(), leverage.begin(), leverage.begin() + count);
    for (std::size_t i = 0; i < count; ++i)
      exact_ += (leverage[i] /= copies[i]) > kWholeLeverage ? 1 : 0;
    if (request_.kind == Kind::kClusters) return keep_scores(view, first);
    RowBlock weights;
    for (std::size_t i = 0; i < count; ++i) {
      weights[i] = view.scores[0][i] * view.scores[0][i] / copies[i];
      for (int k = 0; k < request_.inflations && leverage[i] <= kWholeLeverage; ++k)
        weights[i] /= 1 - leverage[i];
    }
    packed_.add_gram({.count = count, .columns = columns_}, weights.data(), 1, {magnitudes_.data()},
                     meat_);
  }

  void add_to(InfluenceSums& sums, Matrix& by_cluster, Vector& leverages) const {
    for (std::size_t i = 0; i < clusters_.size(); ++i) leverages[clusters_[i]] += leverages_[i];
    sums.exact_rows += exact_;
    if (request_.kind == Kind::kRows) add_scaled(1, meat_.flat(), sums.meat.flat().data());
    if (request_.kind == Kind::kFirth) layout_.gather(adjustment_, sums.adjustment);
    for (std::size_t i = 0; i < clusters_.size(); ++i)
      add_scaled(1, std::span(scores_).subspan(i * axes_.size(), axes_.size()),
                 by_cluster[clusters_[i]]);
  }

 private:
  void adjust(const LikelihoodTile& view, const RowBlock& leverage) {
    std::array<RowBlock, 5> parts;
    auto& [mean, complement, slope, shortfall, pull] = parts;
    const Link& link = find_link(request_.link);
    link.invert({view.predictors[0], view.count},
                {mean.data(), complement.data(), slope.data(), shortfall.data()});
    link.bend(view.predictors[0], mean.data(), {pull.data(), view.count});
    for (std::size_t i = 0; i < view.count; ++i) pull[i] *= leverage[i] / 2;
    worker_.tile().add_transposed_product(pull.data(), adjustment_);
  }

  void keep_scores(const LikelihoodTile& view, std::size_t first) {
    const std::size_t before = clusters_.size();
    const std::size_t size = axes_.size();
    clusters_.resize(before + view.count);
    rows_.cluster.copy(first, view.count, &clusters_[before]);
    scores_.resize(clusters_.size() * size);
    for (std::size_t i = 0; i < view.count; ++i) {
      for (std::size_t k = 0; k < size; ++k)
        scores_[((before + i) * size) + k] = view.scores[0][i] * turned_[k][i];
    }
  }

  const Layout& layout_;
  const Observations& rows_;

  const InfluenceRequest& request_;
  const std::vector<Slots>& axes_;
  PassWorker worker_;
  /// For each axis, its products with the tile's rows.
  Matrix turned_;
  std::vector<const double*> columns_;
  Vector magnitudes_;
  PackedRows packed_;
  Matrix meat_;
  Slots adjustment_;
  Buffer<double> scores_;
  Vector leverages_;
  Buffer<std::int32_t> clusters_;
  std::size_t exact_ = 0;
};

void add_outer_products(const Matrix& rows, Matrix& gram) {
  const Vector ones(kMostTileRows, 1);
  Vector magnitudes(rows.stride());
  PackedRows packed;
  for (std::size_t first = 0; first < rows.rows(); first += kMostTileRows) {
    packed.add_gram(
        {std::min(kMostTileRows, rows.rows() - first), rows[first], rows.columns(), rows.stride()},
        ones.data(), 1, {magnitudes.data()}, gram);
  }
}

}  // namespace

InfluenceSums sum_influence(const Layout& layout, const Observations& rows,
                            const Likelihood& likelihood, const InfluenceRequest& request,
                            const Control& control) {
  const PassPlan plan(layout, likelihood, request.pass);
  std::vector<Slots> axes;
  for (const Vector& axis : request.axes) axes.push_back(layout.spread(axis));
  const std::size_t size = axes.size();
  const std::size_t clusters = request.kind == Kind::kClusters ? rows.clusters : 0;
  if (clusters * size > kMaxCrossElements)
    refuse("there are {} clusters and {} coefficients; the limit on their product is {}", clusters,
           size, kMaxCrossElements);
  InfluenceSums sums{Matrix(size, size), Vector(layout.design().columns)};
  Matrix by_cluster(clusters, size);
  Vector leverages(clusters);

  const std::size_t chunk_rows = kChunkTiles * layout.tile_rows();
  const std::size_t chunks = divide_up(layout.design().rows, chunk_rows);
  std::vector<std::unique_ptr<Share>> shares(worker_count(control, chunks));
  for (auto& share : shares)
    share = std::make_unique<Share>(layout, rows, likelihood, request, axes);
  const auto work = [&](std::size_t chunk, std::size_t worker) {
    shares[worker]->clear();
    const std::size_t end = std::min(layout.design().rows, (chunk + 1) * chunk_rows);
    for (std::size_t first = chunk * chunk_rows; first < end; first += layout.tile_rows())
      shares[worker]->add_tile(plan, first, std::min(layout.tile_rows(), end - first));
  };
  for_each_chunk(control, "weighing rows", chunks, work, [&](std::size_t, std::size_t worker) {
    shares[worker]->add_to(sums, by_cluster, leverages);
  });
  add_outer_products(by_cluster, sums.meat);
  sums.heavy_clusters =
      std::ranges::count_if(leverages, [](double sum) { return sum > kWholeLeverage; });
  return sums;
}

std::vector<Vector> axes_of(const RootForm& covariance, std::string_view purpose) {
  const std::size_t size = covariance.diagonal.size();
  if (size > kMaxInfluenceColumns)
    refuse("the model has {} columns, but the limit for {} is {}", size, purpose,
           kMaxInfluenceColumns);
  std::vector<Vector> axes(size + covariance.root.columns(), Vector(size));
  for (std::size_t j = 0; j < size; ++j) {
    axes[j][j] = covariance.diagonal[j];
    for (std::size_t k = 0; k < covariance.root.columns(); ++k)
      axes[size + k][j] = covariance.root[j][k];
  }
  std::erase(axes, Vector(size));
  return axes;
}

}  // namespace expfam
