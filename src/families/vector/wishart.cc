// By Bartlett's decomposition: X = L B B' L', where L is the Cholesky factor of the scale, and the
// lower triangular B has the roots of chi-squares on its diagonal and standard normals below it.
// The statistics are log det X and X.

#include "base/text.h"
#include "families/vector/matrices.h"
#include "families/vector/parts.h"
#include "linalg/products.h"
#include "linalg/square.h"
#include "solve/roots.h"

namespace expfam {
namespace {

enum Place : std::uint8_t { kDf, kScale, kRoot, kWhitener, kShapes, kConstant };

class Wishart final : public Family {
 public:
  Wishart()
      : Family({.title = "Wishart",
                .parameters = {{"df", Domain::kPositive}, {"scale", Domain::kCovariance}},
                .space = Space::kMatrices}) {}

  void prepare(Values& values) const override {
    const std::size_t d = side_of(values[kScale].size());
    if (!(values[kDf][0] > double(d - 1)))
      refuse("df must be above {} for a {} by {} scale, not {}", d - 1, d, d, values[kDf][0]);
    const Vector root = lower_root(values[kScale]);
    const Vector shapes =
        for_entries(1, d, [&](auto, auto i) { return (values[kDf][0] - double(i)) / 2; });
    const double constant =
        (double(d * (d - 1)) / 4 * kLogTwoPi) + (double(d + 1) / 2 * log_determinant(root));
    values.insert(values.end(), {root, invert_lower(root), shapes, {constant}});
  }
  void log_density(const Parameters& p, const double* x, std::span<double> out) const override {
    const std::size_t d = p[kShapes].size;
    Vector squares(out.size() * d, 1);
    for (std::size_t k = 0; k < out.size(); ++k) {
      const Vector root = root_of_point({x + (k * d * d), d * d});
      out[k] = root.empty() ? -kInfinity : -p[kConstant][0];
      const Vector b = multiply_lower(p[kWhitener], root.empty() ? p[kRoot] : root);
      for (std::size_t i = 0; i < d; ++i) {
        squares[(k * d) + i] = b[i * (d + 1)] * b[i * (d + 1)];
        out[k] -= std::inner_product(&b[i * d], &b[i * (d + 1)], &b[i * d], 0.0) / 2;
      }
    }
    const Vector shapes = for_entries(out.size(), d, [&](auto, auto i) { return p[kShapes][i]; });
    Vector densities(squares.size());
    parts().gamma.log_density({View::each(shapes.data()), 0.5}, squares.data(), densities);
    log_each(squares);
    for (std::size_t k = 0; k < squares.size(); ++k)
      out[k / d] += densities[k] - (double(d - 1 - (k % d)) / 2 * squares[k]);
  }
  void draw(const Parameters& p, Stream stream, std::span<double> out) const override {
    draw_wishart_roots(p, stream, out);
    for (std::size_t first = 0; first < out.size(); first += p[kScale].size) {
      std::ranges::copy(times_transpose(out.subspan(first, p[kScale].size)), &out[first]);
    }
  }
  void moment(Moment which, const Parameters& p, std::span<double> out) const override {
    const std::size_t d = p[kShapes].size;
    if (which != Moment::kEntropy) {
      for (std::size_t k = 0; k < out.size(); ++k)
        out[k] = which == Moment::kMean ? p[kDf][0] * p[kScale][k] : covariance(p, k, k);
      return;
    }
    out[0] = p[kConstant][0] + (double(d * (d - 1)) / 4);
    for (std::size_t i = 0; i < d; ++i) {
      const double shape = p[kShapes][i];
      out[0] += Law{parts().gamma, {shape, 0.5}}.moment(which) +
                (double(d - 1 - i) / 2 * mean_log_square(shape));
    }
  }

