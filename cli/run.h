#pragma once

#include <span>
#include <string>

#include "table/open.h"

namespace expfam::cli {

/// The command, for both the native program and the Python package. Returns its exit status.
int run(std::span<const std::string> arguments, const Opener& opener);

}  // namespace expfam::cli
