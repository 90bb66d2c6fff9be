#pragma once

// Which values a parameter may take.

#include <span>
#include <string>

#include "expfam/family.h"

namespace expfam {

/// Shares that miss a sum of 1 by no more than this, and directions that miss that length, are
/// taken as rounded. It admits single precision.
inline constexpr double kRounded = 1e-6;

/// 0 for a number, 1 for a vector and 2 for a matrix.
std::size_t rank_of(Domain domain);

/// What is wrong with a value, as in "must be positive, not -1"; empty if nothing is. For a domain
/// of single numbers, `value` may hold many. What rounding took from a sum, a length or a symmetry
/// is restored.
std::string mend(Domain domain, std::span<double> value);

/// Mends the parameters and has the family prepare them. Returns what is wrong, if anything is.
/// With `closed`, the rate of a count may be 0.
std::string complete(const Family& family, Values& values, bool closed = false);

/// Some member of that dimension.
Values typical(const FamilyFacts& facts, std::size_t dimension);

}  // namespace expfam
