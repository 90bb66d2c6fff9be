// A vector of doubles with the operators of a double, so that a formula reads as in a textbook.
// Like every -inl.h file, this one is compiled once for each instruction set.

#if defined(EXPFAM_SIMD_VEC_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EXPFAM_SIMD_VEC_INL_H
#undef EXPFAM_SIMD_VEC_INL_H
#else
#define EXPFAM_SIMD_VEC_INL_H
#endif

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::ScalableTag<double>;
using Register = hn::Vec<Tag>;
inline constexpr std::size_t kRegisterLanes = hn::MaxLanes(Tag());
inline constexpr std::size_t kLanes = 2 * kRegisterLanes;

struct Mask {
  hn::Mask<Tag> low;
  hn::Mask<Tag> high;
};

/// Two registers. A special function is one long chain of dependent operations, and the processor
/// cannot look far enough ahead to overlap it with the next, so two are interleaved here.
struct Vec {
  Vec() = default;  // not even Vec{} is 0 on every instruction set: see `zeros`
  // NOLINTNEXTLINE(google-explicit-constructor): 1 - x should mean what it says
  HWY_INLINE Vec(double value) : low(hn::Set(Tag(), value)), high(low) {}
  HWY_INLINE Vec(Register first, Register second) : low(first), high(second) {}
  Register low;
  Register high;
};

template <std::size_t kCount, class Vector>
HWY_INLINE std::array<Vector, kCount> copies(Vector value) {
  std::array<Vector, kCount> all;
  for (Vector& one : all) one = value;
  return all;
}

template <std::size_t kCount>
HWY_INLINE std::array<Vec, kCount> zeros() {
  return copies<kCount>(Vec(0.0));
}

HWY_INLINE Vec operator+(Vec a, Vec b) { return {hn::Add(a.low, b.low), hn::Add(a.high, b.high)}; }
HWY_INLINE Vec operator-(Vec a, Vec b) { return {hn::Sub(a.low, b.low), hn::Sub(a.high, b.high)}; }
HWY_INLINE Vec operator*(Vec a, Vec b) { return {hn::Mul(a.low, b.low), hn::Mul(a.high, b.high)}; }
HWY_INLINE Vec operator/(Vec a, Vec b) { return {hn::Div(a.low, b.low), hn::Div(a.high, b.high)}; }
HWY_INLINE Vec operator-(Vec a) { return {hn::Neg(a.low), hn::Neg(a.high)}; }
HWY_INLINE Vec& operator+=(Vec& a, Vec b) { return a = a + b; }
HWY_INLINE Mask operator<(Vec a, Vec b) { return {hn::Lt(a.low, b.low), hn::Lt(a.high, b.high)}; }
HWY_INLINE Mask operator<=(Vec a, Vec b) { return {hn::Le(a.low, b.low), hn::Le(a.high, b.high)}; }
HWY_INLINE Mask operator==(Vec a, Vec b) { return {hn::Eq(a.low, b.low), hn::Eq(a.high, b.high)}; }
HWY_INLINE Mask operator>(Vec a, Vec b) { return b < a; }
HWY_INLINE Mask operator>=(Vec a, Vec b) { return b <= a; }
HWY_INLINE Mask operator&(Mask a, Mask b) {
  return {hn::And(a.low, b.low), hn::And(a.high, b.high)};
}
HWY_INLINE Mask operator|(Mask a, Mask b) { return {hn::Or(a.low, b.low), hn::Or(a.high, b.high)}; }

HWY_INLINE Mask operator!(Mask a) { return {hn::Not(a.low), hn::Not(a.high)}; }
HWY_INLINE Mask operator^(Mask a, Mask b) {
  return {hn::Xor(a.low, b.low), hn::Xor(a.high, b.high)};
}
HWY_INLINE Mask everywhere(bool value) { return Vec(value ? 1.0 : 0.0) > 0.0; }
HWY_INLINE Mask is_nan(Vec x) { return {hn::IsNaN(x.low), hn::IsNaN(x.high)}; }

HWY_INLINE bool all(Mask mask) { return hn::AllTrue(Tag(), hn::And(mask.low, mask.high)); }
HWY_INLINE bool any(Mask mask) { return !hn::AllFalse(Tag(), hn::Or(mask.low, mask.high)); }
HWY_INLINE Vec select(Mask mask, Vec yes, Vec no) {
  return {hn::IfThenElse(mask.low, yes.low, no.low), hn::IfThenElse(mask.high, yes.high, no.high)};
}
/// `value` where the mask is set, else 0.
HWY_INLINE Vec only(Mask mask, Vec value) {
  return {hn::IfThenElseZero(mask.low, value.low), hn::IfThenElseZero(mask.high, value.high)};
}

