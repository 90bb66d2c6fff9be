#include "design/formula_rows.h"

#include <algorithm>

namespace expfam {
namespace {

Formula requested(std::string text, const FrameOptions& options, Requests& requests) {
  std::vector<std::string> dot = requests.names();
  std::erase_if(dot, std::not_fn(dot_takes));
  for (const std::string& name :
       {options.weights, options.frequency, options.cluster, options.strata})
    std::erase(dot, name);
  Formula formula = parse_formula(std::move(text), dot);
  requests.add(formula.response.node, formula.syntax);
  for (const Variable& variable : formula.variables) requests.add(variable.node, formula.syntax);
  for (const Variable& offset : formula.offsets) requests.add(offset.node, formula.syntax);
  for (const Variable& removed : formula.removed) requests.check(removed.node, formula.syntax);
  for (const std::string& name : {options.cluster, options.strata}) {
    if (!name.empty()) requests.add(name, Reading::kLabels);
  }
  return formula;
}

Value value_of(const std::vector<Evaluated>& values, const Variable& variable) {
  const auto found = std::ranges::find(values, &variable, &Evaluated::variable);
  return found == values.end() ? Value() : found->value;
}

}  // namespace

FormulaRows::FormulaRows(std::vector<std::string> names, std::string text, FrameOptions chosen,
                         bool in_parts)
    : options(std::move(chosen)),
      requests(std::move(names)),
      formula(requested(std::move(text), options, requests)),
      filter(options, requests, in_parts),
      in_parts_(in_parts),
      cluster_{{.text = options.cluster}, options.cluster},
      stratum_{{.text = options.strata}, options.strata} {}

bool FormulaRows::select(Columns columns, const Control& control) {
  sheet = Sheet(std::move(columns), true, control);
  Scope& scope = sheet.scope();
  scope.partial = in_parts_;
  filter.drop_unwanted(sheet);
  scope.constants = constants;
  if (sheet.rows().size() > 0) filter.drop_weightless(sheet, without_trials());
  scope.warnings.insert(scope.warnings.end(), formula.warnings.begin(), formula.warnings.end());
  scope.frequency = filter.frequency(sheet);
  return sheet.rows().size() > 0;
}

bool FormulaRows::evaluate() {
  Scope& scope = sheet.scope();
  if (sheet.rows().size() > 0) {
    values = evaluate_predictors(formula, sheet);
    constants = scope.constants;
    values.push_back(
        {&formula.response, expfam::evaluate(formula.response.node, formula.syntax, scope)});
    for (const Variable* labels : {&cluster_, &stratum_}) {
      if (!labels->label.empty()) values.push_back({labels, {scope.columns.at(labels->label)}});
    }
  }
  for (const std::vector<Variable>* group : {&formula.variables, &formula.offsets}) {
    for (const Variable& variable : *group) {
      for_each_name(variable.node, [&](const Node& name, const Node* /*parent*/) {
        const auto found = scope.columns.find(name.text);
        if (found != scope.columns.end()) inputs[name.text] = type_of(found->second);
      });
    }
  }
  filter.drop_incomplete(sheet, values);
  return sheet.rows().size() > 0;
}

Numbers FormulaRows::weights() const {
  if (options.weights.empty()) return {};
  return values[values.size() - (options.frequency.empty() ? 1 : 2)].value.values;
}

Numbers FormulaRows::frequency() const {
  return options.frequency.empty() ? Numbers() : values.back().value.values;
}

Column FormulaRows::cluster() const { return value_of(values, cluster_); }
Column FormulaRows::stratum() const { return value_of(values, stratum_); }

Column column_named(const Columns& columns, const std::string& name) {
  return name.empty() ? Column() : *std::ranges::find(columns.columns, name, &Column::name);
}

std::vector<char> FormulaRows::without_trials() {
  if (!formula.response.node.is_call("cbind")) return {};
  std::vector<char> flags(sheet.rows().size(), 1);
  const Value counts = expfam::evaluate(formula.response.node, formula.syntax, sheet.scope());
  for (std::size_t k = 0; k < counts.width(); ++k) {
    for_each_value<double>(counts.column(k), [&](std::size_t row, double count) {
      if (count != 0) flags[row] = 0;
    });
  }
  return flags;
}

}  // namespace expfam
