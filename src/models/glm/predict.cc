#include "models/glm/predict.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <map>

#include "base/parallel.h"
#include "base/text.h"
#include "design/tile.h"
#include "models/glm/arrays.h"
#include "models/glm/bayes/summary.h"
#include "models/glm/likelihood.h"

namespace expfam {
namespace {

class Predictor {
 public:
  Predictor(const Model::State& model, const Frame& frame, const PredictOptions& options)
      : model_(model),
        frame_(frame),
        options_(options),
        range_(find_link(model.summary.link), model.means),
        layout_(frame.design),
        classes_(model.summary.classes.size()),
        aliasing_(model.dependencies, model.coefficients.size()),
        separating_(model.separation.directions, model.coefficients.size()),
        irregular_(!model.dependencies.empty() || !model.separation.directions.empty()),
        reach_(options.intervals ? Wald(model, options.level).reach() : 0) {
    for (std::size_t k = 0; k < predictors_of(model.summary); ++k) {
      coefficients_.push_back(
          layout_.spread(std::span(model.coefficients).subspan(k * frame.design.columns)));
    }
  }

  /// For a frame whose numbers were not checked. One that is not finite shows in its row's linear
  /// predictor, even if its coefficient is 0, and there is then no result.
  std::optional<Prediction> attempt() {
    unchecked_ = true;
    Prediction result = run();
    return abandoned_ ? std::nullopt : std::optional(std::move(result));
  }

  Prediction run() {
    const std::size_t size = frame_.rows.total() * std::max<std::size_t>(classes_, 1);
    const std::array lists{&result_.prediction, &result_.link, &result_.link_std_error,
                           &result_.conf_low, &result_.conf_high};
    for_each_chunk(for_rows(quietly(options_.control, options_.control.threads), size), "",
                   options_.intervals ? lists.size() : 2,
                   [&](std::size_t k, auto) { lists[k]->assign(size, kNaN); });
    constexpr std::size_t kRows = 32 * kMostTileRows;
    const std::size_t rows = frame_.rows.size();
    for_each_chunk(
        options_.control, "predicting", divide_up(rows, kRows), [&](std::size_t chunk, auto) {
          Work work{Tile(layout_)};
          for (std::size_t first = chunk * kRows;
               first < std::min(rows, (chunk + 1) * kRows) && !abandoned_;
               first += layout_.tile_rows()) {
            const std::size_t count = std::min(layout_.tile_rows(), rows - first);
            work.tile.load(first, count);
            classes_ > 0 ? predict_classes(work, first, count) : predict_means(work, first, count);
          }
        });
    if (abandoned_) return {};
    if (model_.summary.posterior) average_over_draws(model_, frame_, options_, result_);
    warn();
    return std::move(result_);
  }

 private:
  struct Work {
    Tile tile;
    Projector::Scratch scratch;
    std::vector<Entry> row;
    std::vector<Vector> spreads{1};
    std::map<SparseVector, double> limits;
  };

  bool abandons(std::span<const double> eta) {
    if (unchecked_ && !std::isfinite(dot(eta, kOnes.data()))) abandoned_ = true;
    return abandoned_;
  }

  void predict_means(Work& work, std::size_t first, std::size_t count) {
    TileArray eta{};
    TileArray error{};
    if (!frame_.offset.empty()) frame_.offset.copy(first, count, eta.data());
    work.tile.add_product(coefficients_[0], eta.data());
    if (abandons({eta.data(), count})) return;
    for (std::size_t i = 0; i < count && (irregular_ || options_.intervals); ++i) {
      work.tile.read_row(i, work.scratch.row);
      if (irregular_) eta[i] += is_aliased(work) ? kNaN : counted(limit_of(work));
      if (options_.intervals)
        error[i] = std::isfinite(eta[i])
                       ? model_.covariance.deviation(work.scratch.row, work.spreads[0])
                       : kNaN;
    }
    outside_ += std::count_if(eta.begin(), eta.begin() + count,
                              [this](double value) { return is_outside(value); });

    const auto put = [&](std::vector<double>& list, const TileArray& values) {
      if (frame_.rows.size() == frame_.rows.total()) {
        std::copy_n(values.begin(), count, &list[first]);
      } else {
        for (std::size_t i = 0; i < count; ++i) list[frame_.rows.place(first + i)] = values[i];
      }
    };
    put(result_.link, eta);
    put(result_.prediction, means_of(eta, count));
    if (!options_.intervals) return;
    TileArray low = means_of(interval_end(eta, error, -reach_), count);
    TileArray high = means_of(interval_end(eta, error, reach_), count);
    for (std::size_t i = 0; i < count; ++i) {
      if (low[i] > high[i]) std::swap(low[i], high[i]);
    }
    put(result_.link_std_error, error);
    put(result_.conf_low, low);
    put(result_.conf_high, high);
  }

