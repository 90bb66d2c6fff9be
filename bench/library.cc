// expfam_library VERB: times one of ratios.py's jobs through the public C++ interface, on a table
// in memory. The job is JSON on standard input. It prints the best time, and the MB that the peak
// of memory rose by.

#include <algorithm>
#include <chrono>
#include <fstream>
#include <iostream>
#include <map>
#include <numeric>

#include <nlohmann/json.hpp>

#include "expfam/expfam.h"

namespace expfam {
namespace {

using Job = nlohmann::json;
using Words = std::vector<std::string>;

Table read_table() {
  Table table;
  if (!std::filesystem::exists("data.csv")) return table;
  const auto file = read_csv("data.csv");
  std::vector<ColumnRequest> requests;
  for (std::size_t k = 0; k < file->names().size(); ++k) requests.push_back({k});
  for (Column& column : file->read(requests, {}).columns) table.add(std::move(column));
  return table;
}

FitOptions fit_options(const Job& job) {
  FitOptions options{.family = job.value("family", "gaussian"),
                     .link = job.value("link", ""),
                     .method = job.value("method", "mle"),
                     .vcov = job.value("vcov", ""),
                     .intervals = job.value("intervals", "wald"),
                     .diagnostics = job.value("diagnostics", false),
                     .lambda = job.value("lambda_", ""),
                     .priors = job.value("prior", Words()),
                     .cluster = job.value("cluster", ""),
                     .sampling_weights = job.value("sampling_weights", ""),
                     .strata = job.value("strata", "")};
  if (job.contains("lambda_min_ratio")) options.lambda_min_ratio = job["lambda_min_ratio"];
  return options;
}

std::function<void()> call(const std::string& verb, const Job& job, const Table& table) {
  const Words words = job["words"];
  if (verb == "fit") return [=] { fit(words[0], table, fit_options(job)); };
  if (verb == "anova") return [=] { anova(words[0], table, fit_options(job)); };
  if (verb == "predict" || verb == "score") {
    const Model model = Model::load("model.json");
    if (verb == "score") return [=] { score(model, table); };
    return [=] { static_cast<void>(model.predict(table, {.intervals = false})); };
  }
  if (verb == "margins")
    return [=] { margins(fit(words[0], table, fit_options(job)).model, table); };
  if (verb == "compare") {
    const std::vector models{Model::load("smaller.json"), Model::load("model.json")};
    return [=] { compare(models, {"smaller", "larger"}); };
  }
  if (verb == "sample") {
    const LatentModel model = LatentModel::load("model.json");
    return [=] { static_cast<void>(model.sample(job["n"], 0)); };
  }
  if (verb == "estimate") return [=] { estimate(table, words, {.family = job["family"]}); };
  if (verb == "update") {
    const std::string prior = job["prior"];
    const UpdateOptions options{.likelihood = job["likelihood"], .prior = prior, .by = job["by"]};
    return [=] { update(table, words, options); };
  }
  if (verb == "calibrate")
    return [=] { calibrate(table, {read_targets(*read_csv("targets.csv")), job["weights"]}); };
  if (verb == "mixture") {
    MixtureOptions options{.family = job["family"], .method = job.value("method", "em")};
    if (job.contains("components")) options.components = job["components"];
    return [=] { mixture(table, words, options); };
  }
  if (verb == "factor") return [=] { factor(table, words, {.components = job["components"]}); };
  if (verb == "boltzmann")
    return [=] {
      boltzmann(table, words,
                {.hidden = job.value("hidden", 0U), .epochs = job.value("epochs", 0U)});
    };
  if (verb == "maxent")
    return [=] { maxent({.support = job["support"], .moments = job["moment"]}); };
  if (verb == "simulate") return [=] { simulate(Distribution(words[0]), {.n = {job["n"]}}); };
  if (verb == "divergence") return [=] { compare(Distribution(words[0]), Distribution(words[1])); };
  return [=] {
    std::vector<double> draws(job["sample"].get<std::size_t>());
    Distribution(words[0]).sample(draws, 0);
  };
}

double peak_megabytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") continue;
  double kibibytes = 0;
  status >> kibibytes;
  return kibibytes * 1024 / 1e6;
}

}  // namespace
}  // namespace expfam

int main(int /*argc*/, char** argv) {  // NOLINT(bugprone-exception-escape)
  using Clock = std::chrono::steady_clock;
  const auto job = expfam::call(argv[1], expfam::Job::parse(std::cin), expfam::read_table());
  std::ofstream("/proc/self/clear_refs") << 5;  // resets the peak
  const double before = expfam::peak_megabytes();
  std::vector<double> times;
  for (double spent = 0; spent < (times.size() < 3 ? 2 : 0.2); spent += times.back()) {
    const Clock::time_point start = Clock::now();
    job();
    times.push_back(std::chrono::duration<double>(Clock::now() - start).count());
  }
  std::cout << std::ranges::min(times) << ' ' << expfam::peak_megabytes() - before << '\n';
}
