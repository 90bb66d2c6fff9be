#pragma once

// The ways in which people write one number or one date.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace expfam {

/// `cell` without the spaces around it, no-break spaces included.
std::string_view trim(std::string_view cell);

/// A number with `decimal` ('.' or ',') as its decimal mark. Its digits may be grouped in threes by
/// the other mark, a space or an apostrophe. "inf" is a number.
std::optional<double> parse_number(std::string_view cell, char decimal);

/// Whether `cell` is a number with a currency or percent sign.
bool is_decorated_number(std::string_view cell);

enum class DateOrder : std::uint8_t { kDayFirst, kMonthFirst };

/// Days since 1970, of a date, a time of day or both. `order` settles dates like 03/04/2024.
/// NaN for a date whose year has two digits, since its century and even its order are open.
std::optional<double> parse_date(std::string_view cell, DateOrder order);

/// The ISO spelling of a moment.
std::string date_label(double days);

}  // namespace expfam
