#include "models/glm/pass.h"

#include <algorithm>
#include <numeric>

namespace expfam {
namespace {

constexpr std::size_t pairs_of(std::size_t count) { return count * (count + 1) / 2; }

void add_slots(const std::vector<Slots>& from, std::vector<Slots>& to) {
  for (std::size_t k = 0; k < from.size(); ++k) {
    add_scaled(1, from[k].dense, to[k].dense.data());
    add_scaled(1, from[k].cells, to[k].cells.data());
  }
}

double total(const double* values, std::size_t count) {
  return std::accumulate(values, values + count, 0.0);
}

void measure_miss(Interval aim, const LikelihoodTile& tile, RowTotals& totals) {
  constexpr double kInside = 1e-4;  // a little curvature keeps the rows inside from being flung out
  for (std::size_t i = 0; i < tile.count; ++i) {
    const double counts = tile.weights[i] > 0 ? 1 : 0;
    const double miss =
        counts * (std::clamp(tile.predictors[0][i], aim.lower, aim.upper) - tile.predictors[0][i]);
    tile.scores[0][i] = miss;
    tile.curvatures[0][i] = counts * (miss != 0 || aim.lower == aim.upper ? 1 : kInside);
    totals.deviance += miss * miss;
  }
}

}  // namespace

PassPlan::PassPlan(const Layout& layout, const Likelihood& likelihood, const PassRequest& asked)
    : request(asked), ancillary(asked.parameters) {
  const std::size_t columns = layout.design().columns;
  for (std::size_t k = 0; k < likelihood.predictors() && !ancillary.empty(); ++k) {
    coefficients.push_back(layout.spread(ancillary.first(columns)));
    ancillary = ancillary.subspan(columns);
  }
  for (const SetAside::Push& push : asked.set_aside.pushes) {
    pushes.push_back(layout.spread_plain(push.direction));
  }
}

void SlotSums::clear(const Layout& layout, const Likelihood& likelihood,
                     const PassRequest& request) {
  const std::size_t predictors = likelihood.predictors();
  const std::size_t ancillaries = likelihood.ancillaries();
  curved_ = request.information != Information::kNone;
  totals_ = {};
  scores_.resize(predictors);
  grams_.resize(pairs_of(predictors));
  mixed_.resize(predictors * ancillaries);
  for (Slots& slots : scores_) layout.clear(slots);
  for (Slots& slots : mixed_) layout.clear(slots);
  for (SlotGram& gram : std::span(grams_).first(curved_ ? grams_.size() : 0)) {
    layout.clear(gram, request.single_precision);
  }
  ancillary_scores_.assign(ancillaries, 0.0);
  ancillary_pairs_.assign(pairs_of(ancillaries), 0.0);
}

void SlotSums::add(const SlotSums& other) {
  totals_.add(other.totals_);
  add_slots(other.scores_, scores_);
  add_slots(other.mixed_, mixed_);
  for (std::size_t k = 0; k < grams_.size() && curved_; ++k) grams_[k].add(other.grams_[k]);
  add_scaled(1, other.ancillary_scores_, ancillary_scores_.data());
  add_scaled(1, other.ancillary_pairs_, ancillary_pairs_.data());
}

void SlotSums::gather(const Layout& layout, PassSums& sums) const {
  const std::size_t columns = layout.design().columns;
  const auto by_parameter = [&](std::span<const Slots> slots, std::span<const double> rest,
                                std::vector<double>& out) {
    out.assign(slots.size() * columns, 0.0);
    for (std::size_t k = 0; k < slots.size(); ++k) {
      layout.gather(slots[k], std::span(out).subspan(k * columns));
    }
    out.insert(out.end(), rest.begin(), rest.end());
  };
  sums.totals = totals_;
  by_parameter(scores_, ancillary_scores_, sums.score);
  if (!curved_) return;
  sums.rounding = grams_[0].rounding();
  sums.information.resize(grams_.size());
  for (std::size_t k = 0; k < grams_.size(); ++k) {
    layout.gather(grams_[k], sums.information[k], sums.magnitudes);
  }
  sums.ancillary_information.resize(ancillary_scores_.size());
  for (std::size_t a = 0; a < ancillary_scores_.size(); ++a) {
    by_parameter(std::span(mixed_).subspan(a * scores_.size(), scores_.size()),
                 std::span(ancillary_pairs_).subspan(pairs_of(a), a + 1),
                 sums.ancillary_information[a]);
  }
}

PassWorker::PassWorker(const Layout& layout, const Observations& rows, const Likelihood& likelihood)
    : rows_(rows), likelihood_(likelihood), tile_(layout) {
  const std::size_t inputs = likelihood.predictors() + likelihood.ancillaries();
  predictors_.resize(likelihood.predictors());
  scores_.resize(inputs);
  curvatures_.resize(pairs_of(inputs));
  storage_.resize(layout.tile_rows() * (predictors_.size() + scores_.size() + curvatures_.size()));
  double* next = storage_.data();
  for (std::vector<double*>* arrays : {&predictors_, &scores_, &curvatures_}) {
    for (double*& array : *arrays) array = std::exchange(next, next + layout.tile_rows());
  }
  view_.predictors = {predictors_.data(), predictors_.size()};
  view_.scores = scores_;
  view_.curvatures = curvatures_;
}

void PassWorker::load(const PassPlan& plan, std::size_t first, std::size_t count) {
  first_ = first;
  tile_.load(first, count);
  view_.count = count;
  view_.response = rows_.response.view(first, count, response_.data());
  view_.weights = total_weights(rows_, first, count, weights_);
  ways_.clear();
  if (!plan.pushes.empty()) set_aside(plan);
}

void PassWorker::set_aside(const PassPlan& plan) {
  const SetAside& rule = plan.request.set_aside;
  ways_.resize(view_.count);
  double* moves = predictors_[0];
  for (std::size_t k = 0; k < plan.pushes.size(); ++k) {
    std::fill_n(moves, view_.count, 0.0);
    tile_.add_product(plan.pushes[k], moves);
    for (std::size_t i = 0; i < view_.count; ++i) {
      const int way = rule.way(view_.response[i]);
      if (way * moves[i] > rule.pushes[k].threshold && view_.weights[i] > 0) ways_[i] = way;
    }
  }
  for (std::size_t i = 0; i < view_.count; ++i) weights_[i] = ways_[i] == 0 ? view_.weights[i] : 0;
  view_.weights = weights_.data();
}

void PassWorker::predict(const PassPlan& plan) {
  for (double* eta : predictors_) std::fill_n(eta, view_.count, 0.0);
  if (!rows_.offset.empty()) rows_.offset.copy(first_, view_.count, predictors_[0]);
  for (std::size_t k = 0; k < plan.coefficients.size(); ++k) {
    tile_.add_product(plan.coefficients[k], predictors_[k]);
  }
}

const LikelihoodTile& PassWorker::evaluate(const PassPlan& plan, RowTotals& totals) {
  predict(plan);
  view_.ancillary = plan.ancillary;
  view_.information = plan.request.information;
  view_.barrier = plan.request.barrier;
  view_.about_response = plan.request.about_response;
  if (plan.request.aim) {
    measure_miss(*plan.request.aim, view_, totals);
  } else {
    likelihood_.evaluate(view_, totals);
  }
  return view_;
}

void PassWorker::add_tile(const PassPlan& plan, SlotSums& sums) {
  const std::size_t count = view_.count;
  if (plan.request.information == Information::kUnit) {
    for (std::size_t i = 0; i < count; ++i) curvatures_[0][i] = view_.weights[i] > 0 ? 1 : 0;
    sums.totals_.information += total(curvatures_[0], count);
    tile_.add_gram(curvatures_[0], sums.grams_[0]);
    return;
  }
  evaluate(plan, sums.totals_);
  for (std::size_t k = 0; k < predictors_.size(); ++k) {
    tile_.add_transposed_product(scores_[k], sums.scores_[k]);
  }
  for (std::size_t a = 0; a < sums.ancillary_scores_.size(); ++a) {
    sums.ancillary_scores_[a] += total(scores_[predictors_.size() + a], count);
  }
  if (sums.curved_) add_information(sums);
}

void PassWorker::add_information(SlotSums& sums) {
  auto curvature = curvatures_.begin();
  for (SlotGram& gram : sums.grams_) tile_.add_gram(*curvature++, gram);
  auto mixed = sums.mixed_.begin();
  auto pair = sums.ancillary_pairs_.begin();
  for (std::size_t a = 0; a < sums.ancillary_scores_.size(); ++a) {
    for (std::size_t k = 0; k < predictors_.size(); ++k) {
      tile_.add_transposed_product(*curvature++, *mixed++);
    }
    for (std::size_t b = 0; b <= a; ++b) *pair++ += total(*curvature++, view_.count);
  }
}

}  // namespace expfam
