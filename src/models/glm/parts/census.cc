#include "models/glm/parts/census.h"

namespace expfam {
namespace {

/// With so many rows of each level, the sample gives even a rare one a good start.
constexpr std::size_t kRowsOfLevel = 300;

bool may_learn(const Node& node) {
  constexpr std::array kLearners{"scale", "poly", "bs", "ns", "cut"};
  return std::ranges::any_of(kLearners, [&](const char* name) { return node.is_call(name); }) ||
         std::ranges::any_of(node.arguments, may_learn);
}

void evaluate_all(FormulaRows& rows) {
  evaluate_predictors(rows.formula, rows.sheet);
  evaluate(rows.formula.response.node, rows.formula.syntax, rows.sheet.scope());
}

void count_sampled(const Part& part, const FrameOptions& options, Census& census) {
  std::vector<Census::Unit> units;
  const std::vector<std::int32_t> codes =
      code_units(column_named(part.columns, options.strata),
                 column_named(part.columns, options.cluster), part.columns.rows, units);
  Vector counts(units.size() + 1);
  for (const std::int32_t code : codes) ++counts[code + 1];
  for (std::size_t k = 0; k < units.size(); ++k) census.sampled[units[k]] = counts[k + 1];
}

/// The columns as they were read, on the rows that are left.
Columns rows_left(const Columns& read, const KeptRows& kept) {
  Columns left{kept.size(), read.columns};
  if (kept.size() == read.rows) return left;
  std::vector<std::size_t> places(kept.size());
  for (std::size_t row = 0; row < places.size(); ++row) places[row] = kept.place(row);
  for (Column& column : left.columns) column.values = column.values.take(places);
  return left;
}

}  // namespace

Probed ProbeQuestion::answer(const Part& part) const {
  const std::unique_ptr<FormulaRows> rows = plan.rows();
  if (!rows->select(part.columns, part.control)) return {};
  Scope& scope = rows->sheet.scope();
  scope.prober = [&](const Numbers& x, const Probe& /*own*/) -> Probed {
    throw probe_rows(x, scope.frequency, probe);
  };
  try {
    evaluate_all(*rows);
  } catch (const Probed& found) {
    return found;
  }
  return {};
}

Census CensusQuestion::answer(const Part& part) const {
  Census census{part.columns.rows};
  const std::unique_ptr<FormulaRows> rows = plan.rows();
  if (plan.frame.survey) count_sampled(part, plan.frame, census);
  rows->select(part.columns, part.control);
  const bool any = rows->evaluate();
  census.losses = rows->filter.losses();
  if (!any) return census;

  const KeptRows kept = rows->sheet.rows();
  Columns left = rows_left(part.columns, kept);
  census.rules.size = sample_size;
  const auto add_labels = [&](const Column& labels, std::size_t quota) {
    left.columns.push_back(conform(labels, Reading::kText));
    left.columns.back().ordered = false;
    census.rules.quotas.push_back(quota);
  };
  for (std::size_t k = 0; k < rows->formula.variables.size(); ++k) {
    if (rows->values[k].value.kind != ColumnKind::kNumber)
      add_labels(rows->values[k].value,
                 std::clamp<std::size_t>(sample_size / 100, 1, kRowsOfLevel));
  }
  const Value value = rows->response().value;
  const Regression regression = plan.regression();
  if (value.width() == 1 &&
      (value.kind != ColumnKind::kNumber || !plan.event.empty() || regression.has_classes())) {
    add_labels(value, 1);
  } else {
    Observations observations{.weights = rows->weights(),
                              .frequency = rows->frequency(),
                              .offset = sum_offsets(rows->formula, rows->values)};
    const Response response{value, rows->formula.response.label, kept};
    code_response(response, regression, plan.event, observations);
    census.response = sum_response(observations, regression, part.control);
    check_support(response, regression, observations, census.response->range);
  }
  census.digest = Digest::of(left, census.rules, part);

  if (plan.frame.survey)
    for_each_value<double>(rows->weights(), [&](auto, double weight) { census.weights += weight; });
  if (plan.frame.survey || !plan.frame.cluster.empty()) {
    std::vector<Census::Unit> units;
    code_units(rows->stratum(), rows->cluster(), kept.size(), units);
    census.used = {units.begin(), units.end()};
  }
  return census;
}

void CensusQuestion::merge(Census& total, Census more) {
  total.rows += more.rows;
  total.losses.add(more.losses);
  if (more.digest.rows > 0) {
    total.rules = more.rules;
    total.digest.add(std::move(more.digest), total.rules);
  }
  if (more.response)
    (total.response ? *total.response : total.response.emplace()).add(*more.response);
  total.weights += more.weights;
  total.used.merge(more.used);
  for (const auto& [unit, rows] : more.sampled) total.sampled[unit] += rows;
}

void learn_constants(const Data& data, FitPlan& plan, const Control& control) {
  const std::unique_ptr<FormulaRows> rows = plan.rows();
  const Formula& formula = rows->formula;
  if (!may_learn(formula.response.node) &&
      std::ranges::none_of(formula.variables, may_learn, &Variable::node) &&
      std::ranges::none_of(formula.offsets, may_learn, &Variable::node))
    return;
  // The functions run here, on columns of the right types, and put their questions to all the rows.
  rows->sheet = Sheet(rows->requests.read(*sample_of(data, 1000), control), true, control);
  if (rows->sheet.rows().size() == 0) return;
  Scope& scope = rows->sheet.scope();
  scope.partial = true;
  scope.prober = [&](const Numbers& /*x*/, const Probe& probe) {
    plan.constants = scope.constants;
    Probed found = ask(data, ProbeQuestion{plan, probe}, control);
    // If the filter leaves no row, the census says so.
    if (found.all.count == 0)
      static_cast<void>(ask(data, CensusQuestion{plan, 1}, control).losses.finish());
    return found;
  };
  evaluate_all(*rows);
  plan.constants = scope.constants;
}

}  // namespace expfam
