#pragma once

// One thread's share of a regression pass: each tile is read once, and everything is done to it
// while it is in the cache.

#include <cstddef>
#include <vector>

#include "design/tile.h"
#include "models/glm/observations.h"

namespace expfam {

/// A request with its coefficients in slots, as all workers share it.
struct PassPlan {
  PassPlan(const Layout& layout, const Likelihood& likelihood, const PassRequest& asked);

  const PassRequest& request;
  std::vector<Slots> coefficients;
  std::span<const double> ancillary;
  std::vector<Slots> pushes;
};

/// `PassSums`, in slots.
class SlotSums {
 public:
  void clear(const Layout& layout, const Likelihood& likelihood, const PassRequest& request);
  void add(const SlotSums& other);
  void gather(const Layout& layout, PassSums& sums) const;

 private:
  friend class PassWorker;

  bool curved_ = false;
  RowTotals totals_;
  std::vector<Slots> scores_;
  std::vector<SlotGram> grams_;
  /// For each ancillary parameter: with each linear predictor; and with the ancillary ones so far.
  std::vector<Slots> mixed_;
  std::vector<double> ancillary_scores_;
  std::vector<double> ancillary_pairs_;
};

class PassWorker {
 public:
  PassWorker(const Layout& layout, const Observations& rows, const Likelihood& likelihood);

  /// Loads a tile, with weight 0 for the rows that the plan sets aside.
  void load(const PassPlan& plan, std::size_t first, std::size_t count);
  /// Gives the loaded rows their scores and curvatures.
  const LikelihoodTile& evaluate(const PassPlan& plan, RowTotals& totals);
  /// Adds the loaded tile to `sums`.
  void add_tile(const PassPlan& plan, SlotSums& sums);

  Tile& tile() { return tile_; }
  /// For each row of the tile, its way if it is set aside, else 0. Empty if the plan has no pushes.
  [[nodiscard]] const std::vector<int>& ways() const { return ways_; }

 private:
  void set_aside(const PassPlan& plan);
  void predict(const PassPlan& plan);
  void add_information(SlotSums& sums);

  const Observations& rows_;
  const Likelihood& likelihood_;
  Tile tile_;
  std::size_t first_ = 0;
  LikelihoodTile view_;
  std::vector<int> ways_;
  Buffer<double> storage_;
  std::vector<double*> predictors_;
  std::vector<double*> scores_;
  std::vector<double*> curvatures_;
  RowBlock response_;
  RowBlock weights_;
};

}  // namespace expfam
