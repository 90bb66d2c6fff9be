// The rows and the encoding of a fit.

#include <algorithm>
#include <map>
#include <memory>

#include "base/text.h"
#include "design/frame.h"
#include "design/row_filter.h"
#include "table/column.h"
#include "table/spelling.h"

namespace expfam {
namespace {

class Trainer {
 public:
  Trainer(const Data& data, std::string formula, const FrameOptions& options,
          const Control& control)
      : options_(options), sheet_(read(data, std::move(formula), control), true, control) {}

  TrainingFrame run() {
    const Column all_strata = labels(options_.strata);
    const Column all_clusters = labels(options_.cluster);

    filter_->drop_unwanted(sheet_);
    filter_->drop_weightless(sheet_, without_trials());
    const Formula& formula = frame_.encoding.formula;
    Scope& scope = sheet_.scope();
    scope.warnings.insert(scope.warnings.end(), formula.warnings.begin(), formula.warnings.end());
    scope.frequency = filter_->frequency(sheet_);

    std::vector<Evaluated> values = evaluate_predictors(formula, sheet_);
    frame_.encoding.constants = scope.constants;
    const std::size_t response = values.size();
    values.push_back({&formula.response, evaluate(formula.response.node, formula.syntax, scope)});
    const Variable cluster{{.text = options_.cluster}, options_.cluster};
    if (!cluster.label.empty()) values.push_back({&cluster, {labels(cluster.label)}});
    const Variable stratum{{.text = options_.strata}, options_.strata};
    if (!stratum.label.empty()) values.push_back({&stratum, {labels(stratum.label)}});
    const std::size_t weights = values.size();
    note_inputs();
    filter_->drop_incomplete(sheet_, values);
    frame_.dropped = filter_->dropped();
    scope.warnings = filter_->finish();

    for (std::size_t k = 0; k < formula.variables.size(); ++k) {
      frame_.encoding.shapes.push_back(shape_of(values[k]));
    }
    check_size(frame_.encoding);
    frame_.response = values[response].value;
    if (frame_.response.kind == ColumnKind::kText) {
      frame_.response = {with_levels(frame_.response, occurring_levels(values[response]))};
    }
    if (!options_.weights.empty()) frame_.weights = values[weights].value.values;
    if (!cluster.label.empty()) frame_.cluster = values[response + 1].value;
    if (!options_.frequency.empty()) frame_.frequency = values.back().value.values;
    assemble_frame(frame_.encoding, values, sheet_, frame_);
    if (options_.survey) {
      SurveyUnits units = survey_units(all_strata, all_clusters, frame_.rows);
      frame_.strata = std::move(units.strata);
      frame_.cluster = {.values = std::move(units.clusters)};
    }
    return std::move(frame_);
  }

 private:
  Column labels(const std::string& name) {
    return name.empty() ? Column() : sheet_.scope().columns.at(name);
  }
  Columns read(const Data& data, std::string text, const Control& control) {
    Requests requests(data.names());
    std::vector<std::string> dot = requests.names();
    std::erase_if(dot, [](const std::string& name) {
      return name.starts_with("__index_level_");
    });  // pandas' row labels
    for (const std::string& name :
         {options_.weights, options_.frequency, options_.cluster, options_.strata})
      std::erase(dot, name);
    const Formula& formula = frame_.encoding.formula = parse_formula(std::move(text), dot);
    requests.add(formula.response.node, formula.syntax);
    for (const Variable& variable : formula.variables) requests.add(variable.node, formula.syntax);
    for (const Variable& offset : formula.offsets) requests.add(offset.node, formula.syntax);
    for (const Variable& removed : formula.removed) requests.check(removed.node, formula.syntax);
    for (const std::string& name : {options_.cluster, options_.strata}) {
      if (!name.empty()) requests.add(name, Reading::kLabels);
    }
    filter_ = std::make_unique<RowFilter>(options_, requests);
    return requests.read(data, control);
  }

