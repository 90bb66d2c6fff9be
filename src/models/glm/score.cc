// How well a model predicts rows whose response is known.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.h"
#include "models/glm/predict.h"
#include "models/glm/response.h"
#include "table/column.h"

namespace expfam {
namespace {

constexpr std::size_t kBins = 10;

Vector values_or(const Numbers& values, std::size_t size, double otherwise) {
  Vector result(size, otherwise);
  if (!values.empty()) values.copy(0, size, result.data());
  return result;
}

Regression regression_of(const FitSummary& fit, const Family* own) {
  Regression regression =
      choose_regression(fit.power >= 2 ? "tweedie(2)" : fit.family, own, fit.link)
          .with_shape(shape_of(fit));
  if (regression.has_classes() == fit.classes.empty())
    refuse("the saved model is damaged: its classes do not match its family");
  regression.predictors = predictors_of(fit);
  return regression;
}

class Scorer {
 public:
  Scorer(const Model::State& model, const Data& data, const ScoreOptions& options)
      : model_(model),
        regression_(regression_of(model.summary, options.own_family)),
        frame_(choose_rows(model, data, options, options.by, true)),
        rows_(frame_.rows.size()),
        width_(std::max<std::size_t>(model.summary.classes.size(), 1)) {
    Observations observations{.weights = frame_.weights, .frequency = frame_.frequency};
    const std::string label = encoding_of(model)->formula.response.label;
    const Response response{frame_.response, label, frame_.rows};
    code_as_fitted(response, regression_, {model.levels, model.event}, observations);
    check_response(response, regression_, observations,
                   sum_response(observations, regression_, options.control));
    y_ = values_or(observations.response, rows_, 0);
    frequency_ = values_or(frame_.frequency, rows_, 1);
    weights_.resize(rows_);
    for_each_block(options.control, rows_, [&](std::size_t first, std::size_t count) {
      RowBlock scratch;
      std::copy_n(total_weights(observations, first, count, scratch), count, &weights_[first]);
    });
    exposure_ = values_or(model.summary.link == "log" ? frame_.offset : Numbers(), rows_, 0);
    for (double& value : exposure_) value = std::exp(value);
    frame_.rows = KeptRows(rows_);
    prediction_ = predict_frame(model, frame_, {.intervals = false, .control = options.control});
  }

  Score run() {
    Score result{model_.summary.family, model_.summary.link, 0, frame_.dropped};
    result.warnings = prediction_.warnings;
    for (std::size_t i = 0; i < rows_; ++i) {
      if (std::ranges::any_of(std::span(prediction_.prediction).subspan(i * width_, width_),
                              [](double p) { return std::isnan(p); })) {
        weights_[i] = 0;
        ++result.n_dropped;
      }
      result.n += weights_[i] > 0 ? frequency_[i] : 0;
    }
    const double weight = std::reduce(weights_.begin(), weights_.end());
    if (!(weight > 0)) throw NoAnswerError("the model has a prediction for none of these rows");
    const bool outcomes =
        regression_.has_classes() || regression_.has_support(DevianceFacts::Support::kProportions);
    if (frame_.groups.kind == ColumnKind::kNumber && !frame_.groups.values.empty())
      frame_.groups = label_numbers(frame_.groups);
    Vector areas;
    for (std::size_t k = 0; k < width_; ++k) {
      rank_rows(k);
      if (const double area = area_under(k, outcomes); !std::isnan(area)) areas.push_back(area);
      add_groups(k, result.groups);
    }
    const double area = std::reduce(areas.begin(), areas.end()) / double(areas.size());
    (outcomes ? result.auc : result.gini) = outcomes ? 1 - area : 1 - (2 * area);
    regression_.has_classes() ? compare_classes(weight, result) : compare_means(result);
    result.mean_deviance = result.deviance / weight;
    return result;
  }

 private:
  [[nodiscard]] double actual(std::size_t i, std::size_t k) const {
    return regression_.has_classes() ? double(y_[i] == double(k)) : y_[i];
  }
  [[nodiscard]] double expected(std::size_t i, std::size_t k) const {
    return prediction_.prediction[(i * width_) + k];
  }

  /// By the prediction for each unit of exposure. Equal ones stay together, so that the order of
  /// the data never matters.
  void rank_rows(std::size_t k) {
    ranked_.clear();
    for (std::size_t i = 0; i < rows_; ++i) {
      if (weights_[i] > 0) ranked_.emplace_back(expected(i, k) / exposure_[i], i);
    }
    std::ranges::sort(ranked_);
  }

  /// `visit(rows)` for each run of predictions that differ only by rounding.
  template <class Visit>
  void for_each_tie(const Visit& visit) const {
    for (std::size_t first = 0, end = 1; first < ranked_.size(); first = end++) {
      while (end < ranked_.size() &&
             ranked_[end].first - ranked_[first].first <= 1e-13 * std::abs(ranked_[first].first))
        ++end;
      visit(std::span(ranked_).subspan(first, end - first));
    }
  }

