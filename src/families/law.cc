#include "families/law.h"

#include <algorithm>
#include <cmath>

#include "base/constants.h"
#include "base/text.h"
#include "linalg/square.h"
#include "simd/special.h"

namespace expfam {
namespace {

/// Calls `work(law, first, count)` on runs of points that the family can take in one call.
template <class Work>
void in_blocks(const Law& law, std::size_t size, const Work& work) {
  const bool vary = law.parameters.vary();
  const bool singly = vary && !law.family.facts().takes_batches();
  const std::size_t step = singly ? 1 : kBlock;
  for (std::size_t first = 0; first < size; first += step) {
    const std::size_t count = std::min(step, size - first);
    if (vary) {
      work(Law{law.family, singly ? law.parameters.at(first) : law.parameters.from(first)}, first,
           count);
    } else {
      work(law, first, count);
    }
  }
}

void evaluate_vectors(const Law& law, const double* x, bool logarithm, std::span<double> out) {
  law.family.log_density(law.parameters, x, out);
  const std::size_t width = law.width();
  for (std::size_t i = 0; i < out.size(); ++i) {
    if (std::isfinite(out[i])) continue;
    const std::span point(x + (i * width), width);
    if (std::ranges::any_of(point, [](double v) { return std::isinf(v); })) out[i] = -kInfinity;
    if (std::ranges::any_of(point, [](double v) { return std::isnan(v); })) out[i] = kNaN;
  }
  if (!logarithm) exp_each(out);
}

}  // namespace

std::size_t dimension_of(const FamilyFacts& facts, const Parameters& p) {
  for (std::size_t k = 0; k < facts.parameters.size(); ++k) {
    if (facts.parameters[k].domain == Domain::kCovariance) return side_of(p[k].size);
    if (facts.parameters[k].domain >= Domain::kReals) return p[k].size;
  }
  return 1;
}

std::size_t width_of(Space space, std::size_t dimension) {
  if (space <= Space::kOutcomes) return 1;
  if (space == Space::kMeanAndPrecision) return 2;
  if (space == Space::kMatrices) return dimension * dimension;
  return space == Space::kMeanAndMatrix ? dimension * (dimension + 1) : dimension;
}

std::size_t Law::width() const {
  const FamilyFacts& facts = family.facts();
  return facts.univariate() ? 1 : width_of(facts.space, dimension_of(facts, parameters));
}

void Law::evaluate(Function function, const double* x, std::span<double> out) const {
  const std::size_t size = width();
  in_blocks(*this, out.size(), [&](const Law& law, std::size_t first, std::size_t count) {
    const std::span part = out.subspan(first, count);
    if (!family.facts().univariate()) {
      evaluate_vectors(law, x + (first * size), function == Function::kLogPdf, part);
    } else if (function <= Function::kPdf) {
      evaluate_density(law, x + first, function == Function::kLogPdf, part);
    } else if (function <= Function::kLogSf) {
      evaluate_tail(law, x + first, function, false, part);
    } else {
      evaluate_quantile(law, x + first, function == Function::kIsf, part);
    }
  });
}

void Law::draw(Stream stream, std::span<double> out) const {
  const std::size_t size = width();
  in_blocks(*this, out.size() / size, [&](const Law& law, std::size_t first, std::size_t count) {
    family.draw(law.parameters, {stream.seed, stream.first + first, stream.part},
                out.subspan(first * size, count * size));
  });
}

Line Law::line() const {
  const Interval ends = support();
  Line line{ends.lower, ends.upper, family.facts().discrete(),
            family.facts().space != Space::kOutcomes};
  constexpr std::array kLevels{0.25, 0.5, 0.75};
  std::array<double, 3> at{};
  family.quantile(parameters, kLevels.data(), false, at);  // guesses will do
  const double scale = std::min(at[1] - at[0], at[2] - at[1]);
  line.landmarks.push_back(std::isnan(at[1]) ? find_bulk(*this) : Landmark{at[1], scale});
  return line;
}

Integral Law::mass_between(const Line& whole, double from, double to) const {
  Line line = whole;
  line.lower = std::max(whole.lower, from + (whole.integers ? 1 : 0));
  line.upper = std::min(whole.upper, to);
  const auto scale_at = [&](double cut) {
    const double room = std::min(cut - whole.lower, whole.upper - cut);
    return whole.landmarks[0].scale > 0 ? std::min(whole.landmarks[0].scale, room / 2) : 0;
  };
  line.cut_scales = {scale_at(line.lower), scale_at(line.upper)};
  return integrate(line, [&](auto x, double* log_size, double*) {
    evaluate(Function::kLogPdf, x.data(), {log_size, x.size()});
  });
}

Landmark find_bulk(const Law& law) {
  constexpr int kSteps = 32;
  const Interval ends = law.support();
  const bool integers = law.family.facts().discrete();
  Vector x = panel_edges({.lower = ends.lower, .upper = ends.upper, .integers = integers});
  Vector heights;
  // First by each panel's mass, which is not drawn to a pole. Then ever closer, by the density.
  for (int round = 0; x.size() > 2; ++round) {
    heights.resize(x.size());
    law.evaluate(Function::kLogPdf, x.data(), heights);
    for (std::size_t k = 0; k < x.size(); ++k) {
      const double width = x[std::min(k + 1, x.size() - 1)] - x[std::max<std::size_t>(k, 1) - 1];
      heights[k] =
          heights[k] < kInfinity ? heights[k] + (round == 0 ? std::log(width) : 0) : -kInfinity;
    }
    const std::size_t top = std::ranges::max_element(heights) - heights.begin();
    const double lower = x[std::max<std::size_t>(top, 1) - 1];
    const double upper = x[std::min(top + 1, x.size() - 1)];
    const auto high = double(
        std::ranges::count_if(heights, [&](double height) { return height > heights[top] - 0.5; }));
    if (round > 0 && (high > 2 || upper - lower <= (integers ? 2 : 0) || round > 20))
      return {x[top], high * (x[1] - x[0]) / 2};
    x.resize(kSteps + 1);
    const double step = integers ? std::ceil((upper - lower) / kSteps) : (upper - lower) / kSteps;
    for (int k = 0; k <= kSteps; ++k) x[k] = lower + (step * k);
  }
  return {x[0], x.back() - x[0]};
}

bool is_accurate(const Integral& integral) {
  return integral.error <= 1e-7 * integral.size && !std::isinf(integral.error);
}

double trusted(const Integral& integral, const char* what, double slack) {
  const double log_error = integral.log_scale + std::log(integral.error);
  if (is_accurate(integral) || std::isinf(integral.factor) || log_error < std::log(slack))
    return integral.value();
  throw NoAnswerError(
      compose("{} cannot be integrated accurately: too much of it lies between neighbouring "
              "doubles, or beyond their range",
              what));
}

}  // namespace expfam
