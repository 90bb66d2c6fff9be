#include "table/verdict.h"

#include <cmath>

#include "table/column.h"
#include "table/spelling.h"

namespace expfam {

Column ColumnVerdict::apply(Column batch, const CellRules& rules) const {
  if (reading == Reading::kText) return cells.empty() ? batch : with_levels(batch, cells);
  batch.levels.insert(batch.levels.end(), cells.begin(), cells.end());
  return type_cells(std::move(batch), reading, rules);
}

void Jury::hear(const Column& cells, const CellRules& rules) {
  constexpr std::size_t kMostOfKind = 2000;
  name_ = cells.name;
  rules_ = rules;
  std::vector<double> counts(cells.levels.size());
  for_each_value<std::int32_t>(cells.values, [&](auto, std::int32_t code) {
    if (code >= 0) ++counts[code];
  });
  for (std::size_t code = 0; code < counts.size(); ++code) {
    const std::string& cell = cells.levels[code];
    std::map<std::string, double>& alike = heard_[spelling_kind(cell)];
    // Labels are all kept, since two of them may be one number.
    const bool room =
        asked_ == Reading::kLabels || alike.size() < kMostOfKind || alike.contains(cell);
    (room ? alike[cell] : alike.begin()->second) += counts[code];
  }
}

ColumnVerdict Jury::decide() const {
  constexpr double kMostRows = 1e6;
  double total = 0;
  for (const auto& [kind, alike] : heard_) {
    for (const auto& [cell, count] : alike) total += count;
  }
  Column all{name_, ColumnKind::kText};
  std::vector<std::int32_t> codes;
  ColumnVerdict numbers{Reading::kNumber};
  for (const auto& [kind, alike] : heard_) {
    if ((kind & kReadable) != 0) numbers.cells.push_back(alike.begin()->first);
    for (const auto& [cell, count] : alike) {
      codes.insert(codes.end(), std::size_t(std::ceil(count * std::min(1.0, kMostRows / total))),
                   std::int32_t(all.levels.size()));
      all.levels.push_back(cell);
    }
  }
  all.values = std::move(codes);
  Column typed = type_cells(all, asked_, rules_);
  if (typed.kind == ColumnKind::kBoolean) return {Reading::kBoolean};
  if (typed.kind == ColumnKind::kText)
    return {Reading::kText, typed.ordered ? std::move(typed.levels) : std::vector<std::string>()};
  for_each_value<std::int32_t>(all.values, [&](std::size_t row, std::int32_t code) {
    const std::optional<double> plain = parse_number(all.levels[code], rules_.decimal());
    if (plain && *plain != typed.values[row] && !std::isnan(*plain))
      numbers.misleading = all.levels[code];
  });
  return numbers;
}

}  // namespace expfam
