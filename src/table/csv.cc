// Reads the wanted columns of a CSV file in one parallel pass.
//
// A column whose first rows are plain numbers is parsed as it is split. Any other is gathered as
// distinct cells, which typing.cc then judges; so is, in a second pass, a column that turns out not
// to be plain numbers after all.

#include "table/csv.h"

#include <algorithm>
#include <optional>

#include <fast_float/fast_float.h>
#include <utf8.h>

#include "base/buffer.h"
#include "base/constants.h"
#include "base/parallel.h"
#include "base/text.h"
#include "table/column.h"
#include "table/csv_dialect.h"
#include "table/interner.h"
#include "table/spelling.h"
#include "table/typing.h"

namespace expfam {
namespace {

constexpr std::size_t kChunkBytes = 1 << 20;

/// How one column is read: as numbers with this decimal mark, or else as cells.
struct Plan {
  std::size_t index;
  std::optional<char> decimal;
  bool verbatim = false;
};

/// Where the number at `begin` ends, or null if none starts there or it has leading zeros.
const char* parse_plain(const char* begin, const char* end, char decimal, double& value) {
  if (end - begin > 1 && begin[0] == '0' && begin[1] >= '0' && begin[1] <= '9') return nullptr;
  constexpr auto kFormat = fast_float::chars_format::general | fast_float::chars_format::no_infnan;
  const auto result = fast_float::from_chars_advanced(begin, end, value,
                                                      fast_float::parse_options(kFormat, decimal));
  return result.ec == std::errc() ? result.ptr : nullptr;
}

bool is_plain(std::string_view cell, char decimal, double& value) {
  const char* end = cell.data() + cell.size();
  return parse_plain(cell.data(), end, decimal, value) == end;
}

void check_encoding(const char* begin, const char* end) {
  unsigned char seen = 0;
  for (const char* at = begin; at != end; ++at) seen |= static_cast<unsigned char>(*at);
  const char* invalid = seen < 0x80 ? end : utf8::find_invalid(begin, end);
  if (invalid == end) invalid = static_cast<const char*>(std::memchr(begin, 0, end - begin));
  if (invalid != nullptr) {
    throw CsvFault{invalid, "this is not UTF-8 text. Save the file as \"CSV UTF-8\""};
  }
}

/// One column's part of a chunk.
struct Part {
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
    for (Part& part : parts_) {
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
        if (!skip_blank_row(scanner)) parse_row(scanner);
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
  std::span<Part> parts() { return parts_; }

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
      } else if (Part& part = parts_[part_of_[cells]]; part.plan.decimal) {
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
  std::vector<Part> parts_;
  std::vector<int> part_of_;
  const char* begin_ = nullptr;
  const char* end_ = nullptr;
  std::size_t rows_ = 0;
  std::optional<CsvFault> fault_;
};

/// A whole column, as its parts arrive in order.
struct Gathered {
  Numbers values;
  Interner levels;
  bool failed = false;

  void add(Part& part, const CellRules& rules) {
    failed = failed || part.failed;
    if (part.plan.decimal) {
      values.append(std::move(part.numbers));
      return;
    }
    std::vector<std::int32_t> mapping;
    for (const std::string& raw : part.cells.strings()) {
      const std::string_view cell = trim(raw);
      const bool missing = part.plan.verbatim ? cell.empty() : rules.is_missing(cell);
      mapping.push_back(missing ? kMissingCode : levels.intern(cell));
    }
    values.append(recode({part.codes.data(), part.codes.size()}, mapping, levels.strings().size()));
  }
};

class Csv final : public Data {
 public:
  Csv(Bytes text, std::string label, const CsvOptions& options)
      : text_(std::move(text)), label_(std::move(label)) {
    if (text_.view.starts_with("\xef\xbb\xbf")) text_.view.remove_prefix(3);
    try {
      const char* begin = text_.view.data();
      check_encoding(begin, line_after(begin));
      dialect_ = find_dialect(text_.view);
      if (dialect_.header.empty()) refuse("{} is empty", label_);
      check_encoding(begin, dialect_.body);
    } catch (const CsvFault& fault) {
      report(fault);
    }
    rules_ = {dialect_.separator, options};
  }

  [[nodiscard]] std::vector<std::string> names() const override {
    return {dialect_.header.begin(), dialect_.header.begin() + std::ptrdiff_t(dialect_.width)};
  }

  [[nodiscard]] Columns read(std::span<const ColumnRequest> requests,
                             const Control& control) const override {
    std::vector<Plan> plans;
    for (const ColumnRequest& request : requests) plans.push_back(plan(request));
    std::vector<Gathered> gathered(plans.size());
    Columns result{gather(plans, gathered, control)};
    if (result.rows == 0) refuse("{} has a header but no rows", label_);
    gather_failed_again(plans, gathered, control);

    result.columns.resize(plans.size());
    for (std::size_t k = 0; k < plans.size(); ++k) {
      Column column{dialect_.header[plans[k].index],
                    plans[k].decimal ? ColumnKind::kNumber : ColumnKind::kText,
                    std::move(gathered[k].values), std::move(gathered[k].levels).strings()};
      result.columns[k] = plans[k].decimal
                              ? std::move(column)
                              : type_cells(std::move(column), requests[k].reading, rules_);
    }
    return result;
  }

