#include "table/column.h"

#include <bit>
#include <cmath>
#include <numeric>

#include "base/buffer.h"
#include "base/constants.h"
#include "base/text.h"
#include "table/interner.h"
#include "table/spelling.h"
#include "table/typing.h"

namespace expfam {
namespace {

template <class Out, class In>
Numbers look_up(const Numbers& codes, std::span<const In> table, Out missing) {
  Buffer<Out> result(codes.size());
  for_each_value<std::int32_t>(codes, [out = result.data(), table, missing](auto row, auto code) {
    out[row] = code < 0 ? missing : static_cast<Out>(table[code]);
  });
  return result;
}

}  // namespace

Numbers recode(const Numbers& codes, std::span<const std::int32_t> mapping, std::size_t levels) {
  if (levels <= INT8_MAX) return look_up<std::int8_t>(codes, mapping, kMissingCode);
  if (levels <= INT16_MAX) return look_up<std::int16_t>(codes, mapping, kMissingCode);
  return look_up<std::int32_t>(codes, mapping, kMissingCode);
}

Numbers narrowed(const Numbers& codes, std::size_t levels) {
  if (levels > INT16_MAX) return codes;
  std::vector<std::int32_t> same(levels);
  std::iota(same.begin(), same.end(), 0);
  return recode(codes, same, levels);
}

Numbers decode(const Numbers& codes, std::span<const double> numbers) {
  return look_up<double>(codes, numbers, kNaN);
}

Column label_numbers(Column column, std::string (*label)(double)) {
  Interner distinct;
  std::vector<double> values;
  Buffer<std::int32_t> codes(column.values.size());
  for_each_value<double>(column.values, [&](std::size_t row, double value) {
    const auto bytes = std::bit_cast<std::array<char, sizeof value>>(value);
    codes[row] = std::isnan(value) ? kMissingCode : distinct.intern({bytes.data(), bytes.size()});
    if (std::cmp_equal(codes[row], values.size())) values.push_back(value);
  });

  std::vector<std::int32_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::int32_t code) { return values[code]; });
  std::vector<std::int32_t> mapping(values.size());
  Interner labels;
  for (const std::int32_t code : order) mapping[code] = labels.intern(label(values[code]));
  return {std::move(column.name), ColumnKind::kText,
          recode(std::move(codes), mapping, values.size()), std::move(labels).strings(), true};
}

std::vector<std::int32_t> positions_in(std::span<const std::string> levels,
                                       std::span<const std::string> labels) {
  Interner known;
  for (const std::string& level : levels) known.intern(level);
  std::vector<std::int32_t> positions;
  positions.reserve(labels.size());
  for (const std::string& label : labels) {
    const std::int32_t position = known.intern(label);
    positions.push_back(position < std::ssize(levels) ? position : kMissingCode);
  }
  return positions;
}

Column with_levels(const Column& column, std::vector<std::string> levels) {
  Numbers codes = levels == column.levels
                      ? column.values
                      : recode(column.values, positions_in(levels, column.levels), levels.size());
  return {column.name, ColumnKind::kText, std::move(codes), std::move(levels), true};
}

std::vector<std::string> by_value(std::span<const std::string> levels) {
  std::vector<std::pair<double, std::string>> valued;
  for (const std::string& level : levels) {
    const std::optional<double> value = parse_number(level, '.');
    if (!value) return {};
    valued.emplace_back(*value, level);
  }
  std::ranges::sort(valued, [](const auto& a, const auto& b) {  // digits tell long integers apart
    return a.first == b.first && a.first < 0 ? a > b : a < b;
  });
  std::vector<std::string> sorted;
  for (auto& [value, level] : valued) sorted.push_back(std::move(level));
  return sorted;
}

Column conform(Column column, Reading reading) {
  const bool wants_number = reading == Reading::kNumber;
  const bool wants_boolean = reading == Reading::kBoolean;
  if (column.kind == ColumnKind::kNumber && (wants_boolean || reading == Reading::kText)) {
    const auto label = column.dated ? date_label : number_label;
    column = label_numbers(std::move(column), label);
  }
  if (column.kind == ColumnKind::kText && (wants_number || wants_boolean)) {
    return type_cells(std::move(column), reading, {});
  }
  if (column.kind == ColumnKind::kBoolean && wants_number) {
    return {column.name, ColumnKind::kNumber, decode(column.values, std::array{0.0, 1.0})};
  }
  if (reading == Reading::kText) column.kind = ColumnKind::kText;
  return column;
}

std::size_t find_column(std::span<const std::string> names, const std::string& name) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) refuse("there is no column {}. {}", quote(name), suggest(name, names));
  if (const auto again = std::find(found + 1, names.end(), name); again != names.end()) {
    refuse("columns {} and {} are both named {}; rename one", found - names.begin() + 1,
           again - names.begin() + 1, quote(name));
  }
  return found - names.begin();
}

}  // namespace expfam
