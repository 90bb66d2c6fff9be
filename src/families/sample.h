#pragma once

// Plain descriptions of a sample of single numbers, for a search to start from.

#include "expfam/family.h"

namespace expfam {

struct MeanAndVariance {
  double mean;
  double variance;
};

MeanAndVariance mean_and_variance(const Sample& sample);
MeanAndVariance log_mean_and_variance(const Sample& sample);

Interval range_of(const Sample& sample);

/// Halfway between two points if the level falls just between them.
double sample_quantile(const Sample& sample, double level);

}  // namespace expfam
