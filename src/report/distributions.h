#pragma once

// Distributions, divergences and estimates: each described once as JSON, and as text from that.

#include <array>
#include <optional>

#include "base/json.h"
#include "expfam/divergence.h"
#include "expfam/estimate.h"

namespace expfam {

/// The distribution, its moments, and an exponential family's other parameters.
Json describe_fully(const Distribution& distribution, std::vector<Warning>& warnings);
/// Points as they are typed: the pair of a mean and a matrix is a list of two.
Json describe_points(const Distribution& distribution, const Array& points);
Json describe(const Divergences& divergences);
Json describe(const Estimates& estimates);
Json describe(const Simulation& simulation);

/// `asked` has the points or levels for each function in the description.
std::string distribution_text(const Json& description, const Json& asked);
std::string divergences_text(const Json& description);
std::string estimates_text(const Json& description);
std::string simulation_text(const Json& description);

}  // namespace expfam
