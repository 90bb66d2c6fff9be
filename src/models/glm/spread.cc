#include "models/glm/spread.h"

namespace expfam {

Vector SlotSpreads::origin_of(const Layout& layout) {
  Tile tile(layout);
  tile.load(0, 1);
  Vector origin(layout.dense_slots());
  for (std::size_t slot = 0; slot < origin.size(); ++slot) origin[slot] = tile.dense_value(0, slot);
  return origin;
}

void SlotSpreads::clear(const Layout& layout, const PassPlan& plan) {
  moments_.resize(plan.request.information == Information::kNone ? 1 : plan.predictors);
  for (auto& [weight, first, second] : moments_) {
    weight = 0;
    layout.clear(first);
    layout.clear(second);
  }
}

void SlotSpreads::add_tile(const PassPlan& plan, PassWorker& worker,
                           std::span<const double> origin) {
  const bool curved = plan.request.information != Information::kNone;
  RowTotals unused;
  const LikelihoodTile& view = curved ? worker.evaluate(plan, &unused) : worker.view();
  for (std::size_t k = 0; k < moments_.size(); ++k) {
    worker.tile().add_moments(curved ? view.curvatures[pair_index(k, k)] : view.weights, origin,
                              moments_[k]);
  }
}

void SlotSpreads::add(const SlotSpreads& other) {
  for (std::size_t k = 0; k < moments_.size(); ++k) {
    moments_[k].weight += other.moments_[k].weight;
    moments_[k].first.add(other.moments_[k].first);
    moments_[k].second.add(other.moments_[k].second);
  }
}

std::vector<Spread> SlotSpreads::gather(const Layout& layout,
                                        std::span<const double> origin) const {
  constexpr double kRounding = 1e-12;
  const std::size_t columns = layout.design().columns;
  std::vector<Spread> spreads;
  for (const auto& [weight, first, second] : moments_) {
    auto& [total, mean, variance] =
        spreads.emplace_back(Spread{weight, Vector(columns), Vector(columns)});
    layout.gather(first, mean);
    layout.gather(second, variance);
    for (std::size_t j = 0; j < columns; ++j) {
      const double square = variance[j] / total;
      mean[j] /= total;
      variance[j] = square - (mean[j] * mean[j]);
      if (variance[j] <= kRounding * square && std::isfinite(square)) variance[j] = 0;
    }
    for (std::size_t slot = 0; slot < origin.size(); ++slot)
      mean[layout.design_column(slot)] += origin[slot];
  }
  return spreads;
}

}  // namespace expfam
