#pragma once

// A design matrix that is never formed: blocks that view the data in place.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "expfam/numbers.h"

namespace expfam {

/// The product of some columns of numbers. With none, it is the intercept.
struct DenseColumn {
  std::vector<Numbers> product;
  std::size_t column;
};

struct Factor {
  Numbers codes;
  std::size_t count;
};

inline constexpr std::int32_t kNoColumn = -1;

/// Columns of which a row has at most one: that of its cell in the cross of some factors. It holds
/// the product of some numbers, or 1.
struct CodedTerm {
  std::vector<Factor> factors;
  std::vector<Numbers> product;
  /// Each cell's column or `kNoColumn`; the first factor varies fastest.
  std::vector<std::int32_t> columns;
};

/// The last `width` columns, as one array.
struct ArrayBlock {
  std::size_t width;
  /// Row after row. If sparse, only the stored values.
  Numbers values;
  /// If sparse, in compressed rows: where each row starts, and each value's column.
  Numbers starts;
  Numbers indices;

  [[nodiscard]] bool sparse() const { return !starts.empty(); }
};

struct DesignMatrix {
  std::size_t rows = 0;
  std::size_t columns = 0;
  /// If so, it is column 0, and the first of `dense`.
  bool intercept = false;
  std::vector<DenseColumn> dense;
  std::vector<CodedTerm> coded;
  /// Only in a design without coded terms.
  std::optional<ArrayBlock> array;
};

}  // namespace expfam
