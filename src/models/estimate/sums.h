#pragma once

// Sums over a sample.

#include "expfam/control.h"
#include "expfam/family.h"

namespace expfam {

Summary summarise(const Family& family, const Parameters& p, const Sample& sample,
                  const Control& control);

/// The parameters may vary from point to point.
double log_likelihood(const Family& family, const Parameters& p, const Sample& sample,
                      const Control& control);

double total_weight(const Sample& sample);

/// Counts that repeat, as each distinct one with its frequency.
class Tally {
 public:
  explicit Tally(const Sample& counts);
  [[nodiscard]] Sample sample() const {
    return values_.empty() ? original_ : Sample{values_.data(), values_.size(), 1, weights_.data()};
  }

 private:
  Sample original_;
  Vector values_;
  Vector weights_;
};

}  // namespace expfam
