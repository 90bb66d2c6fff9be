// The inverse of any family's tails: Newton's method on the logarithm of the smaller tail, inside a
// bracket.

#include "families/open_points.h"
#include "solve/roots.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "families/quantiles.cc"
#include <hwy/foreach_target.h>

#include "families/points-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {
namespace {

/// After so many rounds, every other step halves the bracket.
constexpr int kTrustedRounds = 8;

class Search {
 public:
  /// `out` holds the guesses.
  Search(const Law& law, const Supports& supports, const double* levels, bool above,
         std::span<double> out)
      : family_(law.family),
        integers_(law.family.facts().discrete()),
        above_(above),
        out_(out),
        open_(law.parameters, out.size()) {
    for_long_lanes(out.size(), [&](Lanes at) HWY_ATTR {
      const Vec level = at.repeating(levels);
      const Vec lower = supports.lower(at);
      const Vec upper = supports.upper(at);
      const Mask at_lower = level == (above ? 1.0 : 0.0);
      const Mask at_upper = (level == (above ? 0.0 : 1.0)) | (lower == upper);
      const Vec guess = at.repeating(out.data());
      put(at, kLevel, level);
      put(at, kLower, lower);
      put(at, kUpper, upper);
      put(at, kLow, integers_ ? lower - 1.0 : lower);
      put(at, kHigh, upper);
      put(at, kX,
          select(at_lower, lower, select(at_upper, upper, select(is_nan(level), kNaN, guess))));
      for (const Field past : {kStep, kLogSlope, kMiss}) put(at, past, kNaN);
      at.put(done_.data(), only(at_lower | at_upper | is_nan(level), 1.0));
    });
  }

  HWY_FLATTEN void run() {
    for (int round = 0; settle(round), open_.size() > 0; ++round) {
      const Law law{family_, open_.parameters()};
      const TailBlock tails(law, state_[kX].data(), open_.size());
      Block log_density;
      family_.log_density(law.parameters, state_[kX].data(),
                          std::span(log_density).first(open_.size()));
      for_long_lanes(open_.size(), [&](Lanes at) HWY_ATTR {
        const Vec density = at.repeating(log_density.data());
        integers_ ? step_on_integers(at, tails(at), density) : step_on_line(at, tails(at), density);
      });
    }
  }

 private:
  /// The answer lies above kLow and at most at kHigh; kLower and kUpper are the support's ends. The
  /// last three are the previous round's.
  enum Field : std::uint8_t {
    kLevel,
    kLower,
    kUpper,
    kLow,
    kHigh,
    kX,
    kStep,
    kLogSlope,
    kMiss,
    kFields
  };

  [[nodiscard]] HWY_INLINE Vec get(Lanes at, Field field) const {
    return at.repeating(state_[field].data());
  }
  HWY_INLINE void put(Lanes at, Field field, Vec value) { at.put(state_[field].data(), value); }

  /// The step is in u: x itself, or the logarithm of its distance from an end, or the logit between
  /// two. It takes the slope to change exponentially, at the rate that the last step saw, which is
  /// exact for a tail like exp(u) and for one like exp(-exp(u)).
  HWY_INLINE void step_on_line(Lanes at, const Tail& tail, Vec log_density) {
    const Level level = Level::of(get(at, kLevel), above_);
    const Vec x = get(at, kX);
    const Vec below = x - get(at, kLower);
    const Vec over = get(at, kUpper) - x;
    const Mask floored = below < kInfinity;
    const Mask capped = over < kInfinity;
    const Vec share = select(capped, only(floored, over / (below + over)), only(floored, 1.0));
    const Vec stretch = select(floored, below * share, select(capped, over, 1.0));

    const Vec log_tail = tail.log_on_side(level.upper);
    const Vec miss = select(level.upper, 1.0, -1.0) * (log_tail - log(level.tail));
    const Vec log_slope = log_density + log(stretch) - log_tail;
    const Vec newton = miss * exp(-log_slope);
    const Vec last_bend = log_slope - get(at, kLogSlope);
    const Vec bend = last_bend / get(at, kStep) * newton;
    const Mask bent = (bend > -0.9) & (bend < 1e300) & !(bend == 0.0);
    const Vec step = any(bent) ? select(bent, newton * (log1p(bend) / bend), newton) : newton;

    Vec next = x + step;
    if (any(floored | capped)) {
      const Vec growth = expm1(step);
      const Vec damping = 1.0 + ((1.0 - share) * growth);
      const Mask plunges = floored & (step < -1.0);
      const Vec plunged = any(plunges) ? get(at, kLower) + (below * exp(step) / damping) : 0.0;
      next = select(plunges, plunged,
                    select(floored | capped, x + (stretch * growth / damping), next));
    }
    // The miss that the step will leave.
    const Vec past = min(max(abs(get(at, kMiss)), abs(last_bend)), 1.0);
    const Vec doubt = abs(miss) * select(bent, max(abs(miss), abs(bend)) * past, abs(miss));
    const Mask done = (doubt < 1e-17) | ((next == x) & (abs(miss) < 1e-3));
    put(at, kLow, select(miss > 0.0, x, get(at, kLow)));
    put(at, kHigh, select(miss > 0.0, get(at, kHigh), x));
    put(at, kX, select(done & !(abs(next) < kInfinity), x, next));
    put(at, kStep, step);
    put(at, kLogSlope, log_slope);
    put(at, kMiss, miss);
    at.put(done_.data(), only(done, 1.0));
  }

