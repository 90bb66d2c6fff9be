#pragma once

// Runs of random numbers. The k-th of a run depends only on the stream, the `use` and k: never on
// the threads or the width of a vector.

#include <cstdint>
#include <span>

#include "expfam/family.h"

namespace expfam {

/// Strictly between 0 and 1.
void draw_uniform(Stream stream, std::uint32_t use, std::span<double> out);
void draw_normal(Stream stream, std::uint32_t use, std::span<double> out);

}  // namespace expfam
