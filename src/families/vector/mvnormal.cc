#include "families/vector/ellipsoid.h"
#include "families/vector/matrices.h"
#include "families/vector/parts.h"
#include "linalg/products.h"
#include "linalg/square.h"

namespace expfam {
namespace {

class MvNormal final : public Family {
 public:
  MvNormal()
      : Family({.title = "MvNormal",
                .parameters = {{"mean", Domain::kReals, Role::kLocation},
                               {"cov", Domain::kCovariance}},
                .space = Space::kVectors,
                .gap = Gap::kProducts}) {}

  void prepare(Values& values) const override { Ellipsoid::prepare(values); }
  void log_density(const Parameters& p, const double* x, std::span<double> out) const override {
    const Ellipsoid e(p, 0);
    e.squared_distances(x, out);
    for (double& value : out) value = log_constant(e) - (value / 2);
  }
  void draw(const Parameters& p, Stream stream, std::span<double> out) const override {
    Ellipsoid(p, 0).draw(stream, nullptr, out);
  }
  void moment(Moment which, const Parameters& p, std::span<double> out) const override {
    if (which != Moment::kEntropy)
      return (void)std::ranges::copy(p[which == Moment::kMean ? 0 : 1], out.begin());
    out[0] = (double(p[0].size) / 2) - log_constant({p, 0});
  }

  void statistics(const Parameters& p, const double* x, std::size_t count,
                  Vector& out) const override {
    const std::size_t d = p[0].size;
    carriers(p, x, count, out);
    out.resize((d + (d * d)) * count);
    for (std::size_t k = 0; k < d * d; ++k) {
      const double* first = out.data() + (k / d * count);
      std::transform(first, first + count, out.data() + (k % d * count),
                     out.data() + ((d + k) * count), std::multiplies());
    }
  }
  [[nodiscard]] Vector natural(const Parameters& p) const override {
    const Vector precision = transpose_times(Ellipsoid(p, 0).whitener);
    Vector natural = product(precision, p[0]);
    append(natural, scaled(-0.5, precision));
    return natural;
  }
  [[nodiscard]] double log_partition(const Parameters& p) const override {
    double at_zero = 0;
    log_density(p, Vector(p[0].size).data(), {&at_zero, 1});
    return -at_zero;
  }
  [[nodiscard]] Vector expectation(const Parameters& p) const override {
    const std::size_t d = p[0].size;
    Vector means(p[0].begin(), p[0].end());
    append(means, for_entries(d, d, [&](auto i, auto j) {
             return p[1][(i * d) + j] + (p[0][i] * p[0][j]);
           }));
    return means;
  }
  /// By Isserlis' theorem. A lone x is its product with a further coordinate that is always 1.
  [[nodiscard]] Vector fisher(const Parameters& p) const override {
    const std::size_t d = p[0].size;
    const auto m = [&](std::size_t i) { return i < d ? p[0][i] : 1; };
    const auto c = [&](std::size_t i, std::size_t j) {
      return i < d && j < d ? p[1][(i * d) + j] : 0;
    };
    const auto pair = [&](std::size_t k) {
      return k < d ? std::pair(k, d) : std::pair((k - d) / d, k % d);
    };
    return for_entries(d + (d * d), d + (d * d), [&](auto row, auto column) {
      const auto [i, j] = pair(row);
      const auto [k, l] = pair(column);
      return (c(i, k) * c(j, l)) + (c(i, l) * c(j, k)) +
             (m(i) * ((m(k) * c(j, l)) + (m(l) * c(j, k)))) +
             (m(j) * ((m(k) * c(i, l)) + (m(l) * c(i, k))));
    });
  }
  void from_natural(const Vector& natural, Values& values) const override {
    const std::size_t d = values[0].size();
    const Vector cov = invert(from_natural_matrix(std::span(natural).subspan(d)));
    values = {product(cov, std::span(natural).first(d)), cov};
  }

  void carriers(const Parameters& p, const double* x, std::size_t count,
                Vector& out) const override {
    out.resize(count * p[0].size);
    transpose(x, count, out);
  }
  [[nodiscard]] Summary centre(const Parameters& p, const Vector& e) const override {
    const std::size_t d = p[0].size;
    return {Vector(e.begin(), e.begin() + d),
            for_entries(d, d, [&](auto i, auto j) { return e[d + (i * d) + j] - (e[i] * e[j]); })};
  }
  bool match(const Summary& points, const std::vector<bool>& held, Values& values) const override {
    const std::size_t d = points.mean.size();
    const Vector mean = held[0] ? values[0] : points.mean;
    const auto about_mean = [&](auto i, auto j) {
      return points.gap[(i * d) + j] + ((points.mean[i] - mean[i]) * (points.mean[j] - mean[j]));
    };
    values = {mean, held[1] ? values[1] : for_entries(d, d, about_mean)};
    return true;
  }
  [[nodiscard]] Values sampling_variance(const Parameters& p,
                                         const std::vector<bool>& /*held*/) const override {
    const std::size_t d = p[0].size;
    const auto c = [&](std::size_t i, std::size_t j) { return p[1][(i * d) + j]; };
    return {for_entries(1, d, [&](auto, auto j) { return c(j, j); }),
            for_entries(d, d,
                        [&](auto i, auto j) { return (c(i, i) * c(j, j)) + (c(i, j) * c(i, j)); })};
  }

  [[nodiscard]] double divergence(const Parameters& p, const Parameters& q) const override {
    const Ellipsoid first(p, 0);
    const Ellipsoid second(q, 0);
    const std::size_t d = p[0].size;
    double distance = 0;
    second.squared_distances(p[0].values, {&distance, 1});
    if (std::ranges::equal(p[1], q[1])) return distance / 2;
    const Vector relative = multiply_lower(second.whitener, first.root);
    double sum = distance / 2;
    for (std::size_t i = 0; i < d; ++i) {
      sum += parts().normal.divergence({0.0, first.root[i * (d + 1)]},
                                       {0.0, second.root[i * (d + 1)]}) +
             (dot({&relative[i * d], i}, &relative[i * d]) / 2);
    }
    return sum;
  }
  [[nodiscard]] double total_variation(const Parameters& p, const Parameters& q) const override {
    return std::ranges::equal(p[1], q[1]) ? std::erf(std::sqrt(divergence(p, q)) / 2) : kNaN;
  }

 private:
  static double log_constant(const Ellipsoid& e) {
    return -e.log_volume - (kLogTwoPi * double(e.centre.size) / 2);
  }
};

}  // namespace

const Family* make_mvnormal() { return new MvNormal; }

}  // namespace expfam
