#include "solve/descent.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <tuple>

#include "linalg/products.h"
#include "linalg/square.h"

#ifndef EXPFAM_SOLVE_DESCENT_SEARCH
#define EXPFAM_SOLVE_DESCENT_SEARCH
namespace expfam {

/// One call of `minimise`.
struct QuadraticModel::Search {
  const Curvature& base;
  const Matrix& corrections;
  std::size_t columns;
  std::span<const double> diagonal;
  std::span<const double> point;
  std::span<const double> gradient;
  const NetPenalty& penalty;
  /// The coordinates that may move.
  std::vector<std::size_t> open;
  /// Three parts, each affine in the step: the corrections' products with it, signed; the point
  /// that it leads to; and, if the base is full, that times the step.
  std::vector<double> state;
  double cycles = 0;
};

}  // namespace expfam
#endif

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "solve/descent.cc"
#include <hwy/foreach_target.h>

#include "simd/vec-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {
namespace {

/// Returns about twice the model's fall.
HWY_FLATTEN double sweep(QuadraticModel::Search& search) {
  constexpr std::size_t kColumns = QuadraticModel::kMostColumns;
  const std::size_t size = search.point.size();
  const bool full = search.base.full.rows() > 0;
  const std::size_t columns = round_up(search.columns, kLanes);
  double* products = search.state.data();
  double* next = products + kColumns;
  double* pushed = next + size;
  const Vec signs{hn::OddEven(hn::Set(Tag(), -1.0), hn::Set(Tag(), 1.0)),
                  kRegisterLanes == 1 ? hn::Set(Tag(), -1.0)
                                      : hn::OddEven(hn::Set(Tag(), -1.0), hn::Set(Tag(), 1.0))};
  double gain = 0;
  std::size_t moves = 0;
  for (const std::size_t j : search.open) {
    const double* correction = search.corrections[j];
    Vec sum = 0.0;
    for_lanes(columns,
              [&](Lanes at) HWY_ATTR { sum = mul_add(at(correction), at(products), sum); });
    const double now = next[j];
    const double held = search.penalty.free[j] != 0 ? 0 : 1;
    const double curvature = search.diagonal[j] + (held * search.penalty.square);
    const double inverse = 1 / curvature;
    const double slope = search.gradient[j] +
                         (full ? pushed[j] : search.base.diagonal[j] * (now - search.point[j])) +
                         (held * search.penalty.square * now) + lane_sum(sum);
    const double aim = now - (slope * inverse);
    const double shrink = held * search.penalty.absolute * inverse;
    const double target = aim - std::clamp(aim, -shrink, shrink);
    const double move = target - now;
    if (move == 0) continue;
    next[j] = target;
    gain += curvature * move * move;
    ++moves;
    for_lanes(columns, [&](Lanes at) HWY_ATTR {
      at.put(products, mul_add(at(correction) * signs, move, at(products)));
    });
    if (!full) continue;
    const double* row = search.base.full[j];
    for_lanes(size, [&](Lanes at) HWY_ATTR { at.put(pushed, mul_add(at(row), move, at(pushed))); });
  }
  search.cycles += (40 * double(search.open.size())) + (full ? 0.5 * double(moves * size) : 0);
  return gain;
}

}  // namespace
}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace expfam {
namespace {

using Vector = std::vector<double>;
constexpr std::size_t kColumns = QuadraticModel::kMostColumns;

HWY_EXPORT(sweep);

/// The model's change from the point to that of `state`.
double rise_to(const QuadraticModel::Search& search, const Vector& state) {
  const std::size_t size = search.point.size();
  const double* next = &state[kColumns];
  double rise = search.penalty.rise(search.point, next);
  for (std::size_t k = 0; k < search.columns; ++k)
    rise += (k % 2 == 0 ? 0.5 : -0.5) * state[k] * state[k];
  for (const std::size_t j : search.open) {
    const double step = next[j] - search.point[j];
    rise +=
        step *
        (search.gradient[j] +
         (0.5 * (search.base.full.rows() > 0 ? next[size + j] : search.base.diagonal[j] * step)));
  }
  return rise;
}

/// Jumps along the valley that the last sweeps crept down: Bertrand and Massias (2021), "Anderson
/// acceleration of coordinate descent". `past` has the states before each. Returns twice the fall.
double extrapolate(QuadraticModel::Search& search, std::vector<Vector>& past) {
  const std::size_t count = past.size();
  for (std::size_t k = 0; k < count; ++k)
    add_scaled(-1, k + 1 < count ? past[k + 1] : search.state, past[k].data());
  Vector gram(count * count);
  for (std::size_t k = 0; k < gram.size(); ++k) {
    gram[k] = dot({&past[k / count][kColumns], search.point.size()}, &past[k % count][kColumns]) *
              (k / count == k % count ? 1 + 1e-13 : 1);
  }
  const Vector shares = product(invert(gram), Vector(count, 1));
  const double total = dot(shares, Vector(count, 1).data());
  if (!std::isfinite(total)) return 0;
  Vector jump(search.state.size());
  double undone = 0;
  for (std::size_t k = 1; k < count; ++k)
    add_scaled(undone += shares[k - 1] / total, past[k], jump.data());
  const double now = rise_to(search, search.state);
  for (const double length : {1.0, 0.3, 0.1, 0.01}) {
    Vector trial = search.state;
    add_scaled(length, jump, trial.data());
    if (const double rise = rise_to(search, trial); rise < now) {
      search.state = std::move(trial);
      return 2 * (now - rise);
    }
  }
  return 0;
}

/// The coordinates that are free or not 0, with the model's slope and curvature in them.
struct Face {
  explicit Face(const QuadraticModel::Search& search) {
    const std::size_t size = search.point.size();
    const double* next = &search.state[kColumns];
    const NetPenalty& penalty = search.penalty;
    std::ranges::copy_if(search.open, std::back_inserter(members),
                         [&](std::size_t j) { return next[j] != 0 || penalty.free[j] != 0; });
    // The ridge keeps the inverse's digits where the columns are dependent.
    Vector signed_row(search.columns);
    for (const std::size_t j : members) {
      const double held = penalty.free[j] != 0 ? 0 : 1;
      for (std::size_t k = 0; k < search.columns; ++k)
        signed_row[k] = (k % 2 == 0 ? 1 : -1) * search.corrections[j][k];
      slopes.push_back(
          search.gradient[j] + next[size + j] +
          dot({search.state.data(), search.columns}, search.corrections[j]) +
          (held * (std::copysign(penalty.absolute, next[j]) + (penalty.square * next[j]))));
      for (const std::size_t l : members) {
        curvature.push_back(search.base.full[j][l] + dot(signed_row, search.corrections[l]) +
                            (l == j ? (held * penalty.square) + (1e-6 * search.diagonal[j]) : 0));
      }
    }
  }

  std::vector<std::size_t> members;
  Vector slopes;
  Vector curvature;
};

/// Newton's step among those coordinates. Each that reaches 0 on the way stays there, and the rest
/// go on. No ill-conditioning slows it, but it needs the full base. Returns twice the fall.
double cross_face(QuadraticModel::Search& search) {
  const Face face(search);
  const std::size_t count = face.members.size();
  Vector inverse = invert(face.curvature);
  Vector descent = product(inverse, face.slopes);
  Vector values;
  for (const std::size_t j : face.members) values.push_back(search.state[kColumns + j]);
  while (std::isfinite(dot(descent, descent.data()))) {
    double length = 1;
    std::size_t first = count;
    for (std::size_t a = 0; a < count; ++a) {
      const double reach = values[a] / descent[a];
      if (search.penalty.absolute > 0 && search.penalty.free[face.members[a]] == 0 && reach > 0 &&
          reach < length)
        std::tie(length, first) = std::pair(reach, a);
    }
    for (std::size_t a = 0; a < count; ++a)
      values[a] = a == first || values[a] == 0 ? 0 : values[a] - (length * descent[a]);
    if (first == count) break;
    const Vector column(&inverse[first * count], &inverse[first * count] + count);
    add_scaled(-descent[first] / column[first], column, descent.data());
    for (std::size_t a = 0; a < count; ++a) {
      descent[a] *= 1 - length;
      add_scaled(-column[a] / column[first], column, &inverse[a * count]);
    }
  }
  const std::size_t size = search.point.size();
  Vector trial = search.state;
  for (std::size_t a = 0; a < count; ++a) {
    const std::size_t j = face.members[a];
    const double move = values[a] - std::exchange(trial[kColumns + j], values[a]);
    add_scaled(move, {search.base.full[j], size}, &trial[kColumns + size]);
    for (std::size_t k = 0; k < search.columns; ++k)
      trial[k] += (k % 2 == 0 ? move : -move) * search.corrections[j][k];
  }
  const double fall = rise_to(search, search.state) - rise_to(search, trial);
  if (!(fall > 0)) return 0;
  search.state = std::move(trial);
  return 2 * fall;
}

}  // namespace

double NetPenalty::rise(std::span<const double> from, const double* to) const {
  double sum = 0;
  for (std::size_t j = 0; j < from.size(); ++j) {
    if (free[j] == 0)
      sum += (absolute * (std::abs(to[j]) - std::abs(from[j]))) +
             (0.5 * square * (to[j] - from[j]) * (to[j] + from[j]));
  }
  return sum;
}

void QuadraticModel::forget() {
  diagonal_ = base.diagonal;
  if (columns_ > 0 || corrections_.rows() != diagonal_.size())
    corrections_.reset(diagonal_.size(), kColumns);
  columns_ = 0;
}

void QuadraticModel::correct(std::span<const double> step, std::span<const double> change,
                             std::span<const double> expected) {
  const double seen = dot(step, change.data());
  const double modelled = dot(step, expected.data());
  if (!(seen > 1e-6 * modelled && modelled > 1e-6 * seen)) return;
  const double up = 1 / std::sqrt(seen);
  const double down = 1 / std::sqrt(modelled);
  for (std::size_t j = 0; j < step.size(); ++j) {
    const double a = corrections_[j][columns_] = up * change[j];
    const double b = corrections_[j][columns_ + 1] = down * expected[j];
    diagonal_[j] = std::max(diagonal_[j] + (a * a) - (b * b), 1e-8 * diagonal_[j]);
  }
  columns_ += 2;
}

void QuadraticModel::minimise(std::span<const double> point, std::span<const double> gradient,
                              const NetPenalty& penalty, Effort effort, Vector& next,
                              Vector& change) const {
  constexpr std::size_t kSweepsForJump = 5;
  const std::size_t size = point.size();
  const bool is_full = base.full.rows() > 0;
  Search search{base,      corrections_, columns_,
                diagonal_, point,        gradient,
                penalty,   {},           Vector(kColumns + (is_full ? 2 * size : size))};
  std::ranges::copy(point, search.state.begin() + kColumns);
  for (std::size_t j = 0; j < size; ++j) {
    const bool settled =
        point[j] == 0 && penalty.free[j] == 0 && std::abs(gradient[j]) < 0.7 * penalty.absolute;
    if (diagonal_[j] > 0 && !settled) search.open.push_back(j);
  }
  std::vector<Vector> past;
  const double face_cost = std::pow(double(search.open.size()), 3);
  for (double total = 0; search.cycles < 50 * effort.budget;) {
    double gain = 0;
    if (past.size() == kSweepsForJump) {
      const bool crosses = is_full && face_cost < effort.budget;
      gain = crosses ? cross_face(search) : extrapolate(search, past);
      search.cycles += crosses ? face_cost : 0;
      past.clear();
    }
    if (total > 0) past.push_back(search.state);
    total += gain += HWY_DYNAMIC_DISPATCH(sweep)(search);
    const double share = is_full && search.cycles < effort.budget ? 1e-6 : 0.02;
    if (!(gain > std::max(share * total, effort.negligible))) break;
  }

  const std::span state = std::span(search.state).subspan(kColumns);
  next.assign(state.begin(), state.begin() + std::ptrdiff_t(size));
  change.resize(size);
  for (std::size_t j = 0; j < size; ++j)
    change[j] = is_full ? state[size + j] : base.diagonal[j] * (next[j] - point[j]);
  add_product({size, corrections_[0], round_up(columns_, kPadding), corrections_.stride()},
              search.state.data(), change.data());
}

}  // namespace expfam
#endif