  HWY_INLINE void step_on_integers(Lanes at, const Tail& tail, Vec log_mass) {
    const Vec target = get(at, kLevel);
    const Level level = Level::of(target, above_);
    const Vec k = get(at, kX);
    const std::array both = tail.both();
    const Vec threshold = lenient_tail(tail, both, everywhere(above_));
    const Mask reached = above_ ? threshold <= target : threshold >= target;
    // The probability of k gives the tail at k - 1, which most often settles it.
    const Vec here = select(tail.upper ^ level.upper, both[1], both[0]);
    const Vec change = select(level.upper, 1.0, -1.0) * exp(log_mass);
    const Vec margin = (1e-9 * (here + abs(change))) + only(target > 0.5, kEpsilon) + kSmallest;
    const Vec lead = (here + change) - level.tail;
    const Mask first = reached & (select(level.upper, lead, -lead) > margin);
    const Vec low = select(reached, select(first, k - 1.0, get(at, kLow)), k);
    const Vec high = select(reached, k, get(at, kHigh));
    const Mask done = first | (high - low <= 1.0);
    Vec next = high;
    if (!all(done)) {
      const Vec jump = -floor(log_ratio(level.tail, here) / log1p(max(change / here, -1.0)));
      next = select(
          done, high,
          k + select(reached, select(jump > -1.0, -1.0, jump), select(jump < 1.0, 1.0, jump)));
    }
    put(at, kLow, low);
    put(at, kHigh, high);
    put(at, kX, next);
    at.put(done_.data(), only(done, 1.0));
  }

  /// A point strictly inside the bracket in place of `x`; NaN if there is none.
  [[nodiscard]] double inside(std::size_t i, double x, bool halve) const {
    const double low = state_[kLow][i];
    const double high = state_[kHigh][i];
    const auto whole = [&](double v) { return integers_ ? std::floor(v) : v; };
    double first = integers_  ? std::max(low + 1, std::nextafter(low, high))
                   : low == 0 ? kSmallest
                              : std::nextafter(low, high);
    double last = whole(std::nextafter(high, low));
    if (first > last) return kNaN;
    if (x <= low && low <= state_[kLower][i] && !halve) return first;
    if (x >= high && high == state_[kUpper][i] && !halve) return last;
    return std::clamp(whole(halfway(first, last)), first, last);
  }

  void settle(int round) {
    const bool halve = round > kTrustedRounds && round % 2 == 1;
    open_.keep([&](std::size_t i, std::size_t to) {
      double& x = state_[kX][i];
      if (done_[i] == 0 && (halve || !(x > state_[kLow][i] && x < state_[kHigh][i]))) {
        const double other = inside(i, x, halve);
        done_[i] = std::isnan(other) ? 1 : 0;
        const double last_resort = integers_ || std::isnan(x)
                                       ? state_[kHigh][i]
                                       : std::clamp(x, state_[kLow][i], state_[kHigh][i]);
        x = std::isnan(other) ? last_resort : other;
        state_[kStep][i] = kNaN;
      }
      out_[open_.place(i)] = x;
      if (to < i && done_[i] == 0) {
        for (Block& field : state_) field[to] = field[i];
      }
      return done_[i] == 0;
    });
  }

  const Family& family_;
  bool integers_;
  bool above_;
  std::span<double> out_;
  OpenPoints open_;
  std::array<Block, kFields> state_;
  Block done_;
};

void quantile(const Law& law, const double* given, bool above, std::span<double> out) {
  Block levels;
  std::copy_n(given, out.size(), levels.data());
  const Supports supports(law, out.size());
  if (!law.family.quantile(law.parameters, levels.data(), above, out)) {
    return Search(law, supports, levels.data(), above, out).run();
  }
  for_long_lanes(out.size(), [&](Lanes at) HWY_ATTR {
    const Vec level = at(levels.data());
    const Vec x = select(level == (above ? 1.0 : 0.0), supports.lower(at), at(out.data()));
    at.put(out.data(), select(level == (above ? 0.0 : 1.0), supports.upper(at), x));
  });
}

}  // namespace
}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace expfam {

HWY_EXPORT(quantile);

void evaluate_quantile(const Law& law, const double* levels, bool above, std::span<double> out) {
  HWY_DYNAMIC_DISPATCH(quantile)(law, levels, above, out);
}

}  // namespace expfam
#endif
