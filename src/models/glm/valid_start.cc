#include "models/glm/valid_start.h"

#include <algorithm>
#include <cmath>

#include "solve/newton.h"

namespace expfam {
namespace {

/// Half the sum of squares by which the linear predictors miss the request's aim.
class Miss final : public Objective {
 public:
  Miss(RowSource& rows, const PassRequest& fit, std::span<const char> omitted,
       const Control& control)
      : request{.basis = fit.basis, .set_aside = fit.set_aside},
        rows_(rows),
        omitted_(omitted),
        control_(control) {}

  double evaluate(std::span<const double> point, bool with_curvature,
                  std::span<double> gradient) override {
    request.parameters.assign(point.begin(), point.end());
    request.information = with_curvature ? Information::kExpected : Information::kNone;
    rows_.sum(request, sums_);
    std::ranges::transform(sums_.score, gradient.begin(), std::negate());
    return sums_.totals.deviance / 2;
  }
  bool factorise() override {
    cholesky_.factorise(sums_.information[0], omitted_, {}, control_);
    return true;  // weak columns only sit this step out
  }
  void solve(std::span<double> v) const override { cholesky_.solve(v); }
  Verdict judge(std::span<const double> /*step*/, double decrement) override {
    return {decrement / ((1e-3 * sums_.totals.deviance) + 1e-300)};
  }

  PassRequest request;

 private:
  RowSource& rows_;
  std::span<const char> omitted_;
  const Control& control_;
  PassSums sums_;
  Cholesky cholesky_;
};

}  // namespace

void start_at_response(RowSource& rows, const PassRequest& request, std::span<const char> omitted,
                       std::vector<double>& point, const Control& control) {
  Miss miss(rows, request, omitted, control);
  miss.request.about_response = true;
  minimise(miss, point, {.max_iterations = 3});
}

bool find_valid_start(RowSource& rows, const PassRequest& request, std::span<const char> omitted,
                      Interval valid, double centre, std::vector<double>& point,
                      const Control& control) {
  Miss miss(rows, request, omitted, control);
  std::vector<double> gradient(point.size());
  // The aim is first the centre itself, and then widens towards all that is valid.
  for (double margin = 1; margin > 1e-9; margin /= 10) {
    const auto towards = [&](double end) {
      return margin == 1 ? centre : (std::isinf(end) ? end : std::lerp(end, centre, margin));
    };
    miss.request.aim = {towards(valid.lower), towards(valid.upper)};
    minimise(miss, point, {.max_iterations = 30});
    miss.request.aim.reset();
    if (std::isfinite(miss.evaluate(point, false, gradient))) return true;
  }
  return false;
}

}  // namespace expfam
