#pragma once

#include <cstdint>

namespace expfam {

/// What a prediction does with a level that the fit never saw.
enum class Unseen : std::uint8_t { kError, kMissing, kReference };

}  // namespace expfam
