#pragma once

#include <string>
#include <vector>

#include "base/json.h"

namespace expfam {

/// Rows of cells in aligned columns: the first to the left, the others to the right.
std::string align(const std::vector<std::vector<std::string>>& rows);

/// A described number with a few significant digits; "NA" for null.
std::string brief(const Json& number, int digits);

/// The summary of a described regression.
std::string fit_text(const Json& fit);

}  // namespace expfam
