// A family of your own, from its formulas: the geometric, for failures before the first success.

#include <cmath>
#include <iostream>
#include <limits>

#include <expfam/expfam.h>

namespace {

struct Geometric {
  using Mean = expfam::Mean<double>;

  static expfam::FamilyFacts facts() {
    return {.name = "geometric",
            .support = expfam::FamilyFacts::Support::kCounts,
            .means = {0, std::numeric_limits<double>::infinity()},
            .links = {"log"}};
  }
  static double unit_deviance(double y, Mean mean) {
    return 2 * (log_density(y, y) - log_density(y, mean.value));
  }
  static double variance(Mean mean) { return mean.value * (1 + mean.value); }
  static double variance_slope(Mean mean) { return 1 + (2 * mean.value); }
  static double saturated_log_density(double y, double /*precision*/) { return log_density(y, y); }

  static double log_density(double y, double mean) {
    return (y > 0 ? y * std::log(mean) : 0) - ((y + 1) * std::log1p(mean));
  }
};

}  // namespace

int main() try {
  expfam::Table calls;
  calls.add_text("shift", {"day", "day", "day", "night", "night", "night"})
      .add("retries", {0, 1, 2, 7, 0, 5});
  const expfam::ScalarFamily<Geometric> geometric;
  std::cout << expfam::to_text(expfam::fit("retries ~ shift", calls, {.own_family = &geometric}));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
