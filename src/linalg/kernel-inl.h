// The product of two packed panels, at the peak rate.

#if defined(EXPFAM_LINALG_KERNEL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EXPFAM_LINALG_KERNEL_INL_H
#undef EXPFAM_LINALG_KERNEL_INL_H
#else
#define EXPFAM_LINALG_KERNEL_INL_H
#endif

#include <algorithm>
#include <array>
#include <type_traits>

#include <hwy/cache_control.h>

#include "simd/vec-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {

// The kernel holds 4 x 3 registers of sums: with its operands, they fill AVX2's 16.
constexpr std::size_t kKernelRows = 4;
template <class T>
constexpr std::size_t kWidth = hn::MaxLanes(hn::ScalableTag<T>());
template <class T>
constexpr std::size_t kStrip = 3 * kWidth<T>;
template <class T>
constexpr std::size_t kPanel = std::max<std::size_t>(kStrip<T>, 12);

template <class T>
struct Operands {
  const T* a;
  const T* b;
  std::size_t stride;
  std::size_t depth;
  /// The memory is idle meanwhile, so each step fetches a little of what is wanted next.
  const char* next = nullptr;
  std::size_t next_step = 0;
};

struct KernelResult {
  double* c;
  std::size_t stride;
  std::size_t columns;
  double sign;
};

template <class Narrow>
HWY_INLINE Register widened(Narrow x) {
  if constexpr (std::is_same_v<Narrow, Register>) {
    return x;
  } else {
    return hn::PromoteTo(Tag(), x);
  }
}

/// c += sign * a'b, for kKernelRows rows of c and kRegisters registers of each.
template <std::size_t kRegisters, class T>
HWY_INLINE void kernel(Operands<T> in, KernelResult out) {
  const hn::ScalableTag<T> tag;
  auto sums = copies<kKernelRows>(copies<kRegisters>(hn::Zero(tag)));
  const T* a = in.a;
  const T* b = in.b;
  const char* next = in.next != nullptr ? in.next : reinterpret_cast<const char*>(b);
  HWY_UNROLL(2)
  for (std::size_t k = 0; k < in.depth; ++k, a += in.stride, b += in.stride) {
    hwy::Prefetch(next);
    next += in.next_step;
    std::array<hn::Vec<decltype(tag)>, kRegisters> right{};
    for (std::size_t v = 0; v < kRegisters; ++v) right[v] = hn::LoadU(tag, b + (v * kWidth<T>));
    for (std::size_t i = 0; i < kKernelRows; ++i) {
      const auto left = hn::Set(tag, a[i]);
      for (std::size_t v = 0; v < kRegisters; ++v) {
        sums[i][v] = hn::MulAdd(left, right[v], sums[i][v]);
      }
    }
  }
  std::array<std::array<T, kRegisters * kWidth<T>>, kKernelRows> block;
  HWY_UNROLL(4)
  for (std::size_t i = 0; i < kKernelRows; ++i) {
    for (std::size_t v = 0; v < kRegisters; ++v) {
      hn::StoreU(sums[i][v], tag, &block[i][v * kWidth<T>]);
    }
  }
  for (std::size_t j = 0; j < std::min(out.columns, block[0].size()); j += kRegisterLanes) {
    for (std::size_t i = 0; i < kKernelRows; ++i) {
      double* place = out.c + (i * out.stride) + j;
      const Register sum = widened(hn::LoadU(hn::Rebind<T, Tag>(), &block[i][j]));
      hn::StoreU(hn::MulAdd(hn::Set(Tag(), out.sign), sum, hn::LoadU(Tag(), place)), Tag(), place);
    }
  }
}

/// The kernel, for as much of a strip as the result has columns.
template <class T>
HWY_NOINLINE void add_block(Operands<T> in, KernelResult out) {
  for (std::size_t i = 0; i < kKernelRows; ++i) {
    for (std::size_t j = 0; j <= kStrip<T>; j += 8) hwy::Prefetch(out.c + (i * out.stride) + j);
  }
  if (out.columns > 2 * kWidth<T>) {
    kernel<3>(in, out);
  } else if (out.columns > kWidth<T>) {
    kernel<2>(in, out);
  } else {
    kernel<1>(in, out);
  }
}

}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
