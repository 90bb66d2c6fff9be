#pragma once

// Operations on whole columns.

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/parallel.h"
#include "base/text.h"
#include "expfam/data.h"

namespace expfam {

inline constexpr std::int32_t kMissingCode = -1;

inline std::vector<std::string> boolean_levels() { return {"false", "true"}; }

/// Calls `visit(row, value)` for every row in order, with the values as `T`.
template <class T, class Visit>
void for_each_value(const Numbers& values, Visit visit) {
  std::array<T, kBlockRows> block;
  for (std::size_t first = 0; first < values.size(); first += kBlockRows) {
    const std::size_t count = std::min(kBlockRows, values.size() - first);
    values.copy(first, count, block.data());
    for (std::size_t i = 0; i < count; ++i) visit(first + i, block[i]);
  }
}

/// `mapping[code]` for each code, in the narrowest type that holds `levels` codes.
Numbers recode(const Numbers& codes, std::span<const std::int32_t> mapping, std::size_t levels);

/// The same codes, in that type.
Numbers narrowed(const Numbers& codes, std::size_t levels);

/// `numbers[code]` for each code.
Numbers decode(const Numbers& codes, std::span<const double> numbers);

/// A number column as text, with its levels in the order of their values.
Column label_numbers(Column column, std::string (*label)(double) = number_label);

/// For each of `labels`, its position in `levels`, or `kMissingCode`.
std::vector<std::int32_t> positions_in(std::span<const std::string> levels,
                                       std::span<const std::string> labels);

/// A text column with these levels, in this order. Any other cell becomes missing.
Column with_levels(const Column& column, std::vector<std::string> levels);

/// A column that has a type of its own, as `reading` wants it.
Column conform(Column column, Reading reading);

/// The position of `name`, which must occur once.
std::size_t find_column(std::span<const std::string> names, const std::string& name);

/// The same levels in the order of their values, or none unless they are all numbers.
std::vector<std::string> by_value(std::span<const std::string> levels);

}  // namespace expfam
