#pragma once

#include <algorithm>
#include <cstddef>
#include <new>
#include <utility>
#include <vector>

namespace expfam {

/// From this many bytes on, storage is fresh pages, which are zero and cost nothing until written.
inline constexpr std::size_t kFreshBytes = std::size_t(1) << 25;
void* map_pages(std::size_t bytes);
void unmap_pages(void* pages, std::size_t bytes);

/// Aligns to a cache line, and leaves new elements uninitialised unless given a value.
template <class T>
struct BufferAllocator {
  using value_type = T;
  static constexpr std::align_val_t kCacheLine{64};

  BufferAllocator() = default;
  template <class U>
  explicit BufferAllocator(const BufferAllocator<U>& /*other*/) {}

  T* allocate(std::size_t count) {
    const std::size_t bytes = count * sizeof(T);
    return static_cast<T*>(bytes < kFreshBytes ? ::operator new(bytes, kCacheLine)
                                               : map_pages(bytes));
  }
  void deallocate(T* values, std::size_t count) {
    const std::size_t bytes = count * sizeof(T);
    bytes < kFreshBytes ? ::operator delete(values, kCacheLine) : unmap_pages(values, bytes);
  }
  void construct(T* place) { ::new (static_cast<void*>(place)) T; }
  template <class U>
  void construct(T* place, U&& value) {
    ::new (static_cast<void*>(place)) T(std::forward<U>(value));
  }
  bool operator==(const BufferAllocator&) const = default;
};

/// Storage for vector kernels, and for large results that are about to be filled.
template <class T>
using Buffer = std::vector<T, BufferAllocator<T>>;

inline void assign_zeros(Buffer<double>& values, std::size_t size) {
  const bool fresh = size > values.capacity() && size * sizeof(double) >= kFreshBytes;
  if (fresh) values = Buffer<double>();
  values.resize(size);
  if (!fresh) std::ranges::fill(values, 0.0);
}

constexpr std::size_t divide_up(std::size_t n, std::size_t unit) { return (n + unit - 1) / unit; }
constexpr std::size_t round_up(std::size_t n, std::size_t unit) {
  return divide_up(n, unit) * unit;
}

}  // namespace expfam
