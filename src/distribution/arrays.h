#pragma once

// Shapes, broadcasting, and arrays as nested lists.

#include <string>

#include "base/json.h"
#include "expfam/distribution.h"

namespace expfam {

std::size_t size_of(const Dimensions& shape);
Dimensions joined(Dimensions first, const Dimensions& second);

/// "(3, 2)".
std::string shape_text(const Dimensions& shape);

/// The shape that NumPy's rules give both.
Dimensions broadcast(const Dimensions& a, const Dimensions& b);

/// Repeats items of `size` numbers, which have the shape `from`, to fill the shape `to`.
Vector repeat(std::span<const double> items, std::size_t size, const Dimensions& from,
              const Dimensions& to);

Json describe(const Array& array);

/// From nested lists of numbers. `name` is for messages.
Array read_array(const Json& lists, std::string_view name);

}  // namespace expfam
