#include "design/sheet.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"
#include "linalg/products.h"
#include "table/column.h"

namespace expfam {
namespace {

/// Notes which levels occur. False if any value may be missing, infinite or undefined.
bool survey(Evaluated& evaluated) {
  const Value& value = evaluated.value;
  if (value.kind == ColumnKind::kNumber) {
    return surely_finite(value.values) && std::ranges::all_of(value.more_columns, surely_finite);
  }
  std::vector<std::int32_t> seen(value.levels.size() + 1);
  for_each_value<std::int32_t>(value.values,
                               [marks = seen.data() + 1](auto, auto code) { marks[code] = 1; });
  evaluated.present.assign(seen.begin() + 1, seen.end());
  return seen[0] == 0;
}

bool is_missing(ColumnKind kind, double value) {
  return kind == ColumnKind::kNumber ? std::isnan(value) && !is_undefined(value) : value < 0;
}

}  // namespace

std::vector<std::size_t> KeptRows::drop(std::span<const char> flags) {
  std::vector<std::size_t> kept;
  kept.reserve(size_);
  for (std::size_t row = 0; row < size_; ++row) {
    if (flags[row] == 0) kept.push_back(row);
  }
  std::vector<std::size_t> sources(kept.size());
  std::ranges::transform(kept, sources.begin(), [this](std::size_t row) { return source(row); });
  sources_ = std::move(sources);
  size_ = kept.size();
  return kept;
}

bool surely_finite(const Numbers& numbers) {
  if (numbers.integral()) return true;
  std::array<double, kBlockRows> scratch;
  for (std::size_t first = 0; first < numbers.size(); first += kBlockRows) {
    const std::size_t count = std::min(kBlockRows, numbers.size() - first);
    const double* block = numbers.view(first, count, scratch.data());
    if (!std::isfinite(dot({block, count}, block))) return false;
  }
  return true;
}

Sheet::Sheet(Columns columns, bool training, const Control& control)
    : scope_{.rows = columns.rows, .training = training, .control = control},
      rows_(columns.rows, columns.first) {
  for (Column& column : columns.columns) {
    std::string name = column.name;
    scope_.columns.emplace(std::move(name), std::move(column));
  }
}

void Sheet::drop_rows(std::span<const char> flags) {
  if (std::ranges::count(flags, 0) == std::ssize(flags)) return;
  const std::vector<std::size_t> kept = rows_.drop(flags);
  for (auto& [name, column] : scope_.columns) column.values = column.values.take(kept);
  scope_.rows = kept.size();
}

void Sheet::flag_missing(const Variable& variable, const Value& value, std::span<char> flags) {
  std::vector<std::size_t> rows;
  for (std::size_t j = 0; j < value.width(); ++j) {
    for_each_value<double>(value.column(j), [&](std::size_t row, double cell) {
      if (is_missing(value.kind, cell)) rows.push_back(row);
    });
  }
  std::ranges::sort(rows);
  rows.erase(std::ranges::unique(rows).begin(), rows.end());
  for (const std::size_t row : rows) flags[row] = 1;

  const auto note = [this](const std::string& name, std::size_t count) {
    if (count > 0) missing_[name] = std::max(missing_[name], count);
  };
  std::vector<char> explained(rows.size());
  for_each_name(variable.node, [&](const Node& name, const Node* /*parent*/) {
    const auto found = scope_.columns.find(name.text);
    if (found == scope_.columns.end()) return;
    std::size_t count = 0;
    for_each_value<double>(found->second.values.take(rows), [&](std::size_t k, double cell) {
      if (!is_missing(found->second.kind, cell)) return;
      explained[k] = 1;
      ++count;
    });
    note(name.text, count);
  });
  note(variable.label, std::ranges::count(explained, 0));  // such as those outside cut()'s breaks
}

std::string to_text(const MissingCounts& counts) {
  std::string text;
  for (const auto& [name, count] : counts) {
    text += compose("{}{} in {}", text.empty() ? "" : ", ", count, quote(name));
  }
  return text;
}

void Sheet::check_columns(std::span<const Evaluated> values) const {
  for (const Evaluated& evaluated : values) {
    if (evaluated.variable->node.kind == Node::Kind::kName) continue;  // `complete` will see it
    for_each_name(evaluated.variable->node, [&](const Node& name, const Node* /*parent*/) {
      const auto found = scope_.columns.find(name.text);
      if (found == scope_.columns.end() || surely_finite(found->second.values)) return;
      for_each_value<double>(found->second.values, [&](std::size_t row, double cell) {
        if (std::isinf(cell)) refuse_value({name, name.text}, row, cell);
      });
    });
  }
}

void Sheet::refuse_value(const Variable& variable, std::size_t row, double value) const {
  const std::size_t number = rows_.source(row) + 1;
  if (variable.node.kind == Node::Kind::kName) {
    refuse("column {} is infinite in row {}", quote(variable.node.text), number);
  }
  std::string cells;
  for_each_name(variable.node, [&](const Node& name, const Node* /*parent*/) {
    const auto found = scope_.columns.find(name.text);
    if (found == scope_.columns.end() || found->second.kind != ColumnKind::kNumber) return;
    cells += compose("{} column {} is {}", cells.empty() ? ", where" : " and", quote(name.text),
                     found->second.values[row]);
  });
  refuse("{} is {} in row {}{}", quote(variable.label),
         std::isinf(value) ? "infinite" : "undefined", number, cells);
}

bool Sheet::complete_if_finite(std::span<Evaluated> values) const {
  check_columns(values);
  return std::ranges::all_of(
      values, [](Evaluated& one) { return one.value.kind == ColumnKind::kNumber || survey(one); });
}

void Sheet::complete(std::span<Evaluated> values) {
  check_columns(values);
  std::vector<char> clean(values.size());
  const auto for_each = [&](const ChunkTask& task) {
    for_each_chunk(for_rows(scope_.control, rows_.size()), "preparing", values.size(), task);
  };
  for_each([&](std::size_t k, auto) { clean[k] = survey(values[k]) ? 1 : 0; });
  if (std::ranges::count(clean, 0) == 0) return;

  std::vector<char> flags(rows_.size());
  for (std::size_t k = 0; k < values.size(); ++k) {
    if (clean[k] == 0) flag_missing(*values[k].variable, values[k].value, flags);
  }
  for (std::size_t k = 0; k < values.size(); ++k) {
    for (std::size_t j = 0; j < values[k].value.width() && clean[k] == 0; ++j) {
      for_each_value<double>(values[k].value.column(j), [&](std::size_t row, double cell) {
        if (std::isinf(cell) ? flags[row] == 0 || values[k].variable->node.kind == Node::Kind::kName
                             : std::isnan(cell) && flags[row] == 0) {
          refuse_value(*values[k].variable, row, cell);
        }
      });
    }
  }
  const std::vector<std::size_t> kept = rows_.drop(flags);
  scope_.columns.clear();
  for_each([&](std::size_t k, auto) {
    Value& value = values[k].value;
    value.values = value.values.take(kept);
    for (Numbers& column : value.more_columns) column = column.take(kept);
    survey(values[k]);
  });
}

}  // namespace expfam
