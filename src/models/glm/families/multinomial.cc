// One of several classes. Each but the first has a linear predictor: its log-odds against the
// first.

#include "models/glm/families/list.h"
#include "models/glm/likelihood.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "models/glm/families/multinomial.cc"
#include <hwy/foreach_target.h>

#include "design/limits.h"
#include "simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {
namespace {

class Softmax final : public Likelihood {
 public:
  using Likelihood::Likelihood;

  HWY_FLATTEN void evaluate(const LikelihoodTile& tile, RowTotals& totals) const override {
    const std::size_t classes = predictors() + 1;
    std::array<Vec, kMaxClasses> chances;
    std::array sums = zeros<4>();
    for_long_lanes(tile.count, [&](Lanes at) HWY_ATTR {
      const Vec weight = at(tile.weights);
      const Vec y = at(tile.response);
      Vec top = -kInfinity;
      Vec likeliest = 0.0;
      Vec own = 0.0;
      Vec squares = 0.0;
      for (std::size_t k = 0; k < classes; ++k) {
        Vec eta = k == 0 ? 0.0 : at(tile.predictors[k - 1]);
        squares = mul_add(eta, eta, squares);
        if (!tile.barred.empty()) eta = select(at(tile.barred[k]) > 0.0, -kInfinity, eta);
        likeliest = select(eta > top, double(k), likeliest);
        top = max(top, eta);
        own = select(y == double(k), eta, own);
        chances[k] = eta;
      }
      Vec others =
          0.0;  // the odds against the likeliest, from which its complement keeps its digits
      for (std::size_t k = 0; k < classes; ++k) {
        chances[k] = only(chances[k] > -kInfinity, exp(max(chances[k] - top, -kDeepest)));
        others += only(!(likeliest == double(k)), chances[k]);
      }
      const Vec share = 1.0 / (1.0 + others);
      const auto complement = [&](std::size_t k) HWY_ATTR {
        return select(likeliest == double(k), others * share, 1.0 - chances[k]);
      };
      Vec own_chance = 0.0;
      Vec trace = 0.0;
      for (std::size_t k = 0; k < classes; ++k) {
        chances[k] = chances[k] * share;
        own_chance += only(y == double(k), chances[k]);
        if (k == 0) continue;
        const Vec expected = weight * chances[k];
        at.put(tile.scores[k - 1], select(y == double(k), weight * complement(k), -expected));
        trace = mul_add(expected, complement(k), trace);
        for (std::size_t l = 1; l <= k && tile.information != Information::kNone; ++l) {
          at.put(tile.curvatures[pair_index(k - 1, l - 1)],
                 expected * (l == k ? complement(k) : -chances[l]));
        }
      }
      // An undefined predictor must not pass for a class that is ruled out.
      const Vec deviance =
          only(weight > 0.0, (2.0 * weight * (log1p(others) + (top - own))) + (squares - squares));
      const Vec pearson = only(weight > 0.0, weight * (1.0 - own_chance) / own_chance);
      sums[0] += deviance;
      sums[1] += pearson;
      sums[2] += trace;
      sums[3] += only(weight > 0.0, trace * squares);
      if (tile.deviances != nullptr) at.put(tile.deviances, deviance);
      if (tile.residuals == nullptr) return;
      at.put(tile.residuals->mean.data(), own_chance);
      at.put(tile.residuals->pearson.data(), pearson);
      at.put(tile.residuals->deviance.data(), deviance);
    });
    const auto count = double(predictors());
    totals.add({.deviance = lane_sum(sums[0]),
                .pearson = lane_sum(sums[1]),
                .information = lane_sum(sums[2]) / count,
                .weighted_squares = lane_sum(sums[3]) / (count * count)});
  }
};

RegressionFamily make_softmax() {
  static const auto* const facts = new DevianceFacts{.name = "multinomial",
                                                     .support = DevianceFacts::Support::kClasses,
                                                     .means = {0, 1},
                                                     .links = {"logit"},
                                                     .canonical_link = "logit"};
  return {facts, nullptr, make_likelihood<Softmax>};
}

}  // namespace
}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace expfam {

HWY_EXPORT(make_softmax);

RegressionFamily multinomial_family() { return HWY_DYNAMIC_DISPATCH(make_softmax)(); }

}  // namespace expfam
#endif
