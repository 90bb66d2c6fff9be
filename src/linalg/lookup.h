#pragma once

// Products with columns of indicators, which are look-ups in tables.

#include <cstddef>
#include <cstdint>
#include <span>

namespace expfam {

/// Row i has `scales[i]`, or else 1, in the column `codes[i]`.
template <class Number>
struct Lookup {
  Number* table;
  const std::int32_t* codes;
  const double* scales;
};

/// out[i] += each table's entry for row i.
void gather(std::span<const Lookup<const double>> lookups, std::span<double> out);

/// Each table's entry for row i += values[i].
void scatter(std::span<const Lookup<double>> lookups, std::span<const double> values);

/// out = major * size + minor: the codes of the cross of two factors. `out` may be `major`.
void cross_codes(const std::int32_t* major, const std::int32_t* minor, std::size_t size,
                 std::span<std::int32_t> out);

/// Calls `action.operator()<count, scaled>(lookups)` on a few at a time, either all without scales
/// or one with them. In sorted data each update of a table waits for the last, and those of several
/// tables can overlap.
template <class Number, class Action>
void in_batches(std::span<const Lookup<Number>> lookups, const Action& action) {
  while (!lookups.empty()) {
    std::size_t plain = 0;
    while (plain < 3 && plain < lookups.size() && lookups[plain].scales == nullptr) ++plain;
    if (plain == 0) action.template operator()<1, true>(lookups.data());
    if (plain == 1) action.template operator()<1, false>(lookups.data());
    if (plain == 2) action.template operator()<2, false>(lookups.data());
    if (plain == 3) action.template operator()<3, false>(lookups.data());
    lookups = lookups.subspan(plain == 0 ? 1 : plain);
  }
}

}  // namespace expfam
