#pragma once

#include <cstddef>
#include <new>
#include <utility>
#include <vector>

namespace expfam {

/// Aligns to a cache line, and leaves new elements uninitialised unless given a value.
template <class T>
struct BufferAllocator {
  using value_type = T;
  static constexpr std::align_val_t kCacheLine{64};

  BufferAllocator() = default;
  template <class U>
  explicit BufferAllocator(const BufferAllocator<U>& /*other*/) {}

  T* allocate(std::size_t count) {
    return static_cast<T*>(::operator new(count * sizeof(T), kCacheLine));
  }
  void deallocate(T* values, std::size_t /*count*/) { ::operator delete(values, kCacheLine); }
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

constexpr std::size_t divide_up(std::size_t n, std::size_t unit) { return (n + unit - 1) / unit; }
constexpr std::size_t round_up(std::size_t n, std::size_t unit) {
  return divide_up(n, unit) * unit;
}

}  // namespace expfam
