#include "linalg/subtract.h"

#include "base/buffer.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "linalg/subtract.cc"
#include <hwy/foreach_target.h>

#include "linalg/kernel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {
namespace {

void subtract_blocks(const double* a, const double* b, double* c, std::size_t stride,
                     std::size_t depth, std::size_t rows, std::size_t columns) {
  constexpr std::size_t kDepth = 128;  // a packed panel then stays in the L1 cache
  constexpr std::size_t kSide = kPanel<double>;
  const std::size_t size = std::min(depth, kDepth) * kSide;
  Buffer<double> packed((divide_up(rows, kSide) + 1) * size);
  double* left = packed.data() + size;
  for (std::size_t top = 0; top < depth; top += kDepth) {
    const std::size_t count = std::min(kDepth, depth - top);
    const auto pack_panel = [&](const double* from, std::size_t width, double* to) HWY_ATTR {
      for (std::size_t k = 0; k < count; ++k) {
        const double* row = from + ((top + k) * stride);
        for (std::size_t j = 0; j < kSide; j += kRegisterLanes) {
          hwy::Prefetch(row + kSide + j);
          hn::Store(j < width ? hn::LoadU(Tag(), row + j) : hn::Zero(Tag()), Tag(),
                    to + (k * kSide) + j);
        }
      }
    };
    for (std::size_t i = 0; i < rows; i += kSide)
      pack_panel(a + i, rows - i, left + (i / kSide * size));
    for (std::size_t j = 0; j < columns; j += kStrip<double>) {
      if (j % kSide == 0) pack_panel(b + j, columns - j, packed.data());
      for (std::size_t i = 0; i < rows; i += kKernelRows) {
        add_block<double>(
            {left + (i / kSide * size) + (i % kSide), packed.data() + (j % kSide), kSide, count},
            {c + (i * stride) + j, stride, columns - j, -1});
      }
    }
  }
}

}  // namespace
}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace expfam {

HWY_EXPORT(subtract_blocks);

void subtract_product(const double* a, const double* b, double* c, std::size_t stride,
                      std::size_t depth, std::size_t rows, std::size_t columns) {
  HWY_DYNAMIC_DISPATCH(subtract_blocks)(a, b, c, stride, depth, rows, columns);
}

}  // namespace expfam
#endif
