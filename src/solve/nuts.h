#pragma once

// The No-U-Turn sampler (Hoffman and Gelman 2014), multinomial (Betancourt 2017), for a density
// that has been brought near to the standard normal. The flow of that normal is a rotation, which
// is made exactly; only what is left of the density kicks (Shahbaba and others 2014).

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "expfam/control.h"

namespace expfam {

class LogDensity {
 public:
  virtual ~LogDensity() = default;

  /// For several points, one after another. Either result may be empty, and is then not wanted. A
  /// value outside the domain is minus infinity.
  virtual void evaluate(std::span<const double> points, std::span<double> values,
                        std::span<double> gradients) = 0;
};

struct Tuning {
  /// The angle of one step, and the steps from one point of a trajectory to the next.
  double step;
  int substeps = 1;
  /// A trajectory doubles at most this often. With 1, this is plain Hamiltonian Monte Carlo.
  int depth = 10;
  /// If not 0, each chain adapts its step to this mean acceptance.
  double aim = 0;
  /// Whether the domain has edges, at which to stop is no fault.
  bool walls = false;
};

struct Chain {
  std::uint64_t seed;
  std::uint32_t index;
  std::vector<double> point;

  // The rest tells of the last run.
  std::vector<double> draws = {};
  std::vector<double> values = {};
  double step = 0;
  double acceptance = 0;
  std::size_t gradients = 0;
  std::size_t divergences = 0;
  /// The most transitions in a row that did not move.
  std::size_t longest_stay = 0;
  /// The random numbers used in all runs.
  std::uint64_t used = 0;
};

/// Gives each chain that many draws, one in `thin`. The chains' gradients are evaluated together.
void advance(std::span<Chain> chains, LogDensity& density, const Tuning& tuning, std::size_t draws,
             std::size_t thin, const Control& control);

}  // namespace expfam
