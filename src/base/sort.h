#pragma once

#include <algorithm>
#include <span>

#include "base/parallel.h"

namespace expfam {

/// Halves the values at their median until the pieces are small, and sorts those side by side.
template <class T, class Key>
void sort_in_chunks(const Control& control, std::span<T> values, Key key) {
  for (std::size_t pieces = 1;; pieces *= 2) {
    const bool small = values.size() / pieces <= kChunkRows;
    const auto at = [&](std::size_t halves) {
      return values.begin() + std::ptrdiff_t(halves * values.size() / (2 * pieces));
    };
    for_each_chunk(control, "sorting", pieces, [&](std::size_t k, std::size_t /*worker*/) {
      if (small) {
        std::ranges::sort(at(2 * k), at((2 * k) + 2), {}, key);
      } else {
        std::ranges::nth_element(at(2 * k), at((2 * k) + 1), at((2 * k) + 2), {}, key);
      }
    });
    if (small) return;
  }
}

}  // namespace expfam
