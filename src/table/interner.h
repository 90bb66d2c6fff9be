#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

namespace expfam {

/// Numbers strings in the order of their first appearance. It is the inner loop of reading a text
/// column, so strings of up to 16 bytes are hashed and compared as two words.
class Interner {
 public:
  std::int32_t intern(std::string_view text) {
    const Key key = key_of(text);
    for (std::size_t at = hash(key, text) >> shift_;; at = (at + 1) & (slots_.size() - 1)) {
      const Slot& slot = slots_[at];
      if (slot.code < 0) return insert(at, key, text);
      if (slot.head == key.head && slot.tail == key.tail &&
          slot.size == static_cast<std::uint32_t>(text.size()) &&
          (text.size() <= 16 || strings_[slot.code] == text)) {
        return slot.code;
      }
    }
  }

  [[nodiscard]] const std::vector<std::string>& strings() const& { return strings_; }
  [[nodiscard]] std::vector<std::string> strings() && { return std::move(strings_); }

 private:
  struct Key {
    std::uint64_t head = 0;
    std::uint64_t tail = 0;
  };
  struct Slot {
    std::uint64_t head = 0;
    std::uint64_t tail = 0;
    std::uint32_t size = 0;
    std::int32_t code = -1;
  };

  template <class Word>
  static std::uint64_t word_at(const char* bytes) {
    Word word = 0;
    std::memcpy(&word, bytes, sizeof word);
    return word;
  }

  static Key key_of(std::string_view text) {
    const char* end = text.data() + text.size();
    if (text.size() >= 8) {
      return {word_at<std::uint64_t>(text.data()), word_at<std::uint64_t>(end - 8)};
    }
    if (text.size() >= 4) {
      return {word_at<std::uint32_t>(text.data()), word_at<std::uint32_t>(end - 4)};
    }
    if (text.size() >= 2) {
      return {word_at<std::uint16_t>(text.data()), word_at<std::uint8_t>(end - 1)};
    }
    return {text.empty() ? 0 : word_at<std::uint8_t>(text.data()), 0};
  }

  static std::uint64_t hash(Key key, std::string_view text) {
    constexpr std::uint64_t kGolden = 0x9e3779b97f4a7c15;
    if (text.size() > 16) return std::hash<std::string_view>()(text) * kGolden;
    return (std::rotl(key.head * kGolden, 31) ^ key.tail ^ std::rotl(key.tail, 37)) * kGolden;
  }

  std::int32_t insert(std::size_t at, Key key, std::string_view text) {
    const auto code = static_cast<std::int32_t>(strings_.size());
    slots_[at] = {key.head, key.tail, static_cast<std::uint32_t>(text.size()), code};
    strings_.emplace_back(text);
    // A collision is a mispredicted branch, so small tables stay nearly empty.
    if (strings_.size() * (slots_.size() < 4096 ? 16 : 2) > slots_.size()) grow();
    return code;
  }

  void grow() {
    std::vector<Slot> old(slots_.size() * 2);
    old.swap(slots_);
    --shift_;
    for (const Slot& slot : old) {
      if (slot.code < 0) continue;
      std::size_t at = hash({slot.head, slot.tail}, strings_[slot.code]) >> shift_;
      while (slots_[at].code >= 0) at = (at + 1) & (slots_.size() - 1);
      slots_[at] = slot;
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(32);
  int shift_ = 64 - 5;
  std::vector<std::string> strings_;
};

}  // namespace expfam
