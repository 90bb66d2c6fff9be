// A logistic regression on a million generated rows, read in place, on all cores.

#include <chrono>
#include <cmath>
#include <iostream>
#include <random>
#include <vector>

#include <expfam/expfam.h>

int main() try {
  constexpr std::size_t kRows = 1'000'000;
  const std::vector slopes{0.5, -0.25, 0.0};
  std::mt19937_64 random(1);
  std::normal_distribution normal;
  std::vector<double> x;
  std::vector<double> y;
  for (std::size_t row = 0; row < kRows; ++row) {
    double log_odds = -1;
    for (const double slope : slopes) log_odds += slope * x.emplace_back(normal(random));
    y.push_back(std::bernoulli_distribution(1 / (1 + std::exp(-log_odds)))(random) ? 1 : 0);
  }

  const auto start = std::chrono::steady_clock::now();
  const expfam::Fit fit = expfam::fit_arrays(
      {.x = expfam::Predictors::by_rows({x.data(), x.size()}, kRows, slopes.size()),
       .y = {y.data(), y.size()}},
      {.family = "binomial"});
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;

  std::cout << "Generated with the coefficients -1, 0.5, -0.25 and 0:\n"
            << expfam::to_text(fit) << "The fit took " << std::lround(time.count()) << " ms.\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
