#include "design/splines.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace expfam {
namespace {

/// Applies I - u u' / u[pivot], which is how LINPACK's QR, and so R's, stores a reflection.
void reflect(const std::vector<double>& u, std::size_t pivot, std::span<double> v) {
  const double share = std::inner_product(u.begin(), u.end(), v.begin(), 0.0) / u[pivot];
  for (std::size_t k = pivot; k < u.size(); ++k) v[k] -= share * u[k];
}

}  // namespace

BSplines::BSplines(std::span<const double> knots, std::size_t degree)
    : knots_(degree, knots.front()), degree_(degree) {
  knots_.insert(knots_.end(), knots.begin(), knots.end());
  knots_.insert(knots_.end(), degree, knots.back());
}

void BSplines::evaluate(double x, std::size_t derivative, std::span<double> out) const {
  const auto first_inner = knots_.begin() + std::ptrdiff_t(degree_) + 1;
  const std::size_t piece =
      std::upper_bound(first_inner, knots_.begin() + std::ptrdiff_t(size()), x) - knots_.begin() -
      1;
  std::ranges::fill(out, 0.0);
  out[piece] = 1;
  for (std::size_t d = 1; d <= degree_; ++d) {  // each spline of degree d - 1 feeds two of degree d
    const bool differentiate = d + derivative > degree_;
    for (std::size_t k = piece + 1 - d; k <= piece; ++k) {
      const double share = out[k] / (knots_[k + d] - knots_[k]);
      out[k - 1] += share * (differentiate ? -double(d) : knots_[k + d] - x);
      out[k] = share * (differentiate ? double(d) : x - knots_[k]);
    }
  }
}

NaturalSplines::NaturalSplines(std::span<const double> knots, bool intercept)
    : cubic_(knots, 3), lower_(knots.front()), upper_(knots.back()), skipped_(intercept ? 0 : 1) {
  for (const double end : {lower_, upper_}) {
    std::vector<double> u(cubic_.size());
    cubic_.evaluate(end, 2, u);
    u.erase(u.begin(), u.begin() + std::ptrdiff_t(skipped_));
    const std::size_t pivot = reflections_.size();
    if (pivot == 1) {
      reflect(reflections_[0], 0, u);
      u[0] = 0;
    }
    const double length = std::sqrt(std::inner_product(u.begin(), u.end(), u.begin(), 0.0));
    const double scale = u[pivot] < 0 ? -length : length;
    for (double& value : u) value /= scale;
    u[pivot] += 1;
    reflections_.push_back(std::move(u));
  }
}

std::span<const double> NaturalSplines::evaluate(double x, std::vector<double>& scratch) const {
  scratch.resize(2 * cubic_.size());
  const std::span values = std::span(scratch).first(cubic_.size());
  const double inside = std::clamp(x, lower_, upper_);
  cubic_.evaluate(inside, 0, values);
  if (inside != x) {
    const std::span slopes = std::span(scratch).last(cubic_.size());
    cubic_.evaluate(inside, 1, slopes);
    for (std::size_t k = 0; k < values.size(); ++k) values[k] += (x - inside) * slopes[k];
  }
  reflect(reflections_[0], 0, values.subspan(skipped_));
  reflect(reflections_[1], 1, values.subspan(skipped_));
  return values.subspan(skipped_ + 2);
}

}  // namespace expfam
