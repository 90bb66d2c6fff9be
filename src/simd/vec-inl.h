// A vector of doubles with the operators of a double, so that a formula reads as in a textbook.
// Like every -inl.h file, this one is compiled once for each instruction set.

#if defined(EXPFAM_SIMD_VEC_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EXPFAM_SIMD_VEC_INL_H
#undef EXPFAM_SIMD_VEC_INL_H
#else
#define EXPFAM_SIMD_VEC_INL_H
#endif

#include <array>
#include <cstddef>
#include <span>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::ScalableTag<double>;
inline constexpr std::size_t kLanes = hn::MaxLanes(Tag());

struct Mask {
  hn::Mask<Tag> raw;
};

struct Vec {
  Vec() = default;  // as for a double, Vec{} is 0
  // NOLINTBEGIN(google-explicit-constructor): 1 - x should mean what it says
  HWY_INLINE Vec(double value) : raw(hn::Set(Tag(), value)) {}
  HWY_INLINE Vec(hn::Vec<Tag> value) : raw(value) {}
  // NOLINTEND(google-explicit-constructor)
  hn::Vec<Tag> raw;
};

HWY_INLINE Vec operator+(Vec a, Vec b) { return hn::Add(a.raw, b.raw); }
HWY_INLINE Vec operator-(Vec a, Vec b) { return hn::Sub(a.raw, b.raw); }
HWY_INLINE Vec operator*(Vec a, Vec b) { return hn::Mul(a.raw, b.raw); }
HWY_INLINE Vec operator/(Vec a, Vec b) { return hn::Div(a.raw, b.raw); }
HWY_INLINE Vec operator-(Vec a) { return hn::Neg(a.raw); }
HWY_INLINE Vec& operator+=(Vec& a, Vec b) { return a = a + b; }
HWY_INLINE Mask operator<(Vec a, Vec b) { return {hn::Lt(a.raw, b.raw)}; }
HWY_INLINE Mask operator>(Vec a, Vec b) { return {hn::Gt(a.raw, b.raw)}; }
HWY_INLINE Mask operator<=(Vec a, Vec b) { return {hn::Le(a.raw, b.raw)}; }
HWY_INLINE Mask operator>=(Vec a, Vec b) { return {hn::Ge(a.raw, b.raw)}; }
HWY_INLINE Mask operator==(Vec a, Vec b) { return {hn::Eq(a.raw, b.raw)}; }
HWY_INLINE Mask operator&(Mask a, Mask b) { return {hn::And(a.raw, b.raw)}; }
HWY_INLINE Mask operator|(Mask a, Mask b) { return {hn::Or(a.raw, b.raw)}; }
HWY_INLINE Mask operator!(Mask a) { return {hn::Not(a.raw)}; }

HWY_INLINE bool all(Mask mask) { return hn::AllTrue(Tag(), mask.raw); }
HWY_INLINE bool any(Mask mask) { return !hn::AllFalse(Tag(), mask.raw); }
HWY_INLINE Vec select(Mask mask, Vec yes, Vec no) {
  return hn::IfThenElse(mask.raw, yes.raw, no.raw);
}
/// `value` where the mask is set, else 0.
HWY_INLINE Vec only(Mask mask, Vec value) { return hn::IfThenElseZero(mask.raw, value.raw); }

/// a * b + c.
HWY_INLINE Vec mul_add(Vec a, Vec b, Vec c) { return hn::MulAdd(a.raw, b.raw, c.raw); }
HWY_INLINE Vec abs(Vec x) { return hn::Abs(x.raw); }
HWY_INLINE Vec sqrt(Vec x) { return hn::Sqrt(x.raw); }
HWY_INLINE Vec round(Vec x) { return hn::Round(x.raw); }
HWY_INLINE Vec square(Vec x) { return x * x; }
/// With a NaN, the result of `min`, `max` and `clamp` differs between instruction sets.
HWY_INLINE Vec min(Vec a, Vec b) { return hn::Min(a.raw, b.raw); }
HWY_INLINE Vec max(Vec a, Vec b) { return hn::Max(a.raw, b.raw); }
HWY_INLINE Vec clamp(Vec x, Vec low, Vec high) { return min(max(x, low), high); }

HWY_INLINE double lane_sum(Vec x) { return hn::ReduceSum(Tag(), x.raw); }
HWY_INLINE double lane_min(Vec x) { return hn::ReduceMin(Tag(), x.raw); }
HWY_INLINE double lane_max(Vec x) { return hn::ReduceMax(Tag(), x.raw); }

HWY_INLINE Vec load(const double* from) { return hn::LoadU(Tag(), from); }
HWY_INLINE void store(Vec x, double* to) { hn::StoreU(x.raw, Tag(), to); }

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
    return count == kLanes ? load(array + index) : Vec(hn::LoadN(Tag(), array + index, count));
  }
  HWY_INLINE void put(double* array, Vec x) const {
    if (count == kLanes) {
      store(x, array + index);
    } else {
      hn::StoreN(x.raw, Tag(), array + index, count);
    }
  }
};

template <class Body>
HWY_INLINE HWY_FLATTEN void for_lanes(std::size_t size, const Body& body) {
  std::size_t index = 0;
  for (; index + kLanes <= size; index += kLanes) body(Lanes{index, kLanes});
  if (index < size) body(Lanes{index, size - index});
}

/// Sets each vector of `out` to `formula(lanes)`.
template <class Formula>
HWY_FLATTEN void fill(std::span<double> out, const Formula formula) {
  for_lanes(out.size(), [=](Lanes at) HWY_ATTR { at.put(out.data(), formula(at)); });
}

}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
