#pragma once

// Distributions and lists of numbers as people type them.

#include <string>
#include <utility>
#include <vector>

#include "base/json.h"
#include "expfam/distribution.h"

namespace expfam {

/// name(value, key=value, ...); the brackets may be left out.
struct Spec {
  std::string name;
  std::vector<Argument> arguments;
};

Spec parse_spec(std::string_view text);

/// A number or nested lists of them, as in JSON but also with .5 and inf. The outermost brackets
/// may be left out. `name` is for messages.
Json parse_lists(std::string_view text, std::string_view name);

/// {"1": 0.5, "3": 2}; the braces and the quotes may be left out.
std::vector<std::pair<double, double>> parse_pairs(std::string_view text, std::string_view name);

}  // namespace expfam
