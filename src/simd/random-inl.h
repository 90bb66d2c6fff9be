// Random numbers by Philox4x32-10 (Salmon, Moraes, Dror and Shaw 2011, "Parallel random numbers: as
// easy as 1, 2, 3"). A number depends only on the seed and on which draw asks for it, never on the
// threads or the width of a vector.

#if defined(EXPFAM_SIMD_RANDOM_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EXPFAM_SIMD_RANDOM_INL_H
#undef EXPFAM_SIMD_RANDOM_INL_H
#else
#define EXPFAM_SIMD_RANDOM_INL_H
#endif

#include <utility>

#include "expfam/family.h"
#include "simd/tail-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {

using Words = hn::Vec<detail::Bits>;

/// Encrypts counters in place. Each is four words, in the low halves of the lanes.
template <std::size_t kCount>
HWY_INLINE void philox(std::array<std::array<Words, 4>, kCount>& counters, std::uint64_t key) {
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
    for (std::array<Words, 4>& c : counters) {
      const Words p = product(c[0], 0xD2511F53);
      const Words q = product(c[2], 0xCD9E8D57);
      c = {hn::Xor3(hn::ShiftRight<32>(q), c[1], hn::Set(bits, first)), q,
           hn::Xor3(hn::ShiftRight<32>(p), c[3], hn::Set(bits, second)), p};
    }
    first += 0x9E3779B9;
    second += 0xBB67AE85;
  }
}

/// The random numbers of one vector of draws.
class Random {
 public:
  HWY_INLINE Random(const Stream& stream, std::size_t index)
      : seed_(stream.seed), first_(stream.first + index), part_(stream.part) {}

  /// A source of its own for a step whose appetite depends on the other lanes. It does not fork.
  HWY_INLINE Random fork() {
    Random branch = *this;
    branch.used_ = ++forks_ << 24;
    return branch;
  }

  /// Two uniform numbers, strictly between 0 and 1.
  HWY_NOINLINE std::pair<Vec, Vec> uniforms() {
    const detail::Bits bits;
    std::array<std::array<Words, 4>, 2> counters;
    for (std::size_t k = 0; k < 2; ++k) {
      const Words index = hn::Iota(bits, first_ + (k * kRegisterLanes));
      counters[k] = {index, hn::ShiftRight<32>(index), hn::Set(bits, part_), hn::Set(bits, used_)};
    }
    ++used_;
    philox(counters, seed_);
    const auto from = [&](std::size_t k, std::size_t word) HWY_ATTR {
      const Words high = hn::ShiftRight<12>(hn::ShiftLeft<32>(counters[k][word]));
      const Words low = hn::And(counters[k][word + 1], hn::Set(bits, 0xf'ffff));
      return hn::BitCast(Tag(), hn::Or3(high, low, detail::bits_of(hn::Set(Tag(), 1.0))));
    };
    constexpr double kJustBelowOne = 1 - 0x1p-53;
    return {Vec(from(0, 0), from(1, 0)) - kJustBelowOne,
            Vec(from(0, 2), from(1, 2)) - kJustBelowOne};
  }

  HWY_INLINE Vec uniform() { return uniforms().first; }
  HWY_INLINE Vec exponential() { return -log(uniform()); }
  HWY_INLINE Vec normal() { return Level::of(uniform(), false).normal(); }

  /// For each `wanted` lane, the first proposal that is accepted. `attempt` takes two uniform
  /// numbers, and returns a proposal and whether it is rejected, which must be false for a NaN.
  template <class Attempt>
  HWY_INLINE Vec until_accepted(Mask wanted, const Attempt& attempt) {
    Random branch = fork();
    Vec result = 0.0;
    while (any(wanted)) {
      const auto [u, v] = branch.uniforms();
      const auto [proposal, rejected] = attempt(u, v);
      result = select(wanted, proposal, result);
      wanted = wanted & rejected;
    }
    return result;
  }

 private:
  std::uint64_t seed_;
  std::uint64_t first_;
  std::uint32_t part_;
  std::uint32_t used_ = 0;
  std::uint32_t forks_ = 0;
};

}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
