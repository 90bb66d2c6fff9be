#pragma once

// One thread's share of a regression pass: each tile is read once, and everything is done to it
// while it is in the cache.

#include <cstddef>
#include <memory>
#include <vector>

#include "design/tile.h"
#include "models/glm/classes.h"
#include "models/glm/observations.h"

namespace expfam {

/// A request with its coefficients in slots, as all workers share it.
struct PassPlan {
  /// Puts `layout` in the request's basis.
  PassPlan(Layout& layout, const Likelihood& likelihood, const PassRequest& asked);

  const PassRequest& request;
  std::size_t predictors;
  /// These have slots for each linear predictor of each point, and of each push.
  std::vector<Slots> coefficients;
  std::vector<Slots> pushes;
  Blends blends;
  /// If not empty, the few dense slots whose coefficients are not all 0. Those are moved to the
  /// front.
  std::vector<std::size_t> used;

  [[nodiscard]] std::size_t points() const { return coefficients.size() / predictors; }
};

/// `PassSums`, in slots.
class SlotSums {
 public:
  void clear(const Layout& layout, const PassPlan& plan);
  void add(const SlotSums& other);
  void gather(const Layout& layout, const PassPlan& plan, PassSums& sums) const;

 private:
  friend class PassWorker;

  bool curved_ = false;
  std::vector<RowTotals> totals_;
  std::vector<Slots> scores_;
  /// For each pair of linear predictors.
  std::vector<SlotGram> grams_;
  Slots shape_cross_;
  BlendSums blends_;
};

class PassWorker {
 public:
  PassWorker(const Layout& layout, const Observations& rows, const Likelihood& likelihood);

  /// Loads a tile, without what the plan sets aside.
  void load(const PassPlan& plan, std::size_t first, std::size_t count);
  /// Gives the loaded rows their scores and curvatures. `totals` has one for each point, and the
  /// result is the last point's.
  const LikelihoodTile& evaluate(const PassPlan& plan, RowTotals* totals,
                                 double* deviances = nullptr);
  /// Adds the loaded tile to `sums`.
  void add_tile(const PassPlan& plan, SlotSums& sums);

  Tile& tile() { return tile_; }
  [[nodiscard]] const LikelihoodTile& view() const { return view_; }

  /// Calls `visit(sign)` for each row that the plan sets aside, or each of its classes, with `row`
  /// holding what must grow with that sign for it to be separated.
  template <class Visit>
  void for_each_set_aside(std::vector<Entry>& row, const Visit& visit) const {
    for (std::size_t i = 0; i < ways_.size(); ++i) {
      if (ways_[i] == 0) continue;
      tile_.read_row(i, row);
      visit(ways_[i]);
    }
    if (!view_.barred.empty()) for_each_barred(tile_, columns_, view_, row, [&] { visit(1); });
  }

 private:
  /// Makes room for the plan.
  void arrange(const PassPlan& plan);
  void set_aside(const PassPlan& plan);
  void predict(const PassPlan& plan);
  void count_rows(RowTotals& totals);

  const Observations& rows_;
  const Likelihood& likelihood_;
  std::size_t columns_;
  std::size_t tile_rows_;
  Tile tile_;
  std::size_t first_ = 0;
  LikelihoodTile view_;
  /// For each row, its way if it is set aside, else 0.
  std::vector<int> ways_;
  Buffer<double> storage_;
  std::vector<double*> predictors_;
  std::vector<double*> scores_;
  std::vector<double*> curvatures_;
  std::vector<double*> barred_;
  BlendedRows blended_;
  std::unique_ptr<ByShape> by_shape_;
  std::unique_ptr<Residuals> residuals_;
  RowBlock response_;
  RowBlock weights_;
  RowBlock frequency_;
};

}  // namespace expfam
