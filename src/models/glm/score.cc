// How well a model predicts rows whose response is known.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/buffer.h"
#include "base/sort.h"
#include "base/text.h"
#include "models/glm/likelihood.h"
#include "models/glm/scored_rows.h"
#include "table/column.h"

namespace expfam {
namespace {

constexpr std::size_t kBins = 10;

class Scorer {
 public:
  explicit Scorer(const ScoredRows& rows) : rows_(rows), regression_(rows.regression) {}

  Score run() {
    Score result{rows_.model.summary.family, rows_.model.summary.link, 0, rows_.dropped};
    result.warnings = rows_.prediction.warnings;
    for (std::size_t i = 0; i < rows_.size; ++i)
      result.n += rows_.weights[i] > 0 ? rows_.frequency[i] : 0;
    const double weight = std::reduce(rows_.weights.begin(), rows_.weights.end());
    const bool outcomes =
        regression_.has_classes() || regression_.has_support(DevianceFacts::Support::kProportions);
    Vector areas;
    for (std::size_t k = 0; k < rows_.width; ++k) {
      rank_rows(k);
      if (const double area = area_under(outcomes); !std::isnan(area)) areas.push_back(area);
      add_groups(k, result.groups);
    }
    const double area = std::reduce(areas.begin(), areas.end()) / double(areas.size());
    (outcomes ? result.auc : result.gini) = outcomes ? 1 - area : 1 - (2 * area);
    regression_.has_classes() ? compare_classes(weight, result) : compare_means(result);
    result.mean_deviance = result.deviance / weight;
    return result;
  }

 private:
  /// A row's totals, which go with it when it is ranked.
  struct Ranked {
    /// The prediction for each unit of exposure.
    double rate;
    double weight;
    double exposure;
    double actual;
    double expected;
    double frequency;
    std::size_t label;
  };

  /// Equal rates stay together, so that the order of the data never matters.
  void rank_rows(std::size_t k) {
    const Numbers& labels = rows_.frame.groups.values;
    ranked_.clear();
    ranked_.reserve(rows_.size);
    for (std::size_t i = 0; i < rows_.size; ++i) {
      const double weight = rows_.weights[i];
      if (!(weight > 0)) continue;
      const double rate = rows_.expected(i, k) / rows_.exposure[i];  // an exposure may underflow
      ranked_.push_back({std::isnan(rate) ? 0 : rate, weight, weight * rows_.exposure[i],
                         weight * rows_.actual(i, k), weight * rows_.expected(i, k),
                         rows_.frequency[i], labels.empty() ? 0 : std::size_t(labels[i])});
    }
    sort_in_chunks(rows_.control, std::span(ranked_), [](const Ranked& row) { return row.rate; });
  }

  /// `visit(rows)` for each run of predictions that differ only by rounding.
  template <class Visit>
  void for_each_tie(const Visit& visit) const {
    for (std::size_t first = 0, end = 1; first < ranked_.size(); first = end++) {
      while (end < ranked_.size() &&
             ranked_[end].rate - ranked_[first].rate <= 1e-13 * std::abs(ranked_[first].rate))
        ++end;
      visit(std::span(ranked_).subspan(first, end - first));
    }
  }

  /// Under the curve of the responses' share against that of the failures, or of the exposure.
  [[nodiscard]] double area_under(bool against_failures) const {
    double across = 0;
    double height = 0;
    double area = 0;
    for_each_tie([&](auto rows) {
      const double left = across;
      const double below = height;
      for (const Ranked& row : rows) {
        if (row.actual < 0) area = kNaN;
        height += row.actual;
        across += against_failures ? row.weight - row.actual : row.exposure;
      }
      area += (across - left) * (below + height) / 2;
    });
    return area / (across * height);
  }

