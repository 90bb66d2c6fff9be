#include "design/inputs.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.h"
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

}  // namespace

Inputs::Inputs(const Data& data, const std::map<std::string, InputType>& types)
    : requests(data.names()), data_(data), types_(types) {
  constexpr std::array kReadings{Reading::kNumber, Reading::kBoolean, Reading::kText,
                                 Reading::kNumber};
  for (const auto& [input, type] : types) {
    std::string name = spelling_in(requests.names(), input, types);
    if (input_of_.contains(name)) name = input;
    requests.add(name, kReadings[std::size_t(type)]);
    input_of_[name] = input;
  }
}

Sheet Inputs::read(const Constants& constants, const Control& control) {
  Columns columns = requests.read(data_, control);
  for (std::size_t k = columns.columns.size(); k-- > 0;) {
    const auto found = input_of_.find(columns.columns[k].name);
    if (found == input_of_.end() || found->first == found->second) continue;
    columns.columns.push_back(Column(columns.columns[k]));
    columns.columns.back().name = found->second;
  }
  Sheet sheet(std::move(columns), false, control);
  sheet.scope().constants = constants;
  for (const auto& [name, type] : types_) check_dates(sheet.scope().columns.at(name), type);
  return sheet;
}

std::map<std::string, InputType> input_types(const std::vector<Coordinate>& columns) {
  std::map<std::string, InputType> types;
  for (const auto& [name, levels, dated] : columns) {
    types[name] = dated                        ? InputType::kDate
                  : levels.empty()             ? InputType::kNumber
                  : levels == boolean_levels() ? InputType::kBoolean
                                               : InputType::kText;
  }
  return types;
}

}  // namespace expfam
