#include "base/parallel.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <limits>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#ifdef __linux__
#include <sched.h>
#endif

#include "base/buffer.h"
#include "expfam/error.h"

namespace expfam {
namespace {

std::size_t usable_cores() {
#ifdef __linux__
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
#endif
  return std::max(1U, std::thread::hardware_concurrency());
}

/// One call's shared state. Its threads end with the call, so a forked child inherits none.
class Crew {
 public:
  Crew(const Control& control, std::string_view stage, std::size_t chunks, const ChunkTask& work,
       const ChunkTask& merge)
      : control_(control), stage_(stage), chunks_(chunks), work_(work), merge_(merge) {}

  void run(std::size_t worker) {
    while (merged_.load() != kFailed) {
      const std::size_t chunk = next_++;
      if (chunk >= chunks_) return;
      try {
        if (worker == 0) check_in(control_, {stage_, chunk, chunks_});
        work_(chunk, worker);
        if (merge_) merge_in_turn(chunk, worker);
      } catch (...) {
        fail(chunk);
      }
    }
  }

  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  static constexpr std::size_t kFailed = std::numeric_limits<std::size_t>::max();

  void merge_in_turn(std::size_t chunk, std::size_t worker) {
    // The wait is shorter than a chunk, and far shorter than going to sleep and being woken.
    for (std::size_t turn = merged_; turn != chunk; turn = merged_) {
      if (turn == kFailed) return;
      std::this_thread::yield();
    }
    merge_(chunk, worker);
    merged_.compare_exchange_strong(chunk, chunk + 1);
  }

  void fail(std::size_t chunk) {
    const std::scoped_lock lock(mutex_);
    if (chunk < failed_chunk_) {
      failed_chunk_ = chunk;
      error_ = std::current_exception();
    }
    merged_ = kFailed;
  }

  const Control& control_;
  std::string_view stage_;
  std::size_t chunks_;
  const ChunkTask& work_;
  const ChunkTask& merge_;
  std::atomic<std::size_t> next_ = 0;
  std::atomic<std::size_t> merged_ = 0;
  std::mutex mutex_;
  std::size_t failed_chunk_ = kFailed;
  std::exception_ptr error_;
};

}  // namespace

std::size_t worker_count(const Control& control, std::size_t chunks) {
  if (chunks <= 1) return 1;
  static const std::size_t cores = usable_cores();  // once, so that all callers agree
  return std::min(chunks, control.threads > 0 ? std::size_t(control.threads) : cores);
}

void for_each_chunk(const Control& control, std::string_view stage, std::size_t chunks,
                    const ChunkTask& work, const ChunkTask& merge) {
  Crew crew(control, stage, chunks, work, merge);
  {
    std::vector<std::jthread> helpers;
    const std::size_t workers = worker_count(control, chunks);
    try {
      for (std::size_t worker = 1; worker < workers; ++worker) {
        helpers.emplace_back([&crew, worker] { crew.run(worker); });
      }
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads will do
    }
    crew.run(0);
  }
  crew.rethrow();
}

void for_each_block(const Control& control, std::size_t rows,
                    const std::function<void(std::size_t, std::size_t)>& work) {
  for_each_chunk(control, "preparing", divide_up(rows, kChunkRows), [&](std::size_t chunk, auto) {
    const std::size_t end = std::min(rows, (chunk + 1) * kChunkRows);
    for (std::size_t first = chunk * kChunkRows; first < end; first += kBlockRows) {
      work(first, std::min(kBlockRows, end - first));
    }
  });
}

Control for_rows(Control control, std::size_t rows) {
  if (rows < kChunkRows) control.threads = 1;
  return control;
}

void check_in(const Control& control, const Progress& progress) {
  if (control.stop.stop_requested()) throw Stopped();
  if (control.progress) control.progress(progress);
}

}  // namespace expfam
