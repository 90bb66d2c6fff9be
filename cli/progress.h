#pragma once

#include <chrono>

#include "expfam/control.h"

namespace expfam::cli {

/// On standard error, if that is a terminal, once the work has taken a second.
class ProgressBar {
 public:
  ProgressBar();
  ~ProgressBar() { clear(); }

  void show(const Progress& progress);
  /// Before any other output.
  static void clear();

 private:
  bool terminal_;
  std::chrono::steady_clock::time_point next_;
};

}  // namespace expfam::cli
