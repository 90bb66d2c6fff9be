#include "design/frame.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <set>

#include "base/text.h"
#include "table/column.h"
#include "table/spelling.h"

namespace expfam {
namespace {

/// The columns to read, and how.
class Requests {
 public:
  explicit Requests(std::vector<std::string> names) : names_(std::move(names)) {
    for (std::size_t k = 0; k < names_.size(); ++k) indices_.emplace(names_[k], k);
  }

  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

  void add(const std::string& name, Reading reading) {
    const std::size_t index =
        indices_.count(name) == 1 ? indices_.find(name)->second : find_column(names_, name);
    const auto [found, added] = readings_.try_emplace(index, reading);
    if (!added && !settled_ && found->second != reading) found->second = Reading::kAutomatic;
  }

  void add(const Node& node, const Syntax& syntax) {
    check(node, syntax);
    for_each_name(node, [&](const Node& name, const Node* parent) {
      if (!indices_.contains(name.text)) return;
      add(name.text,
          parent != nullptr && takes_labels(*parent) ? Reading::kLabels : Reading::kAutomatic);
    });
  }

  /// From now on, no request changes how an earlier one is read.
  void settle() { settled_ = true; }

  void check(const Node& node, const Syntax& syntax) const {
    for_each_name(node, [&](const Node& name, const Node* parent) {
      if (indices_.contains(name.text) || (parent != nullptr && is_constant_name(name.text)))
        return;
      syntax.fail(
          name, compose("there is no column {}. {}{}", quote(name.text), suggest(name.text, names_),
                        parent != nullptr && (parent->is_call("==") || parent->is_call("!="))
                            ? " A level needs quotes."
                            : ""));
    });
  }

  [[nodiscard]] Columns read(const Data& data, const Control& control) const {
    std::vector<ColumnRequest> requests;
    for (const auto& [index, reading] : readings_) requests.push_back({index, reading});
    return data.read(requests, control);
  }

 private:
  std::vector<std::string> names_;
  std::multimap<std::string, std::size_t> indices_;
  std::map<std::size_t, Reading> readings_;
  bool settled_ = false;
};

Numbers as_numbers(const Value& value, const Variable& variable, std::string_view role) {
  if (value.kind == ColumnKind::kText || value.width() > 1) {
    refuse("{} must be one column of numbers to serve as {}", quote(variable.label), role);
  }
  return conform(value, Reading::kNumber).values;
}

/// The formula's variables, then its offsets.
std::vector<Evaluated> evaluate_predictors(const Formula& formula, Sheet& sheet) {
  std::vector<Evaluated> values;
  for (const std::vector<Variable>* group : {&formula.variables, &formula.offsets}) {
    for (const Variable& variable : *group) {
      values.push_back({&variable, evaluate(variable.node, formula.syntax, sheet.scope())});
    }
  }
  return values;
}

/// Completes `frame` from the values that `evaluate_predictors` began with.
void assemble_frame(const Encoding& encoding, std::span<Evaluated> values, Sheet& sheet,
                    Frame& frame) {
  std::vector<Encoded> variables;
  for (std::size_t k = 0; k < encoding.shapes.size(); ++k) {
    Value& value = values[k].value;
    const std::vector<std::string>& levels = encoding.shapes[k].levels;
    // Codes stay in place, unless levels that the model lacks would swell its tables.
    if (value.levels.size() > levels.size() + (levels.size() / 8))
      value = {with_levels(value, levels)};
    variables.push_back({value, positions_in(levels, value.levels)});
  }
  frame.rows = sheet.rows();
  frame.design = assemble(encoding, variables, frame.rows.size());
  for (const Evaluated& part : values.subspan(variables.size(), encoding.formula.offsets.size())) {
    const Numbers offset = as_numbers(part.value, *part.variable, "an offset");
    if (frame.offset.empty()) {
      frame.offset = offset;
      continue;
    }
    std::vector<double> sum(offset.size());
    frame.offset.copy(0, sum.size(), sum.data());
    for_each_value<double>(offset, [&](std::size_t row, double value) { sum[row] += value; });
    frame.offset = std::move(sum);
  }
  frame.warnings = std::move(sheet.scope().warnings);
}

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
    if (where_) apply_where();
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
      if (!weight->label.empty())
        values.push_back({weight, Value::matrix({weight_column(*weight)})});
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

  void apply_where() {
    const Syntax& where = *where_;  // NOLINT(bugprone-unchecked-optional-access)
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
          if (found != sheet_.scope().columns.end())
            frame_.encoding.inputs[name.text] = type_of(found->second);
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
    if (frame_.dropped > 0)
      sheet_.scope().warnings.push_back(rows_dropped(frame_.dropped, sheet_.missing()));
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
    if (evaluated.variable->node.kind == Node::Kind::kName && !evaluated.value.ordered)
      warn_of_numbers(label, levels);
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
        2 * std::ranges::count_if(some, is_number) <= std::ssize(some))
      return;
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
  if (found == names.end())
    refuse("unseen levels cannot be {}. {}", quote(name), suggest(name, names));
  return static_cast<Unseen>(found - names.begin());
}

void check_weight(double weight, bool is_frequency, std::string_view name, std::size_t row) {
  if (weight < 0)
    refuse("{} is {} in row {}, but a weight cannot be negative", quote(name), weight, row + 1);
  if (is_frequency && weight > std::floor(weight)) {
    refuse("{} is {} in row {}, but a frequency is a whole number; perhaps these are weights",
           quote(name), weight, row + 1);
  }
}

Warning rows_dropped(std::size_t rows, const MissingCounts& counts) {
  return {"rows_dropped",
          compose("dropped {} with missing values: {}", count_of(rows, "row"), to_text(counts))};
}

Warning rows_unpredicted(std::size_t rows, const MissingCounts& counts) {
  return {"missing", compose("no prediction for {} with missing values: {}", count_of(rows, "row"),
                             to_text(counts))};
}

TrainingFrame training_frame(const Data& data, std::string formula, const FrameOptions& options,
                             const Control& control) {
  return Trainer(data, std::move(formula), options, control).run();
}

Frame prediction_frame(const Data& data, const Encoding& encoding, Unseen unseen,
                       const Control& control) {
  constexpr std::array kReadings{Reading::kNumber, Reading::kBoolean, Reading::kText,
                                 Reading::kNumber};
  Requests requests(data.names());
  for (const auto& [name, kind] : encoding.inputs) requests.add(name, kReadings[std::size_t(kind)]);
  Sheet sheet(requests.read(data, control), false, control);
  sheet.scope().constants = encoding.constants;
  for (const auto& [name, type] : encoding.inputs)
    check_dates(sheet.scope().columns.at(name), type);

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
