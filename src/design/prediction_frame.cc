// New rows, encoded as those of a fit were.

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include "base/text.h"
#include "design/frame.h"
#include "design/requests.h"
#include "table/column.h"

namespace expfam {
namespace {

/// The data's column for one of the model's inputs, whose name may differ in letter case only.
std::string spelling_in(std::span<const std::string> names, const std::string& input,
                        const std::map<std::string, InputType>& inputs) {
  const auto alike = [&](const std::string& name) { return lower_case(name) == lower_case(input); };
  if (std::ranges::find(names, input) != names.end() || std::ranges::count_if(names, alike) != 1)
    return input;
  const std::string& name = *std::ranges::find_if(names, alike);
  return inputs.contains(name) ? input : name;
}

/// Dates and plain numbers are both read as numbers, but neither can stand in for the other.
void check_dates(const Column& column, InputType fitted) {
  if (type_of(column) == fitted) return;
  for_each_value<double>(column.values, [&](std::size_t /*row*/, double value) {
    if (std::isnan(value)) return;
    refuse("column {} holds {} here, but held {} in the fit", quote(column.name),
           column.dated ? "dates" : "plain numbers", column.dated ? "plain numbers" : "dates");
  });
}

/// Gives a factor the model's levels, dealing with any others as asked.
void match_levels(Evaluated& factor, const Shape& shape, Unseen unseen, Scope& scope) {
  Value& value = factor.value;
  std::vector<std::int32_t> positions = positions_in(shape.levels, value.levels);
  if (std::ranges::count(positions, kMissingCode) == 0) return;
  std::set<std::string> strangers;
  std::size_t rows = 0;
  for_each_value<std::int32_t>(value.values, [&](std::size_t row, std::int32_t code) {
    if (code < 0 || positions[code] != kMissingCode) return;
    if (unseen == Unseen::kError) {
      refuse(
          "{} has the level {} in row {}, which the fit never saw. {} To go on, set --unseen to "
          "missing or reference",
          quote(factor.variable->label), quote(value.levels[code]), row + 1,
          suggest(value.levels[code], shape.levels));
    }
    strangers.insert(value.levels[code]);
    ++rows;
  });
  if (rows > 0) {
    scope.warnings.push_back(
        {"unseen_levels",
         compose("{} has levels that the fit never saw in {} ({}), taken as {}",
                 quote(factor.variable->label), count_of(rows, "row"),
                 list_of(std::vector(strangers.begin(), strangers.end())),
                 unseen == Unseen::kMissing ? "missing" : quote(shape.levels[0]))});
  }
  if (unseen == Unseen::kReference) std::ranges::replace(positions, kMissingCode, 0);
  value.values = recode(value.values, positions, shape.levels.size());
  value.levels = shape.levels;
}

}  // namespace

Unseen unseen_named(const std::string& name) {
  const std::vector<std::string> names{"error", "missing", "reference"};
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    refuse("unseen levels cannot be {}. {}", quote(name), suggest(name, names));
  }
  return static_cast<Unseen>(found - names.begin());
}

Warning rows_unpredicted(std::size_t rows, const MissingCounts& counts) {
  return {"missing", compose("no prediction for {} with missing values: {}", count_of(rows, "row"),
                             to_text(counts))};
}

Frame prediction_frame(const Data& data, const Encoding& encoding, Unseen unseen,
                       const Control& control) {
  constexpr std::array kReadings{Reading::kNumber, Reading::kBoolean, Reading::kText,
                                 Reading::kNumber};
  Requests requests(data.names());
  std::map<std::string, std::string> input_of;
  for (const auto& [input, type] : encoding.inputs) {
    std::string name = spelling_in(requests.names(), input, encoding.inputs);
    if (input_of.contains(name)) name = input;
    requests.add(name, kReadings[std::size_t(type)]);
    input_of[name] = input;
  }
  Columns columns = requests.read(data, control);
  for (Column& column : columns.columns) column.name = input_of.at(column.name);
  Sheet sheet(std::move(columns), false, control);
  sheet.scope().constants = encoding.constants;
  for (const auto& [name, type] : encoding.inputs) {
    check_dates(sheet.scope().columns.at(name), type);
  }

  std::vector<Evaluated> values = evaluate_predictors(encoding.formula, sheet);
  for (std::size_t k = 0; k < encoding.shapes.size(); ++k) {
    const Shape& shape = encoding.shapes[k];
    if ((values[k].value.kind == ColumnKind::kNumber) != shape.levels.empty() ||
        values[k].value.width() != shape.width) {
      refuse("the saved model is damaged: {} is not what it describes",
             quote(values[k].variable->label));
    }
    match_levels(values[k], shape, unseen, sheet.scope());
  }
  sheet.complete(values);
  if (const std::size_t lost = sheet.rows().total() - sheet.rows().size(); lost > 0) {
    sheet.scope().warnings.push_back(rows_unpredicted(lost, sheet.missing()));
  }
  Frame frame;
  assemble_frame(encoding, values, sheet, frame);
  return frame;
}

}  // namespace expfam
