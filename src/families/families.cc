// The list of families.

#include "base/text.h"
#include "expfam/family.h"
#include "families/vector/list.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "families/families.cc"
#include <hwy/foreach_target.h>

#include "families/scalar/adapter-inl.h"
#include "families/scalar/bernoulli-inl.h"
#include "families/scalar/beta-inl.h"
#include "families/scalar/betabinomial-inl.h"
#include "families/scalar/binomial-inl.h"
#include "families/scalar/chisq-inl.h"
#include "families/scalar/exponential-inl.h"
#include "families/scalar/gamma-inl.h"
#include "families/scalar/geometric-inl.h"
#include "families/scalar/invgamma-inl.h"
#include "families/scalar/invgauss-inl.h"
#include "families/scalar/laplace-inl.h"
#include "families/scalar/lognormal-inl.h"
#include "families/scalar/lomax-inl.h"
#include "families/scalar/negbinomial-inl.h"
#include "families/scalar/normal-inl.h"
#include "families/scalar/pareto-inl.h"
#include "families/scalar/poisson-inl.h"
#include "families/scalar/rayleigh-inl.h"
#include "families/scalar/studentt-inl.h"
#include "families/scalar/vonmises-inl.h"
#include "families/scalar/weibull-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {
namespace {

/// They are never destroyed, since a thread may still be using one while the program exits.
std::span<const Family* const> list_families() {
  static const std::array list{
      make<Normal>(),
      make<Bernoulli>(),
      make<Binomial>(),
      make<Poisson>(),
      make<Geometric>(),
      make<NegBinomial>(),
      make_categorical(),
      make_multinomial(),
      make<LogNormal>(),
      make<Exponential>(),
      make<Gamma>(),
      make<InvGamma>(),
      make<ChiSq>(),
      make<Beta>(),
      make<InvGauss>(),
      make<Laplace>(),
      make<Weibull>(),
      make<Pareto>(),
      make<Rayleigh>(),
      make<VonMises>(),
      make_mvnormal(),
      make_dirichlet(),
      make_wishart(),
      make_invwishart(),
      make_vmf(),
      make_normalgamma(),
      make_normalinvwishart(),
      make<StudentT>(),
      make_mvstudentt(),
      make<BetaBinomial>(),
      make_dirichletmultinomial(),
      make<Lomax>(),
  };
  return list;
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
