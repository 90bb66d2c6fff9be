#include <algorithm>
#include <atomic>
#include <cmath>
#include <map>

#include "base/parallel.h"
#include "base/text.h"
#include "design/tile.h"
#include "families/reference.h"
#include "models/glm/arrays.h"
#include "models/glm/model.h"
#include "models/glm/regression.h"

namespace expfam {
namespace {

using Array = std::array<double, kMostTileRows>;

class Predictor {
 public:
  Predictor(const Model::State& model, const Frame& frame, const PredictOptions& options)
      : model_(model),
        frame_(frame),
        options_(options),
        range_(find_link(model.summary.link), model.means),
        layout_(frame.design),
        coefficients_(layout_.spread(model.coefficients)),
        aliasing_(model.dependencies, model.coefficients.size()),
        separating_(model.separation.directions, model.coefficients.size()),
        reach_(options.intervals ? Reference(model.degrees_of_freedom).quantile(0.975) : 0) {}

  Prediction run() {
    for (std::vector<double>* list : {&result_.prediction, &result_.link}) {
      list->assign(frame_.rows.total(), kNaN);
    }
    for (std::vector<double>* list :
         {&result_.link_std_error, &result_.conf_low, &result_.conf_high}) {
      list->assign(options_.intervals ? frame_.rows.total() : 0, kNaN);
    }
    constexpr std::size_t kRows = 32 * kMostTileRows;
    const std::size_t rows = frame_.rows.size();
    for_each_chunk(
        options_.control, "predicting", divide_up(rows, kRows), [&](std::size_t chunk, auto) {
          Work work{Tile(layout_)};
          for (std::size_t first = chunk * kRows; first < std::min(rows, (chunk + 1) * kRows);
               first += layout_.tile_rows()) {
            predict_tile(work, first, std::min(layout_.tile_rows(), rows - first));
          }
        });
    warn();
    return std::move(result_);
  }

 private:
  struct Work {
    Tile tile;
    Projector::Scratch scratch;
    std::vector<double> spread;
    std::map<SparseVector, double> limits;
  };

  void predict_tile(Work& work, std::size_t first, std::size_t count) {
    Array eta{};
    Array error{};
    work.tile.load(first, count);
    if (!frame_.offset.empty()) frame_.offset.copy(first, count, eta.data());
    work.tile.add_product(coefficients_, eta.data());
    const bool irregular = !model_.dependencies.empty() || !model_.separation.directions.empty();
    for (std::size_t i = 0; i < count && (irregular || options_.intervals); ++i) {
      work.tile.read_row(i, work.scratch.row);
      if (irregular) eta[i] += limit_of(work);
      if (options_.intervals) error[i] = std::isfinite(eta[i]) ? std_error_of(work) : kNaN;
    }
    outside_ += std::count_if(eta.begin(), eta.begin() + count,
                              [this](double value) { return is_outside(value); });

    const auto put = [&](std::vector<double>& list, const Array& values) {
      for (std::size_t i = 0; i < count; ++i) list[frame_.rows.source(first + i)] = values[i];
    };
    put(result_.link, eta);
    put(result_.prediction, means_of(eta, count));
    if (!options_.intervals) return;
    Array low = means_of(interval_end(eta, error, -reach_), count);
    Array high = means_of(interval_end(eta, error, reach_), count);
    for (std::size_t i = 0; i < count; ++i) {
      if (low[i] > high[i]) std::swap(low[i], high[i]);
    }
    put(result_.link_std_error, error);
    put(result_.conf_low, low);
    put(result_.conf_high, high);
  }

  /// 0 for a row whose linear predictor the data determine; else an infinity or NaN.
  double limit_of(Work& work) {
    if (!aliasing_.project(work.scratch).empty()) {
      ++aliased_;
      return kNaN;
    }
    SparseVector projection = separating_.project(work.scratch);
    if (projection.empty()) return 0;
    const auto [known, added] = work.limits.try_emplace(std::move(projection));
    if (added) {
      known->second = model_.separation.limit(known->first, {.stop = options_.control.stop});
    }
    ++(std::isnan(known->second) ? open_ : separated_);
    return known->second;
  }

  double std_error_of(Work& work) const {
    const RootForm& covariance = model_.covariance;
    work.spread.assign(covariance.root.columns(), 0.0);
    double variance = 0;
    for (const auto& [j, value] : work.scratch.row) {
      add_scaled(value, {covariance.root[j], work.spread.size()}, work.spread.data());
      variance += (value * covariance.diagonal[j]) * (value * covariance.diagonal[j]);
    }
    return std::sqrt(variance + dot(work.spread, work.spread.data()));
  }

  /// Beyond a rounding's width, so that a fit on the boundary predicts its own rows quietly.
  [[nodiscard]] bool is_outside(double eta) const {
    return eta < range_.etas.lower - 1e-9 || eta > range_.etas.upper + 1e-9;
  }

  /// A power of the mean turns or has a pole at 0, so an interval stops there.
  [[nodiscard]] Array interval_end(const Array& eta, const Array& error, double reach) const {
    const LinkFacts& link = range_.link->facts();
    Array end{};
    for (std::size_t i = 0; i < end.size(); ++i) {
      end[i] = eta[i] + (reach * error[i]);
      if (link.has_units && link.name != "identity" && end[i] * eta[i] < 0) {
        end[i] = std::copysign(0.0, eta[i]);
      }
    }
    return end;
  }

  [[nodiscard]] Array means_of(const Array& eta, std::size_t count) const {
    Array mean{};
    std::array<Array, 3> others;
    auto& [complement, slope, shortfall] = others;
    range_.link->invert({eta.data(), count},
                        {mean.data(), complement.data(), slope.data(), shortfall.data()});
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
  Slots coefficients_;
  Projector aliasing_;
  Projector separating_;
  double reach_;
  Prediction result_;
  std::atomic<std::size_t> aliased_ = 0;
  std::atomic<std::size_t> separated_ = 0;
  std::atomic<std::size_t> open_ = 0;
  std::atomic<std::size_t> outside_ = 0;
};

}  // namespace

Prediction Model::predict(const Data& data, const PredictOptions& options) const {
  const Frame frame =
      prediction_frame(data, *encoding_of(*state_), options.unseen, options.control);
  return Predictor(*state_, frame, options).run();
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
  if (!offset.empty()) check_length(x, named);
  if (const MissingCounts missing = drop_missing(frame, {&named, 1}); !missing.empty()) {
    frame.warnings.push_back(rows_unpredicted(frame.rows.total() - frame.rows.size(), missing));
  }
  return Predictor(*state_, frame, options).run();
}

}  // namespace expfam
