// Predictions and draws, for any of the three kinds.

#include <algorithm>
#include <cmath>

#include "base/constants.h"
#include "base/parallel.h"
#include "base/text.h"
#include "models/latent/engine.h"
#include "table/column.h"

namespace expfam {
namespace {

constexpr double kMostDrawn = 1e9;

LatentPrediction predict_frame(const LatentEngine& engine, const PointFrame& frame, bool classifies,
                               const Control& control) {
  engine.check(frame, control);
  const Sample rows = frame.sample();
  const std::size_t total = frame.rows.total();
  const std::size_t k = engine.latents();
  LatentPrediction result{Vector(total, kNaN),
                          {{total, k}, Vector(total * k, kNaN)},
                          Vector(classifies ? total : 0, kNaN),
                          frame.warnings};
  for_each_chunk(control, "predicting", divide_up(rows.size, kLatentChunk),
                 [&](std::size_t chunk, auto) {
                   const std::size_t first = chunk * kLatentChunk;
                   const Sample part = rows.part(first, std::min(kLatentChunk, rows.size - first));
                   Buffer<double> logs(part.size);
                   Buffer<double> posterior(part.size * k);
                   engine.infer(part, logs.data(), posterior.data());
                   for (std::size_t i = 0; i < part.size; ++i) {
                     const std::size_t row = frame.rows.place(first + i);
                     const std::span own(posterior.data() + (i * k), k);
                     result.log_density[row] = logs[i];
                     if (classifies && !std::isfinite(logs[i])) continue;
                     std::ranges::copy(own, result.posterior.values.data() + (row * k));
                     if (classifies)
                       result.component[row] = double(std::ranges::max_element(own) - own.begin());
                   }
                 });
  if (const auto row = std::ranges::find(result.log_density, -kInfinity);
      row != result.log_density.end()) {
    result.warnings.push_back(
        {"impossible", compose("the model gives no chance to {}, such as row {}",
                               count_of(std::ranges::count(result.log_density, -kInfinity), "row"),
                               frame.rows.source(0) - frame.rows.place(0) +
                                   (row - result.log_density.begin()) + 1)});
  }
  return result;
}

}  // namespace

double LatentSummary::aic() const { return (2 * double(df)) - (2 * log_likelihood); }
double LatentSummary::bic() const { return (std::log(n) * double(df)) - (2 * log_likelihood); }

struct LatentModel::State {
  LatentFit fit;
  std::unique_ptr<LatentEngine> engine;
};

LatentModel::LatentModel(LatentFit fit) {
  auto engine = std::visit([](const auto& one) { return make_engine(one); }, fit);
  state_ = std::make_shared<State>(State{std::move(fit), std::move(engine)});
}

const LatentFit& LatentModel::fit() const { return state_->fit; }

const LatentSummary& LatentModel::summary() const {
  return std::visit([](const auto& one) -> const LatentSummary& { return one; }, fit());
}

LatentPrediction LatentModel::predict(const Data& data, Unseen unseen,
                                      const Control& control) const {
  return predict_frame(*state_->engine, points_as_fitted(data, summary().columns, unseen, control),
                       std::holds_alternative<Mixture>(fit()), control);
}

LatentPrediction LatentModel::predict(const Sample& sample, const Control& control) const {
  std::vector<Coordinate> columns = summary().columns;
  if (sample.width != columns.size())
    refuse("the model is of {}, but these points have {}", count_of(columns.size(), "column"),
           sample.width);
  for (Coordinate& column : columns) column = {column.name};
  if (surely_finite(Numbers(sample.points, sample.size * sample.width))) {
    return predict_frame(
        *state_->engine,
        {.rows = KeptRows(sample.size), .columns = columns, .borrowed = sample.points},
        std::holds_alternative<Mixture>(fit()), control);
  }
  return predict_frame(
      *state_->engine,
      points_as_fitted(table_of(sample, columns), columns, Unseen::kError, control),
      std::holds_alternative<Mixture>(fit()), control);
}

Array LatentModel::sample(std::size_t n, std::uint64_t seed, const Control& control) const {
  const std::size_t width = summary().columns.size();
  if (double(n) * double(width) > kMostDrawn)
    refuse("at most {:.0f} rows of {} can be drawn at once, not {}", kMostDrawn / double(width),
           count_of(width, "column"), n);
  Array draws{{n, width}, Vector(n * width)};
  if (n > 0) state_->engine->draw(seed, control, draws.values);
  return draws;
}

std::vector<Column> columns_of(LatentPrediction prediction, const LatentFit& fit) {
  constexpr std::array kNames{"probability", "factor", "hidden"};
  const auto [rows, k] = std::pair(prediction.posterior.shape[0], prediction.posterior.shape[1]);
  const auto posterior = std::make_shared<const Vector>(std::move(prediction.posterior.values));
  std::vector<Column> columns{{.name = "log_density", .values = std::move(prediction.log_density)}};
  if (std::holds_alternative<Mixture>(fit))
    columns.push_back({.name = "component", .values = std::move(prediction.component)});
  for (std::size_t j = 0; j < k; ++j) {
    columns.push_back(
        {.name = compose("{}[{}]", kNames[fit.index()], j),
         .values = Numbers(posterior->data() + j, rows, std::ptrdiff_t(k), posterior)});
  }
  return columns;
}

std::vector<Column> columns_of(const Array& draws, const LatentSummary& summary) {
  std::vector<Column> columns;
  for (const Coordinate& coordinate : summary.columns) {
    Column column{.name = coordinate.name,
                  .values = Numbers(draws.values.data() + columns.size(), draws.shape[0],
                                    std::ptrdiff_t(draws.shape[1]))};
    bool coded = !coordinate.levels.empty();  // a model may take true and false for mere numbers
    for_each_value<double>(coded ? column.values : Numbers(), [&](auto, double x) {
      coded = coded && x == std::floor(x) && x >= 0 && x < double(coordinate.levels.size());
    });
    if (coded)
      std::tie(column.kind, column.levels) = std::pair(ColumnKind::kText, coordinate.levels);
    columns.push_back(std::move(column));
  }
  return columns;
}

}  // namespace expfam
