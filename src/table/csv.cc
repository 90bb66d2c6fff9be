// Reads the wanted columns of a CSV file in one parallel pass.
//
// A column whose first rows are plain numbers is parsed as it is split. Any other is gathered as
// distinct cells, which typing.cc then judges; so is, in a second pass, a column that turns out not
// to be plain numbers after all.

#include "table/csv.h"

#include <algorithm>
#include <optional>

#include "base/buffer.h"
#include "base/constants.h"
#include "base/parallel.h"
#include "base/text.h"
#include "table/column.h"
#include "table/csv_chunk.h"

namespace expfam {
namespace {

using csv::check_encoding, csv::Chunk, csv::is_plain, csv::ChunkColumn, csv::Plan;

constexpr std::size_t kChunkBytes = 1 << 20;

/// A whole column, as its parts arrive in order.
struct Gathered {
  Numbers values;
  Interner levels;
  bool failed = false;

  void add(ChunkColumn& part, const CellRules& rules) {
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
    limit_ = end();
  }

  /// For a stream. The next read takes the rows that start from `begin` and before `limit`, within
  /// `text`; `lines` and `rows` came before that text.
  void move_to(std::string_view text, const char* begin, const char* limit, std::size_t lines,
               std::size_t rows) {
    text_.view = text;
    dialect_.body = begin;
    limit_ = std::max(begin, limit);
    lines_ = lines;
    rules_.first_row = rows;
  }
  [[nodiscard]] const char* body() const { return dialect_.body; }
  [[nodiscard]] const CellRules& rules() const { return rules_; }

  [[nodiscard]] std::vector<std::string> names() const override {
    return {dialect_.header.begin(), dialect_.header.begin() + std::ptrdiff_t(dialect_.width)};
  }

  [[nodiscard]] Columns read(std::span<const ColumnRequest> requests,
                             const Control& control) const override {
    const char* reached = nullptr;
    Columns result = split(requests, control, reached);
    if (result.rows == 0) refuse("{} has a header but no rows", label_);
    for (std::size_t k = 0; k < requests.size(); ++k) {
      Column& column = result.columns[k];
      if (column.kind == ColumnKind::kText)
        column = type_cells(std::move(column), requests[k].reading, rules_);
    }
    return result;
  }

  /// As plain numbers or as cells. Sets `reached` to the end of the last row.
  Columns split(std::span<const ColumnRequest> requests, const Control& control,
                const char*& reached) const {
    std::vector<Plan> plans;
    std::vector<char> taken(dialect_.width);
    for (const ColumnRequest& request : requests) {
      if (std::exchange(taken[request.index], 1) != 0) break;  // it is split again, with the rest
      plans.push_back(plan(request));
    }
    std::vector<Gathered> gathered(plans.size());
    Columns result{gather(plans, gathered, control, reached), {}, rules_.first_row};
    gather_failed_again(plans, gathered, control);
    for (std::size_t k = 0; k < plans.size(); ++k) {
      result.columns.push_back({dialect_.header[plans[k].index],
                                plans[k].decimal ? ColumnKind::kNumber : ColumnKind::kText,
                                std::move(gathered[k].values),
                                std::move(gathered[k].levels).strings()});
    }
    if (plans.size() < requests.size())
      std::ranges::move(split(requests.subspan(plans.size()), control, reached).columns,
                        std::back_inserter(result.columns));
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
    refuse("{}, line {}: {}", label_, lines_ + lines + 1, fault.problem);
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
                     const Control& control, const char*& reached) const {
    const std::size_t chunk_bytes = std::max(kChunkBytes, 4096 * dialect_.width);
    const std::size_t chunks = divide_up(limit_ - dialect_.body, chunk_bytes);
    const auto cut = [&](std::size_t chunk) {
      if (chunk == 0 || chunk == chunks) return chunk == 0 ? dialect_.body : limit_;
      return std::min(limit_, line_after(dialect_.body + (chunk * chunk_bytes)));
    };
    std::vector<Chunk> workers(worker_count(control, chunks), Chunk(dialect_, rules_, plans));
    reached = dialect_.body;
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
    const char* reached = nullptr;
    gather(again, cells, control, reached);
    auto next = cells.begin();
    for (Gathered& column : gathered) {
      if (column.failed) column = std::move(*next++);
    }
  }

  Bytes text_;
  std::string label_;
  CsvDialect dialect_;
  CellRules rules_;
  const char* limit_ = nullptr;
  std::size_t lines_ = 0;
};

class Window final : public CsvStream {
 public:
  Window(Source source, std::string label, const CsvOptions& options)
      : source_(std::move(source)),
        label_(std::move(label)),
        window_(kWindow + kLongestRow),
        size_(fill(source_, window_)),
        csv_({{window_.data(), size_}, {}}, label_, options) {}

  [[nodiscard]] std::vector<std::string> names() const override { return csv_.names(); }
  void read_cells(std::span<const ColumnRequest> requests, const Control& control,
                  const std::function<void(Columns, const CellRules&)>& visit) override {
    char* const start = window_.data();
    std::size_t lines = 0;
    std::size_t rows = 0;
    for (const char* begin = csv_.body();; begin = start) {
      const bool last = size_ < window_.size();
      const char* reached = nullptr;
      csv_.move_to({start, size_}, begin, start + (last ? size_ : kWindow), lines, rows);
      Columns batch = csv_.split(requests, control, reached);
      if (!last && reached == start + size_)
        refuse("{} has a row of over {} bytes", label_, kLongestRow);
      rows += batch.rows;
      visit(std::move(batch), csv_.rules());
      if (last) break;
      lines += count_lines({start, reached});
      const std::size_t left = start + size_ - reached;
      std::memmove(start, reached, left);
      size_ = left + fill(source_, std::span(window_).subspan(left));
    }
  }

 private:
  static constexpr std::size_t kWindow = 4 * kChunkBytes;
  static constexpr std::size_t kLongestRow = kChunkBytes;

  static std::size_t count_lines(std::string_view text) {
    std::uint32_t count = 0;  // this narrow, the loop becomes vector code
    for (const char c : text) count += c == '\n' ? 1 : 0;
    return count > 0 ? count : std::ranges::count(text, '\r');
  }

  Source source_;
  std::string label_;
  Buffer<char> window_;
  std::size_t size_;
  Csv csv_;
};

}  // namespace

std::unique_ptr<Data> open_csv(Bytes text, std::string label, const CsvOptions& options) {
  return std::make_unique<Csv>(std::move(text), std::move(label), options);
}

std::shared_ptr<CsvStream> open_csv_stream(Source source, std::string label,
                                           const CsvOptions& options) {
  return std::make_shared<Window>(std::move(source), std::move(label), options);
}

std::unique_ptr<Data> read_csv(const std::filesystem::path& path, const CsvOptions& options) {
  return open_csv(read_file(path), file_label(path), options);
}

}  // namespace expfam
