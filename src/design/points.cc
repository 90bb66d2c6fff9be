#include "design/points.h"

#include <algorithm>

#include "design/row_filter.h"

namespace expfam {

PointFrame point_frame(const Data& data, const std::vector<std::string>& columns,
                       const FrameOptions& options, const Control& control) {
  if (columns.empty()) refuse("name at least one column");
  Requests requests(data.names());
  std::vector<Variable> variables;
  for (const std::string& name : columns) {
    if (std::ranges::count(columns, name) > 1) refuse("column {} is named twice", quote(name));
    requests.add(name, Reading::kAutomatic);
    variables.push_back({{.text = name}, name});
  }
  RowFilter filter(options, requests);
  Sheet sheet(requests.read(data, control), true, control);
  const std::vector<Evaluated> values = filter.usable_columns(sheet, variables);

  PointFrame frame{.rows = sheet.rows(), .dropped = filter.dropped(), .warnings = filter.finish()};
  const std::size_t width = columns.size();
  frame.values.resize(frame.rows.size() * width);
  for (std::size_t j = 0; j < width; ++j) {
    Column column = values[j].value;
    if (column.kind == ColumnKind::kText && width > 1)
      refuse("column {} is text, but the coordinates of a point are numbers", quote(columns[j]));
    if (column.dated)
      frame.warnings.push_back(
          {"days", compose("{} has dates or times, which count in days", quote(columns[j]))});
    if (column.kind != ColumnKind::kNumber && width == 1) {
      frame.levels = occurring_levels(values[j]);
      column = with_levels(column, frame.levels);
    }
    for_each_value<double>(column.values, [&](std::size_t row, double value) {
      frame.values[(row * width) + j] = value;
    });
  }
  if (!options.frequency.empty()) {
    frame.frequency.resize(frame.rows.size());
    values.back().value.values.copy(0, frame.rows.size(), frame.frequency.data());
  }
  return frame;
}

}  // namespace expfam
