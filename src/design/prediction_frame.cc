// New rows, encoded as those of a fit were.

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "design/frame.h"
#include "design/inputs.h"
#include "design/points.h"
#include "design/row_filter.h"
#include "table/column.h"

namespace expfam {
namespace {

/// Gives a factor the model's levels, dealing with any others as asked.
void match_levels(Evaluated& factor, const Shape& shape, Unseen unseen, Sheet& sheet) {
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
          quote(factor.variable->label), quote(value.levels[code]), sheet.rows().source(row) + 1,
          suggest(value.levels[code], shape.levels));
    }
    strangers.insert(value.levels[code]);
    ++rows;
  });
  if (rows > 0) {
    sheet.scope().warnings.push_back(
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

std::vector<Evaluated> evaluate_as_fitted(const Encoding& encoding, Unseen unseen, Sheet& sheet) {
  std::vector<Evaluated> values = evaluate_predictors(encoding.formula, sheet);
  for (std::size_t k = 0; k < encoding.shapes.size(); ++k) {
    const Shape& shape = encoding.shapes[k];
    if ((values[k].value.kind == ColumnKind::kNumber) != shape.levels.empty() ||
        values[k].value.width() != shape.width) {
      refuse("the saved model is damaged: {} is not what it describes",
             quote(values[k].variable->label));
    }
    match_levels(values[k], shape, unseen, sheet);
  }
  return values;
}

void drop_unpredictable(std::span<Evaluated> values, Sheet& sheet) {
  sheet.complete(values);
  if (const std::size_t lost = sheet.rows().total() - sheet.rows().size(); lost > 0) {
    sheet.scope().warnings.push_back(rows_unpredicted(lost, sheet.missing()));
  }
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
                       const Control& control, const std::function<bool(const Frame&)>& accepts) {
  Inputs inputs(data, encoding.inputs);
  Sheet sheet = inputs.read(encoding.constants, control);
  std::vector<Evaluated> values = evaluate_as_fitted(encoding, unseen, sheet);
  Frame frame;
  if (accepts && sheet.complete_if_finite(values)) {
    assemble_frame(encoding, values, sheet, frame);
    if (accepts(frame)) return frame;
  }
  drop_unpredictable(values, sheet);
  assemble_frame(encoding, values, sheet, frame);
  return frame;
}

PointFrame points_as_fitted(const Data& data, const std::vector<Coordinate>& columns, Unseen unseen,
                            const Control& control) {
  const std::map<std::string, InputType> types = input_types(columns);
  std::vector<Variable> variables;
  for (const Coordinate& column : columns)
    variables.push_back({{.text = column.name}, column.name});
  Sheet sheet = Inputs(data, types).read({}, control);
  std::vector<Evaluated> values;
  for (std::size_t j = 0; j < columns.size(); ++j) {
    values.push_back({&variables[j], {sheet.scope().columns.at(columns[j].name)}});
    match_levels(values[j], {columns[j].levels}, unseen, sheet);
  }
  drop_unpredictable(values, sheet);
  PointFrame frame{.rows = sheet.rows(), .columns = columns, .warnings = sheet.scope().warnings};
  for (std::size_t j = 0; j < columns.size(); ++j) {
    const Column& column = values[j].value;
    frame.apart.push_back(
        columns[j].levels.empty() ? column.values : with_levels(column, columns[j].levels).values);
  }
  frame.join(control);
  return frame;
}

ScoringFrame scoring_frame(const Data& data, const Encoding& encoding, const FrameOptions& options,
                           bool needed, Unseen unseen, const Control& control) {
  const Formula& formula = encoding.formula;
  Inputs inputs(data, encoding.inputs);
  inputs.requests.settle();
  bool has_response = true;
  for_each_name(formula.response.node, [&](const Node& name, const Node* /*parent*/) {
    has_response =
        has_response && (needed || std::ranges::count(inputs.requests.names(), name.text) > 0);
  });
  if (has_response) inputs.requests.add(formula.response.node, formula.syntax);
  const Variable group{{.text = options.cluster}, options.cluster};
  if (!group.label.empty()) inputs.requests.add(group.label, Reading::kLabels);
  RowFilter filter(options, inputs.requests);
  Sheet sheet = inputs.read(encoding.constants, control);
  Scope& scope = sheet.scope();
  ScoringFrame frame;
  for (const auto& [name, type] : encoding.inputs) frame.inputs.push_back(scope.columns.at(name));
  scope.constants.clear();
  scope.training = true;  // a filter learns its own constants
  filter.drop_unwanted(sheet);
  scope.training = false;
  scope.constants = encoding.constants;
  filter.drop_weightless(sheet, {});

  std::vector<Evaluated> values = evaluate_as_fitted(encoding, unseen, sheet);
  const std::size_t response = values.size();
  if (has_response) {
    // The fit did not keep what a function of the response learnt.
    Scope own = scope;
    own.training = true;
    own.constants.clear();
    values.push_back({&formula.response, evaluate(formula.response.node, formula.syntax, own)});
    if (needed && !own.constants.empty()) {
      refuse(
          "the response {} depends on the rows of the fit, so it cannot be had for others; make it "
          "a column",
          quote(formula.response.label));
    }
  }
  if (!group.label.empty()) values.push_back({&group, {scope.columns.at(group.label)}});
  const std::size_t weights = values.size();
  filter.drop_incomplete(sheet, values);
  frame.dropped = filter.losses().dropped;
  scope.warnings = filter.losses().finish();
  if (has_response) frame.response = values[response].value;
  if (!group.label.empty()) frame.groups = values[weights - 1].value;
  if (!options.weights.empty()) frame.weights = values[weights].value.values;
  if (!options.frequency.empty()) frame.frequency = values.back().value.values;
  assemble_frame(encoding, values, sheet, frame);
  return frame;
}

}  // namespace expfam
