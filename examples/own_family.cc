// A family of your own: the Borel distribution, for the size of an outbreak in which each case
// infects a Poisson number of others. From these few facts come its tails, quantiles, draws,
// moments, divergences and estimates; from the last five functions, regression.

#include <array>
#include <cmath>
#include <iostream>
#include <limits>
#include <vector>

#include <expfam/expfam.h>

namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// P(x) = exp(-r x) (r x)^(x - 1) / x!
struct Borel {
  double r;

  static expfam::FamilyFacts facts() {
    return {.title = "Borel",
            .parameters = {{"r", expfam::Domain::kPositiveChance}},
            .space = expfam::Space::kIntegers};
  }
  [[nodiscard]] expfam::Interval support() const { return {1, kInfinity}; }
  [[nodiscard]] std::array<double, 1> statistics(double x) const { return {x}; }
  [[nodiscard]] double log_base(double x) const {
    return ((x - 1) * std::log(x)) - std::lgamma(x + 1);
  }
  [[nodiscard]] std::array<double, 1> natural() const { return {std::log(r) - r}; }
  [[nodiscard]] double log_partition() const { return std::log(r); }
  [[nodiscard]] Borel from_natural(std::array<double, 1> natural) const {
    double root = std::exp(natural[0]);  // of log(r) - r = natural, by Newton's method from below
    for (int step = 0; step < 60; ++step)
      root += (natural[0] - std::log(root) + root) / ((1 / root) - 1);
    return {root};
  }

  // In regression, y is the number of cases after the first. Its mean is r/(1 - r).
  using Mean = expfam::Mean<double>;
  static expfam::DevianceFacts deviance_facts() {
    return {.name = "borel",
            .support = expfam::DevianceFacts::Support::kCounts,
            .means = {0, kInfinity},
            .links = {"log"}};
  }
  static double unit_deviance(double y, Mean mean) {
    const double r = mean.value / (1 + mean.value);
    return 2 * ((y > 0 ? y * std::log(y / ((1 + y) * r)) : 0) + ((1 + y) * r) - y);
  }
  static double unit_variance(Mean mean) {
    return mean.value * (1 + mean.value) * (1 + mean.value);
  }
  static double variance_slope(Mean mean) { return (1 + mean.value) * (1 + (3 * mean.value)); }
  static double saturated_log_density(double y, double /*precision*/) {
    return (y > 0 ? y * std::log(y) : 0) - y - std::lgamma(y + 2);
  }
};

}  // namespace

int main() try {
  const expfam::ScalarFamily<Borel> borel;
  const expfam::Distribution outbreak(borel, {{"r", 0.6}});
  std::cout << "mean " << outbreak.mean()[0] << ", P(more than 20) " << outbreak.sf(20) << '\n';
  std::cout << "KL from r = 0.7: " << expfam::kl(outbreak, {borel, {{"r", 0.7}}}) << '\n';
  std::cout << "KL from a geometric: "
            << expfam::kl(outbreak, expfam::Distribution("geometric(0.3)")) << "\n\n";

  std::vector<double> sizes(5000);
  outbreak.sample(sizes, /*seed=*/1);
  std::cout << expfam::to_text(
                   expfam::estimate({sizes.data(), sizes.size()}, {.own_family = &borel}))
            << '\n';

  expfam::Table outbreaks;
  outbreaks.add_text("setting", {"home", "home", "home", "school", "school", "school"})
      .add("further", {0, 1, 2, 7, 0, 5});
  std::cout << expfam::to_text(expfam::fit("further ~ setting", outbreaks, {.own_family = &borel}));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
