#pragma once

// From the arguments that a user gives to the values of a family's parameters.

#include <optional>

#include "expfam/distribution.h"

namespace expfam {

struct Bound {
  /// For each parameter, the argument that gives it.
  std::vector<std::optional<Array>> parameters;
  /// `natural`, `expectation` or `logits`.
  std::optional<Argument> canonical;
  /// Of the vectors and matrices; 0 if there are none.
  std::size_t dimension = 0;
};

/// Checks each argument's name, shape and domain. Any parameter may be missing.
Bound bind(const Family& family, std::vector<Argument> arguments);

}  // namespace expfam
