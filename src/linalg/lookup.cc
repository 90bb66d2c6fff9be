#include "linalg/lookup.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "linalg/lookup.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {
namespace {

/// The compiler vectorises this, but only with more than the baseline's instructions.
void cross(const std::int32_t* major, const std::int32_t* minor, std::int32_t size,
           std::span<std::int32_t> out) {
  for (std::size_t i = 0; i < out.size(); ++i) out[i] = (major[i] * size) + minor[i];
}

}  // namespace
}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace expfam {

HWY_EXPORT(cross);

void cross_codes(const std::int32_t* major, const std::int32_t* minor, std::size_t size,
                 std::span<std::int32_t> out) {
  HWY_DYNAMIC_DISPATCH(cross)(major, minor, static_cast<std::int32_t>(size), out);
}

// Vector gathers and scatters are no faster than these scalar loops: both are bound by their loads.

void gather(std::span<const Lookup<const double>> lookups, std::span<double> out) {
  in_batches(lookups, [out]<std::size_t kCount, bool kScaled>(const Lookup<const double>* batch) {
    for (std::size_t i = 0; i < out.size(); ++i) {
      double sum = out[i];
      for (std::size_t k = 0; k < kCount; ++k) {
        sum += batch[k].table[batch[k].codes[i]] * (kScaled ? batch[k].scales[i] : 1);
      }
      out[i] = sum;
    }
  });
}

void scatter(std::span<const Lookup<double>> lookups, std::span<const double> values) {
  in_batches(lookups, [values]<std::size_t kCount, bool kScaled>(const Lookup<double>* batch) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      const double value = values[i] * (kScaled ? batch[0].scales[i] : 1);
      for (std::size_t k = 0; k < kCount; ++k) batch[k].table[batch[k].codes[i]] += value;
    }
  });
}

}  // namespace expfam
#endif