  void predict_classes(Work& work, std::size_t first, std::size_t count) {
    Matrix eta(classes_, count);
    std::vector<double*> rows;
    for (std::size_t k = 1; k < classes_; ++k) rows.push_back(eta[k]);
    work.tile.add_products(coefficients_, rows.data());
    if (abandons({eta[1], count})) return;
    for (std::size_t i = 0; i < count; ++i) {
      if (irregular_ || options_.intervals) work.tile.read_row(i, work.row);
      if (irregular_) set_difference(work, 1, 0);
      if (irregular_ && is_aliased(work)) continue;
      const std::size_t place = frame_.rows.place(first + i) * classes_;
      const std::span link = std::span(result_.link).subspan(place, classes_);
      const std::span chances = std::span(result_.prediction).subspan(place, classes_);
      for (std::size_t k = 0; k < classes_; ++k) chances[k] = link[k] = eta[k][i];
      if (!model_.separation.directions.empty()) take_limits(work, link, chances);
      if (options_.intervals) add_class_intervals(work, place);
      double top = -kInfinity;
      double total = 0;
      for (const double value : chances) top = std::max(top, value);
      for (double& value : chances)
        total += value = value == -kInfinity ? 0 : std::exp(value - top);
      for (double& value : chances) value = value == 0 ? 0 : value / total;
    }
  }

  /// Sets the scratch row to the one that gives the log-odds of a class against another.
  void set_difference(Work& work, std::size_t of, std::size_t against) const {
    work.scratch.row.clear();
    for (const auto& [j, value] : work.row) {
      if (of > 0) work.scratch.row.push_back({((of - 1) * frame_.design.columns) + j, value});
      if (against > 0)
        work.scratch.row.push_back({((against - 1) * frame_.design.columns) + j, -value});
    }
  }

  /// A class that another leaves infinitely far behind has no chance. The rest share it, if the
  /// data determine their odds.
  void take_limits(Work& work, std::span<double> link, std::span<double> log_odds) {
    std::vector<std::pair<std::size_t, std::size_t>> open;
    double outcome = 0;
    for (std::size_t k = 1; k < classes_; ++k) {
      for (std::size_t l = 0; l < k; ++l) {
        set_difference(work, k, l);
        const double limit = limit_of(work);
        if (l == 0) link[k] += limit;
        if (std::isinf(limit)) log_odds[limit > 0 ? l : k] = outcome = -kInfinity;
        if (std::isnan(limit)) open.emplace_back(k, l);
      }
    }
    for (const auto& [k, l] : open) {
      if (!std::isinf(log_odds[k]) && !std::isinf(log_odds[l])) log_odds[k] = outcome = kNaN;
    }
    counted(outcome);
  }

  /// While the row's predictions are still log-odds.
  void add_class_intervals(Work& work, std::size_t place) {
    const double* log_odds = &result_.prediction[place];
    work.spreads.resize(classes_ + 1);
    for (std::size_t k = 1; k < classes_; ++k) {
      set_difference(work, k, 0);
      const double error = model_.covariance.deviation(work.scratch.row, work.spreads[k]);
      if (std::isfinite(result_.link[place + k])) result_.link_std_error[place + k] = error;
    }
    result_.link_std_error[place] = 0;
    Vector& own = work.spreads[classes_];
    work.spreads[0].assign(work.spreads[1].size(), 0.0);
    for (std::size_t k = 0; k < classes_; ++k) {
      double top = -kInfinity;
      for (std::size_t l = 0; l < classes_; ++l) top = l == k ? top : std::max(top, log_odds[l]);
      double total = 0;
      for (std::size_t l = 0; l < classes_; ++l) total += l == k ? 0 : std::exp(log_odds[l] - top);
      const double rest = top + std::log(total);
      if (!std::isfinite(log_odds[k] - rest)) continue;
      own = work.spreads[k];
      for (std::size_t l = 1; l < classes_; ++l)
        add_scaled(l == k ? 0 : -std::exp(log_odds[l] - rest), work.spreads[l], own.data());
      const double reach = reach_ * std::sqrt(dot(own, own.data()));
      result_.conf_low[place + k] = 1 / (1 + std::exp(rest - log_odds[k] + reach));
      result_.conf_high[place + k] = 1 / (1 + std::exp(rest - log_odds[k] - reach));
    }
  }

  bool is_aliased(Work& work) {
    const bool aliased = !aliasing_.project(work.scratch).empty();
    aliased_ += aliased ? 1 : 0;
    return aliased;
  }

  /// 0 if separation leaves the scratch row's product finite; else an infinity or NaN.
  double limit_of(Work& work) const {
    SparseVector projection = separating_.project(work.scratch);
    if (projection.empty()) return 0;
    const auto [known, added] = work.limits.try_emplace(std::move(projection));
    if (added)
      known->second = model_.separation.limit(known->first, {.stop = options_.control.stop});
    return known->second;
  }

  double counted(double limit) {
    if (limit != 0) ++(std::isnan(limit) ? open_ : separated_);
    return limit;
  }

  /// Beyond a rounding's width, so that a fit on the boundary predicts its own rows quietly.
  [[nodiscard]] bool is_outside(double eta) const {
    return eta < range_.etas.lower - 1e-9 || eta > range_.etas.upper + 1e-9;
  }

