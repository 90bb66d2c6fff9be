// What the loops over a univariate law's points share.

#if defined(EXPFAM_FAMILIES_POINTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EXPFAM_FAMILIES_POINTS_INL_H
#undef EXPFAM_FAMILIES_POINTS_INL_H
#else
#define EXPFAM_FAMILIES_POINTS_INL_H
#endif

#include "families/law.h"
#include "simd/tail-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {

/// The ends of each point's support.
class Supports {
 public:
  Supports(const Law& law, std::size_t count) : vary_(law.parameters.vary()) {
    law.family.support(law.parameters, std::span(lower_).first(vary_ ? count : 1), upper_.data());
  }

  [[nodiscard]] HWY_INLINE Vec lower(Lanes at) const {
    return vary_ ? at.repeating(lower_.data()) : lower_[0];
  }
  [[nodiscard]] HWY_INLINE Vec upper(Lanes at) const {
    return vary_ ? at.repeating(upper_.data()) : upper_[0];
  }

 private:
  bool vary_;
  Block lower_;
  Block upper_;
};

/// The family's tails at some points.
class TailBlock {
 public:
  TailBlock(const Law& law, const double* x, std::size_t count) {
    law.family.tail(law.parameters, x,
                    {std::span(log_part_).first(count), factor_.data(), upper_.data()});
  }

  HWY_INLINE Tail operator()(Lanes at) const {
    return {at.repeating(log_part_.data()), at.repeating(factor_.data()),
            at.repeating(upper_.data()) > 0.0};
  }

 private:
  Block log_part_;
  Block factor_;
  Block upper_;
};

/// A tail that is moved towards larger x by what rounding may have cost it. A count's quantile
/// compares its level with this, so that a level of exactly 3/4 finds the count whose cdf is 3/4.
HWY_INLINE Vec lenient_tail(const Tail& tail, const std::array<Vec, 2>& both, Mask upper) {
  const Vec probability = select(tail.upper ^ upper, both[1], both[0]);
  const Vec smaller = min(both[0], both[1]);
  const Vec slack = smaller * (kEpsilon * (32.0 + (4.0 * min(abs(tail.log_part), 800.0))));
  return select(upper, probability - slack, probability + slack);
}

}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
