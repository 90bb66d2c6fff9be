#pragma once

// Newton's method for a function whose curvature may cost many times its gradient. Between fresh
// curvatures it takes limited-memory BFGS steps from the last one.

#include <cstdint>
#include <span>
#include <vector>

namespace expfam {

/// What the objective makes of a step from the point last evaluated.
struct Verdict {
  /// The step's size in multiples of the tolerance: at most 1 means converged.
  double distance;
  /// The function has stopped falling while the point still moves: it may have no minimum.
  bool drifting = false;
  /// The step is so long that only a curvature from its very start can be trusted for it.
  bool far = false;
};

class Objective {
 public:
  virtual ~Objective() = default;

  /// The value at `point`, infinite outside the domain. Fills `gradient`.
  virtual double evaluate(std::span<const double> point, bool with_curvature,
                          std::span<double> gradient) = 0;
  /// Factorises the curvature just evaluated. False if it is too near singular.
  virtual bool factorise() = 0;
  /// v = inverse(curvature) * v.
  virtual void solve(std::span<double> v) const = 0;
  /// `decrement` is -gradient . step, twice the fall that the step promises.
  virtual Verdict judge(std::span<const double> step, double decrement) = 0;
};

struct NewtonOptions {
  enum class Curvature : std::uint8_t {
    kConstant,     ///< the function is quadratic
    kExact,        ///< the Hessian
    kApproximate,  ///< a positive definite stand-in for it
  };
  Curvature curvature = Curvature::kExact;
  /// The time of an evaluation with curvature, over that of one without.
  double curvature_cost = 1;
  /// The objective already holds a factorised curvature that is good enough to start with.
  bool has_curvature = false;
  /// Whether the last curvature must be that of the final point.
  bool needs_final_curvature = true;
  int max_iterations = 200;
  /// Gives up after this many steps have been cut short by the edge of the domain.
  int max_blocked = 200;
};

struct NewtonSummary {
  enum class Stop : std::uint8_t {
    kConverged,       ///< `step` is within the tolerance; it has not been taken
    kBadStart,        ///< the start is outside the domain
    kSingular,        ///< the objective refused to factorise the curvature at `point`
    kDrifting,        ///< see `Verdict::drifting`
    kBlocked,         ///< steps keep running into the edge of the domain
    kStalled,         ///< no point along `step` is lower
    kIterationLimit,  ///< still moving
  };
  Stop stop = Stop::kBadStart;
  int iterations = 0;
  std::vector<double> step;
  double decrement = 0;
};

/// Moves `point` towards a minimum. After `kConverged`, `kSingular` and `kDrifting`, the
/// objective's last evaluation was at `point`.
NewtonSummary minimise(Objective& objective, std::vector<double>& point,
                       const NewtonOptions& options);

}  // namespace expfam
