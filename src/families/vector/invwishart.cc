// The inverse of a Wishart matrix whose scale is the inverse of this one's. The statistics are
// log det X and the inverse of X.

#include "families/vector/matrices.h"
#include "families/vector/parts.h"

namespace expfam {
namespace {

class InvWishart final : public Family {
 public:
  InvWishart()
      : Family({.title = "InvWishart",
                .parameters = {{"df", Domain::kPositive}, {"scale", Domain::kCovariance}},
                .space = Space::kMatrices}) {}

  void prepare(Values& values) const override {
    Values inner{values[0], invert(values[1])};
    parts().wishart.prepare(inner);
    values.insert(values.end(), inner.begin(), inner.end());
  }
  void log_density(const Parameters& p, const double* x, std::span<double> out) const override {
    const std::size_t size = p[1].size;
    Vector inverses(out.size() * size);
    Block log_determinants;
    for (std::size_t k = 0; k < out.size(); ++k) {
      const Vector root = root_of_point({x + (k * size), size});
      log_determinants[k] = log_determinant(root);
      std::ranges::copy(transpose_times(invert_lower(root)), &inverses[k * size]);
    }
    parts().wishart.log_density(inner(p), inverses.data(), out);
    for (std::size_t k = 0; k < out.size(); ++k)
      out[k] -= double(side_of(size) + 1) * log_determinants[k];
  }
  void draw(const Parameters& p, Stream stream, std::span<double> out) const override {
    draw_wishart_roots(inner(p), stream, out);
    for (std::size_t first = 0; first < out.size(); first += p[1].size) {
      std::ranges::copy(transpose_times(invert_lower(out.subspan(first, p[1].size))), &out[first]);
    }
  }
  void moment(Moment which, const Parameters& p, std::span<double> out) const override {
    const std::size_t d = side_of(p[1].size);
    if (which == Moment::kEntropy) {
      out[0] = Law{parts().wishart, inner(p)}.moment(which) + (double(d + 1) * expectation(p)[0]);
      return;
    }
    const double room = p[0][0] - double(d + 1);
    for (std::size_t k = 0; k < out.size(); ++k) {
      const double s = p[1][k];
      const double spread =
          ((room + 2) * s * s) + (room * p[1][k / d * (d + 1)] * p[1][k % d * (d + 1)]);
      const double mean = room > 0 ? s / room : k % (d + 1) == 0 ? kInfinity : kNaN;
      out[k] = which == Moment::kMean ? mean
               : room > 2             ? spread / ((room + 1) * room * room * (room - 2))
                                      : std::abs(mean) + kInfinity;
    }
  }

  void statistics(const Parameters& p, const double* x, std::size_t count,
                  Vector& out) const override {
    carriers(p, x, count, out);
    for (std::size_t k = 0; k < count; ++k) out[k] = -out[k];
  }
  [[nodiscard]] Vector natural(const Parameters& p) const override {
    Vector natural{-(p[0][0] + double(side_of(p[1].size) + 1)) / 2};
    append(natural, scaled(-0.5, p[1]));
    return natural;
  }
  [[nodiscard]] double log_partition(const Parameters& p) const override {
    return parts().wishart.log_partition(inner(p));
  }
  [[nodiscard]] Vector expectation(const Parameters& p) const override {
    return turned(parts().wishart.expectation(inner(p)));
  }
  [[nodiscard]] Vector fisher(const Parameters& p) const override {
    Vector matrix = parts().wishart.fisher(inner(p));
    for (std::size_t k = 1; k <= p[1].size; ++k)
      matrix[k] = matrix[k * (p[1].size + 1)] = -matrix[k];
    return matrix;
  }
  void from_natural(const Vector& natural, Values& values) const override {
    values = {{(-2 * natural[0]) - double(side_of(natural.size() - 1) + 1)},
              from_natural_matrix(std::span(natural).subspan(1))};
  }

  void carriers(const Parameters& p, const double* x, std::size_t count,
                Vector& out) const override {
    Vector inverses;
    for (std::size_t k = 0; k < count; ++k)
      append(inverses, invert({x + (k * p[1].size), p[1].size}));
    parts().wishart.statistics(p, inverses.data(), count, out);
  }
  [[nodiscard]] Summary centre(const Parameters& /*p*/, const Vector& expectation) const override {
    return {turned(expectation)};
  }
  bool match(const Summary& summary, const std::vector<bool>& held, Values& values) const override {
    parts().wishart.match(summary, held, values);
    values[1] = invert(values[1]);
    return true;
  }
  [[nodiscard]] double divergence(const Parameters& p, const Parameters& q) const override {
    return parts().wishart.divergence(inner(p), inner(q));
  }

 private:
  static Parameters inner(const Parameters& p) { return from_entry(p, 2); }
  /// Between the statistics of X and those of its inverse.
  static Vector turned(Vector statistics) {
    statistics[0] = -statistics[0];
    return statistics;
  }
};

}  // namespace

const Family* make_invwishart() { return new InvWishart; }

}  // namespace expfam
