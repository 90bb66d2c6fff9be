#pragma once

// Columns on their way to a design matrix, and the rows that drop out on that way.

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "design/evaluate.h"
#include "design/formula.h"

namespace expfam {

/// The data's rows that are still in play.
class KeptRows {
 public:
  /// `first` rows came before these, in earlier batches.
  explicit KeptRows(std::size_t rows = 0, std::size_t first = 0)
      : size_(rows), total_(rows), first_(first) {}

  [[nodiscard]] std::size_t size() const { return size_; }
  /// The number of rows that the data has.
  [[nodiscard]] std::size_t total() const { return total_; }
  /// A kept row's index in the data.
  [[nodiscard]] std::size_t source(std::size_t row) const {
    return size_ == total_ ? first_ + row : sources_[row];
  }

  /// The same, within its batch.
  [[nodiscard]] std::size_t place(std::size_t row) const { return source(row) - first_; }

  /// Drops the flagged rows, and returns the former indices of the others.
  std::vector<std::size_t> drop(std::span<const char> flags);

 private:
  std::size_t size_;
  std::size_t total_;
  std::size_t first_;
  std::vector<std::size_t> sources_;
};

/// Whether no number is missing or infinite. It is quick, and errs towards "no" for huge numbers.
bool surely_finite(const Numbers& numbers);

/// By the name of a column or a variable.
using MissingCounts = std::map<std::string, std::size_t>;

/// "3 in 'x', 1 in 'g'".
std::string to_text(const MissingCounts& counts);

/// An expression and its value.
struct Evaluated {
  const Variable* variable;
  Value value;
  /// For a factor, whether each level occurs.
  std::vector<char> present;
};

class Sheet {
 public:
  Sheet(Columns columns, bool training, const Control& control);

  [[nodiscard]] Scope& scope() { return scope_; }
  [[nodiscard]] const KeptRows& rows() const { return rows_; }

  /// Drops the flagged rows from the columns.
  void drop_rows(std::span<const char> flags);

  /// Drops the rows in which any of `values` is missing. Refuses an infinite or undefined value in
  /// any other row. The columns must not be used after this.
  void complete(std::span<Evaluated> values);

  /// Whether `complete` would change nothing, provided that the numbers in `values` are finite.
  [[nodiscard]] bool complete_if_finite(std::span<Evaluated> values) const;

  /// Flags the rows in which `value` is missing, and counts them against the columns to blame.
  void flag_missing(const Variable& variable, const Value& value, std::span<char> flags);
  /// The missing cells that cost rows.
  [[nodiscard]] const MissingCounts& missing() const { return missing_; }

 private:
  /// Refuses an infinity in a column, even where a function would hide it.
  void check_columns(std::span<const Evaluated> values) const;
  [[noreturn]] void refuse_value(const Variable& variable, std::size_t row, double value) const;

  Scope scope_;
  KeptRows rows_;
  MissingCounts missing_;
};

}  // namespace expfam
