// A normal whose precision is multiplied by a gamma(df/2, df/2).

#include "families/vector/ellipsoid.h"
#include "families/vector/parts.h"

namespace expfam {
namespace {

class MvStudentT final : public Family {
 public:
  MvStudentT()
      : Family({.title = "MvStudentT",
                .parameters = {{"df", Domain::kPositive},
                               {"loc", Domain::kReals, Role::kLocation},
                               {"scale", Domain::kCovariance}},
                .space = Space::kVectors,
                .exponential = false,
                .limit = "mvnormal",
                .ranked = false}) {}

  void prepare(Values& values) const override { Ellipsoid::prepare(values); }
  void log_density(const Parameters& p, const double* x, std::span<double> out) const override {
    Ellipsoid(p, 1).squared_distances(x, out);
    for (double& value : out) value /= p[0][0];
    log1p_each(out);
    const double constant = log_constant(p);
    for (double& value : out) value = constant - (power(p) * value);
  }
  void draw(const Parameters& p, Stream stream, std::span<double> out) const override {
    Block numbers;
    const std::span stretch = std::span(numbers).first(out.size() / p[1].size);
    parts().gamma.draw({p[0][0] / 2, p[0][0] / 2}, stream, stretch);
    for (double& value : stretch) value = 1 / value;
    sqrt_each(stretch);
    Ellipsoid(p, 1).draw(stream.skip(1), stretch.data(), out);
  }
  void moment(Moment which, const Parameters& p, std::span<double> out) const override {
    const double df = p[0][0];
    const std::size_t d = p[1].size;
    for (std::size_t k = 0; k < out.size(); ++k) {
      if (which == Moment::kEntropy) {
        out[k] = (power(p) * digamma_step(df / 2, double(d) / 2)) - log_constant(p);
      } else if (which == Moment::kMean) {
        out[k] = df > 1 ? p[1][k] : kNaN;
      } else {
        out[k] = df > 2 ? p[2][k] * (df / (df - 2)) : df > 1 && k % (d + 1) == 0 ? kInfinity : kNaN;
      }
    }
  }
  /// Over all the points, and with heavy tails around some of them.
  [[nodiscard]] std::vector<Values> starts(const Sample& sample,
                                           const Values& some) const override {
    const Summary summary = find_family("mvnormal").summarise({some[1]}, sample);
    std::vector<Values> list{{{6}, summary.mean, scaled(2.0 / 3, summary.gap)}};
    for (std::size_t k = 0; k < sample.size; k += (sample.size / 16) + 1) {
      const double* point = sample.part(k, 1).points;
      list.push_back({{1}, {point, point + sample.width}, scaled(0.1, summary.gap)});
    }
    return list;
  }

 private:
  static double power(const Parameters& p) { return (p[0][0] + double(p[1].size)) / 2; }
  static double log_constant(const Parameters& p) {
    const double half = double(p[1].size) / 2;
    return log_gamma_step(p[0][0] / 2, half) - (half * kLogTwoPi) - Ellipsoid(p, 1).log_volume;
  }
};

}  // namespace

const Family* make_mvstudentt() { return new MvStudentT; }

}  // namespace expfam
