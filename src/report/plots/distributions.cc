// Reports on distributions: given, estimated, or mixed.

#include "report/distributions.h"

#include <cmath>

#include <nlohmann/json.hpp>

#include "base/constants.h"
#include "base/text.h"
#include "distribution/arrays.h"
#include "linalg/products.h"
#include "linalg/vectors.h"
#include "models/estimate/own_rows.h"
#include "models/latent/engine.h"
#include "report/latent.h"
#include "report/plots/bins.h"
#include "report/plots/reports.h"
#include "table/digest.h"

namespace expfam {
namespace {

constexpr std::size_t kMostColumns = 8;
constexpr std::size_t kMostCurves = 4;
constexpr std::size_t kMostMembers = 12;
constexpr std::size_t kDraws = 20'000;
constexpr std::size_t kMostBinned = 100'000;
constexpr std::size_t kMostDots = 2000;

/// Points that it owns.
struct Points {
  [[nodiscard]] Sample sample() const { return {values.data(), values.size() / width, width}; }

  std::size_t width;
  Vector values;
};

Points draws_of(const Distribution& distribution, std::size_t count = kDraws) {
  const std::size_t width = size_of(distribution.point_shape());
  Points draws{width, Vector(std::clamp<std::size_t>(100 * kDraws / width, 200, count) * width)};
  distribution.sample(draws.values, 0);
  return draws;
}

Points some_of(const Sample& rows, std::size_t most) {
  Points some{rows.width};
  for (const std::size_t i : thin(rows.size, rows.weights, most))
    append(some.values, std::span(rows.part(i, 1).points, rows.width));
  return some;
}

/// One coordinate's density: from its formula if it has one, and else from draws.
Marks curve_of(const Distribution& distribution, std::size_t j, const Bins& bins, double weight) {
  if (distribution.family().facts().univariate())
    return bins.curve(distribution.batch_shape().empty() ? distribution : distribution.member(j),
                      weight);
  if (distribution.family().name() == "mvnormal")
    return bins.curve(distribution.marginal({j}), weight);
  return {bins.middles(),
          scaled(weight, bins.densities(column_of(draws_of(distribution).sample(), j)))};
}

void add_curve(Chart& chart, const Bins& bins, bool discrete, Marks curve, std::string series) {
  curve.series = std::move(series);
  if (discrete && bins.single()) chart.add(Mark::kDots, curve);
  chart.add(discrete && bins.single() ? Mark::kThinLine : Mark::kLine, std::move(curve));
}

void plot_members(const Distribution& all, Report& report) {
  const bool discrete = all.family().facts().discrete();
  const Axis x{"x", discrete ? Scale::kWhole : Scale::kLinear};
  Chart density(x, {discrete ? "probability" : "density", Scale::kFromZero});
  Chart cumulative(x, {"P(X <= x)", Scale::kFromZero});
  const std::size_t count = size_of(all.batch_shape());
  for (std::size_t k = 0; k < std::min(count, kMostMembers); ++k) {
    const Distribution one = all.batch_shape().empty() ? all : all.member(k);
    // A heavy tail would flatten all the rest.
    const double reach = 6 * (one.quantile(0.9) - one.quantile(0.1)) + (discrete ? 60 : 0);
    const Interval range{std::max(one.quantile(0.001), one.quantile(0.5) - reach),
                         std::min(one.isf(0.001), one.quantile(0.5) + reach)};
    if (!(std::max(-range.lower, range.upper) < 1e300 &&
          (discrete || range.upper - range.lower > 1e-298))) {
      excuse(compose("{} is too narrow or too wide to be drawn", to_text(one, 3)), report);
      continue;
    }
    Marks values{.x = even_grid(range, 300), .series = count > 1 ? to_text(one, 3) : ""};
    if (discrete) {
      for (double& value : values.x) value = std::round(value);
      values.x.erase(std::ranges::unique(values.x).begin(), values.x.end());
    }
    const bool dotted = discrete && values.x.size() < 80;
    values.y.resize(values.x.size());
    one.evaluate(Function::kCdf, values.x, values.y);
    cumulative.add(dotted ? Mark::kDots : Mark::kLine, values);
    one.evaluate(Function::kPdf, values.x, values.y);
    // So would a pole at either end.
    if (!discrete && values.y[0] > 1.5 * values.y[1]) values.y[0] = kNaN;
    if (!discrete && values.y.back() > 1.5 * values.y.end()[-2]) values.y.back() = kNaN;
    density.add(dotted ? Mark::kDots : Mark::kLine, values);
    values.y2.resize(values.x.size());
    density.add(dotted ? Mark::kRule : Mark::kBand, values);
  }
  density.finish(report, discrete ? "probabilities" : "density", "The far tails are not shown.");
  cumulative.finish(report, "distribution function", "The chance of a value up to x.");
}

void plot_coordinates(const Distribution& distribution, Report& report) {
  const Points draws = draws_of(distribution);
  const auto name = [](std::size_t j) { return compose("x{}", j + 1); };
  for (std::size_t j = 0; j < std::min(draws.width, kMostColumns); ++j) {
    const Vector values = column_of(draws.sample(), j);
    const Bins bins(values);
    Chart(bins.axis({name(j)}), bins.height())
        .add(Mark::kBars, bins.bars(values))
        .finish(report, "histogram of " + name(j),
                compose("From {} draws.{}", values.size(), bins.omission()));
  }
  if (draws.width < 2) return;
  Chart({name(0)}, {name(1)})
      .add(Mark::kCloud, {every_few(column_of(draws.sample(), 0), kMostDots),
                          every_few(column_of(draws.sample(), 1), kMostDots)})
      .finish(report, "draws", "The first two coordinates of some draws.");
}

void plot_memberships(const Mixture& mixture, const PointFrame& frame, Report& report) {
  const Points some = some_of(frame.sample(), kMostDots);
  const Vector best = LatentModel(mixture).predict(some.sample()).component;
  std::vector<Marks> clouds(mixture.weights.size());
  for (std::size_t i = 0; i < best.size(); ++i) {
    if (std::isnan(best[i])) continue;
    clouds[std::size_t(best[i])].x.push_back(some.values[i * some.width]);
    clouds[std::size_t(best[i])].y.push_back(some.values[(i * some.width) + 1]);
  }
  Chart chart({frame.columns[0].name}, {frame.columns[1].name});
  for (std::size_t k = 0; k < clouds.size(); ++k)
    chart.add(Mark::kCloud, {clouds[k].x, clouds[k].y, {}, {}, compose("component {}", k)});
  chart.finish(report, "memberships",
               compose("{} rows in the first two columns, by their likeliest component.",
                       mixture.n > kMostDots ? "A sample of the" : "The"));
}

void plot_mixed_column(const Mixture& mixture, const Vector& values, std::size_t j,
                       Report& report) {
  const Bins bins(values);
  const bool discrete = mixture.components[0].family().facts().discrete();
  Chart chart(bins.axis(mixture.columns[j]), bins.height());
  chart.add(Mark::kBars, bins.bars(values));
  Marks total;
  for (std::size_t k = 0; k < mixture.weights.size(); ++k) {
    const Marks curve = curve_of(mixture.components[k], j, bins, mixture.weights[k]);
    total = {curve.x, k == 0 ? Vector(curve.y.size()) : total.y};
    add_scaled(1, curve.y, total.y.data());
    if (mixture.weights.size() <= kMostMembers / 2 || (j == 0 && k < kMostMembers))
      add_curve(chart, bins, discrete, curve, compose("component {}", k));
  }
  chart.add(Mark::kDashes, total)
      .finish(report, "histogram of " + mixture.columns[j].name,
              "The bars are the data, and the dashes the whole mixture." + bins.omission());
}

}  // namespace

PointFrame points_to_plot(const Data& data, std::vector<std::string> columns,
                          const FrameOptions& options, const Control& control) {
  const std::unique_ptr<Data> some =
      data.batch_rows() > 0 ? sample_of(data, kSampledRows) : nullptr;
  return point_frame(some ? *some : data, std::move(columns), options, control);
}

Report report(const Distribution& distribution) {
  std::vector<Warning> warnings;
  Json description = describe_fully(distribution, warnings);
  description["warnings"] = describe(warnings);
  const std::string draft = distribution_text(description, Json::object());
  Report result =
      begin_report(to_text(distribution, 6), draft.substr(draft.find('\n')), description);
  if (distribution.family().facts().univariate()) {
    plot_members(distribution, result);
  } else {
    if (!distribution.batch_shape().empty()) refuse("plot one member of this batch at a time");
    plot_coordinates(distribution, result);
  }
  return result;
}

Report estimates_report(const Json& description, std::span<const Distribution> fits,
                        const PointFrame* points) {
  const std::vector<std::string> columns = description["columns"];
  Report report = begin_report("The distribution of " + join(columns), estimates_text(description),
                               description);
  report.lead = compose("The {} is {}.", fits.size() > 1 ? "best fit by AIC" : "likeliest member",
                        to_text(fits[0], 4));
  if (points == nullptr) {
    Report own = expfam::report(fits[0]);
    report.plots = std::move(own.plots);
    std::ranges::move(own.warnings, std::back_inserter(report.warnings));
    return report;
  }
  const Points some = some_of(points->sample(), kMostBinned);
  const FamilyFacts& facts = fits[0].family().facts();
  for (std::size_t j = 0; j < std::min(some.width, kMostColumns); ++j) {
    const Vector values = column_of(some.sample(), j);
    const Bins bins(values);
    Chart chart(bins.axis(points->columns[j]), bins.height());
    chart.add(Mark::kBars, bins.bars(values));
    for (const Distribution& fit : fits.first(std::min(fits.size(), kMostCurves)))
      add_curve(chart, bins, facts.discrete(), curve_of(fit, j, bins, 1), fit.family().name());
    chart.finish(report, "histogram of " + columns[j],
                 "The bars are the data, and the lines the best fits." + bins.omission());
    const bool normal = fits[0].family().name() == "mvnormal";
    if (!normal && facts.space != Space::kLine && facts.space != Space::kIntegers) continue;
    const Distribution reference =
        normal ? Distribution(compose("normal({}, {})", fits[0].mean()[j],
                                      std::sqrt(fits[0].variance()[j * (some.width + 1)])))
               : fits[0];
    Chart({reference.family().name() + " quantile"}, {columns[j]})
        .add(values.size() < 100 ? Mark::kDots : Mark::kCloud, quantile_pairs(values, reference))
        .add_diagonal()
        .finish(report, "quantiles of " + columns[j],
                "A good fit follows the diagonal. Its ends show the tails.");
  }
  return report;
}

Report mixture_report(const Mixture& mixture, const PointFrame* points) {
  const Json description = describe(LatentFit(mixture));
  const std::string draft = latent_text(description);
  Report report =
      begin_report(draft.substr(0, draft.find('\n')), draft.substr(draft.find('\n')), description);
  const std::size_t width = mixture.columns.size();
  if (points != nullptr) {
    const Points some = some_of(points->sample(), kMostBinned);
    if (width > 1 && !mixture.components[0].family().facts().discrete())
      plot_memberships(mixture, *points, report);
    for (std::size_t j = 0; j < std::min(width, kMostColumns); ++j)
      plot_mixed_column(mixture, column_of(some.sample(), j), j, report);
  }
  Axis columns;
  for (std::size_t j = 0; j < std::min<std::size_t>(width, 40); ++j)
    columns.labels.push_back(mixture.columns[j].name);
  Chart profiles({"mean"}, columns);
  for (std::size_t k = 0; k < std::min(mixture.weights.size(), kMostMembers); ++k) {
    Vector means = mixture.components[k].mean().values;
    means.resize(columns.labels.size());
    profiles.add(Mark::kDots,
                 {.x = means,
                  .y = for_entries(1, means.size(), [](auto, auto j) { return double(j); }),
                  .series = compose("component {}", k)});
  }
  if ((width > 2 || points == nullptr) &&
      mixture.components[0].family().facts().space != Space::kOutcomes)
    profiles.finish(report, "profiles", "Each component's mean in each column.");
  if (mixture.candidates.size() < 2) return report;
  const bool bound = mixture.method == "vb";
  const Marks scores{field_of(description["candidates"], "components"),
                     field_of(description["candidates"], bound ? "elbo" : "bic")};
  Chart({"components", Scale::kWhole}, {bound ? "bound on the log-evidence" : "BIC"})
      .add(Mark::kLine, scores)
      .add(Mark::kDots, scores)
      .finish(report, "number of components",
              bound ? "The highest is chosen." : "The lowest is chosen.");
  return report;
}

Report report(const Estimates& estimates, const Data& data, const EstimateOptions& options) {
  std::vector<Distribution> fits;
  for (const Estimate& fit : estimates.fits) fits.push_back(fit.distribution);
  const PointFrame points =
      points_to_plot(data, estimates.columns,
                     {.where = options.where, .frequency = options.frequency}, options.control);
  return estimates_report(describe(estimates), fits, &points);
}

Report report(const Mixture& mixture, const Data& data, const LatentOptions& options) {
  std::vector<std::string> columns;
  for (const Coordinate& column : mixture.columns) columns.push_back(column.name);
  const PointFrame points = points_to_plot(
      data, columns, {.where = options.where, .frequency = options.frequency}, options.control);
  return mixture_report(mixture, &points);
}

}  // namespace expfam
