#include <cmath>

#include "solve/cone.h"
#include "solve/newton.h"
#include "support.h"

namespace expfam {
namespace {

/// The sum of x - c log x, which is least at x = c and undefined below 0.
class LogBowl final : public Objective {
 public:
  double evaluate(std::span<const double> point, bool with_curvature,
                  std::span<double> gradient) override {
    curvatures += with_curvature ? 1 : 0;
    double value = 0;
    for (std::size_t j = 0; j < point.size(); ++j) {
      value += point[j] - (centre[j] * std::log(point[j]));
      gradient[j] = 1 - (centre[j] / point[j]);
      if (with_curvature) evaluated_[j] = centre[j] / (point[j] * point[j]);
    }
    return value;
  }
  bool factorise() override {
    factorised_ = evaluated_;
    return true;
  }
  void solve(std::span<double> v) const override {
    for (std::size_t j = 0; j < v.size(); ++j) v[j] /= factorised_[j];
  }
  Verdict judge(std::span<const double> /*step*/, double decrement) override {
    return {std::sqrt(decrement) / 1e-9};
  }

  std::vector<double> centre{0.5, 2, 3};
  int curvatures = 0;

 private:
  std::vector<double> evaluated_ = centre;
  std::vector<double> factorised_;
};

TEST(Newton, BacksAwayFromTheDomainsEdgeAndSparesCostlyCurvature) {
  std::vector<int> curvatures;
  for (const double cost : {1, 30}) {
    LogBowl bowl;
    std::vector<double> point{4, 4, 4};
    EXPECT_EQ(minimise(bowl, point, {.curvature_cost = cost}).stop,
              NewtonSummary::Stop::kConverged);
    EXPECT_THAT(point, Pointwise(DoubleNear(1e-8), bowl.centre));
    curvatures.push_back(bowl.curvatures);
  }
  EXPECT_LT(curvatures[1], curvatures[0]);
}

TEST(Newton, SaysWhyItStopped) {
  LogBowl bowl;
  std::vector<double> point{-1, 1, 1};
  EXPECT_EQ(minimise(bowl, point, {}).stop, NewtonSummary::Stop::kBadStart);
  point = {1e-9, 1, 1};
  EXPECT_EQ(minimise(bowl, point, {.max_iterations = 3}).stop,
            NewtonSummary::Stop::kIterationLimit);
}

TEST(Cone, EachAnswerCarriesItsOwnProof) {
  int separable = 0;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    std::vector<SparseVector> generators;
    for (std::uint64_t k = 0; k < 8; ++k) {
      generators.push_back(normalised(to_sparse(normals(4, (8 * seed) + k))));
    }
    const Alternative answer = find_direction(generators, 4, {});
    if (answer.cancelling.empty()) {
      ++separable;
      for (const SparseVector& generator : generators) {
        EXPECT_GT(dot(generator, answer.direction), 0);
      }
      continue;
    }
    std::vector<SparseVector> others;
    for (const std::size_t k : std::span(answer.cancelling).subspan(1)) {
      others.push_back(generators[k]);
    }
    std::vector<double> opposite(4);
    add_scaled(-1, generators[answer.cancelling[0]], opposite);
    EXPECT_TRUE(project_on_cone(others, opposite, {}).inside);
  }
  EXPECT_NEAR(separable, 100,
              25);  // Wendel (1962): 2d random points in d dimensions, half the time
}

TEST(Cone, OrdersAChainOfLevelsUnlessItClosesInACycle) {
  constexpr std::size_t kLevels = 300;
  std::vector<SparseVector> generators;
  for (std::size_t k = 0; k + 1 < kLevels; ++k) {
    if (k % 6 != 5) generators.push_back(normalised({{k, 1}, {k + 1, -1}}));
  }
  const Alternative order = find_direction(generators, kLevels, {});
  ASSERT_TRUE(order.cancelling.empty());
  for (const SparseVector& generator : generators) EXPECT_GT(dot(generator, order.direction), 0);

  generators.push_back(normalised({{6, -1}, {8, 1}}));
  EXPECT_THAT(find_direction(generators, kLevels, {}).cancelling,
              testing::UnorderedElementsAre(5, 6, generators.size() - 1));
}

TEST(Cone, ProjectsOnTheNearestFace) {
  const std::vector<SparseVector> quadrant{{{0, 1}}, {{1, 1}}};
  const ConeProjection projection = project_on_cone(quadrant, {2, -3, 1}, {});
  EXPECT_FALSE(projection.inside);
  EXPECT_THAT(projection.residual, ElementsAre(0, -3, 1));
}

}  // namespace
}  // namespace expfam
