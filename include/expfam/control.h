#pragma once

#include <cstddef>
#include <functional>
#include <stop_token>
#include <string_view>

namespace expfam {

/// How far one stage of a long call has come.
struct Progress {
  std::string_view stage;
  std::size_t done = 0;
  std::size_t total = 0;
};

/// The limits on a long call. None of them changes its result.
struct Control {
  /// The most threads to use, the caller's included. 0 means one for each usable core.
  int threads = 0;
  /// When a stop is requested, the call throws `Stopped`.
  std::stop_token stop;
  /// Called often, and only on the caller's thread. An exception from it ends the call.
  std::function<void(const Progress&)> progress;
};

}  // namespace expfam
