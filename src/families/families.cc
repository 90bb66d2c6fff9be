// The list of families, and the loop that runs a family's formulas over spans.

#include "base/instances.h"
#include "expfam/family.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "families/families.cc"
#include <hwy/foreach_target.h>

#include "families/binomial-inl.h"
#include "families/gamma-inl.h"
#include "families/gaussian-inl.h"
#include "families/invgauss-inl.h"
#include "families/poisson-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {
namespace {

template <class Formulas>
class VectorFamily final : public Family {
 public:
  VectorFamily() : Family(Formulas::facts()) {}

  void unit_deviance(const double* y, Means means, std::span<double> out) const override {
    fill(out, [=](Lanes at) HWY_ATTR { return Formulas::unit_deviance(at(y), mean(at, means)); });
  }
  void variance(Means means, std::span<double> out) const override {
    fill(out, [=](Lanes at) HWY_ATTR { return Formulas::variance(mean(at, means)); });
  }
  void variance_slope(Means means, std::span<double> out) const override {
    fill(out, [=](Lanes at) HWY_ATTR { return Formulas::variance_slope(mean(at, means)); });
  }
  void saturated_log_density(const double* y, const double* precision,
                             std::span<double> out) const override {
    fill(out,
         [=](Lanes at) HWY_ATTR { return Formulas::saturated_log_density(at(y), at(precision)); });
  }

 private:
  static Mean<Vec> mean(Lanes at, Means means) { return {at(means.value), at(means.complement)}; }
};

template <class... Formulas>
std::span<const Family* const> list_of() {
  return instances<Family, VectorFamily<Formulas>...>();
}

std::span<const Family* const> list_families() {
  return list_of<Gaussian, Binomial, Poisson, Gamma, InvGauss>();
}

}  // namespace
}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace expfam {

HWY_EXPORT(list_families);

std::span<const Family* const> families() { return HWY_DYNAMIC_DISPATCH(list_families)(); }

}  // namespace expfam
#endif
