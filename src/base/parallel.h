#pragma once

// Work is cut into chunks by size, never by the number of threads, and merged in chunk order.
// That is why no result depends on the number of threads.

#include <array>
#include <cstddef>
#include <functional>
#include <string_view>

#include "expfam/control.h"

namespace expfam {

using ChunkTask = std::function<void(std::size_t chunk, std::size_t worker)>;

/// How many workers `for_each_chunk` uses for that many chunks.
std::size_t worker_count(const Control& control, std::size_t chunks);

/// Calls `work` for every chunk. If `merge` is given, the same worker then calls it, one chunk at
/// a time and in order. Of several exceptions from `work`, that of the earliest chunk is thrown.
void for_each_chunk(const Control& control, std::string_view stage, std::size_t chunks,
                    const ChunkTask& work, const ChunkTask& merge = {});

/// The most rows that `for_each_block` hands over at once; a few such arrays fit in the L1 cache.
inline constexpr std::size_t kBlockRows = 1024;

using RowBlock = std::array<double, kBlockRows>;

inline constexpr RowBlock kOnes = [] {
  RowBlock ones{};
  ones.fill(1);
  return ones;
}();

/// Even the lightest work on this many rows outlasts the start of a thread.
inline constexpr std::size_t kChunkRows = 64 * kBlockRows;

/// Calls `work` on consecutive blocks of rows. One thread has all of each `kChunkRows`, in order.
void for_each_block(const Control& control, std::size_t rows,
                    const std::function<void(std::size_t first, std::size_t count)>& work);

/// `control`, held to one thread if work on so few rows would not repay starting another.
Control for_rows(Control control, std::size_t rows);

/// For work inside a step whose progress the caller reports.
inline Control quietly(const Control& control, int threads) { return {threads, control.stop}; }

/// Lets the caller see progress, and throws if it has asked to stop.
void check_in(const Control& control, const Progress& progress);

}  // namespace expfam
