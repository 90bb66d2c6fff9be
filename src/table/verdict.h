#pragma once

// The type of a text column that comes in batches, as all of its cells together would give it.

#include <map>

#include "table/typing.h"

namespace expfam {

struct ColumnVerdict {
  /// Types a batch.
  [[nodiscard]] Column apply(Column cells, const CellRules& rules) const;

  Reading reading;
  /// For numbers, cells that show how they are spelled. For text, its order, if it has one.
  std::vector<std::string> cells = {};
  /// A cell that looks like a plain number, but is another: 1.234 among decimal commas.
  std::string misleading = {};
};

class Jury {
 public:
  explicit Jury(Reading asked) : asked_(asked) {}

  void hear(const Column& cells, const CellRules& rules);
  /// The row of a `CellError` from this means nothing.
  [[nodiscard]] ColumnVerdict decide() const;

 private:
  Reading asked_;
  std::string name_;
  CellRules rules_;
  /// By their kind of spelling: some distinct cells, and the rows that each stands for.
  std::map<unsigned, std::map<std::string, double>> heard_;
};

}  // namespace expfam
