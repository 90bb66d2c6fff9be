// Philox4x32-10 (Salmon, Moraes, Dror and Shaw 2011, "Parallel random numbers: as easy as 1, 2,
// 3").

#if defined(EXPFAM_SIMD_PHILOX_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EXPFAM_SIMD_PHILOX_INL_H
#undef EXPFAM_SIMD_PHILOX_INL_H
#else
#define EXPFAM_SIMD_PHILOX_INL_H
#endif

#include <cstdint>

#include "simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {

using Words = hn::Vec<detail::Bits>;
/// Four words, in the low halves of the lanes.
using Counter = std::array<Words, 4>;

/// Encrypts counters in place.
template <std::size_t kCount>
HWY_INLINE void philox(std::array<Counter, kCount>& counters, std::uint64_t key) {
  const detail::Bits bits;
  const auto product = [=](Words word, std::uint32_t factor) HWY_ATTR {
#if HWY_TARGET == HWY_SCALAR
    return hn::Set(bits, (hn::GetLane(word) & 0xffff'ffff) * factor);
#else
    const hn::Repartition<std::uint32_t, Tag> halves;
    return hn::MulEven(hn::BitCast(halves, word), hn::Set(halves, factor));
#endif
  };
  auto first = static_cast<std::uint32_t>(key);
  auto second = static_cast<std::uint32_t>(key >> 32);
  HWY_UNROLL(10)
  for (int round = 0; round < 10; ++round) {
    HWY_UNROLL(4)
    for (Counter& c : counters) {
      const Words p = product(c[0], 0xD2511F53);
      const Words q = product(c[2], 0xCD9E8D57);
      c = {hn::Xor3(hn::ShiftRight<32>(q), c[1], hn::Set(bits, first)), q,
           hn::Xor3(hn::ShiftRight<32>(p), c[3], hn::Set(bits, second)), p};
    }
    first += 0x9E3779B9;
    second += 0xBB67AE85;
  }
}

/// A number strictly between 0 and 1, from 52 bits of two words.
HWY_INLINE Register to_uniform(Words high, Words low) {
  const Words bits = hn::Or3(hn::ShiftRight<12>(hn::ShiftLeft<32>(high)),
                             hn::And(low, hn::Set(detail::Bits(), 0xf'ffff)),
                             detail::bits_of(hn::Set(Tag(), 1.0)));
  return hn::Sub(hn::BitCast(Tag(), bits), hn::Set(Tag(), 1 - 0x1p-53));
}

}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
