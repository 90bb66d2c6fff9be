#pragma once

#include <cstddef>

namespace expfam {

/// c -= a'b, for `rows` x `columns` of c and `depth` rows of a and b, all in padded matrices of one
/// stride.
void subtract_product(const double* a, const double* b, double* c, std::size_t stride,
                      std::size_t depth, std::size_t rows, std::size_t columns);

}  // namespace expfam
