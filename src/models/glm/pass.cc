#include "models/glm/pass.h"

#include <algorithm>

namespace expfam {
namespace {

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

std::vector<std::size_t> compact(std::span<Slots> vectors, std::size_t slots) {
  std::vector<std::size_t> used;
  for (std::size_t slot = 0; slot < slots; ++slot) {
    if (std::ranges::any_of(vectors, [&](const Slots& v) { return v.dense[slot] != 0; }))
      used.push_back(slot);
  }
  if (4 * used.size() > slots) return {};
  for (Slots& v : vectors) {
    for (std::size_t k = 0; k < used.size(); ++k) v.dense[k] = v.dense[used[k]];
  }
  return used;
}

template <class Part>
Part* made_if(bool wanted, std::unique_ptr<Part>& part) {
  if (wanted && !part) part = std::make_unique<Part>();
  return wanted ? part.get() : nullptr;
}

}  // namespace

PassPlan::PassPlan(Layout& layout, const Likelihood& likelihood, const PassRequest& asked)
    : request(asked), predictors(likelihood.predictors()) {
  const std::size_t columns = layout.design().columns;
  layout.use(predictors == 1 ? asked.basis : Basis());
  std::span<const double> parameters = asked.parameters;
  Vector plain;
  if (parameters.empty() || (predictors > 1 && !asked.basis.empty())) {
    plain = asked.parameters;
    plain.resize(predictors * columns);
    if (predictors > 1) blends = Blends(layout, predictors, asked.basis, plain);
    parameters = plain;
  }
  for (std::size_t k = 0; k < predictors || k * columns < parameters.size(); ++k) {
    coefficients.push_back(layout.spread(parameters.subspan(k * columns, columns)));
  }
  if (points() > 1) used = compact(coefficients, layout.dense_slots());
  for (const SetAside::Push& push : asked.set_aside.pushes) {
    for (std::size_t k = 0; k < predictors; ++k) {
      pushes.push_back(
          layout.spread_plain(std::span(push.direction).subspan(k * columns, columns)));
    }
  }
}

void SlotSums::clear(const Layout& layout, const PassPlan& plan) {
  curved_ = plan.request.information != Information::kNone;
  totals_.assign(plan.points(), {});
  scores_.resize(plan.coefficients.size());
  for (Slots& slots : scores_) layout.clear(slots);
  grams_.resize(pairs_of(plan.predictors));
  for (SlotGram& gram : std::span(grams_).first(curved_ ? grams_.size() : 0)) {
    layout.clear(gram, plan.request.single_precision);
  }
  shape_cross_ = {};
  if (plan.request.by_shape) layout.clear(shape_cross_);
  blends_.clear(layout, plan.blends);
}

void SlotSums::add(const SlotSums& other) {
  for (std::size_t k = 0; k < totals_.size(); ++k) totals_[k].add(other.totals_[k]);
  for (std::size_t k = 0; k < scores_.size(); ++k) scores_[k].add(other.scores_[k]);
  for (std::size_t k = 0; k < grams_.size() && curved_; ++k) grams_[k].add(other.grams_[k]);
  shape_cross_.add(other.shape_cross_);
  blends_.add(other.blends_);
}

void SlotSums::gather(const Layout& layout, const PassPlan& plan, PassSums& sums) const {
  const std::size_t columns = layout.design().columns;
  sums.totals = totals_[0];
  sums.points = totals_;
  sums.score.assign(scores_.size() * columns, 0.0);
  for (std::size_t k = 0; k < scores_.size(); ++k) {
    layout.gather(scores_[k], std::span(sums.score).subspan(k * columns));
  }
  if (plan.request.by_shape) {
    sums.shape_cross.assign(columns, 0.0);
    layout.gather(shape_cross_, sums.shape_cross);
  }
  if (curved_) {
    sums.rounding = 0;
    for (const SlotGram& gram : grams_) sums.rounding = std::max(sums.rounding, gram.rounding());
    if (plan.predictors == 1) {
      layout.gather(grams_[0], sums.information, sums.magnitudes);
    } else {
      gather_classes(layout, plan.predictors, grams_, sums);
    }
  }
  blends_.gather(layout, plan.blends, curved_, sums);
}

PassWorker::PassWorker(const Layout& layout, const Observations& rows, const Likelihood& likelihood)
    : rows_(rows),
      likelihood_(likelihood),
      columns_(layout.design().columns),
      tile_rows_(layout.tile_rows()),
      tile_(layout) {}

void PassWorker::arrange(const PassPlan& plan) {
  view_.by_shape = made_if(plan.request.by_shape, by_shape_);
  view_.residuals = made_if(plan.request.residuals, residuals_);
  if (predictors_.size() == plan.coefficients.size()) return;
  predictors_.resize(plan.coefficients.size());
  scores_.resize(predictors_.size());
  curvatures_.resize(pairs_of(plan.predictors));
  barred_.resize(plan.predictors > 1 ? plan.predictors + 1 : 0);
  const std::size_t stride = tile_rows_ + kPadding;  // keeps them out of each other's cache sets
  storage_.resize(stride * ((2 * predictors_.size()) + curvatures_.size() + barred_.size()));
  double* next = storage_.data();
  for (std::vector<double*>* arrays : {&predictors_, &scores_, &curvatures_, &barred_}) {
    for (double*& array : *arrays) array = std::exchange(next, next + stride);
  }
  view_.curvatures = curvatures_;
}

void PassWorker::load(const PassPlan& plan, std::size_t first, std::size_t count) {
  arrange(plan);
  first_ = first;
  tile_.load(first, count);
  view_.count = count;
  view_.response = rows_.response.view(first, count, response_.data());
  view_.weights = total_weights(rows_, first, count, weights_);
  if (view_.residuals != nullptr) {
    view_.residuals->frequency = rows_.frequency.empty()
                                     ? kOnes.data()
                                     : rows_.frequency.view(first, count, frequency_.data());
  }
  ways_.clear();
  view_.barred = {};
  if (!plan.pushes.empty()) set_aside(plan);
  blended_.load(plan.blends, tile_, view_);
}

void PassWorker::set_aside(const PassPlan& plan) {
  const SetAside& rule = plan.request.set_aside;
  const std::span moves = std::span(predictors_).first(plan.predictors);
  for (double* flags : barred_) std::fill_n(flags, view_.count, 0.0);
  view_.barred = {barred_.data(), barred_.size()};
  ways_.resize(barred_.empty() ? view_.count : 0);
  for (std::size_t k = 0; k < rule.pushes.size(); ++k) {
    for (double* move : moves) std::fill_n(move, view_.count, 0.0);
    tile_.add_products(std::span(plan.pushes).subspan(k * moves.size(), moves.size()),
                       moves.data());
    if (!barred_.empty()) bar_classes(view_, moves, rule.pushes[k].threshold, barred_);
    for (std::size_t i = 0; i < ways_.size(); ++i) {
      const int way = rule.way(view_.response[i]);
      if (way * moves[0][i] > rule.pushes[k].threshold && view_.weights[i] > 0) ways_[i] = way;
    }
  }
  if (ways_.empty()) return;
  for (std::size_t i = 0; i < view_.count; ++i) weights_[i] = ways_[i] == 0 ? view_.weights[i] : 0;
  view_.weights = weights_.data();
}

void PassWorker::predict(const PassPlan& plan) {
  for (double* eta : predictors_) {
    if (rows_.offset.empty()) {
      std::fill_n(eta, view_.count, 0.0);
    } else {
      rows_.offset.copy(first_, view_.count, eta);
    }
  }
  if (plan.used.empty()) {
    tile_.add_products(plan.coefficients, predictors_.data());
  } else {
    tile_.add_products(plan.coefficients, plan.used, predictors_.data());
  }
  blended_.add_to(plan.blends, view_.count, predictors_);
}

const LikelihoodTile& PassWorker::evaluate(const PassPlan& plan, RowTotals* totals,
                                           double* deviances) {
  predict(plan);
  view_.detail = plan.request.detail;
  view_.deviances = deviances;
  view_.information = plan.request.information;
  view_.barrier = plan.request.barrier;
  view_.about_response = plan.request.about_response;
  for (std::size_t point = 0; point < plan.points(); ++point) {
    view_.predictors = {&predictors_[point * plan.predictors], plan.predictors};
    view_.scores = {&scores_[point * plan.predictors], plan.predictors};
    view_.shape = plan.request.shapes.empty() ? plan.request.shape : plan.request.shapes[point];
    if (plan.request.aim) {
      measure_miss(*plan.request.aim, view_, totals[point]);
    } else {
      likelihood_.evaluate(view_, totals[point]);
    }
  }
  return view_;
}

// For classes it is the information where all that are not barred are equally likely.
void PassWorker::count_rows(RowTotals& totals) {
  for (std::size_t i = 0; i < view_.count; ++i) weights_[i] = view_.weights[i] > 0 ? 1 : 0;
  view_.weights = weights_.data();
  view_.predictors = {predictors_.data(), predictors_.size()};
  view_.scores = scores_;
  view_.information = Information::kUnit;
  totals.information += dot({view_.weights, view_.count}, kOnes.data());
  if (barred_.empty()) {
    std::copy_n(view_.weights, view_.count, curvatures_[0]);
    return;
  }
  for (double* eta : predictors_) std::fill_n(eta, view_.count, 0.0);
  RowTotals unused;
  likelihood_.evaluate(view_, unused);
}

void PassWorker::add_tile(const PassPlan& plan, SlotSums& sums) {
  if (plan.request.information == Information::kUnit) {
    count_rows(sums.totals_[0]);
  } else {
    evaluate(plan, sums.totals_.data());
    if (plan.request.with_score) tile_.add_transposed_products(scores_.data(), sums.scores_);
  }
  if (view_.by_shape != nullptr && view_.detail == Detail::kAll)
    tile_.add_transposed_product(view_.by_shape->cross.data(), sums.shape_cross_);
  for (std::size_t k = 0; k < curvatures_.size() && sums.curved_; ++k)
    tile_.add_gram(curvatures_[k], sums.grams_[k]);
  blended_.add_sums(plan.blends, tile_, view_, sums.blends_);
}

}  // namespace expfam