 private:
  [[nodiscard]] const char* end() const { return text_.view.data() + text_.view.size(); }

  [[nodiscard]] const char* line_after(const char* place) const {
    const char* line_end = std::find(place, end(), '\n');
    return line_end == end() ? line_end : line_end + 1;
  }

  [[noreturn]] void report(const CsvFault& fault) const {
    const char* begin = text_.view.data();
    const auto lines =
        std::max(std::count(begin, fault.place, '\n'), std::count(begin, fault.place, '\r'));
    refuse("{}, line {}: {}", label_, lines + 1, fault.problem);
  }

  [[nodiscard]] Plan plan(const ColumnRequest& request) const {
    const Plan as_cells{request.index, {}, request.reading == Reading::kVerbatim};
    if (request.reading != Reading::kAutomatic && request.reading != Reading::kNumber) {
      return as_cells;
    }
    const auto is_numeric = [](const std::string& word) {
      return parse_number(word, '.').has_value();
    };
    if (rules_.options.na && std::ranges::any_of(*rules_.options.na, is_numeric)) return as_cells;

    const auto suits = [&](char decimal) {
      return std::ranges::all_of(dialect_.sample, [&](const CsvRow& row) {
        double value = 0;
        return row.size() <= request.index || rules_.is_missing(row[request.index]) ||
               is_plain(row[request.index], decimal, value);
      });
    };
    if (dialect_.separator != ';') return suits('.') ? Plan{request.index, '.'} : as_cells;
    if (suits(',')) return {request.index, ','};
    const auto proves_point = [&](const CsvRow& row) {
      return row.size() > request.index && parse_number(row[request.index], '.') &&
             !parse_number(row[request.index], ',');
    };
    const bool pointed = suits('.') && std::ranges::any_of(dialect_.sample, proves_point);
    return pointed ? Plan{request.index, '.'} : as_cells;
  }

  /// Each chunk guesses that its first line starts a row, which holds unless a quoted cell spans
  /// the cut. The merge knows where the previous chunk ended, and parses a wrong guess again.
  std::size_t gather(std::span<const Plan> plans, std::span<Gathered> gathered,
                     const Control& control) const {
    const std::size_t chunk_bytes = std::max(kChunkBytes, 4096 * dialect_.width);
    const std::size_t chunks = divide_up(end() - dialect_.body, chunk_bytes);
    const auto cut = [&](std::size_t chunk) {
      if (chunk == 0 || chunk == chunks) return chunk == 0 ? dialect_.body : end();
      return line_after(dialect_.body + (chunk * chunk_bytes));
    };
    std::vector<Chunk> workers(worker_count(control, chunks), Chunk(dialect_, rules_, plans));
    const char* reached = dialect_.body;
    std::size_t rows = 0;
    const auto parse = [&](std::size_t chunk, std::size_t worker) {
      workers[worker].parse(cut(chunk), cut(chunk + 1), end());
    };
    const auto merge = [&](std::size_t chunk, std::size_t worker) {
      Chunk& parsed = workers[worker];
      if (parsed.begin() != reached) parsed.parse(reached, cut(chunk + 1), end());
      if (const std::optional<CsvFault>& fault = parsed.fault()) report(*fault);
      reached = parsed.end();
      rows += parsed.rows();
      for (std::size_t k = 0; k < plans.size(); ++k) gathered[k].add(parsed.parts()[k], rules_);
    };
    for_each_chunk(control, "reading", chunks, parse, merge);
    return rows;
  }

  void gather_failed_again(std::span<Plan> plans, std::span<Gathered> gathered,
                           const Control& control) const {
    std::vector<Plan> again;
    for (std::size_t k = 0; k < plans.size(); ++k) {
      if (gathered[k].failed) again.push_back(plans[k] = {plans[k].index});
    }
    if (again.empty()) return;
    std::vector<Gathered> cells(again.size());
    gather(again, cells, control);
    auto next = cells.begin();
    for (Gathered& column : gathered) {
      if (column.failed) column = std::move(*next++);
    }
  }

  Bytes text_;
  std::string label_;
  CsvDialect dialect_;
  CellRules rules_;
};

}  // namespace

std::unique_ptr<Data> open_csv(Bytes text, std::string label, const CsvOptions& options) {
  return std::make_unique<Csv>(std::move(text), std::move(label), options);
}

std::unique_ptr<Data> read_csv(const std::filesystem::path& path, const CsvOptions& options) {
  return open_csv(read_file(path), file_label(path), options);
}

}  // namespace expfam
