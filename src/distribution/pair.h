#pragma once

// Divergences of two laws that have no closed form.

#include "expfam/divergence.h"
#include "families/law.h"

namespace expfam {

/// factor * exp(log_size).
struct Summand {
  double log_size;
  double factor;
};

/// From the two log-densities at a point. These are never negative, and do not cancel where the
/// densities nearly agree: p log(p/q) - p + q, and |alpha p + (1 - alpha) q - p^alpha q^(1 -
/// alpha)|.
Summand kl_term(double log_p, double log_q);
Summand overlap_term(double log_p, double log_q, double alpha);

/// Two laws of single numbers, both discrete or both continuous: by quadrature or summation.
double univariate_kl(const Law& p, const Law& q);
double univariate_log_overlap(const Law& p, const Law& q, double alpha);
double univariate_tv(const Law& p, const Law& q);

/// Two laws of vectors in one space: by a sum over all the points if they are few enough, else by
/// Monte Carlo.
Divergence vector_kl(const Law& p, const Law& q, const DivergenceOptions& options);
Divergence vector_log_overlap(const Law& p, const Law& q, double alpha,
                              const DivergenceOptions& options);
Divergence vector_tv(const Law& p, const Law& q, const DivergenceOptions& options);

}  // namespace expfam
