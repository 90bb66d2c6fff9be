// The rows and the encoding of a fit.

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "base/text.h"
#include "design/frame.h"
#include "design/requests.h"
#include "table/column.h"
#include "table/spelling.h"

namespace expfam {
namespace {

std::vector<std::string> occurring_levels(const Evaluated& factor) {
  if (factor.value.kind == ColumnKind::kBoolean) return factor.value.levels;
  std::vector<std::string> levels;
  for (std::size_t code = 0; code < factor.present.size(); ++code) {
    if (factor.present[code] != 0) levels.push_back(factor.value.levels[code]);
  }
  if (!factor.value.ordered) std::ranges::sort(levels);
  return levels;
}

class Trainer {
 public:
  Trainer(const Data& data, std::string formula, const FrameOptions& options,
          const Control& control)
      : options_(options), sheet_(read(data, std::move(formula), control), true, control) {}

  TrainingFrame run() {
    if (sheet_.rows().size() == 0) refuse("the data has no rows");
    if (where_) apply_where(*where_);
    drop_weightless();
    const Formula& formula = frame_.encoding.formula;
    Scope& scope = sheet_.scope();
    scope.warnings.insert(scope.warnings.end(), formula.warnings.begin(), formula.warnings.end());
    if (!options_.frequency.empty()) scope.frequency = weight_column(frequency_);

    std::vector<Evaluated> values = evaluate_predictors(formula, sheet_);
    frame_.encoding.constants = scope.constants;
    const std::size_t response = values.size();
    values.push_back({&formula.response, evaluate(formula.response.node, formula.syntax, scope)});
    for (const Variable* weight : {&weights_, &frequency_}) {
      if (!weight->label.empty()) {
        values.push_back({weight, Value::matrix({weight_column(*weight)})});
      }
    }
    note_inputs();
    drop_incomplete(values);

    for (std::size_t k = 0; k < formula.variables.size(); ++k) {
      frame_.encoding.shapes.push_back(shape_of(values[k]));
    }
    check_size(frame_.encoding);
    frame_.response = values[response].value;
    if (frame_.response.kind == ColumnKind::kText) {
      frame_.response = {with_levels(frame_.response, occurring_levels(values[response]))};
    }
    if (!options_.weights.empty()) frame_.weights = values[response + 1].value.values;
    if (!options_.frequency.empty()) frame_.frequency = values.back().value.values;
    assemble_frame(frame_.encoding, values, sheet_, frame_);
    return std::move(frame_);
  }

 private:
  Columns read(const Data& data, std::string text, const Control& control) {
    Requests requests(data.names());
    std::vector<std::string> dot = requests.names();
    std::erase_if(dot, [](const std::string& name) {
      return name.starts_with("__index_level_");
    });  // pandas' row labels
    std::erase(dot, options_.weights);
    std::erase(dot, options_.frequency);
    const Formula& formula = frame_.encoding.formula = parse_formula(std::move(text), dot);
    requests.add(formula.response.node, formula.syntax);
    for (const Variable& variable : formula.variables) requests.add(variable.node, formula.syntax);
    for (const Variable& offset : formula.offsets) requests.add(offset.node, formula.syntax);
    for (const Variable& removed : formula.removed) requests.check(removed.node, formula.syntax);
    for (const Variable* weight : {&weights_, &frequency_}) {
      if (!weight->label.empty()) requests.add(weight->label, Reading::kAutomatic);
    }
    if (!options_.where.empty()) {
      where_.emplace(options_.where);
      requests.settle();  // a filter converts what it needs
      requests.add(where_->root(), *where_);
    }
    return requests.read(data, control);
  }

  void apply_where(const Syntax& where) {
    const Value keep = evaluate(where.root(), where, sheet_.scope());
    if (keep.kind != ColumnKind::kBoolean) {
      where.fail(where.root(), "a filter must be true or false for each row, such as x > 0");
    }
    std::vector<char> flags(sheet_.rows().size());
    sheet_.flag_missing({where.root(), where.source()}, keep, flags);
    frame_.dropped += std::ranges::count(flags, 1);
    for_each_value<std::int32_t>(keep.values, [&](auto row, auto code) { flags[row] = code != 1; });
    sheet_.drop_rows(flags);
    sheet_.scope().constants.clear();
    if (sheet_.rows().size() == 0) {
      const std::vector<Warning>& hints = sheet_.scope().warnings;
      refuse("no row satisfies {}{}", quote(where.source()),
             hints.empty() ? "" : ": " + hints[0].message);
    }
  }

  Numbers weight_column(const Variable& weight) {
    return as_numbers({sheet_.scope().columns.at(weight.label)}, weight, "weights or frequencies");
  }

  void drop_weightless() {
    const Formula& formula = frame_.encoding.formula;
    const bool counted = formula.response.node.is_call("cbind");
    if (options_.weights.empty() && options_.frequency.empty() && !counted) return;
    std::vector<char> flags(sheet_.rows().size(), counted ? 1 : 0);
    if (counted) {
      const Value counts = evaluate(formula.response.node, formula.syntax, sheet_.scope());
      for (std::size_t k = 0; k < counts.width(); ++k) {
        for_each_value<double>(counts.column(k), [&](std::size_t row, double count) {
          if (count != 0) flags[row] = 0;
        });
      }
    }
    for (const Variable* weight : {&weights_, &frequency_}) {
      if (weight->label.empty()) continue;
      for_each_value<double>(weight_column(*weight), [&](std::size_t row, double value) {
        check_weight(value, weight == &frequency_, weight->label, sheet_.rows().source(row));
        if (value == 0) flags[row] = 1;
      });
    }
    sheet_.drop_rows(flags);
    if (sheet_.rows().size() == 0) refuse("every row has zero weight, zero frequency or no trials");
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

  void drop_incomplete(std::span<Evaluated> values) {
    const std::size_t before = sheet_.rows().size();
    sheet_.complete(values);
    frame_.dropped += before - sheet_.rows().size();
    if (sheet_.rows().size() == 0) {
      refuse("no row is left: each has a missing value ({})", to_text(sheet_.missing()));
    }
    if (frame_.dropped > 0) {
      sheet_.scope().warnings.push_back(rows_dropped(frame_.dropped, sheet_.missing()));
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
  Variable weights_{{.text = options_.weights}, options_.weights};
  Variable frequency_{{.text = options_.frequency}, options_.frequency};
  TrainingFrame frame_;
  std::optional<Syntax> where_;
  Sheet sheet_;
};

}  // namespace

void check_weight(double weight, bool is_frequency, std::string_view name, std::size_t row) {
  if (weight < 0) {
    refuse("{} is {} in row {}, but a weight cannot be negative", quote(name), weight, row + 1);
  }
  if (is_frequency && weight > std::floor(weight)) {
    refuse("{} is {} in row {}, but a frequency is a whole number; perhaps these are weights",
           quote(name), weight, row + 1);
  }
}

Warning rows_dropped(std::size_t rows, const MissingCounts& counts) {
  return {"rows_dropped",
          compose("dropped {} with missing values: {}", count_of(rows, "row"), to_text(counts))};
}

TrainingFrame training_frame(const Data& data, std::string formula, const FrameOptions& options,
                             const Control& control) {
  return Trainer(data, std::move(formula), options, control).run();
}

}  // namespace expfam
