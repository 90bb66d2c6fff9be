#include "design/points.h"

#include <algorithm>
#include <numeric>
#include <set>

namespace expfam {
namespace {

void expand_dot(std::vector<std::string>& columns, const std::vector<std::string>& names,
                const std::string& frequency) {
  const auto dot = std::ranges::find(columns, ".");
  if (dot == columns.end() || std::ranges::count(names, ".") > 0) return;
  std::vector<std::string> others;
  std::ranges::copy_if(names, std::back_inserter(others), [&](const std::string& name) {
    return dot_takes(name) && name != frequency && std::ranges::count(columns, name) == 0;
  });
  columns.insert(columns.erase(dot), others.begin(), others.end());
}

std::vector<Variable> requested(std::vector<std::string> columns, const std::string& frequency,
                                Requests& requests) {
  expand_dot(columns, requests.names(), frequency);
  if (columns.empty()) refuse("name at least one column");
  std::vector<Variable> variables;
  std::set<std::string> named;
  for (const std::string& name : columns) {
    requests.add(name, Reading::kAutomatic);
    if (!named.insert(name).second) refuse("column {} is named twice", quote(name));
    variables.push_back({{.text = name}, name});
  }
  return variables;
}

void interleave(std::span<const Numbers> columns, std::size_t first, std::size_t count,
                double* points) {
  constexpr std::size_t kRun = 256;
  const std::size_t width = columns.size();
  std::array<double, kRun> scratch;
  for (std::size_t done = 0; done < count; done += kRun) {
    const std::size_t run = std::min(kRun, count - done);
    for (std::size_t j = 0; j < width; ++j) {
      const double* from = columns[j].view(first + done, run, scratch.data());
      for (std::size_t i = 0; i < run; ++i) points[((done + i) * width) + j] = from[i];
    }
  }
}

}  // namespace

void PointFrame::join(const Control& control) {
  if (apart.empty()) return;
  values.resize(rows.size() * apart.size());
  for_each_block(control, rows.size(), [&](std::size_t first, std::size_t count) {
    interleave(apart, first, count, &values[first * apart.size()]);
  });
  apart.clear();
}

Sample PointFrame::part(std::size_t first, std::size_t count, Buffer<double>& scratch) const {
  if (apart.empty()) return sample().part(first, count);
  scratch.resize(count * apart.size());
  interleave(apart, first, count, scratch.data());
  return {scratch.data(), count, apart.size(), frequency.empty() ? nullptr : &frequency[first]};
}

double PointFrame::count() const {
  return frequency.empty() ? double(rows.size()) : std::reduce(frequency.begin(), frequency.end());
}

std::vector<std::string> PointFrame::names() const {
  std::vector<std::string> all(columns.size());
  std::ranges::transform(columns, all.begin(), &Coordinate::name);
  return all;
}

std::string PointFrame::cell(std::size_t row, std::size_t column) const {
  Buffer<double> scratch;
  const double value = part(row, 1, scratch).points[column];
  const std::vector<std::string>& levels = columns[column].levels;
  return levels.empty() ? compose("{}", value) : quote(levels[std::size_t(value)]);
}

void PointFrame::check_numbers(std::string_view why) const {
  for (const Coordinate& column : columns) {
    if (column.levels.empty() || column.levels == boolean_levels()) continue;
    refuse("column {} is text, such as {}, but {}", quote(column.name), quote(column.levels[0]),
           why);
  }
}

PointReader::PointReader(std::vector<std::string> names, std::vector<std::string> columns,
                         const FrameOptions& options, bool in_parts)
    : requests(std::move(names)),
      variables(requested(std::move(columns), options.frequency, requests)),
      filter(options, requests, in_parts) {}

void PointReader::read(Columns columns, const Control& control) {
  Sheet sheet(std::move(columns), true, control);
  values = filter.usable_columns(sheet, variables);
  rows = sheet.rows();
}

PointFrame PointReader::code(std::vector<Coordinate> coordinates) const {
  PointFrame frame{
      .rows = rows, .columns = std::move(coordinates), .dropped = filter.losses().dropped};
  for (std::size_t j = 0; j < variables.size(); ++j) {
    const Column& column = values[j].value;
    frame.apart.push_back(column.kind == ColumnKind::kNumber
                              ? column.values
                              : with_levels(column, frame.columns[j].levels).values);
  }
  if (values.size() > variables.size()) {
    frame.frequency.resize(rows.size());
    values.back().value.values.copy(0, rows.size(), frame.frequency.data());
  }
  return frame;
}

PointFrame point_columns(const Data& data, std::vector<std::string> columns,
                         const FrameOptions& options, const Control& control) {
  PointReader reader(data.names(), std::move(columns), options, false);
  reader.read(reader.requests.read(data, control), control);
  std::vector<Warning> warnings = reader.filter.losses().finish();
  std::vector<Coordinate> coordinates;
  for (const Evaluated& one : std::span(reader.values).first(reader.variables.size())) {
    const std::string& name = one.variable->label;
    if (one.value.dated)
      warnings.push_back(
          {"days", compose("{} has dates or times, which count in days", quote(name))});
    coordinates.push_back(
        {name,
         one.value.kind == ColumnKind::kNumber ? std::vector<std::string>() : occurring_levels(one),
         one.value.dated});
  }
  PointFrame frame = reader.code(std::move(coordinates));
  frame.warnings = std::move(warnings);
  return frame;
}

PointFrame point_frame(const Data& data, std::vector<std::string> columns,
                       const FrameOptions& options, const Control& control) {
  PointFrame frame = point_columns(data, std::move(columns), options, control);
  frame.join(control);
  return frame;
}

Table table_of(const Sample& sample, const std::vector<Coordinate>& columns) {
  Table table;
  for (std::size_t j = 0; j < sample.width; ++j) {
    table.add({.name = columns[j].name,
               .values = Numbers(sample.points + j, sample.size, std::ptrdiff_t(sample.width))});
  }
  return table;
}

PointFrame point_frame(const Sample& sample, FrameOptions options, const Control& control) {
  if (sample.width == 0) refuse("the points have no coordinates");
  PointFrame frame{.rows = KeptRows(sample.size), .borrowed = sample.points};
  for (std::size_t j = 0; j < sample.width; ++j)
    frame.columns.push_back({sample.width == 1 ? "x" : compose("x{}", j + 1)});
  if (sample.size > 0 && sample.weights == nullptr && options.where.empty() &&
      options.frequency.empty() &&
      surely_finite(Numbers(sample.points, sample.size * sample.width))) {
    return frame;
  }
  Table table = table_of(sample, frame.columns);
  if (sample.weights != nullptr)
    table.add(
        {.name = options.frequency = "frequency", .values = Numbers(sample.weights, sample.size)});
  return point_frame(table, frame.names(), options, control);
}

}  // namespace expfam