  /// Empty unless the response is a pair of counts.
  std::vector<char> without_trials() {
    const Formula& formula = frame_.encoding.formula;
    if (!formula.response.node.is_call("cbind")) return {};
    std::vector<char> flags(sheet_.rows().size(), 1);
    const Value counts = evaluate(formula.response.node, formula.syntax, sheet_.scope());
    for (std::size_t k = 0; k < counts.width(); ++k) {
      for_each_value<double>(counts.column(k), [&](std::size_t row, double count) {
        if (count != 0) flags[row] = 0;
      });
    }
    return flags;
  }

  void note_inputs() {
    const Formula& formula = frame_.encoding.formula;
    for (const std::vector<Variable>* group : {&formula.variables, &formula.offsets}) {
      for (const Variable& variable : *group) {
        for_each_name(variable.node, [&](const Node& name, const Node* /*parent*/) {
          const auto found = sheet_.scope().columns.find(name.text);
          if (found != sheet_.scope().columns.end()) {
            frame_.encoding.inputs[name.text] = type_of(found->second);
          }
        });
      }
    }
  }

  Shape shape_of(const Evaluated& evaluated) {
    if (evaluated.value.kind == ColumnKind::kNumber) return {{}, evaluated.value.width()};
    constexpr std::size_t kMostWithoutRepeats =
        20;  // a small table may well have a row for each level
    const std::string label = quote(evaluated.variable->label);
    std::vector<std::string> levels = occurring_levels(evaluated);
    const std::size_t rows = sheet_.rows().size();
    if (levels.size() < 2) {
      refuse("{} has the one level {} in the rows used, so it has no effect to estimate", label,
             quote(levels[0]));
    }
    if (evaluated.variable->node.kind == Node::Kind::kName && levels.size() > kMostWithoutRepeats &&
        5 * levels.size() > 4 * rows) {
      refuse(
          "column {0} has {1} levels in {2} rows, such as {3}, so it looks like an id. Leave it "
          "out "
          "(. - {4}), or write factor({4}) to insist",
          label, levels.size(), rows, quote(levels[0]), printable(evaluated.variable->label));
    }
    if (evaluated.variable->node.kind == Node::Kind::kName && !evaluated.value.ordered) {
      warn_of_numbers(label, levels);
    }
    warn_of_twins(label, levels);
    return {std::move(levels)};
  }

  /// A data frame holds numbers as text if its reader met one stray word among them.
  void warn_of_numbers(const std::string& label, std::span<const std::string> levels) {
    const auto is_code = [](const std::string& level) {
      return level.find_first_not_of("0123456789") == std::string::npos;
    };
    const auto is_number = [](const std::string& level) {
      return parse_number(level, '.') || parse_date(level, DateOrder::kDayFirst);
    };
    const std::span some = levels.first(std::min<std::size_t>(levels.size(), 100));
    if (std::ranges::all_of(levels, is_code) ||
        2 * std::ranges::count_if(some, is_number) <= std::ssize(some)) {
      return;
    }
    sheet_.scope().warnings.push_back(
        {"numbers_as_text", compose("{} is text, so it is a factor with {} levels, although most "
                                    "look like numbers or dates",
                                    label, levels.size())});
  }

  void warn_of_twins(const std::string& label, std::span<const std::string> levels) {
    const auto has_capital = [](const std::string& level) { return level != lower_case(level); };
    if (std::ranges::none_of(levels, has_capital)) return;
    std::map<std::string, const std::string*> folded;
    for (const std::string& level : levels) {
      const auto [twin, added] = folded.try_emplace(lower_case(level), &level);
      if (added) continue;
      sheet_.scope().warnings.push_back(
          {"similar_levels", compose("{} has both {} and {}, which count as different levels",
                                     label, quote(*twin->second), quote(level))});
      return;
    }
  }

  const FrameOptions& options_;
  TrainingFrame frame_;
  std::unique_ptr<RowFilter> filter_;
  Sheet sheet_;
};

}  // namespace

TrainingFrame training_frame(const Data& data, std::string formula, const FrameOptions& options,
                             const Control& control) {
  return Trainer(data, std::move(formula), options, control).run();
}

}  // namespace expfam
