#pragma once

#include <vector>

#include "models/glm/pass.h"

namespace expfam {

/// `Spread`s, in slots.
class SlotSpreads {
 public:
  /// The design's first row. Sums about it do not cancel, as those of a timestamp would.
  static std::vector<double> origin_of(const Layout& layout);

  void clear(const Layout& layout, const PassPlan& plan);
  /// The worker's loaded tile.
  void add_tile(const PassPlan& plan, PassWorker& worker, std::span<const double> origin);
  void add(const SlotSpreads& other);
  [[nodiscard]] std::vector<Spread> gather(const Layout& layout,
                                           std::span<const double> origin) const;

 private:
  std::vector<SlotMoments> moments_;
};

}  // namespace expfam
