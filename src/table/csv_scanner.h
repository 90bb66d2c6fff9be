#pragma once

#include <array>
#include <cstring>
#include <string>
#include <string_view>

namespace expfam {

/// A fault at one place in a CSV file. The reader adds the file's name and the line.
struct CsvFault {
  const char* place;
  std::string problem;
};

/// Splits text into cells by RFC 4180, with spaces allowed around the quotes.
class CsvScanner {
 public:
  CsvScanner(const char* begin, const char* end, char separator)
      : at_(begin), end_(end), separator_(separator) {
    for (const char c : {separator, '\n', '\r'}) ends_cell_[static_cast<unsigned char>(c)] = true;
  }

  [[nodiscard]] const char* position() const { return at_; }
  [[nodiscard]] const char* end() const { return end_; }
  void move_to(const char* place) { at_ = place; }

  [[nodiscard]] bool ends_cell(const char* place) const {
    return place == end_ || ends_cell_[static_cast<unsigned char>(*place)];
  }

  /// The next cell, untrimmed. It is valid until the next call.
  std::string_view cell() {
    const char* at = at_;
    while (at != end_ && *at == ' ') ++at;
    if (at != end_ && *at == '"') return quoted_cell(at);
    const char* start = at;
    while (!ends_cell(at)) ++at;
    at_ = at;
    return {start, at};
  }

  /// Steps over what follows a cell. False if that ends the row.
  bool next_cell() {
    if (at_ == end_) return false;
    const char c = *at_++;
    if (c == separator_) return true;
    if (c == '\r' && at_ != end_ && *at_ == '\n') ++at_;
    return false;
  }

  /// Whether the row that starts here might be blank, judged by its first byte.
  [[nodiscard]] bool may_be_blank() const {
    const auto first = static_cast<unsigned char>(*at_);
    return first <= '"' || ends_cell_[first] || first == 0xc2;
  }

 private:
  std::string_view quoted_cell(const char* opening) {
    unescaped_.clear();
    const char* start = opening + 1;
    const char* closing = nullptr;
    while (true) {
      closing = static_cast<const char*>(std::memchr(start, '"', end_ - start));
      if (closing == nullptr) throw CsvFault{opening, "a quote opens here and is never closed"};
      if (closing + 1 == end_ || closing[1] != '"') break;
      unescaped_.append(start, closing + 1);
      start = closing + 2;
    }
    for (at_ = closing + 1; at_ != end_ && *at_ == ' ';) ++at_;
    if (!ends_cell(at_)) {
      throw CsvFault{opening,
                     "a quote opens here and is not closed at the end of a cell; inside quotes, "
                     "write a quote as \"\""};
    }
    if (unescaped_.empty()) return {start, closing};
    return unescaped_.append(start, closing);
  }

  const char* at_;
  const char* end_;
  char separator_;
  std::array<bool, 256> ends_cell_{};
  std::string unescaped_;
};

}  // namespace expfam
