#include "table/stack.h"

#include <cmath>

#include "base/constants.h"
#include "table/column.h"

namespace expfam {

bool is_blank(const Column& column) {
  for (std::size_t row = 0; row < column.values.size(); ++row) {
    const double value = column.values[row];
    if (column.kind == ColumnKind::kNumber ? !std::isnan(value) : value >= 0) return false;
  }
  return true;
}

Column blank_like(const Column& column, std::size_t rows) {
  return {column.name,
          column.kind,
          std::vector<double>(rows, column.kind == ColumnKind::kNumber ? kNaN : kMissingCode),
          column.kind == ColumnKind::kBoolean ? boolean_levels() : std::vector<std::string>(),
          column.ordered,
          column.dated};
}

std::string kind_name(const Column& column) {
  constexpr std::array kNames{"numbers", "booleans", "text"};
  return column.dated ? "dates" : kNames[std::size_t(column.kind)];
}

void Stack::add(const Columns& batch) {
  if (batch.columns.empty()) return void(all_.rows += batch.rows);
  levels_.resize(batch.columns.size());
  for (std::size_t k = 0; k < batch.columns.size(); ++k) {
    Column more = batch.columns[k];
    if (all_.columns.size() == k) all_.columns.push_back(blank_like(more, 0));
    Column& column = all_.columns[k];
    if (column.kind == ColumnKind::kText &&
        more.kind == ColumnKind::kText)  // copied times are text
      column.dated = more.dated = column.dated && more.dated;
    if (column.kind != more.kind || column.dated != more.dated) {
      if (is_blank(column)) column = blank_like(more, all_.rows);
      if (is_blank(more)) more = blank_like(column, batch.rows);
      if (kind_name(column) != kind_name(more))
        refuse("column {} holds {} in some parts of the data, but {} in others", quote(more.name),
               kind_name(column), kind_name(more));
    }
    if (more.kind != ColumnKind::kText) {
      column.values.append(more.values);
      continue;
    }
    Levels& levels = levels_[k];
    column.ordered = column.ordered || more.ordered;
    levels.sorted = levels.sorted && std::ranges::is_sorted(more.levels);
    levels.rising = levels.rising &&
                    (more.levels.empty() || (more.ordered && by_value(more.levels) == more.levels));
    std::vector<std::int32_t> mapping;
    for (const std::string& level : more.levels) mapping.push_back(levels.names.intern(level));
    column.values.append(recode(more.values, mapping, levels.names.strings().size()));
  }
  all_.rows += batch.rows;
}

Columns Stack::columns() && {
  for (std::size_t k = 0; k < levels_.size(); ++k) {
    Column& column = all_.columns[k];
    if (column.kind != ColumnKind::kText) continue;
    column.levels = std::move(levels_[k].names).strings();
    if (column.ordered && levels_[k].rising) column = with_levels(column, by_value(column.levels));
    if (!column.ordered || levels_[k].rising || !levels_[k].sorted) continue;
    std::vector<std::string> sorted = column.levels;
    std::ranges::sort(sorted);
    column = with_levels(column, std::move(sorted));
  }
  return std::move(all_);
}

}  // namespace expfam