/// a * b + c.
HWY_INLINE Vec mul_add(Vec a, Vec b, Vec c) {
  return {hn::MulAdd(a.low, b.low, c.low), hn::MulAdd(a.high, b.high, c.high)};
}
HWY_INLINE Vec abs(Vec x) { return {hn::Abs(x.low), hn::Abs(x.high)}; }
HWY_INLINE Vec sqrt(Vec x) { return {hn::Sqrt(x.low), hn::Sqrt(x.high)}; }
HWY_INLINE Vec round(Vec x) { return {hn::Round(x.low), hn::Round(x.high)}; }
HWY_INLINE Vec floor(Vec x) { return {hn::Floor(x.low), hn::Floor(x.high)}; }
HWY_INLINE Vec square(Vec x) { return x * x; }
/// With a NaN, the result of `min`, `max` and `clamp` differs between instruction sets.
HWY_INLINE Vec min(Vec a, Vec b) { return {hn::Min(a.low, b.low), hn::Min(a.high, b.high)}; }
HWY_INLINE Vec max(Vec a, Vec b) { return {hn::Max(a.low, b.low), hn::Max(a.high, b.high)}; }
HWY_INLINE Vec clamp(Vec x, Vec low, Vec high) { return min(max(x, low), high); }

HWY_INLINE double first_lane(Vec x) { return hn::GetLane(x.low); }
HWY_INLINE double lane_sum(Vec x) { return hn::ReduceSum(Tag(), hn::Add(x.low, x.high)); }
HWY_INLINE double lane_min(Vec x) { return hn::ReduceMin(Tag(), hn::Min(x.low, x.high)); }
HWY_INLINE double lane_max(Vec x) { return hn::ReduceMax(Tag(), hn::Max(x.low, x.high)); }

/// c[0] + c[1] x + ..., as two interleaved Horner chains, which halves the latency.
template <std::size_t kTerms>
HWY_INLINE Vec polynomial(Vec x, const std::array<double, kTerms>& c) {
  static_assert(kTerms % 2 == 0);
  const Vec x2 = x * x;
  Vec even = c[kTerms - 2];
  Vec odd = c[kTerms - 1];
  HWY_UNROLL(16)
  for (std::size_t k = kTerms - 2; k > 0; k -= 2) {
    even = mul_add(even, x2, c[k - 2]);
    odd = mul_add(odd, x2, c[k - 1]);
  }
  return mul_add(odd, x, even);
}

/// One vector's place in arrays of equal length. Past their end, lanes load as 0.
struct Lanes {
  std::size_t index;
  std::size_t count;

  HWY_INLINE Vec operator()(const double* array) const {
    const double* from = array + index;
    if (count == kLanes) return {hn::LoadU(Tag(), from), hn::LoadU(Tag(), from + kRegisterLanes)};
    if (count < kRegisterLanes) return {hn::LoadN(Tag(), from, count), hn::Zero(Tag())};
    return {hn::LoadU(Tag(), from),
            hn::LoadN(Tag(), from + kRegisterLanes, count - kRegisterLanes)};
  }
  /// Past the end, lanes repeat the first, so that they take no other branch of a formula.
  HWY_INLINE Vec repeating(const double* array) const {
    if (HWY_LIKELY(count == kLanes)) return (*this)(array);
    return count == 1 ? array[index] : partial(array + index, count);
  }
  HWY_INLINE void put(double* array, Vec x) const {
    if (count == kLanes) {
      hn::StoreU(x.low, Tag(), array + index);
      hn::StoreU(x.high, Tag(), array + index + kRegisterLanes);
      return;
    }
    hn::StoreN(x.low, Tag(), array + index, count);
    if (count > kRegisterLanes) {
      hn::StoreN(x.high, Tag(), array + index + kRegisterLanes, count - kRegisterLanes);
    }
  }

 private:
  HWY_NOINLINE static Vec partial(const double* from, std::size_t size) {
    std::array<double, kLanes> padded;
    for (std::size_t i = 0; i < kLanes; ++i) padded[i] = from[i < size ? i : 0];
    return Lanes{0, kLanes}(padded.data());
  }
};

/// A function of doubles, lane by lane. Equal neighbours share one call.
template <class Function>
Vec each_lane(Vec x, const Function& function) {
  std::array<double, kLanes> in;
  std::array<double, kLanes> out;
  const Lanes at{0, kLanes};
  at.put(in.data(), x);
  for (std::size_t i = 0; i < kLanes; ++i) {
    out[i] = i > 0 && in[i] == in[i - 1] ? out[i - 1] : function(in[i]);
  }
  return at(out.data());
}

template <class Body>
HWY_INLINE HWY_FLATTEN void for_lanes(std::size_t size, const Body& body) {
  std::size_t index = 0;
  for (; index + kLanes <= size; index += kLanes) body(Lanes{index, kLanes});
  if (index < size) body(Lanes{index, size - index});
}

/// As `for_lanes`, with one copy of a body that is too long to gain from two.
template <class Body>
HWY_INLINE void for_long_lanes(std::size_t size, const Body& body) {
  for (std::size_t index = 0; index < size; index += kLanes) {
    body(Lanes{index, std::min(kLanes, size - index)});
  }
}

/// Sets each vector of `out` to `formula(lanes)`.
template <class Formula>
HWY_FLATTEN void fill(std::span<double> out, const Formula formula) {
  for_lanes(out.size(), [=](Lanes at) HWY_ATTR { at.put(out.data(), formula(at)); });
}

}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
