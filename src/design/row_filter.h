#pragma once

// The rows that a model leaves out: unwanted, weightless or incomplete.

#include <optional>
#include <string>
#include <vector>

#include "design/frame.h"
#include "design/requests.h"

namespace expfam {

/// Its three steps are taken in their order, on each batch, and then `finish`. Unless the rows come
/// in batches, a step refuses to leave none.
class RowFilter {
 public:
  /// Adds the columns that it needs, which must be the last requests.
  RowFilter(const FrameOptions& options, Requests& requests, bool batched = false);

  void drop_unwanted(Sheet& sheet);
  /// `flags`, if not empty, marks more rows that have no weight.
  void drop_weightless(Sheet& sheet, std::vector<char> flags);
  /// Appends the weights and the frequencies, where given, to `values`.
  void drop_incomplete(Sheet& sheet, std::vector<Evaluated>& values);

  /// All three steps, for variables that are plain columns. Gives their values, as the last leaves
  /// them.
  std::vector<Evaluated> usable_columns(Sheet& sheet, const std::vector<Variable>& variables);

  /// The sheets' warnings, and its own.
  std::vector<Warning> finish();

  [[nodiscard]] Numbers frequency(Sheet& sheet) const;
  /// For missing values.
  [[nodiscard]] std::size_t dropped() const { return dropped_; }

 private:
  void check_left(const Sheet& sheet, std::string why);

  bool batched_;
  bool first_ = true;
  Variable weights_;
  Variable frequency_;
  std::optional<Syntax> where_;
  std::size_t dropped_ = 0;
  std::size_t kept_ = 0;
  MissingCounts missing_;
  std::vector<Warning> warnings_;
  /// What first left a batch empty.
  std::string emptied_;
};

/// In a model's order.
std::vector<std::string> occurring_levels(const Evaluated& factor);

}  // namespace expfam
