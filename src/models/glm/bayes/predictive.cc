// Predictions that average over a posterior's draws.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/parallel.h"
#include "design/tile.h"
#include "expfam/distribution.h"
#include "models/glm/bayes/summary.h"
#include "models/glm/likelihood.h"
#include "simd/special.h"

namespace expfam {
namespace {

constexpr std::size_t kMostDraws = 4000;
constexpr std::size_t kRows = 32;

/// Every row has the same random numbers, so its result does not depend on its place.
Vector draw_from(const char* name, std::vector<Argument> arguments, std::uint64_t seed = 0) {
  Vector values(arguments[0].value.values.size());
  const auto family = std::ranges::find(families(), name, &Family::name);
  Distribution(**family, std::move(arguments)).sample(values, seed, {.threads = 1});
  return values;
}

/// A new response of weight 1 for each mean, and each value of the shape or of 1 / dispersion.
/// Empty for a family of the user's own.
Vector draw_responses(const FitSummary& fit, const Vector& mean, const Vector& extra) {
  const auto each = [&](const auto& formula) {
    Vector values(mean.size());
    std::ranges::transform(mean, extra, values.begin(), [&](double m, double e) {
      return std::clamp(formula(m, e), 1e-300, 1e300);
    });
    return Argument{"", std::move(values)};
  };
  const Argument means = each([](double m, double /*extra*/) { return m; });
  const std::string& name = fit.family;
  if (name == "gaussian") return draw_from("normal", {{"", mean}, {"", extra}});
  if (name == "binomial") return draw_from("bernoulli", {means});
  if (name == "poisson" || std::isinf(fit.theta)) return draw_from("poisson", {means});
  if (name == "gamma" || fit.power == 2)
    return draw_from("gamma", {{"", extra}, each([](double m, double e) { return e / m; })});
  if (name == "invgauss") return draw_from("invgauss", {means, {"", extra}});
  if (name == "negbinomial")
    return draw_from("negbinomial",
                     {{"", extra}, each([](double m, double e) { return e / (e + m); })});
  if (name == "beta")
    return draw_from("beta", {each([](double m, double e) { return m * e; }),
                              each([](double m, double e) { return (1 - m) * e; })});
  if (name != "tweedie") return {};
  const double p = fit.power;
  const Vector claims = draw_from(
      "poisson", {each([=](double m, double e) { return e * std::pow(m, 2 - p) / (2 - p); })});
  Vector shapes = claims;
  for (double& shape : shapes) shape = std::max(shape, 1.0) * (2 - p) / (p - 1);
  Vector totals = draw_from(
      "gamma",
      {{"", shapes}, each([=](double m, double e) { return e * std::pow(m, 1 - p) / (p - 1); })},
      1);
  for (std::size_t k = 0; k < totals.size(); ++k) totals[k] *= std::min(claims[k], 1.0);
  return totals;
}

class DrawAverager {
 public:
  DrawAverager(const Model::State& model, const Frame& frame, const PredictOptions& options,
               Prediction& result)
      : fit_(model.summary),
        frame_(frame),
        options_(options),
        result_(result),
        range_(find_link(fit_.link), model.means),
        predictors_(predictors_of(fit_)),
        width_(std::max<std::size_t>(fit_.classes.size(), 1)) {
    const Posterior& posterior = *fit_.posterior;
    const std::size_t size = posterior.mean.size();
    const std::size_t every = divide_up(posterior.draws.size() / size, kMostDraws);
    count_ = posterior.draws.size() / size / every;
    draws_.reset(model.coefficients.size(), count_);
    for (std::size_t k = 0; k < count_; ++k) {
      const double* draw = &posterior.draws[k * every * size];
      for (std::size_t j = 0; j < draws_.rows(); ++j) draws_[j][k] = draw[j];
      extra_.push_back(posterior.extra.empty() ? shape_of(fit_) : draw[size - 1]);
    }
    for (Vector* list : {&result.predictive_low, &result.predictive_high})
      list->assign(options.intervals && width_ == 1 ? result.prediction.size() : 0, kNaN);
  }