  void add_groups(std::size_t k, std::vector<ScoreGroup>& all) const {
    const Column& labels = rows_.frame.groups;
    std::vector<ScoreGroup> groups(labels.values.empty() ? kBins : labels.levels.size());

    const double total = dot(rows_.weights, rows_.exposure.data());
    double below = 0;
    for_each_tie([&](auto rows) {
      double size = 0;
      for (const Ranked& row : rows) size += row.exposure;
      const std::size_t bin =
          std::min(std::size_t(kBins * (below + (size / 2)) / total), kBins - 1);
      below += size;
      for (const Ranked& row : rows) {
        ScoreGroup& group = groups[labels.values.empty() ? bin : row.label];
        group.n += row.frequency;
        group.exposure += row.exposure;
        group.actual += row.actual;
        group.expected += row.expected;
      }
    });
    for (std::size_t g = 0; g < groups.size(); ++g)
      groups[g].group = labels.values.empty() ? compose("{}", g + 1) : labels.levels[g];
    if (!labels.values.empty() && !labels.ordered)
      std::ranges::sort(groups, {}, &ScoreGroup::group);
    for (ScoreGroup& group : groups) {
      if (regression_.has_classes()) group.response = rows_.model.summary.classes[k];
      if (group.n > 0) all.push_back(std::move(group));
    }
  }

  void compare_classes(double weight, Score& result) const {
    Vector totals(rows_.width);
    for (std::size_t i = 0; i < rows_.size; ++i) {
      if (rows_.weights[i] > 0)
        result.deviance -=
            2 * rows_.weights[i] * std::log(rows_.expected(i, std::size_t(rows_.y[i])));
      totals[std::size_t(rows_.y[i])] += rows_.weights[i];
    }
    for (const double total : totals)
      result.null_deviance -= total > 0 ? 2 * total * std::log(total / weight) : 0;
  }

  void compare_means(Score& result) const {
    Vector eta = rows_.prediction.link;
    for (std::size_t i = 0; i < rows_.size && rows_.model.summary.posterior; ++i)
      eta[i] = regression_.link->apply(rows_.expected(i, 0));
    result.deviance = deviance_at(eta);
    const double rate =
        dot(rows_.weights, rows_.y.data()) / dot(rows_.weights, rows_.exposure.data());
    Vector common(rows_.size, regression_.link->apply(rate));
    for (std::size_t i = 0; i < rows_.size && !rows_.frame.offset.empty(); ++i)
      common[i] += std::log(rows_.exposure[i]);
    result.null_deviance =
        rows_.frame.offset.empty() || result.link == "log" ? deviance_at(common) : kNaN;
  }

  [[nodiscard]] double deviance_at(const Vector& eta) const {
    Vector weights = rows_.weights;
    for (std::size_t i = 0; i < rows_.size; ++i) {
      // At an edge, a row is either fitted exactly or impossible.
      const bool lowest = eta[i] == regression_.at_lower;
      if (!(weights[i] > 0 && regression_.at_lower != regression_.at_upper &&
            (lowest || eta[i] == regression_.at_upper)))
        continue;
      if (rows_.y[i] != (lowest ? regression_.means.lower : regression_.means.upper))
        return kInfinity;
      weights[i] = 0;
    }
    const std::unique_ptr<Likelihood> likelihood = regression_.likelihood(regression_);
    RowTotals totals;
    std::array<TileArray, 2> unused;
    const std::array outputs{unused[0].data(), unused[1].data()};
    for (std::size_t first = 0; first < rows_.size; first += kMostTileRows) {
      const double* predictor = &eta[first];
      likelihood->evaluate({.count = std::min(kMostTileRows, rows_.size - first),
                            .response = &rows_.y[first],
                            .weights = &weights[first],
                            .predictors = {&predictor, 1},
                            .shape = regression_.shape,
                            .scores = {outputs.data(), 1},
                            .curvatures = {&outputs[1], 1}},
                           totals);
    }
    return totals.deviance;
  }

  const ScoredRows& rows_;
  const Regression& regression_;
  Buffer<Ranked> ranked_;
};

}  // namespace

Score score(const ScoredRows& rows) { return Scorer(rows).run(); }

Score score(const Model& model, const Data& data, const ScoreOptions& options) {
  return score(ScoredRows(model.state(), data, options));
}

}  // namespace expfam
