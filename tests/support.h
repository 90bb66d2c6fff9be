#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <hwy/targets.h>

#include "expfam/error.h"

namespace expfam {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pointwise;

/// Runs `test` with each instruction set that this processor has, the narrowest first. With GCC
/// that is the scalar one.
template <class Test>
void on_every_target(const Test& test) {
  const std::vector<std::int64_t> targets = hwy::SupportedAndGeneratedTargets();
  ASSERT_GT(targets.size(), 1);
  for (auto target = targets.rbegin(); target != targets.rend(); ++target) {
    SCOPED_TRACE(hwy::TargetName(*target));
    hwy::SetSupportedTargetsForTest(*target);
    test();
  }
  hwy::SetSupportedTargetsForTest(0);
}

inline std::vector<double> normals(std::size_t count, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::normal_distribution normal;
  std::vector<double> values(count);
  for (double& value : values) value = normal(random);
  return values;
}

/// The message of the `InputError` that `action` throws.
template <class Action>
std::string refusal(const Action& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "(it was accepted)";
}

}  // namespace expfam
