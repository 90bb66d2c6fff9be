#pragma once

// Splits and parses the rows in one range of a CSV file's bytes.

#include <algorithm>
#include <optional>

#include <fast_float/fast_float.h>
#include <utf8.h>

#include "base/buffer.h"
#include "base/constants.h"
#include "base/text.h"
#include "table/csv_dialect.h"
#include "table/interner.h"
#include "table/spelling.h"
#include "table/typing.h"

namespace expfam::csv {

/// How one column is read: as numbers with this decimal mark, or else as cells.
struct Plan {
  std::size_t index;
  std::optional<char> decimal;
  bool verbatim = false;
};

/// Where the number at `begin` ends, or null if none starts there or it has leading zeros.
/// With the parser inlined, its options are constants, which saves a seventh of the time.
[[gnu::flatten]] inline const char* parse_plain(const char* begin, const char* end, char decimal,
                                                double& value) {
  if (end - begin > 1 && begin[0] == '0' && begin[1] >= '0' && begin[1] <= '9') return nullptr;
  constexpr auto kFormat = fast_float::chars_format::general | fast_float::chars_format::no_infnan;
  const auto result = fast_float::from_chars_advanced(begin, end, value,
                                                      fast_float::parse_options(kFormat, decimal));
  return result.ec == std::errc() ? result.ptr : nullptr;
}

inline bool is_plain(std::string_view cell, char decimal, double& value) {
  const char* end = cell.data() + cell.size();
  return parse_plain(cell.data(), end, decimal, value) == end;
}

inline void check_encoding(const char* begin, const char* end) {
  unsigned char seen = 0;
  for (const char* at = begin; at != end; ++at) seen |= static_cast<unsigned char>(*at);
  const char* invalid = seen < 0x80 ? end : utf8::find_invalid(begin, end);
  if (invalid == end) invalid = static_cast<const char*>(std::memchr(begin, 0, end - begin));
  if (invalid != nullptr) {
    throw CsvFault{invalid, "this is not UTF-8 text. Save the file as \"CSV UTF-8\""};
  }
}

/// One column's part of a chunk.
struct ChunkColumn {
  Plan plan;
  bool failed = false;
  Buffer<double> numbers;
  Buffer<std::int32_t> codes;
  Interner cells;
};

/// The rows that start in one range of bytes.
class Chunk {
 public:
  Chunk(const CsvDialect& dialect, const CellRules& rules, std::span<const Plan> plans)
      : dialect_(dialect),
        rules_(rules),
        parts_(plans.size()),
        part_of_(dialect.header.size(), -1) {
    for (std::size_t k = 0; k < plans.size(); ++k) {
      parts_[k].plan = plans[k];
      part_of_[plans[k].index] = static_cast<int>(k);
    }
  }

  /// A fault is kept, not thrown, since `begin` may turn out to lie inside a quoted cell.
  void parse(const char* begin, const char* limit, const char* end) {
    for (ChunkColumn& part : parts_) {
      part.failed = false;
      part.numbers.clear();
      part.numbers.reserve(part.plan.decimal ? rows_ + (rows_ / 16) : 0);
      part.codes.clear();
      part.cells = {};
    }
    begin_ = begin;
    rows_ = 0;
    fault_.reset();
    CsvScanner scanner(begin, end, dialect_.separator);
    try {
      while (scanner.position() < limit) {
        // In a table of one column, "" is how a missing value is written.
        const bool quoted = dialect_.width == 1 && *scanner.position() == '"';
        if (quoted || !skip_blank_row(scanner)) parse_row(scanner);
      }
      check_encoding(begin, scanner.position());
    } catch (const CsvFault& fault) {
      fault_ = fault;
    }
    end_ = scanner.position();
  }

  [[nodiscard]] const char* begin() const { return begin_; }
  [[nodiscard]] const char* end() const { return end_; }
  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] const std::optional<CsvFault>& fault() const { return fault_; }
  std::span<ChunkColumn> parts() { return parts_; }

 private:
  void parse_row(CsvScanner& scanner) {
    const char* start = scanner.position();
    std::size_t cells = 0;
    std::size_t filled = 0;  // of those past the last name
    do {
      if (cells >= dialect_.width) {
        if (!trim(scanner.cell()).empty()) filled = cells + 1;
      } else if (part_of_[cells] < 0) {
        scanner.cell();
      } else if (ChunkColumn& part = parts_[part_of_[cells]]; part.plan.decimal) {
        part.numbers.push_back(parse_number(scanner, *part.plan.decimal, part.failed));
      } else {
        part.codes.push_back(part.cells.intern(scanner.cell()));
      }
      ++cells;
    } while (scanner.next_cell());
    if (cells < dialect_.width || (filled > 0 && cells > dialect_.header.size())) {
      throw CsvFault{start,
                     compose("this row has {}, but the header has {}",
                             count_of(std::max(filled, std::min(cells, dialect_.width)), "cell"),
                             dialect_.width)};
    }
    ++rows_;
  }

  double parse_number(CsvScanner& scanner, char decimal, bool& failed) const {
    double value = 0;
    const char* after = parse_plain(scanner.position(), scanner.end(), decimal, value);
    if (after != nullptr && scanner.ends_cell(after)) {
      scanner.move_to(after);
      return value;
    }
    const std::string_view cell = trim(scanner.cell());
    if (rules_.is_missing(cell)) return kNaN;
    failed = failed || !is_plain(cell, decimal, value);
    return value;
  }

  const CsvDialect& dialect_;
  const CellRules& rules_;
  std::vector<ChunkColumn> parts_;
  std::vector<int> part_of_;
  const char* begin_ = nullptr;
  const char* end_ = nullptr;
  std::size_t rows_ = 0;
  std::optional<CsvFault> fault_;
};

}  // namespace expfam::csv