  void statistics(const Parameters& p, const double* x, std::size_t count,
                  Vector& out) const override {
    const std::size_t size = p[kScale].size;
    out.resize((1 + size) * count);
    for (std::size_t k = 0; k < count; ++k)
      out[k] = log_determinant(lower_root({x + (k * size), size}));
    transpose(x, count, std::span(out).subspan(count));
  }
  [[nodiscard]] Vector natural(const Parameters& p) const override {
    Vector natural{(p[kDf][0] - double(p[kShapes].size + 1)) / 2};
    append(natural, scaled(-0.5, transpose_times(p[kWhitener])));
    return natural;
  }
  [[nodiscard]] double log_partition(const Parameters& p) const override {
    const auto d = double(p[kShapes].size);
    double sum = (p[kDf][0] / 2 * (log_determinant(p[kRoot]) + (d * kLogTwo))) +
                 (d * (d - 1) / 4 * std::log(kPi));
    for (const double shape : p[kShapes]) sum += log_gamma(shape);
    return sum;
  }
  [[nodiscard]] Vector expectation(const Parameters& p) const override {
    Vector means{log_determinant(p[kRoot])};
    for (const double shape : p[kShapes]) means[0] += mean_log_square(shape);
    append(means, scaled(p[kDf][0], p[kScale]));
    return means;
  }
  [[nodiscard]] Vector fisher(const Parameters& p) const override {
    Vector matrix = for_entries(1 + p[kScale].size, 1 + p[kScale].size, [&](auto a, auto b) {
      return a > 0 && b > 0 ? covariance(p, a - 1, b - 1)
             : a + b > 0    ? 2 * p[kScale][a + b - 1]
                            : 0;
    });
    for (const double shape : p[kShapes]) matrix[0] += (1 / shape) + trigamma_gap(shape);
    return matrix;
  }
  void from_natural(const Vector& natural, Values& values) const override {
    values = {{(2 * natural[0]) + double(side_of(natural.size() - 1) + 1)},
              invert(from_natural_matrix(std::span(natural).subspan(1)))};
  }

  bool match(const Summary& summary, const std::vector<bool>& held, Values& values) const override {
    const std::span mean = std::span(summary.mean).subspan(1);
    const std::size_t d = side_of(mean.size());
    const Vector root = lower_root(mean);
    const double gap = log_determinant(root) - summary.mean[0];
    const auto excess = [&](double log_room) {
      double sum = 0;
      for (std::size_t i = 0; i < d; ++i) {
        const double room = std::exp(log_room) + double(i);
        sum += digamma_gap(room / 2) + std::log1p(double(d - 1 - i) / room);
      }
      return std::log(gap / sum);
    };
    const bool varied =
        !root.empty() && gap > 1e-12 * (double(d) + std::abs(summary.mean[0]));  // beyond rounding
    const double df = held[kDf] ? values[kDf][0]
                      : varied  ? double(d - 1) + std::exp(find_root(excess, -40, 40))
                                : kNaN;
    values = {{df}, scaled(1 / df, mean)};
    return true;
  }
  /// Where q's scale is the identity, the entries of B are independent under both.
  [[nodiscard]] double divergence(const Parameters& p, const Parameters& q) const override {
    const std::size_t d = p[kShapes].size;
    const Vector relative = multiply_lower(q[kWhitener], p[kRoot]);
    double sum = 0;
    for (std::size_t i = 0; i < d; ++i) {
      const double own = p[kRoot][i * (d + 1)];
      const double other = q[kRoot][i * (d + 1)];
      sum += parts().gamma.divergence({p[kShapes][i], other / own}, {q[kShapes][i], own / other}) +
             (double(i) * parts().normal.divergence({0.0, own}, {0.0, other})) +
             (p[kDf][0] / 2 * dot({&relative[i * d], i}, &relative[i * d]));
    }
    return sum;
  }

 private:
  static double mean_log_square(double shape) { return std::log(2 * shape) - digamma_gap(shape); }
  /// Of two entries of X.
  static double covariance(const Parameters& p, std::size_t a, std::size_t b) {
    const std::size_t d = p[kShapes].size;
    const auto v = [&](std::size_t i, std::size_t j) { return p[kScale][(i * d) + j]; };
    return p[kDf][0] * ((v(a / d, b / d) * v(a % d, b % d)) + (v(a / d, b % d) * v(a % d, b / d)));
  }
};

}  // namespace

void draw_wishart_roots(const Parameters& p, Stream stream, std::span<double> out) {
  const std::size_t d = p[kShapes].size;
  const std::size_t count = out.size() / (d * d);
  for (std::size_t i = 0; i < d; ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      Block numbers;
      const std::span entries = std::span(numbers).first(count);
      i == j ? parts().gamma.draw({p[kShapes][i], 0.5}, stream.skip((i * d) + j), entries)
             : draw_normal(stream.skip((i * d) + j), 0, entries);
      if (i == j) sqrt_each(entries);
      for (std::size_t k = 0; k < count; ++k) out[(((k * d) + i) * d) + j] = entries[k];
    }
  }
  for (std::size_t k = 0; k < count; ++k) {
    const std::span point = out.subspan(k * d * d, d * d);
    std::ranges::copy(multiply_lower(p[kRoot], point), point.begin());
  }
}

const Family* make_wishart() { return new Wishart; }

}  // namespace expfam