  /// A power of the mean turns or has a pole at 0, so an interval stops there.
  [[nodiscard]] TileArray interval_end(const TileArray& eta, const TileArray& error,
                                       double reach) const {
    const LinkFacts& link = range_.link->facts();
    TileArray end{};
    for (std::size_t i = 0; i < end.size(); ++i) {
      end[i] = eta[i] + (reach * error[i]);
      if (link.has_units && link.name != "identity" && end[i] * eta[i] < 0) {
        end[i] = std::copysign(0.0, eta[i]);
      }
    }
    return end;
  }

  [[nodiscard]] TileArray means_of(const TileArray& eta, std::size_t count) const {
    Linked linked(*range_.link, eta.data(), count);
    auto& [mean, complement, slope, shortfall] = linked;
    for (std::size_t i = 0; i < count; ++i) {
      if (shortfall[i] > 0 && mean[i] < complement[i]) mean[i] *= std::exp(-shortfall[i]);
      if (std::isnan(eta[i])) mean[i] = kNaN;
    }
    return mean;
  }

  void warn() {
    result_.warnings = frame_.warnings;
    const auto add = [this](const char* code, std::size_t rows,
                            fmt::format_string<std::string> message) {
      if (rows > 0) result_.warnings.push_back({code, compose(message, count_of(rows, "row"))});
    };
    add("aliased", aliased_, "no prediction for {}: it would depend on an aliased coefficient");
    add("separation", separated_,
        "the fit's data were separated, so the prediction for {} is a limit, with no interval");
    add("separation", open_,
        "no prediction for {}: the fit's data were separated, and leave its side open");
    add("outside_range", outside_,
        "the model gives no valid mean for {}: this link cannot be carried so far");
  }

  const Model::State& model_;
  const Frame& frame_;
  const PredictOptions& options_;
  LinkRange range_;
  Layout layout_;
  std::size_t classes_;
  std::vector<Slots> coefficients_;
  Projector aliasing_;
  Projector separating_;
  bool irregular_;
  double reach_;
  Prediction result_;
  bool unchecked_ = false;
  std::atomic<bool> abandoned_ = false;
  std::atomic<std::size_t> aliased_ = 0;
  std::atomic<std::size_t> separated_ = 0;
  std::atomic<std::size_t> open_ = 0;
  std::atomic<std::size_t> outside_ = 0;
};

}  // namespace

Prediction predict_frame(const Model::State& model, const Frame& frame,
                         const PredictOptions& options) {
  return Predictor(model, frame, options).run();
}

ScoringFrame choose_rows(const Model::State& model, const Data& data, const RowOptions& options,
                         const std::string& by, bool needs_response) {
  std::vector<Warning> warnings;
  const auto column = [&](const std::optional<std::string>& given, const std::string& fitted) {
    if (given || fitted.empty() || std::ranges::count(data.names(), fitted) > 0)
      return given.value_or(fitted);
    warnings.push_back(
        {"unweighted",
         compose("the fit was weighted by {}, which these rows lack, so they count alike",
                 quote(fitted))});
    return std::string();
  };
  const FrameOptions chosen{options.where, column(options.weights, model.weights),
                            column(options.frequency, model.frequency), by};
  ScoringFrame frame = scoring_frame(data, *encoding_of(model), chosen, needs_response,
                                     options.unseen, options.control);
  frame.warnings.insert(frame.warnings.end(), warnings.begin(), warnings.end());
  return frame;
}

Prediction Model::predict(const Data& data, const PredictOptions& options) const {
  std::optional<Prediction> result;
  const Frame frame = prediction_frame(data, *encoding_of(*state_), options.unseen, options.control,
                                       [&](const Frame& unchecked) {
                                         result = Predictor(*state_, unchecked, options).attempt();
                                         return result.has_value();
                                       });
  return result ? std::move(*result) : Predictor(*state_, frame, options).run();
}

Prediction Model::predict(const Predictors& x, const Numbers& offset,
                          const PredictOptions& options) const {
  if (!state_->arrays) {
    refuse("a model with a formula predicts from named columns, not from a matrix");
  }
  const ArrayShape& shape = *state_->arrays;
  if (x.storage().width != shape.width) {
    refuse("X has {}, but the model was fitted to {}", count_of(x.storage().width, "column"),
           shape.width);
  }
  Frame frame = array_frame(x, shape.intercept);
  frame.offset = offset;
  const NamedVector named{"offset", &frame.offset};
  if (shape.has_offset && offset.empty() && x.storage().rows > 0) {
    refuse("the model was fitted with an offset, so it needs one");
  }
  if (!offset.empty() && !state_->summary.classes.empty())
    refuse("the multinomial family takes no offset");
  if (!offset.empty()) check_length(x, named);
  if (auto result = Predictor(*state_, frame, options).attempt()) return std::move(*result);
  if (const MissingCounts missing = drop_missing(frame, {&named, 1}); !missing.empty()) {
    frame.warnings.push_back(rows_unpredicted(frame.rows.total() - frame.rows.size(), missing));
  }
  return Predictor(*state_, frame, options).run();
}

}  // namespace expfam