  /// Under the curve of the responses' share against that of the failures, or of the exposure.
  [[nodiscard]] double area_under(std::size_t k, bool against_failures) const {
    double across = 0;
    double height = 0;
    double area = 0;
    for_each_tie([&](auto rows) {
      const double left = across;
      const double below = height;
      for (const auto& [rate, i] : rows) {
        if (actual(i, k) < 0) area = kNaN;
        height += weights_[i] * actual(i, k);
        across += weights_[i] * (against_failures ? 1 - actual(i, k) : exposure_[i]);
      }
      area += (across - left) * (below + height) / 2;
    });
    return area / (across * height);
  }

  void add_groups(std::size_t k, std::vector<ScoreGroup>& all) const {
    const Column& labels = frame_.groups;
    std::vector<ScoreGroup> groups(labels.values.empty() ? kBins : labels.levels.size());
    const Vector codes = values_or(labels.values, rows_, 0);
    const double total = dot(weights_, exposure_.data());
    double below = 0;
    for_each_tie([&](auto rows) {
      double size = 0;
      for (const auto& [rate, i] : rows) size += weights_[i] * exposure_[i];
      const std::size_t bin =
          std::min(std::size_t(kBins * (below + (size / 2)) / total), kBins - 1);
      below += size;
      for (const auto& [rate, i] : rows) {
        ScoreGroup& group = groups[labels.values.empty() ? bin : std::size_t(codes[i])];
        group.n += frequency_[i];
        group.exposure += weights_[i] * exposure_[i];
        group.actual += weights_[i] * actual(i, k);
        group.expected += weights_[i] * expected(i, k);
      }
    });
    for (std::size_t g = 0; g < groups.size(); ++g)
      groups[g].group = labels.values.empty() ? compose("{}", g + 1) : labels.levels[g];
    if (!labels.values.empty() && !labels.ordered)
      std::ranges::sort(groups, {}, &ScoreGroup::group);
    for (ScoreGroup& group : groups) {
      if (regression_.has_classes()) group.response = model_.summary.classes[k];
      if (group.n > 0) all.push_back(std::move(group));
    }
  }

  void compare_classes(double weight, Score& result) const {
    Vector totals(width_);
    for (std::size_t i = 0; i < rows_; ++i) {
      if (weights_[i] > 0)
        result.deviance -= 2 * weights_[i] * std::log(expected(i, std::size_t(y_[i])));
      totals[std::size_t(y_[i])] += weights_[i];
    }
    for (const double total : totals)
      result.null_deviance -= total > 0 ? 2 * total * std::log(total / weight) : 0;
  }

  void compare_means(Score& result) {
    for (std::size_t i = 0; i < rows_ && model_.summary.posterior; ++i)
      prediction_.link[i] = regression_.link->apply(expected(i, 0));
    result.deviance = deviance_at(prediction_.link);
    const double rate = dot(weights_, y_.data()) / dot(weights_, exposure_.data());
    Vector common(rows_, regression_.link->apply(rate));
    for (std::size_t i = 0; i < rows_ && !frame_.offset.empty(); ++i)
      common[i] += std::log(exposure_[i]);
    result.null_deviance =
        frame_.offset.empty() || result.link == "log" ? deviance_at(common) : kNaN;
  }

  [[nodiscard]] double deviance_at(const Vector& eta) const {
    Vector weights = weights_;
    for (std::size_t i = 0; i < rows_; ++i) {
      // At an edge, a row is either fitted exactly or impossible.
      const bool lowest = eta[i] == regression_.at_lower;
      if (!(weights[i] > 0 && regression_.at_lower != regression_.at_upper &&
            (lowest || eta[i] == regression_.at_upper)))
        continue;
      if (y_[i] != (lowest ? regression_.means.lower : regression_.means.upper)) return kInfinity;
      weights[i] = 0;
    }
    const std::unique_ptr<Likelihood> likelihood = regression_.likelihood(regression_);
    RowTotals totals;
    std::array<TileArray, 2> unused;
    const std::array outputs{unused[0].data(), unused[1].data()};
    for (std::size_t first = 0; first < rows_; first += kMostTileRows) {
      const double* predictor = &eta[first];
      likelihood->evaluate({.count = std::min(kMostTileRows, rows_ - first),
                            .response = &y_[first],
                            .weights = &weights[first],
                            .predictors = {&predictor, 1},
                            .shape = regression_.shape,
                            .scores = {outputs.data(), 1},
                            .curvatures = {&outputs[1], 1}},
                           totals);
    }
    return totals.deviance;
  }

  const Model::State& model_;
  Regression regression_;
  ScoringFrame frame_;
  std::size_t rows_;
  std::size_t width_;
  Vector y_;
  Vector frequency_;
  /// With the frequencies and the trials.
  Vector weights_;
  Vector exposure_;
  Prediction prediction_;
  std::vector<std::pair<double, std::size_t>> ranked_;
};

}  // namespace

Score score(const Model& model, const Data& data, const ScoreOptions& options) {
  return Scorer(model.state(), data, options).run();
}

}  // namespace expfam