  void run() {
    const Layout layout(frame_.design);
    const std::size_t rows = frame_.rows.size();
    for_each_chunk(options_.control, "predicting", divide_up(rows, kRows),
                   [&](std::size_t chunk, std::size_t /*worker*/) {
                     const std::size_t first = chunk * kRows;
                     Tile tile(layout);
                     tile.load(first, std::min(kRows, rows - first));
                     std::vector<Entry> row;
                     std::vector<Vector> values(width_);
                     for (std::size_t i = first; i < std::min(rows, first + kRows); ++i) {
                       tile.read_row(i - first, row);
                       const std::size_t place = frame_.rows.source(i) * width_;
                       link_draws(row, frame_.offset.empty() ? 0 : frame_.offset[i], place, values);
                       width_ > 1 ? to_chances(values) : to_means(values[0]);
                       for (std::size_t k = 0; k < width_ && !values[0].empty(); ++k)
                         summarise(values[k], place + k);
                     }
                   });
  }

 private:
  void link_draws(std::span<const Entry> row, double offset, std::size_t place,
                  std::vector<Vector>& values) const {
    Vector factors;
    for (const Entry& entry : row) factors.push_back(entry.value);
    std::vector<const double*> columns;
    for (Vector& one : values) one.assign(count_, offset);
    for (std::size_t k = 0; k < predictors_; ++k) {
      const std::size_t own = k + width_ - predictors_;
      columns.clear();
      for (const Entry& entry : row)
        columns.push_back(draws_[(k * frame_.design.columns) + entry.index]);
      add_product({.count = count_, .columns = columns}, factors.data(), values[own].data());
      if (!options_.intervals || !fit_.posterior->sampled()) continue;
      double squares = 0;
      for (const double eta : values[own]) squares += std::pow(eta - result_.link[place + own], 2);
      result_.link_std_error[place + own] = std::sqrt(squares / double(count_ - 1));
    }
  }

  /// Where some draws give a row no valid mean, the others stand for the posterior. If most do, it
  /// is left empty.
  void to_means(Vector& values) const {
    const auto is_invalid = [this](double eta) {
      return !(eta > range_.etas.lower && eta < range_.etas.upper);
    };
    if (range_.bounded()) {
      if (2 * std::size_t(std::ranges::count_if(values, is_invalid)) > count_)
        return values.clear();
      for (std::size_t k = 0, spare = 0; k < count_; ++k) {
        while (is_invalid(values[k])) values[k] = values[spare++];
      }
    }
    for (std::size_t first = 0; first < count_; first += kMostTileRows) {
      const std::size_t count = std::min(kMostTileRows, count_ - first);
      std::copy_n(Linked(*range_.link, &values[first], count).mean.begin(), count, &values[first]);
    }
  }

  void to_chances(std::vector<Vector>& values) const {
    Vector top(count_, -kInfinity);
    Vector total(count_);
    for (const Vector& one : values)
      std::ranges::transform(one, top, top.begin(),
                             [](double a, double b) { return std::max(a, b); });
    for (Vector& one : values) {
      add_scaled(-1, top, one.data());
      exp_each(one);
      add_scaled(1, one, total.data());
    }
    for (Vector& one : values) std::ranges::transform(one, total, one.begin(), std::divides());
  }

  void summarise(Vector& means, std::size_t place) const {
    const double mean = result_.prediction[place] =
        std::reduce(means.begin(), means.end()) / double(count_);
    if (!options_.intervals || std::isnan(mean)) return;
    if (Vector responses =
            width_ == 1 && std::isfinite(mean) ? draw_responses(fit_, means, extra_) : Vector();
        !responses.empty()) {
      const auto [low, high] = central_interval(responses, options_.level);
      const bool whole = fit_.family.ends_with("binomial") || fit_.family == "poisson";
      result_.predictive_low[place] = whole ? std::floor(low) : low;
      result_.predictive_high[place] = whole ? std::ceil(high) : high;
    }
    if (width_ == 1 && !fit_.posterior->sampled()) return;  // the normal's own interval is exact
    const auto [low, high] = central_interval(means, options_.level);
    result_.conf_low[place] = low;
    result_.conf_high[place] = high;
  }

  const FitSummary& fit_;
  const Frame& frame_;
  const PredictOptions& options_;
  Prediction& result_;
  LinkRange range_;
  std::size_t predictors_;
  std::size_t width_;
  std::size_t count_ = 0;
  /// A row for each coefficient.
  Matrix draws_;
  Vector extra_;
};

}  // namespace

void average_over_draws(const Model::State& model, const Frame& frame,
                        const PredictOptions& options, Prediction& prediction) {
  if (!model.summary.posterior->draws.empty())
    DrawAverager(model, frame, options, prediction).run();
}

}  // namespace expfam
