// The von Mises-Fisher family, with its density on the sphere's surface.

#include "families/polar.h"
#include "families/vector/parts.h"
#include "linalg/products.h"

namespace expfam {
namespace {

double squared_distance(const double* x, const View& to) {
  double sum = 0;
  for (std::size_t j = 0; j < to.size; ++j) sum += (x[j] - to[j]) * (x[j] - to[j]);
  return sum;
}

/// Draws of 1 - cos(angle), by Wood (1994), "Simulation of the von Mises Fisher distribution".
void draw_drops(double d, double kappa, Stream stream, std::span<double> out) {
  const double b = (d - 1) / ((2 * kappa) + std::hypot(2 * kappa, d - 1));
  Block z;
  Block limit;
  Block ratio;
  for (std::size_t found = 0; found < out.size(); stream = stream.skip(2)) {
    const std::size_t count = std::min(kBlock, 2 * (out.size() - found));
    if (d == 3) {
      draw_uniform(stream, 0, std::span(z).first(count));
    } else {
      parts().beta.draw({(d - 1) / 2, (d - 1) / 2}, stream, std::span(z).first(count));
    }
    parts().exponential.draw({1.0}, stream.skip(1), std::span(limit).first(count));
    for (std::size_t i = 0; i < count; ++i) ratio[i] = (1 + b) / (2 * (1 - z[i] + (b * z[i])));
    log_each(std::span(ratio).first(count));
    for (std::size_t i = 0; i < count && found < out.size(); ++i) {
      out[found] = 2 * b * z[i] / (1 - z[i] + (b * z[i]));
      found +=
          (kappa * ((2 * b / (1 + b)) - out[found])) + ((d - 1) * ratio[i]) + limit[i] >= 0 ? 1 : 0;
    }
  }
}

class Vmf final : public Family {
 public:
  Vmf()
      : Family({.title = "Vmf",
                .parameters = {{"mean", Domain::kDirection}, {"kappa", Domain::kNonNegative}},
                .space = Space::kSphere,
                .gap = Gap::kSquare}) {}

  void prepare(Values& values) const override {
    const Polar angle = polar(values);
    values.insert(values.end(), {{angle.log_area}, {angle.entropy()}});
  }
  void log_density(const Parameters& p, const double* x, std::span<double> out) const override {
    for (double& value : out) {
      const double length = std::inner_product(x, x + p[0].size, x, 0.0);
      value = std::abs(length - 1) <= 2 * kRounded
                  ? -p[2][0] - (p[1][0] * squared_distance(x, p[0]) / 2)
                  : -kInfinity;
      x += p[0].size;
    }
  }
  void draw(const Parameters& p, Stream stream, std::span<double> out) const override {
    const View& mean = p[0];
    const std::size_t d = mean.size;
    const std::size_t count = out.size() / d;
    Block drop;
    draw_drops(double(d), p[1][0], stream.skip(d), std::span(drop).first(count));
    // Around the first axis, and then reflected so that it becomes the mean.
    Vector columns(out.size());
    Block size{};
    for (std::size_t j = 1; j < d; ++j) {
      draw_normal(stream.skip(j), 0, {&columns[j * count], count});
      for (std::size_t i = 0; i < count; ++i)
        size[i] += columns[(j * count) + i] * columns[(j * count) + i];
    }
    for (std::size_t i = 0; i < count; ++i)
      size[i] = drop[i] * std::max(2 - drop[i], 0.0) / size[i];
    sqrt_each(std::span(size).first(count));
    Block along{};
    for (std::size_t j = 1; j < d; ++j)
      add_scaled(mean[j] / (1 + std::abs(mean[0])), {&columns[j * count], count}, along.data());
    for (std::size_t i = 0; i < count; ++i) {
      out[i * d] = ((1 - drop[i]) * mean[0]) -
                   (size[i] * along[i] * (mean[0] + std::copysign(1.0, mean[0])));
      for (std::size_t j = 1; j < d; ++j) {
        out[(i * d) + j] = ((1 - drop[i]) * mean[j]) +
                           (size[i] * (columns[(j * count) + i] - (along[i] * mean[j])));
      }
    }
  }
  void moment(Moment which, const Parameters& p, std::span<double> out) const override {
    std::ranges::copy(which == Moment::kMean       ? expectation(p)
                      : which == Moment::kVariance ? fisher(p)
                                                   : Vector{p[3][0]},
                      out.begin());
  }

  void statistics(const Parameters& p, const double* x, std::size_t count,
                  Vector& out) const override {
    out.resize(count * p[0].size);
    transpose(x, count, out);
  }
  [[nodiscard]] Vector natural(const Parameters& p) const override { return scaled(p[1][0], p[0]); }
  [[nodiscard]] double log_partition(const Parameters& p) const override {
    return p[1][0] + p[2][0];
  }
  [[nodiscard]] Vector expectation(const Parameters& p) const override {
    return scaled(polar(p).length, p[0]);
  }
  [[nodiscard]] Vector fisher(const Parameters& p) const override {
    return polar(p).covariance(p[0]);
  }
  void from_natural(const Vector& natural, Values& values) const override {
    const double kappa = std::sqrt(dot(natural, natural.data()));
    values = {kappa > 0 ? scaled(1 / kappa, natural) : values[0], {kappa}};
  }

  [[nodiscard]] Summary centre(const Parameters& /*p*/, const Vector& expectation) const override {
    return centre_directions(expectation);
  }
  bool match(const Summary& points, const std::vector<bool>& /*held*/,
             Values& values) const override {
    from_natural(points.mean, values);
    values[1] = {match_concentration(points)};
    return true;
  }
  [[nodiscard]] Values sampling_variance(const Parameters& p,
                                         const std::vector<bool>& /*held*/) const override {
    const Polar angle = polar(p);
    return {for_entries(1, p[0].size,
                        [&](auto, auto j) {
                          return (1 - (p[0][j] * p[0][j])) / (angle.kappa * angle.length);
                        }),
            {1 / angle.along}};
  }
  [[nodiscard]] double divergence(const Parameters& p, const Parameters& q) const override {
    return polar(p).divergence(polar(q), squared_distance(p[0].values, q[0]) / 2);
  }

 private:
  static Polar polar(const Parameters& p) { return {double(p[0].size), p[1][0]}; }
};

}  // namespace

const Family* make_vmf() { return new Vmf; }

}  // namespace expfam
