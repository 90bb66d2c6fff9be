#include "table/csv_dialect.h"

#include <algorithm>
#include <optional>
#include <span>

#include "table/spelling.h"

namespace expfam {
namespace {

constexpr std::size_t kSampleRows = 100;

struct Sample {
  char separator;
  std::vector<CsvRow> rows;
  std::vector<const char*> ends;
  std::optional<CsvFault> fault;
};

Sample read_sample(std::string_view text, char separator) {
  Sample sample{separator};
  CsvScanner scanner(text.data(), text.data() + text.size(), separator);
  try {
    while (sample.rows.size() < kSampleRows && scanner.position() != scanner.end()) {
      if (skip_blank_row(scanner)) continue;
      CsvRow row{std::string(trim(scanner.cell()))};
      while (scanner.next_cell()) row.emplace_back(trim(scanner.cell()));
      sample.rows.push_back(std::move(row));
      sample.ends.push_back(scanner.position());
    }
  } catch (const CsvFault& fault) {
    sample.fault = fault;  // a wrong separator also looks like this
  }
  return sample;
}

std::size_t filled_width(const CsvRow& row) {
  std::size_t width = row.size();
  while (width > 0 && row[width - 1].empty()) --width;
  return width;
}

/// The first row with two filled cells, unless it is a row of numbers below a lone name.
std::optional<std::size_t> find_header(const std::vector<CsvRow>& rows) {
  const auto header = std::ranges::find_if(
      rows, [](const CsvRow& row) { return std::ssize(row) - std::ranges::count(row, "") >= 2; });
  if (header == rows.end()) return {};
  const auto is_number = [](const std::string& cell) {
    return parse_number(cell, '.').has_value();
  };
  if (header != rows.begin() && std::ranges::all_of(*header, is_number)) return {};
  return header - rows.begin();
}

/// The titles, and the rows that do not match the header.
std::size_t unexplained_rows(const Sample& sample, std::size_t header) {
  const CsvRow& names = sample.rows[header];
  const std::size_t width = filled_width(names);
  const auto ragged = [&](const CsvRow& row) {
    return row.size() < width || filled_width(row) > names.size();
  };
  return header + (sample.fault ? 1 : 0) +
         std::ranges::count_if(std::span(sample.rows).subspan(header + 1), ragged);
}

CsvDialect dialect_of(Sample& sample, std::size_t header) {
  CsvDialect dialect{sample.separator, std::move(sample.rows[header]), 0, sample.ends[header]};
  dialect.width = filled_width(dialect.header);
  sample.rows.erase(sample.rows.begin(), sample.rows.begin() + std::ptrdiff_t(header) + 1);
  dialect.sample = std::move(sample.rows);
  return dialect;
}

}  // namespace

bool skip_blank_row(CsvScanner& scanner) {
  if (!scanner.may_be_blank()) return false;
  const char* start = scanner.position();
  while (trim(scanner.cell()).empty()) {
    if (!scanner.next_cell()) return true;
  }
  scanner.move_to(start);
  return false;
}

CsvDialect find_dialect(std::string_view text) {
  // Of equals the first wins: commas occur inside cells far more often than the others.
  std::array samples{read_sample(text, '\t'), read_sample(text, ';'), read_sample(text, ',')};
  Sample* best = nullptr;
  std::size_t best_header = 0;
  for (Sample& sample : samples) {
    const std::optional<std::size_t> header = find_header(sample.rows);
    if (header && (best == nullptr ||
                   unexplained_rows(sample, *header) < unexplained_rows(*best, best_header))) {
      best = &sample;
      best_header = *header;
    }
  }
  if (best != nullptr) return dialect_of(*best, best_header);

  // One named column. With no separator in sight, a comma can only be part of a cell.
  best = &*std::ranges::max_element(samples, {}, [](const Sample& sample) {
    return sample.rows.empty() ? 0 : sample.rows[0].size();
  });
  if (!best->rows.empty()) return dialect_of(*best, 0);
  if (best->fault) throw CsvFault(*best->fault);
  return {};
}

}  // namespace expfam
