#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <variant>
#include <vector>

namespace expfam {

/// A read-only run of numbers of any arithmetic type, left where and as they are stored.
/// Copies share the storage.
class Numbers {
 public:
  Numbers() = default;

  /// Views `size` values that lie `stride` elements apart. `owner` keeps them alive; without one
  /// they must outlive every copy of the view.
  template <class T>
  Numbers(const T* values, std::size_t size, std::ptrdiff_t stride = 1,
          std::shared_ptr<const void> owner = {})
      : pieces_{{values, size, stride, std::move(owner)}} {}

  /// Takes over `values`.
  template <class T, class Allocator>
  Numbers(std::vector<T, Allocator> values) {  // NOLINT(google-explicit-constructor)
    const auto owner = std::make_shared<const std::vector<T, Allocator>>(std::move(values));
    pieces_.push_back({owner->data(), owner->size(), 1, owner});
  }

  /// Puts `other` after these numbers, without copying either.
  void append(const Numbers& other);

  [[nodiscard]] std::size_t size() const { return pieces_.empty() ? 0 : pieces_.back().end; }
  [[nodiscard]] bool empty() const { return size() == 0; }
  /// Whether the numbers are stored as integers, and so are all finite.
  [[nodiscard]] bool integral() const;
  double operator[](std::size_t index) const;

  /// The `count` numbers from `first` on: in place if they are adjacent doubles, else in `scratch`.
  const double* view(std::size_t first, std::size_t count, double* scratch) const;
  void copy(std::size_t first, std::size_t count, double* out) const;
  /// As above, for numbers that are known to be small integers.
  void copy(std::size_t first, std::size_t count, std::int32_t* out) const;

  /// A copy of the numbers at `indices`, which must not decrease.
  [[nodiscard]] Numbers take(std::span<const std::size_t> indices) const;

 private:
  struct Piece {
    std::variant<const double*, const float*, const std::int8_t*, const std::int16_t*,
                 const std::int32_t*, const std::int64_t*, const std::uint8_t*,
                 const std::uint16_t*, const std::uint32_t*, const std::uint64_t*>
        values;
    std::size_t end;  // the index that follows this piece
    std::ptrdiff_t stride;
    std::shared_ptr<const void> owner;
  };

  [[nodiscard]] std::size_t piece_of(std::size_t index) const;
  [[nodiscard]] std::size_t start_of(std::size_t piece) const;
  template <class Out>
  void convert(std::size_t first, std::size_t count, Out* out) const;

  std::vector<Piece> pieces_;
};

}  // namespace expfam
