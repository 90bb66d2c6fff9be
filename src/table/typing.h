#pragma once

// What a column of text cells holds: numbers, dates, booleans or text.

#include <string_view>

#include "expfam/data.h"

namespace expfam {

struct CellRules {
  /// The file's separator, which tells which decimal mark to expect.
  char separator = ',';
  CsvOptions options;
  /// The rows in earlier batches.
  std::size_t first_row = 0;

  /// For a trimmed cell.
  [[nodiscard]] bool is_missing(std::string_view cell) const;
};

/// Types a text column by looking once at each of its distinct cells.
Column type_cells(Column cells, Reading reading, const CellRules& rules);

}  // namespace expfam
