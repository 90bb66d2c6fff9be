#pragma once

#include <array>
#include <span>

namespace expfam {

/// One object of each class, made on first use and never destroyed, since a thread may still be
/// using it while the program exits.
template <class Base, class... Classes>
std::span<const Base* const> instances() {
  static const std::array<const Base*, sizeof...(Classes)> list{new Classes...};
  return list;
}

}  // namespace expfam
