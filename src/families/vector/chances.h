#pragma once

// The probabilities of K outcomes, which the categorical and the multinomial share. Their
// logarithms go with them, since a probability that came from a logit may have underflowed.

#include "families/law.h"

namespace expfam {

struct Chances {
  Vector p;
  Vector logs;

  /// The probabilities are parameter `k`, and their logarithms, if it has them, the next entry.
  static Chances of(const Parameters& parameters, std::size_t k);
  static Chances from_logits(Vector logits);
  static Chances from_natural(const Vector& natural);
  /// From the mean counts of all outcomes but the first, in n trials.
  static Chances from_expectation(const Vector& counts, double n);

  [[nodiscard]] Vector natural() const;
  [[nodiscard]] Vector expectation(double n) const;
  [[nodiscard]] Vector fisher(double n) const;
  [[nodiscard]] Vector sampling_variance(double n) const;
  [[nodiscard]] double divergence(const Chances& other) const;
  [[nodiscard]] double log_overlap(const Chances& other, double alpha) const;
};

/// Draws K counts for each point, one at a time from the trials that are left, with each outcome's
/// share of the `weights` that are left. With `pooled`, a share is itself a beta draw.
void draw_counts(const View& n, const View& weights, bool pooled, Stream stream,
                 std::span<double> out);

/// The mean of -log `law`, for counts from `source`.
double mean_surprise(const Law& source, const Law& law);

}  // namespace expfam
