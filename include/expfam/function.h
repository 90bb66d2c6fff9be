#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace expfam {

/// `kSf` is P(X > x). For counts, `kQuantile` is the smallest x whose cdf is at least the level,
/// and `kIsf` the smallest whose sf is at most the level.
enum class Function : std::uint8_t { kLogPdf, kPdf, kCdf, kSf, kLogCdf, kLogSf, kQuantile, kIsf };

inline constexpr std::array<std::string_view, 8> kFunctionNames{
    "logpdf", "pdf", "cdf", "sf", "logcdf", "logsf", "quantile", "isf"};

}  // namespace expfam
