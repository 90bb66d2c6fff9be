// Densities and tails for a block of points. What holds outside the support is
// said here once, so that no family says it.

#include "families/law.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "families/points.cc"
#include <hwy/foreach_target.h>

#include "families/points-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {
namespace {

HWY_FLATTEN void density(const Law& law, const double* x, bool logarithm, std::span<double> out) {
  const Space space = law.family.facts().space;
  const bool integers = law.family.facts().discrete();
  const Supports supports(law, out.size());
  const auto inside = [&](Vec point, Lanes at) HWY_ATTR {
    const Mask finite = abs(point) < kInfinity;
    if (space == Space::kCircle) return finite;
    const Mask within = finite & (point >= supports.lower(at)) & (point <= supports.upper(at));
    return integers ? within & (point == floor(point)) : within;
  };
  Block clean;
  bool ordinary = true;
  for_lanes(out.size(), [&](Lanes at) HWY_ATTR { ordinary &= all(inside(at.repeating(x), at)); });
  if (ordinary) {
    law.family.log_density(law.parameters, x, out);
  } else {
    Block found;
    for_long_lanes(out.size(), [&](Lanes at) HWY_ATTR {
      at.put(clean.data(), select(inside(at(x), at), at(x), kNaN));
    });
    law.family.log_density(law.parameters, clean.data(), std::span(found).first(out.size()));
    for_long_lanes(out.size(), [&](Lanes at) HWY_ATTR {
      const Vec outside = select(is_nan(at(x)), kNaN, -kInfinity);
      at.put(out.data(), select(is_nan(at(clean.data())), outside, at(found.data())));
    });
  }
  if (logarithm) return;
  for_long_lanes(out.size(), [&](Lanes at) HWY_ATTR { at.put(out.data(), exp(at(out.data()))); });
}

HWY_FLATTEN void tail(const Law& law, const double* x, Function function, bool lenient,
                      std::span<double> out) {
  const bool integers = law.family.facts().discrete();
  const Supports supports(law, out.size());
  const auto point = [&](Lanes at)
                         HWY_ATTR { return integers ? floor(at.repeating(x)) : at.repeating(x); };
  const auto none_below = [&](Vec p, Lanes at) HWY_ATTR {
    return integers ? (p < supports.lower(at)) | (p == -kInfinity) : p <= supports.lower(at);
  };
  Block clean;
  for_long_lanes(out.size(), [&](Lanes at) HWY_ATTR {
    const Vec p = point(at);
    at.put(clean.data(), select(none_below(p, at) | (p >= supports.upper(at)), kNaN, p));
  });
  const TailBlock tails(law, clean.data(), out.size());
  const Mask upper = everywhere(function == Function::kSf || function == Function::kLogSf);
  const bool logarithm = function >= Function::kLogCdf;
  for_long_lanes(out.size(), [&](Lanes at) HWY_ATTR {
    const Mask outside = is_nan(at.repeating(clean.data()));
    const Tail inner = select(outside, {-1.0, 0.5, upper}, tails(at));
    Vec value = logarithm ? inner.log_on_side(upper) + 0.0
                : lenient ? lenient_tail(inner, inner.both(), upper)
                          : inner.on_side(upper);
    if (any(outside)) {
      const Vec p = point(at);
      const Mask none = none_below(p, at) ^ upper;
      const Vec edge = logarithm ? only(none, -kInfinity) : only(!none, 1.0);
      value = select(outside, select(is_nan(p), kNaN, edge), value);
    }
    at.put(out.data(), value);
  });
}

}  // namespace
}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace expfam {

HWY_EXPORT(density);
HWY_EXPORT(tail);

void evaluate_density(const Law& law, const double* x, bool logarithm, std::span<double> out) {
  HWY_DYNAMIC_DISPATCH(density)(law, x, logarithm, out);
}

void evaluate_tail(const Law& law, const double* x, Function function, bool lenient,
                   std::span<double> out) {
  HWY_DYNAMIC_DISPATCH(tail)(law, x, function, lenient, out);
}

}  // namespace expfam
#endif
