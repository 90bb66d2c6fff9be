#pragma once

#include <array>
#include <cstdint>
#include <numeric>

#include "families/law.h"

namespace expfam {

/// The points of a block that an iteration has not yet settled. They move up to the front with
/// their parameters, so that vectors stay full.
class OpenPoints {
 public:
  OpenPoints(const Parameters& p, std::size_t count) : given_(p), size_(count) {
    std::iota(places_.begin(), places_.begin() + count, 0);
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  /// An open point's place in the block.
  [[nodiscard]] std::size_t place(std::size_t i) const { return places_[i]; }

  /// Keeps the points for which `stays(i, to)` is true, where `to` is the index that i would get.
  template <class Stays>
  void keep(const Stays& stays) {
    std::size_t kept = 0;
    for (std::size_t i = 0; i < size_; ++i) {
      if (stays(i, kept)) places_[kept++] = places_[i];
    }
    moved_ = moved_ || kept < size_;
    size_ = kept;
  }

  /// Those of the open points. They last until the next call.
  Parameters parameters() {
    if (!moved_) return given_;
    Parameters open;
    for (const View& view : given_) {
      Block& copy = copies_[open.size()];
      for (std::size_t i = 0; view.step != 0 && i < size_; ++i) copy[i] = view[places_[i]];
      open.add(view.step == 0 ? view : View::each(copy.data()));
    }
    return open;
  }

 private:
  const Parameters& given_;
  std::size_t size_;
  bool moved_ = false;
  std::array<std::uint16_t, kBlock> places_;
  std::array<Block, Parameters::kMost> copies_;
};

}  // namespace expfam
