#pragma once

// The search for the highest peaks of a mixture's likelihood, on few enough rows to be cheap.

#include "expfam/latent.h"
#include "models/latent/mixture/em.h"

namespace expfam {

struct SearchOptions {
  std::size_t components;
  /// The numbers that are estimated.
  std::size_t df;
  /// 0 chooses them.
  std::size_t starts;
  Care care;
  std::uint64_t seed;
  /// Whether to draw more starts if all collapse.
  bool persist;
  /// The log-likelihood on all the rows below which a peak is of no interest.
  double floor = -kInfinity;
};

/// The few that may be best on all the rows; none if every start collapses.
std::vector<Blend> promising_blends(const Scheme& scheme, const Sample& rows, SearchOptions options,
                                    const Control& control);

}  // namespace expfam
