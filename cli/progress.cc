#include "progress.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <string>
#include <utility>

#include "base/text.h"

namespace expfam::cli {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kWidth = 30;
constexpr std::size_t kLine = 64;

bool& drawn() {
  static bool flag = false;
  return flag;
}

}  // namespace

ProgressBar::ProgressBar()
    : terminal_(isatty(STDERR_FILENO) != 0), next_(std::chrono::steady_clock::now() + 1s) {}

void ProgressBar::show(const Progress& progress) {
  if (!terminal_ || std::chrono::steady_clock::now() < next_) return;
  next_ = std::chrono::steady_clock::now() + 100ms;
  const std::size_t done =
      std::min(kWidth, kWidth * progress.done / std::max<std::size_t>(progress.total, 1));
  const std::string line = compose("[{:<{}}] {}", std::string(done, '#'), kWidth, progress.stage);
  std::fputs(compose("\r{:<{}}\r", line, kLine).c_str(), stderr);
  drawn() = true;
}

void ProgressBar::clear() {
  if (std::exchange(drawn(), false)) std::fputs(compose("\r{:<{}}\r", "", kLine).c_str(), stderr);
}

}  // namespace expfam::cli
