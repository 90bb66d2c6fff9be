// scale(), poly(), bs() and ns(): functions that learn constants from the training data, as R's do.

#include <algorithm>
#include <array>
#include <cmath>

#include "base/buffer.h"
#include "base/text.h"
#include "design/evaluate.h"
#include "design/limits.h"
#include "design/splines.h"
#include "table/column.h"

namespace expfam {
namespace {

struct Point {
  double x;
  double count;
};

/// The rows that have a finite x. A later check names any other that is not dropped.
std::vector<Point> points_of(const Call& call, const Numbers& x) {
  std::vector<Point> points(x.size());
  for_each_value<double>(x, [&](std::size_t row, double value) { points[row] = {value, 1}; });
  for_each_value<double>(call.scope().frequency,
                         [&](std::size_t row, double count) { points[row].count = count; });
  std::erase_if(points, [](Point point) { return !std::isfinite(point.x + point.count); });
  return points;
}

void need_distinct(const Call& call, std::span<const Point> points, std::size_t needed) {
  std::vector<double> seen;
  for (const Point& point : points) {
    if (std::ranges::count(seen, point.x) == 0) seen.push_back(point.x);
    if (seen.size() == needed) return;
  }
  call.fail(compose("this needs {} different values, but the column has {}", needed, seen.size()));
}

template <class Summand>
double total(std::span<const Point> points, Summand summand) {
  double sum = 0;
  for (const Point& point : points) sum += point.count * summand(point.x);
  return sum;
}

double mean_of(std::span<const Point> points) {
  const double origin = points.front().x;
  return origin + (total(points, [=](double x) { return x - origin; }) /
                   total(points, [](double) { return 1; }));
}

/// A matrix from `formula(x, scratch)`, which returns one row of it.
template <class Formula>
Value expand(const Call& call, const Numbers& x, std::size_t width, Formula formula) {
  std::vector<Buffer<double>> columns(width);
  for (Buffer<double>& column : columns) column.resize(x.size());
  for_each_block(call.scope().control, x.size(), [&](std::size_t first, std::size_t count) {
    std::array<double, kBlockRows> block;
    x.copy(first, count, block.data());
    std::vector<double> scratch(width + 1);
    for (std::size_t i = 0; i < count; ++i) {
      const bool finite = std::isfinite(block[i]);
      const std::span<const double> row = formula(finite ? block[i] : 0, scratch);
      for (std::size_t k = 0; k < width; ++k) columns[k][first + i] = finite ? row[k] : block[i];
    }
  });
  return Value::matrix(
      {std::make_move_iterator(columns.begin()), std::make_move_iterator(columns.end())});
}

Value scale(Call& call) {
  call.bind({"x", "center", "scale"}, 1);
  const Numbers x = call.column(0);
  const auto is_number = [&](std::size_t k) {
    return call.has(k) && call.value(k).kind == ColumnKind::kNumber;
  };
  const std::vector<double>& constants = call.learnt([&] {
    const std::vector<Point> points = points_of(call, x);
    need_distinct(call, points, 2);
    double centre = 0;
    if (is_number(1)) {
      centre = call.constants(1)[0];
    } else if (call.flag(1, true)) {
      centre = mean_of(points);
    }
    if (is_number(2)) return std::vector{centre, call.constants(2)[0]};
    const double squares = total(points, [=](double v) { return (v - centre) * (v - centre); });
    const double count = total(points, [](double) { return 1; });
    return std::vector{centre, call.flag(2, true) ? std::sqrt(squares / (count - 1)) : 1.0};
  });
  return expand(call, x, 1, [&](double value, std::vector<double>& row) {
    row[0] = (value - constants[0]) / constants[1];
    return std::span(row);
  });
}

// Orthonormal polynomials in u = x - centre obey b[k+1] p[k+1] = (u - a[k]) p[k] - b[k] p[k-1],
// with p[0] = 1 / b[0]. The constants are: centre, b[0], a[0], b[1], a[1], ..., b[degree].

std::vector<double> learn_recurrence(std::span<const Point> points, std::size_t degree) {
  const double centre = mean_of(points);
  std::vector constants{centre};
  std::vector<double> previous(points.size());
  std::vector<double> current(points.size(), 1);
  for (std::size_t k = 0;; ++k) {
    double squares = 0;
    double moment = 0;
    for (std::size_t i = 0; i < points.size(); ++i) {
      const double square = points[i].count * current[i] * current[i];
      squares += square;
      moment += square * (points[i].x - centre);
    }
    const double b = std::sqrt(squares);
    const double a = moment / squares;
    constants.push_back(b);
    if (k == degree) return constants;
    constants.push_back(a);
    for (std::size_t i = 0; i < points.size(); ++i) {
      const double p = current[i] / b;
      current[i] = ((points[i].x - centre - a) * p) - (b * previous[i]);
      previous[i] = p;
    }
  }
}

Value poly(Call& call) {
  call.bind({"x", "degree", "raw"}, 1);
  const Numbers x = call.column(0);
  const std::size_t degree = call.has(1) ? call.whole(1, 1, kMaxDegree) : 1;
  if (call.flag(2, false)) {
    return expand(call, x, degree, [=](double value, std::vector<double>& row) {
      for (std::size_t k = 0; k < degree; ++k) row[k] = std::pow(value, double(k + 1));
      return std::span(row);
    });
  }
  const std::vector<double>& c = call.learnt([&] {
    const std::vector<Point> points = points_of(call, x);
    need_distinct(call, points, degree + 1);
    return learn_recurrence(points, degree);
  });
  if (c.size() != (2 * degree) + 2) {
    call.fail("the saved model is damaged: this term's constants do not fit it");
  }
  return expand(call, x, degree, [&](double value, std::vector<double>& p) {
    p[0] = 1 / c[1];
    for (std::size_t k = 0; k < degree; ++k) {
      const double before = k == 0 ? 0 : c[(2 * k) + 1] * p[k - 1];
      p[k + 1] = (((value - c[0] - c[(2 * k) + 2]) * p[k]) - before) / c[(2 * k) + 3];
    }
    return std::span(p).subspan(1);
  });
}

/// The value at a 0-based place in the sorted, repeated points, which are partly sorted on the way.
double order_statistic(std::span<Point> points, double place) {
  while (points.size() > 1) {
    const std::span<Point> lower = points.first(points.size() / 2);
    std::ranges::nth_element(points, points.begin() + std::ssize(lower), {}, &Point::x);
    const double below = total(lower, [](double) { return 1; });
    points = place < below ? lower : points.subspan(lower.size());
    place -= place < below ? 0 : below;
  }
  return points.front().x;
}

/// Knots at equally spaced quantiles (R's type 7). Those that fall on the boundary move an eighth
/// of the way to the next, as in R.
std::vector<double> quantile_knots(const Call& call, std::vector<Point> points, std::size_t count,
                                   double lower, double upper) {
  std::erase_if(points, [=](Point point) { return point.x < lower || point.x > upper; });
  if (count > 0) need_distinct(call, points, 2);
  const double last = total(points, [](double) { return 1; }) - 1;
  std::vector<double> knots;
  for (std::size_t k = 1; k <= count; ++k) {
    const double place = last * (double(k) / double(count + 1));
    const double below = order_statistic(points, std::floor(place));
    knots.push_back(below + ((place - std::floor(place)) *
                             (order_statistic(points, std::ceil(place)) - below)));
  }
  const auto move_inside = [&](const auto& first, const auto& end, double boundary) {
    const auto inner = std::find_if(first, end, [=](double knot) { return knot != boundary; });
    if (inner == end && first != end) {
      call.fail("so many values are tied that every knot falls on the boundary; give knots=c(...)");
    }
    if (inner != first) std::fill(first, inner, boundary + ((*inner - boundary) / 8));
  };
  move_inside(knots.begin(), knots.end(), lower);
  move_inside(knots.rbegin(), knots.rend(), upper);
  return knots;
}

constexpr std::size_t kDf = 1;
constexpr std::size_t kKnots = 2;

/// All the knots, the boundary's included. With no inner knot the basis has `fixed` columns.
const std::vector<double>& knots_of(const Call& call, const Numbers& x,
                                    std::size_t boundary_parameter, std::size_t fixed) {
  return call.learnt([&] {
    std::vector<Point> points = points_of(call, x);
    need_distinct(call, points, 2);
    const auto [least, most] = std::ranges::minmax(points, {}, &Point::x);
    std::vector ends{least.x, most.x};
    if (call.has(boundary_parameter)) ends = call.constants(boundary_parameter);
    std::ranges::sort(ends);
    if (ends.size() != 2 || ends[0] == ends[1] || std::isinf(ends[1] - ends[0])) {
      call.fail("Boundary.knots needs two different finite numbers");
    }
    std::vector<double> knots;
    if (call.has(kKnots)) {
      knots = call.constants(kKnots);
    } else if (call.has(kDf)) {
      const std::size_t count = call.whole(kDf, fixed, kMaxBasisColumns) - fixed;
      knots = quantile_knots(call, std::move(points), count, ends[0], ends[1]);
    }
    std::ranges::sort(knots);
    if (!knots.empty() &&
        (knots.front() <= ends[0] || knots.back() >= ends[1] || knots.size() > kMaxBasisColumns)) {
      call.fail(compose("the knots, at most {}, must lie strictly between {} and {}",
                        kMaxBasisColumns, ends[0], ends[1]));
    }
    knots.insert(knots.begin(), ends[0]);
    knots.push_back(ends[1]);
    return knots;
  });
}

Value bs(Call& call) {
  call.bind({"x", "df", "knots", "degree", "intercept", "Boundary.knots"}, 1);
  const Numbers x = call.column(0);
  const std::size_t degree = call.has(3) ? call.whole(3, 1, kMaxDegree) : 3;
  const std::size_t skipped = call.flag(4, false) ? 0 : 1;
  const BSplines splines(knots_of(call, x, 5, degree + 1 - skipped), degree);
  return expand(call, x, splines.size() - skipped, [&](double value, std::vector<double>& row) {
    splines.evaluate(value, 0, row);
    return std::span(row).subspan(skipped);
  });
}

Value ns(Call& call) {
  call.bind({"x", "df", "knots", "intercept", "Boundary.knots"}, 1);
  const Numbers x = call.column(0);
  const bool intercept = call.flag(3, false);
  const NaturalSplines splines(knots_of(call, x, 4, intercept ? 2 : 1), intercept);
  return expand(call, x, splines.size(), [&](double value, std::vector<double>& scratch) {
    return splines.evaluate(value, scratch);
  });
}

}  // namespace

Functions basis_functions() { return {{"scale", scale}, {"poly", poly}, {"bs", bs}, {"ns", ns}}; }

}  // namespace expfam
