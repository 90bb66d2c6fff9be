// The steps that fitting and predicting share.

#include "design/frame.h"

#include "base/text.h"
#include "table/column.h"

namespace expfam {

Numbers as_numbers(const Value& value, const Variable& variable, std::string_view role) {
  if (value.kind == ColumnKind::kText || value.width() > 1) {
    refuse("{} must be one column of numbers to serve as {}", quote(variable.label), role);
  }
  return conform(value, Reading::kNumber).values;
}

std::vector<Evaluated> evaluate_predictors(const Formula& formula, Sheet& sheet) {
  std::vector<Evaluated> values;
  for (const std::vector<Variable>* group : {&formula.variables, &formula.offsets}) {
    for (const Variable& variable : *group) {
      values.push_back({&variable, evaluate(variable.node, formula.syntax, sheet.scope())});
    }
  }
  return values;
}

Numbers sum_offsets(const Formula& formula, std::span<const Evaluated> values) {
  Numbers total;
  for (const Evaluated& part : values.subspan(formula.variables.size(), formula.offsets.size())) {
    const Numbers offset = as_numbers(part.value, *part.variable, "an offset");
    if (total.empty()) {
      total = offset;
      continue;
    }
    std::vector<double> sum(offset.size());
    total.copy(0, sum.size(), sum.data());
    for_each_value<double>(offset, [&](std::size_t row, double value) { sum[row] += value; });
    total = std::move(sum);
  }
  return total;
}

void assemble_frame(const Encoding& encoding, std::span<Evaluated> values, Sheet& sheet,
                    Frame& frame) {
  std::vector<Encoded> variables;
  for (std::size_t k = 0; k < encoding.shapes.size(); ++k) {
    Value& value = values[k].value;
    const std::vector<std::string>& levels = encoding.shapes[k].levels;
    // Codes stay in place, unless levels that the model lacks would swell its tables.
    if (value.levels.size() > levels.size() + (levels.size() / 8)) {
      value = {with_levels(value, levels)};
    }
    variables.push_back({value, positions_in(levels, value.levels)});
  }
  frame.rows = sheet.rows();
  frame.design = assemble(encoding, variables, frame.rows.size());
  frame.offset = sum_offsets(encoding.formula, values);
  frame.warnings = sheet.scope().warnings;
  frame.variables = std::move(variables);
}

}  // namespace expfam
