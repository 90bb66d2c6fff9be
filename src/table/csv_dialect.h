#pragma once

// The separator and the header of a CSV file, found from its first rows.

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "table/csv_scanner.h"

namespace expfam {

using CsvRow = std::vector<std::string>;

struct CsvDialect {
  char separator = ';';
  CsvRow header;
  /// The header's cells up to its last name. Every row has at least that many.
  std::size_t width = 0;
  /// Where the rows start.
  const char* body = nullptr;
  /// The first few of them, trimmed.
  std::vector<CsvRow> sample;
};

/// The header is empty if the text has no filled cell.
CsvDialect find_dialect(std::string_view text);

/// Steps over the row at the scanner if all its cells are empty.
bool skip_blank_row(CsvScanner& scanner);

}  // namespace expfam
