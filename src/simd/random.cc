#include "simd/random.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/random.cc"
#include <hwy/foreach_target.h>

#include "simd/philox-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {
namespace {

/// Each counter gives a pair of neighbours, which `shape` makes of two uniform numbers. It runs as
/// a loop of its own, since one long chain would leave the processor idle.
template <class Shape>
HWY_FLATTEN void draw_pairs(Stream stream, std::uint32_t use, std::span<double> out,
                            const Shape& shape) {
  constexpr std::size_t kPairs = 128;
  const detail::Bits bits;
  for (std::size_t done = 0; done < out.size(); done += 2 * kPairs) {
    const std::size_t count = std::min(2 * kPairs, out.size() - done);
    std::array<std::array<double, kPairs>, 2> uniforms;
    for (std::size_t pair = 0; 2 * pair < count; pair += kLanes) {
      std::array<Counter, 2> counters;
      for (std::size_t k = 0; k < 2; ++k) {
        const Words index = hn::Iota(bits, stream.first + done + pair + (k * kRegisterLanes));
        counters[k] = {index, hn::ShiftRight<32>(index), hn::Set(bits, stream.part),
                       hn::Set(bits, use)};
      }
      philox(counters, stream.seed);
      for (std::size_t k = 0; k < 2; ++k) {
        Lanes{pair, kLanes}.put(uniforms[k].data(),
                                {to_uniform(counters[0][2 * k], counters[0][(2 * k) + 1]),
                                 to_uniform(counters[1][2 * k], counters[1][(2 * k) + 1])});
      }
    }
    for (std::size_t pair = 0; 2 * pair < count; pair += kLanes) {
      const Lanes at{pair, kLanes};
      const auto [first, second] = shape(at(uniforms[0].data()), at(uniforms[1].data()));
      std::array<double, 2 * kLanes> spare;
      double* to = count - (2 * pair) >= spare.size() ? &out[done + (2 * pair)] : spare.data();
      hn::StoreInterleaved2(first.low, second.low, Tag(), to);
      hn::StoreInterleaved2(first.high, second.high, Tag(), to + kLanes);
      if (to == spare.data()) std::copy_n(to, count - (2 * pair), &out[done + (2 * pair)]);
    }
  }
}

void uniform(Stream stream, std::uint32_t use, std::span<double> out) {
  draw_pairs(stream, use, out, [](Vec u, Vec v) HWY_ATTR { return std::array{u, v}; });
}

/// Box and Muller (1958), "A note on the generation of random normal deviates".
void normal(Stream stream, std::uint32_t use, std::span<double> out) {
  draw_pairs(stream, use, out, [](Vec u, Vec v) HWY_ATTR {
    const auto [sine, cosine] = small_turn(kPi * (v - 0.5));  // of half the angle
    const Vec radius = sqrt(-2.0 * log(u));
    return std::array{radius * (2.0 * sine * cosine), radius * (square(cosine) - square(sine))};
  });
}

}  // namespace
}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace expfam {

HWY_EXPORT(uniform);
HWY_EXPORT(normal);

void draw_uniform(Stream stream, std::uint32_t use, std::span<double> out) {
  HWY_DYNAMIC_DISPATCH(uniform)(stream, use, out);
}
void draw_normal(Stream stream, std::uint32_t use, std::span<double> out) {
  HWY_DYNAMIC_DISPATCH(normal)(stream, use, out);
}

}  // namespace expfam
#endif
