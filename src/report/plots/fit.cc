// A regression's report: the model in words, and its plots against rows.

#include <algorithm>
#include <cmath>
#include <numeric>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "linalg/vectors.h"
#include "models/glm/checks/cases.h"
#include "models/glm/checks/effects.h"
#include "report/glm.h"
#include "report/plots/bins.h"
#include "report/plots/reports.h"
#include "table/digest.h"

namespace expfam {
namespace {

constexpr std::size_t kMostDots = 1500;
constexpr std::size_t kMostClasses = 12;
/// With the checks, the tables and the scripts, a page then stays under 2 MB.
constexpr std::size_t kBytesBeforeChecks = 750'000;

std::string response_name(const Model::State& model) {
  return encoding_of(model)->formula.response.label;
}

std::string mean_name(const Model::State& model) {
  if (!model.summary.classes.empty()) return "probability";
  if (!model.event.empty()) return compose("P({} = {})", response_name(model), model.event);
  return model.summary.family.ends_with("binomial") && model.summary.family != "negbinomial"
             ? "probability"
             : "mean " + response_name(model);
}

std::string in_words(const Fit& fit) {
  const Model::State& model = fit.model.state();
  const std::string response = quote(response_name(model));
  const bool chance = !mean_name(model).starts_with("mean ");
  const std::string subject =
      !fit.classes.empty()   ? compose("the chance of each class of {}", response)
      : !model.event.empty() ? compose("the chance that {} is {}", response, quote(model.event))
      : chance               ? compose("the chance of success in {}", response)
                             : compose("the mean of {}", response);
  const std::string effect =
      fit.link == "identity" ? "adds its coefficient to it"
      : fit.link == "log"    ? "multiplies it by the exponential of its coefficient"
      : fit.link == "logit"
          ? compose("multiplies {} by the exponential of its coefficient",
                    fit.classes.empty() ? "the odds" : "the odds against " + quote(fit.classes[0]))
          : compose("adds its coefficient on the {} scale", fit.link);
  std::string words = compose(
      "This {} model gives {}, from {:.0f} rows. With the other terms held, one more unit of a "
      "term {}.",
      fit.family, subject, fit.n, effect);
  if (const double share = 1 - (fit.deviance / fit.null_deviance); share >= 0 && share <= 1)
    words += compose(" The terms account for {:.1f}% of the deviance.", 100 * share);
  return words;
}

std::string classes_note(std::size_t classes) {
  return classes > kMostClasses ? compose(" Only the first {} classes are shown.", kMostClasses)
                                : "";
}

void plot_effect(const Effect& effect, const Model::State& model, double level, Report& report) {
  const bool listed = !effect.input.levels.empty();
  const Axis input{effect.input.name, effect.input.dated ? Scale::kDays : Scale::kLinear,
                   effect.input.levels};
  const Axis mean{mean_name(model)};
  Chart chart(listed ? mean : input, listed ? input : mean);
  for (const auto& [series, middle, low, high] : effect.curves) {
    if (listed) {
      chart.add(Mark::kRule, {low, effect.grid, high, {}, series})
          .add(Mark::kDots, {middle, effect.grid, {}, {}, series});
    } else {
      chart.add(Mark::kBand, {effect.grid, low, {}, high, series})
          .add(Mark::kLine, {effect.grid, middle, {}, {}, series});
    }
  }
  chart.finish(
      report,
      compose("effect of {}{}", effect.input.name, effect.by.empty() ? "" : " by " + effect.by),
      compose("The prediction{}{}.{}",
              model.summary.penalised() ? "" : compose(" and its {:g}% interval", 100 * level),
              effect.held.empty() ? "" : ", for " + effect.held,
              effect.partial ? " Only the commonest levels are shown."
                             : classes_note(model.summary.classes.size())));
}

/// The means of both in runs of equal size along x.
Marks running_means(const Vector& x, const Vector& y) {
  std::vector<std::pair<double, double>> pairs;
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (std::isfinite(x[i] + y[i])) pairs.emplace_back(x[i], y[i]);
  }
  std::ranges::stable_sort(pairs, {}, &std::pair<double, double>::first);
  const std::size_t runs = std::min<std::size_t>(20, pairs.size() / 25);
  Marks means{.series = "local mean"};
  for (std::size_t first = 0, end = 0; runs > 1 && first < pairs.size(); first = end) {
    end = first + (pairs.size() / runs);
    if (end + (pairs.size() / runs / 2) > pairs.size()) end = pairs.size();
    while (end < pairs.size() && pairs[end].first == pairs[end - 1].first) ++end;
    means.x.push_back(0);
    means.y.push_back(0);
    for (std::size_t i = first; i < end; ++i) {
      means.x.back() += pairs[i].first / double(end - first);
      means.y.back() += pairs[i].second / double(end - first);
    }
  }
  return means;
}

Chart scatter(Axis across, Axis up, const Vector& x, const Vector& y) {
  Chart chart(std::move(across), std::move(up));
  chart.add(x.size() < 100 ? Mark::kDots : Mark::kCloud,
            {.x = every_few(x, kMostDots), .y = every_few(y, kMostDots), .series = "rows"});
  return chart.add(Mark::kLine, running_means(x, y));
}

void plot_calibration(const Score& result, Report& report) {
  const bool chances = !std::isnan(result.auc);
  std::vector<Marks> actual;
  Marks expected{.series = "predicted"};
  for (const ScoreGroup& group : result.groups) {
    if (actual.empty() || (chances && actual.back().series != group.response))
      actual.push_back({.series = chances ? group.response : "observed"});
    expected.x.push_back(double(expected.x.size() + 1));
    expected.y.push_back(group.expected / group.exposure);
    actual.back().x.push_back(chances ? expected.y.back() : expected.x.back());
    actual.back().y.push_back(group.actual / group.exposure);
  }
  Chart chart(
      chances ? Axis{"predicted chance"} : Axis{"group, from the lowest prediction", Scale::kWhole},
      {chances ? "observed share" : "mean for each unit of exposure"});
  if (!chances) chart.add(Mark::kLine, expected);
  for (const Marks& marks : std::span(actual).first(std::min(actual.size(), kMostClasses)))
    chart.add(Mark::kDots, marks);
  if (chances) {
    return chart.add_diagonal().finish(
        report, "calibration",
        compose("The rows in tenths, by their prediction. They should lie on the diagonal. The "
                "AUC is {:.3f}.{}",
                result.auc, classes_note(actual.size())));
  }
  chart.finish(
      report, "lift",
      "The exposure in tenths, by its prediction. A steep line separates the rows well, "
      "and the dots should follow it." +
          (std::isnan(result.gini) ? "" : compose(" The Gini index is {:.3f}.", result.gini)));
}

void plot_residuals(const Cases& cases, const std::string& sampled, Report& report) {
  const CaseResiduals residuals = cases.residuals();
  const std::string kind = residuals.exact ? "quantile residual" : "Pearson residual";
  Chart({"normal quantile"}, {kind})
      .add(residuals.values.size() < 100 ? Mark::kDots : Mark::kCloud,
           quantile_pairs(residuals.values, Distribution("normal(0, 1)")))
      .add_diagonal()
      .finish(
          report, "residual quantiles",
          (residuals.exact
               ? "If the family and the terms are right, these follow the diagonal, for counts too."
               : "The model gives these responses no full distribution, so they need not "
                 "follow the diagonal.") +
              sampled);
  if (cases.fitted().empty()) return;
  scatter({"fitted"}, {kind}, cases.fitted(), residuals.values)
      .add(Mark::kGuide, {.y = {0}})
      .finish(
          report, "residuals against fitted",
          "A curve suggests a missing term or another link, and a fan another family." + sampled);
}

void plot_replicates(const Cases& cases, const std::string& name, Report& report) {
  const std::vector<Vector> replicates = cases.replicates();
  if (replicates.empty()) return;
  const Bins bins(cases.observed());
  Marks rules{.x = bins.middles()};
  Marks dots = rules;
  std::vector<Vector> heights;
  for (const Vector& one : replicates) heights.push_back(bins.densities(one));
  for (std::size_t k = 0; k < rules.x.size(); ++k) {
    Vector own = for_entries(1, heights.size(), [&](auto, auto r) { return heights[r][k]; });
    std::ranges::sort(own);
    rules.y.push_back(own[own.size() / 20]);
    rules.y2.push_back(own[own.size() - 1 - (own.size() / 20)]);
    dots.y.push_back(own[own.size() / 2]);
  }
  Chart(bins.axis({name}), bins.height())
      .add(Mark::kBars, bins.bars(cases.observed()))
      .add(Mark::kRule, rules)
      .add(Mark::kDots, dots)
      .finish(report, "predictive check",
              "The bars are the data. The dots and lines are the middle and 90% of data sets "
              "drawn from the posterior." +
                  bins.omission());
}

void plot_rows(const Fit& fit, const Data& data, const ScoreOptions& options, double level,
               Report& report) {
  const Model::State& model = fit.model.state();
  const std::unique_ptr<Data> some =
      data.batch_rows() > 0 ? sample_of(data, kSampledRows) : nullptr;
  const Cases cases(model, some ? *some : data, options);
  for (const Effect& effect : effects_of(model, cases.inputs(), level, options.control)) {
    std::size_t bytes = 0;
    for (const Plot& plot : report.plots) bytes += plot.spec.size();
    if (bytes > kBytesBeforeChecks) break;
    effect.curves.empty()
        ? excuse(compose("some term has no value as {} alone changes", quote(effect.input.name)),
                 report)
        : plot_effect(effect, model, level, report);
  }
  const std::string sampled = cases.complete() ? "" : " It is from a sample of the rows.";
  if (!cases.fitted().empty()) {
    scatter({"fitted"}, {"observed"}, cases.fitted(), cases.observed())
        .add_diagonal()
        .finish(
            report, "observed against fitted",
            "The observations should centre on the diagonal." +
                std::string(cases.fitted().size() > kMostDots ? " The dots are a sample." : ""));
  }
  plot_calibration(cases.score(), report);
  plot_residuals(cases, sampled, report);
  plot_replicates(cases, response_name(model), report);
}

}  // namespace

Report fit_report(const Json& description, const Fit& fit, const Data* data,
                  const ScoreOptions& rows) {
  std::string draft = fit_text(description);
  const bool titled = !description["formula"].is_null();
  if (titled) draft.erase(0, draft.find('\n') + 1);
  Report report = begin_report(titled ? description["formula"].get<std::string>() : "Regression",
                               draft, description);
  report.lead = in_words(fit);
  plot_coefficients(description, fit, report);
  try {
    if (data != nullptr) plot_rows(fit, *data, rows, read_number(description["level"]), report);
  } catch (const InputError& error) {
    excuse(error.what(), report);
  } catch (const NoAnswerError& error) {
    excuse(error.what(), report);
  }
  return report;
}

Report report(const Fit& fit) { return fit_report(describe(fit), fit, nullptr, {}); }

Report report(const Fit& fit, const Data& data, const ScoreOptions& rows) {
  return fit_report(describe(fit), fit, &data, rows);
}

}  // namespace expfam
