#pragma once

// The elastic net's solutions for a falling sequence of penalties.

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "models/glm/maximise.h"
#include "models/glm/net/standardised.h"

namespace expfam {

struct NetSolution {
  std::vector<double> coefficients;
  double deviance;
  /// Of the penalised coordinates.
  std::size_t nonzero;
};

class NetPath {
 public:
  /// `null` is the fit without predictors. The regression must hold its shape.
  NetPath(RowSource& rows, const Regression& regression, const Maximum& null, double alpha,
          const Control& control);

  /// The least lambda that leaves all at 0; for a ridge, as if alpha were 0.001.
  [[nodiscard]] double largest_lambda() const { return largest_; }
  [[nodiscard]] const Scaling& scaling() const { return scaling_; }
  [[nodiscard]] int iterations() const { return iterations_; }

  /// Stops before the first lambda that has no solution. The last is `exact` or like the others.
  std::vector<NetSolution> trace(std::span<const double> lambdas, bool exact = false);
  /// By way of larger penalties. Empty if there is no solution.
  std::optional<NetSolution> solve(double lambda);

 private:
  struct Point {
    double lambda;
    std::vector<double> coordinates;
    /// Empty until it has been checked against all columns.
    std::vector<double> gradient = {};
    double deviance = 0;
  };
  /// The loss on some columns, the others being 0.
  struct WorkingSet {
    WorkingSet(NetPath& path, std::vector<std::size_t> chosen);

    std::vector<std::size_t> columns;
    /// Null for all columns.
    std::unique_ptr<RowSource> rows;
    std::vector<char> unpenalised;
    StandardisedLoss loss;
    ProximalNewton newton;
  };

  /// For a few lambdas, on one working set. Empty if the first has no solution.
  std::vector<Point> solve_block(std::span<const double> lambdas, bool exact);
  [[nodiscard]] std::vector<char> screen(double lambda) const;
  void work_on(std::span<const char> wanted);
  /// From its own coordinates if it has any, else from those extrapolated from the two before.
  bool descend(Point& point, const Point& last, const Point& before, double tolerance);
  void check(std::span<Point> points);
  /// Flags the columns near the threshold. True if any breaks the conditions for an optimum.
  bool flag_violations(const Point& point, std::span<char> flags) const;

  RowSource& rows_;
  const Regression& regression_;
  double alpha_;
  const Control& control_;
  Scaling scaling_;
  double largest_ = 0;
  Point null_;
  /// The last two solutions.
  Point last_;
  Point before_;
  std::unique_ptr<WorkingSet> working_;
  int iterations_ = 0;
};

}  // namespace expfam
