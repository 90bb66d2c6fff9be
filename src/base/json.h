#pragma once

// A result is described once, as JSON. Text, CSV and Python all render that description, and
// saved files use the same spelling of numbers.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "expfam/error.h"

namespace expfam {

using Json = nlohmann::ordered_json;

/// An infinity becomes "inf" or "-inf", and NaN becomes null.
Json describe(double value);
Json describe(std::span<const double> values);
Json describe(std::span<const Warning> warnings);
/// A count that is held in a double.
Json describe_count(double value);

double read_number(const Json& value);
std::vector<double> read_numbers(const Json& values);

std::string to_text(const Json& value, int indent = -1);

/// The start of a saved file: its kind, and the version of its format.
Json saved_header(std::string_view kind, int version);

/// Parses a saved file, and checks that it is of `kind` and no newer than `version`.
Json parse_saved(std::string_view bytes, std::string_view kind, int version);

}  // namespace expfam
