#pragma once

#include "models/glm/bayes/whitened.h"

namespace expfam {

enum class ModeUse : std::uint8_t {
  kMap,      ///< the mode of the parameters themselves
  kLaplace,  ///< the normal there, with positive parameters as logarithms
  kStart,    ///< the same, or any rough normal where that does not exist
};

struct Mode : Gaussian {
  double value = 0;
  int iterations = 0;
  /// Whether it is the mode, with the observed curvature.
  bool exact = true;
  /// Another mode with a share of the mass that matters, if one was found.
  Vector rival = {};

  [[nodiscard]] double log_mass() const {
    return value + log_determinant + (double(centre.size()) * kLogTwoPi / 2);
  }
};

Mode find_mode(LogPosterior& posterior, ModeUse use);

}  // namespace expfam
