#pragma once

#include <string>

#include "base/json.h"
#include "expfam/compare.h"
#include "expfam/score.h"

namespace expfam {

/// The summary of a described regression.
std::string fit_text(const Json& fit);

/// The effects, as the rows of a table.
Json describe(const Margins& result);

Json describe(const Comparison& result);
std::string comparison_text(const Json& result);

Json describe(const Score& result);
std::string score_text(const Json& result);

}  // namespace expfam
