// One pass over a dense design, for every family and link and on every instruction set; a
// distribution's functions on each; and whole fits and predictions through the C++ interface.

#include <random>

#include <benchmark/benchmark.h>
#include <hwy/targets.h>

#include "base/text.h"
#include "expfam/distribution.h"
#include "models/glm/arrays.h"
#include "models/glm/memory_rows.h"

namespace expfam {
namespace {

constexpr std::size_t kRows = 1'000'000;
constexpr std::size_t kColumns = 50;
constexpr std::size_t kFewColumns = 4;

template <class Distribution>
Numbers draws(std::size_t count, Distribution distribution) {
  std::mt19937_64 random(count);
  std::vector<double> values(count);
  for (double& value : values) value = distribution(random);
  return values;
}

Predictors normal_matrix(std::size_t rows, std::size_t columns) {
  return Predictors::by_rows(draws(rows * columns, std::normal_distribution()), rows, columns);
}

Numbers response_for(const DevianceFacts& facts, std::size_t rows) {
  if (facts.support == DevianceFacts::Support::kProportions) {
    return draws(rows, std::bernoulli_distribution(0.4));
  }
  if (facts.support == DevianceFacts::Support::kCounts) {
    return draws(rows, std::poisson_distribution(0.4));
  }
  return draws(rows, std::lognormal_distribution(-1.0, 0.5));
}

void time_pass(benchmark::State& state, const std::string& family, const std::string& link,
               Information information, std::int64_t target) {
  static const Frame wide = array_frame(normal_matrix(kRows, kColumns), true);
  static const Frame narrow = array_frame(normal_matrix(kRows, kFewColumns), true);
  const Frame& frame = state.range(0) == kColumns ? wide : narrow;
  hwy::SetSupportedTargetsForTest(target);
  const Regression regression = choose_regression(family, nullptr, link);
  const GlmLikelihood likelihood(regression);
  const Observations observations{response_for(*regression.facts, kRows)};
  const Control control;
  const auto rows = memory_rows(frame.design, observations, likelihood, control);
  PassRequest request{.parameters = std::vector(frame.design.columns, 0.005),
                      .information = information};
  request.parameters[0] = regression.link->apply(0.4);
  PassSums sums;
  while (state.KeepRunning()) rows->sum(request, sums);
  if (!std::isfinite(sums.totals.deviance)) state.SkipWithError("the means are not valid");
  hwy::SetSupportedTargetsForTest(0);
}

void add_passes(const std::string& family, const std::string& link, std::int64_t target) {
  for (const Information information : {Information::kNone, Information::kExpected}) {
    const std::string name =
        compose("{}/{}/{}/{}", information == Information::kNone ? "gradient" : "information",
                family, link, hwy::TargetName(target));
    benchmark::RegisterBenchmark(name, time_pass, family, link, information, target)
        ->Arg(kColumns)
        ->Arg(kFewColumns)
        ->Unit(benchmark::kMillisecond)
        ->UseRealTime();
  }
}

void time_function(benchmark::State& state, Function function, std::int64_t target) {
  hwy::SetSupportedTargetsForTest(target);
  const Distribution gamma("gamma(2.5, 1)");
  std::vector<double> x(kRows);
  std::vector<double> out(kRows);
  Distribution("beta(1, 1)").sample(x, 0);
  while (state.KeepRunning()) gamma.evaluate(function, x, out);
  hwy::SetSupportedTargetsForTest(0);
}

void add_functions(std::int64_t target) {
  for (const Function function : {Function::kLogPdf, Function::kCdf, Function::kQuantile}) {
    const std::string name =
        compose("{}/gamma/{}", kFunctionNames[std::size_t(function)], hwy::TargetName(target));
    benchmark::RegisterBenchmark(name, time_function, function, target)
        ->Unit(benchmark::kMillisecond)
        ->UseRealTime();
  }
}

void logistic_fit(benchmark::State& state) {
  const auto rows = static_cast<std::size_t>(state.range(0));
  const Arrays arrays{normal_matrix(rows, state.range(1)),
                      draws(rows, std::bernoulli_distribution(0.4))};
  while (state.KeepRunning()) fit_arrays(arrays, {.family = "binomial"});
}
BENCHMARK(logistic_fit)
    ->Args({500, 5})
    ->Args({kRows, kColumns})
    ->Unit(benchmark::kMicrosecond)
    ->UseRealTime();

void score_one_row(benchmark::State& state) {
  Table table;
  table.add("y", {1, 0, 3, 4, 2, 7})
      .add("x", {1, 2, 3, 4, 5, 6})
      .add_text("g", {"a", "b", "a", "b", "a", "b"});
  const Model model = fit("y ~ log(x) + g", table, {.family = "poisson"}).model;
  Table row;
  row.add("x", {2.5}).add_text("g", {"b"});
  while (state.KeepRunning()) benchmark::DoNotOptimize(model.predict(row));
}
BENCHMARK(score_one_row)->Unit(benchmark::kMicrosecond);

}  // namespace
}  // namespace expfam

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  const std::vector<std::int64_t> targets = hwy::SupportedAndGeneratedTargets();
  for (const expfam::DevianceForm* family : expfam::deviance_forms()) {
    for (const std::string& link : family->facts().links) {
      expfam::add_passes(family->facts().name, link, targets[0]);
    }
  }
  for (const std::int64_t target : std::span(targets).subspan(1)) {
    expfam::add_passes("binomial", "logit", target);
  }
  for (const std::int64_t target : targets) expfam::add_functions(target);
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
