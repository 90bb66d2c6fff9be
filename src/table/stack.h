#pragma once

// Batches of rows, one under the other.

#include "expfam/data.h"
#include "table/interner.h"

namespace expfam {

/// Whether it has no value at all.
bool is_blank(const Column& column);
/// Of the same type, with that many missing values.
Column blank_like(const Column& column, std::size_t rows);
/// "numbers", "dates", "booleans" or "text".
std::string kind_name(const Column& column);

class Stack {
 public:
  /// Its columns must have the kinds of the earlier ones, unless those or these are blank.
  void add(const Columns& batch);
  /// Levels that are ordered keep the order of their first appearance, unless every batch has them
  /// sorted, by value or by bytes.
  [[nodiscard]] Columns columns() &&;

 private:
  struct Levels {
    Interner names;
    bool sorted = true;
    bool rising = true;
  };

  Columns all_;
  std::vector<Levels> levels_;
};

}  // namespace expfam
