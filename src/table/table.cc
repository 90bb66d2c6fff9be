#include "base/text.h"
#include "expfam/data.h"
#include "table/column.h"
#include "table/interner.h"

namespace expfam {

Table& Table::add(std::string name, std::vector<double> numbers) {
  return add({std::move(name), ColumnKind::kNumber, std::move(numbers)});
}

Table& Table::add_text(std::string name, const std::vector<std::string>& text) {
  Interner levels;
  std::vector<std::int32_t> codes;
  codes.reserve(text.size());
  for (const std::string& cell : text) {
    codes.push_back(cell.empty() ? kMissingCode : levels.intern(cell));
  }
  return add({std::move(name), ColumnKind::kText, std::move(codes), std::move(levels).strings()});
}

Table& Table::add(Column column) {
  if (!columns_.empty() && column.values.size() != columns_.front().values.size()) {
    refuse("column {} has {}, but {} has {}", quote(column.name),
           count_of(column.values.size(), "row"), quote(columns_.front().name),
           columns_.front().values.size());
  }
  if (column.kind == ColumnKind::kBoolean) column.levels = boolean_levels();
  if (column.kind != ColumnKind::kNumber) {
    for_each_value<double>(column.values, [&](std::size_t row, double code) {
      if (code >= kMissingCode && code < static_cast<double>(column.levels.size())) return;
      refuse("column {} has the code {} in row {}, but {}", quote(column.name), code, row + 1,
             count_of(column.levels.size(), "level"));
    });
  }
  columns_.push_back(std::move(column));
  return *this;
}

std::vector<std::string> Table::names() const {
  std::vector<std::string> names;
  names.reserve(columns_.size());
  for (const Column& column : columns_) names.push_back(column.name);
  return names;
}

Columns Table::read(std::span<const ColumnRequest> requests, const Control& /*control*/) const {
  Columns result{columns_.empty() ? 0 : columns_.front().values.size()};
  for (const ColumnRequest& request : requests) {
    result.columns.push_back(conform(columns_[request.index], request.reading));
  }
  return result;
}

}  // namespace expfam
