// From a table and its targets to a problem of balance.

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "base/constants.h"
#include "design/row_filter.h"
#include "expfam/maxent.h"
#include "models/maxent/balance.h"
#include "table/spelling.h"

namespace expfam {
namespace {

/// Shares whose sum is this near 1 were rounded; totals this near each other agree.
constexpr double kRoundedShares = 0.005;
constexpr double kAgreement = 1e-9;

/// One variable's targets.
struct Margin {
  Variable variable;
  std::vector<std::size_t> targets;
  bool levels = false;
  std::string kind = "mean";
  Column column = {};
  /// For each target, its level's code; and for each code, its target, or NaN.
  std::vector<std::size_t> codes = {};
  Vector values = {};

  [[nodiscard]] std::string label() const { return quote(variable.label); }
};

class Calibrator {
 public:
  explicit Calibrator(const CalibrateOptions& options) : options_(options) {
    if (options.targets.empty()) refuse("there are no targets");
    if (options.bounds &&
        !(options.bounds->lower >= 0 && options.bounds->lower < options.bounds->upper)) {
      refuse("bounds must be [low, high] with 0 <= low < high, not [{}, {}]", options.bounds->lower,
             options.bounds->upper);
    }
    for (std::size_t k = 0; k < options.targets.size(); ++k) {
      const Target& target = options.targets[k];
      auto margin = std::ranges::find(margins_, target.variable,
                                      [](const Margin& m) { return m.variable.label; });
      if (margin == margins_.end())
        margin = margins_.insert(
            margin, {{{.text = target.variable}, target.variable}, {}, target.level.has_value()});
      if (!margin->targets.empty() && !(margin->levels && target.level))
        refuse("{} has a target with no level, which is for its mean, and another besides",
               margin->label());
      if (!std::isfinite(target.value) || (target.level && target.value < 0))
        refuse("{} has the target {}", margin->label(), target.value);
      margin->targets.push_back(k);
    }
  }

  Calibration run(const Data& data) {
    const KeptRows rows = read(data);
    for (Margin& margin : margins_) {
      if (margin.levels) match_levels(margin);
    }
    const std::optional<double> total = grand_total();
    if (total) problem_.constraints.push_back({.targets = {*total}});
    for (const Margin& margin : margins_) add_constraints(margin, total);
    problem_.bounds = options_.bounds;
    const Balance solution = balance(problem_, options_.control);
    if (!solution.directions.empty()) {
      result_.warnings.push_back(
          {"boundary", compose("the targets for {} can be met only with a weight of 0 for {}",
                               list_of(solution.bounding),
                               count_of(std::ranges::count(solution.weights, 0), "row"))});
    }
    describe_weights(solution.weights, rows);
    return std::move(result_);
  }

 private:
  KeptRows read(const Data& data) {
    Requests requests(data.names());
    for (const Margin& margin : margins_)
      requests.add(margin.variable.label, margin.levels ? Reading::kLabels : Reading::kAutomatic);
    RowFilter filter({.weights = options_.weights}, requests);
    Sheet sheet(requests.read(data, options_.control), true, options_.control);
    filter.drop_unwanted(sheet);
    result_.weights.assign(sheet.rows().size(), 0);
    filter.drop_weightless(sheet, {});
    for (std::size_t i = 0; i < sheet.rows().size(); ++i)
      result_.weights[sheet.rows().source(i)] = kNaN;
    std::vector<Evaluated> values;
    for (const Margin& margin : margins_)
      values.push_back({&margin.variable, {sheet.scope().columns.at(margin.variable.label)}});
    filter.drop_incomplete(sheet, values);
    result_.warnings = filter.losses().finish();
    result_.n = sheet.rows().size();
    result_.n_dropped = filter.losses().dropped;
    problem_.base.assign(result_.n, 1);
    if (!options_.weights.empty())
      values.back().value.values.copy(0, result_.n, problem_.base.data());
    for (std::size_t k = 0; k < margins_.size(); ++k) {
      Column& column = margins_[k].column = values[k].value;
      if (!margins_[k].levels && column.kind == ColumnKind::kText)
        refuse("{} is text, so it has no mean; give its targets by level", margins_[k].label());
      if (margins_[k].levels && column.kind == ColumnKind::kNumber)
        column = label_numbers(column, column.dated ? date_label : number_label);
    }
    return sheet.rows();
  }

  /// The weighted sum of each level, or of the one column.
  template <class Weights>
  static Vector sums_of(const Margin& margin, const Weights& weights) {
    Vector sums(margin.levels ? margin.column.levels.size() : 1);
    if (margin.levels)
      for_each_value<std::int32_t>(margin.column.values, [&](std::size_t row, std::int32_t code) {
        sums[code] += weights[row];
      });
    if (!margin.levels)
      for_each_value<double>(margin.column.values,
                             [&](std::size_t row, double x) { sums[0] += weights[row] * x; });
    return sums;
  }

  void match_levels(Margin& margin) {
    std::vector<std::string>& levels = margin.column.levels;
    std::map<std::string, std::size_t> places;
    for (std::size_t code = 0; code < levels.size(); ++code) places[levels[code]] = code;
    Vector present = sums_of(margin, problem_.base);
    margin.values.assign(levels.size(), kNaN);
    double sum = 0;
    for (const std::size_t k : margin.targets) {
      const Target& target = options_.targets[k];
      std::string level = target.level.value_or("");
      if (const auto number = parse_number(level, '.'); number && !places.contains(level))
        level = number_label(*number);
      if (margin.column.kind == ColumnKind::kBoolean) level = lower_case(level);
      const bool found = places.contains(level) && present[places[level]] > 0;
      if (!found && target.value > 0) {
        refuse("{} has a target for {}, but no row with a positive weight has that level. {}",
               margin.label(), quote(level), places.contains(level) ? "" : suggest(level, levels));
      }
      if (places.emplace(level, levels.size()).second) {
        levels.push_back(level);
        present.push_back(0);
        margin.values.push_back(kNaN);
      }
      if (!std::isnan(std::exchange(margin.values[places[level]], target.value)))
        refuse("{} has two targets for {}", margin.label(), quote(level));
      margin.codes.push_back(places[level]);
      sum += target.value;
    }
    margin.kind = std::abs(sum - 1) <= kRoundedShares * (1 + kAgreement) ? "share" : "total";
    if (margin.kind == "share" && std::abs(sum - 1) > kAgreement)
      warn("shares_rescaled",
           compose("the shares of {} sum to {:.6g}, and were rescaled", margin.label(), sum));
    if (margin.kind == "total" && sum < 2 && sum > 0)
      warn("small_totals",
           compose(
               "the targets of {} sum to {:.6g}, not 1, so they count as totals and not as shares",
               margin.label(), sum));
    std::vector<std::string> free;
    for (std::size_t code = 0; code < levels.size(); ++code) {
      double& value = margin.values[code];
      if (std::isnan(value) && present[code] > 0) free.push_back(levels[code]);
      if (margin.kind == "share" || present[code] == 0)
        value = std::isnan(value) ? 0 : margin.kind == "share" ? value / sum : value;
    }
    if (!free.empty())
      warn("no_target",
           compose("{} has no target for {}, which {}", margin.label(), list_of(free),
                   margin.kind == "share" ? "leaves a share of 0" : "leaves that total free"));
  }

  void warn(const char* code, std::string message) {
    result_.warnings.push_back({code, std::move(message)});
  }

  /// That of a variable with a total for each level; else the base weights'. None if some totals
  /// are given.
  std::optional<double> grand_total() {
    const Margin* first = nullptr;
    double total = 0;
    bool partial = false;
    for (Margin& margin : margins_) {
      const double sum = std::reduce(margin.values.begin(), margin.values.end());
      partial = partial || (margin.kind == "total" && std::isnan(sum));
      if (margin.kind != "total" || std::isnan(sum)) continue;
      if (sum == 0) refuse("every target of {} is 0", margin.label());
      if (first == nullptr) std::tie(first, total) = std::pair(&margin, sum);
      if (std::abs(sum - total) > kAgreement / 2 * total) {
        throw NoAnswerError(compose("the totals of {} sum to {:.12g}, but those of {} to {:.12g}",
                                    first->label(), total, margin.label(), sum));
      }
      for (double& value : margin.values) value *= total / sum;
    }
    if (first != nullptr) return total;
    return partial ? std::nullopt
                   : std::optional(std::reduce(problem_.base.begin(), problem_.base.end()));
  }

  /// `function` of each row's value, standardised, with a target of 0.
  template <class Function>
  void add_centred(const Margin& margin, const Function& function) {
    Buffer<double> values(result_.n);
    for_each_value<double>(margin.column.values,
                           [&](std::size_t row, double x) { values[row] = function(x); });
    standardise(values, problem_.base);
    problem_.constraints.push_back({margin.variable.label, std::move(values), false, {0}});
  }

  void add_constraints(const Margin& margin, std::optional<double> total) {
    if (!margin.levels)
      return add_centred(margin, [mean = options_.targets[margin.targets[0]].value](double x) {
        return excess_over(x, mean);
      });
    Vector targets = margin.values;
    if (margin.kind == "share" && !total) {
      for (std::size_t code = 0; code < targets.size(); ++code)
        add_centred(margin, [&](double x) { return (x == double(code) ? 1 : 0) - targets[code]; });
      return;
    }
    for (double& target : targets) target *= margin.kind == "share" ? total.value_or(1) : 1;
    problem_.constraints.push_back(
        {margin.variable.label, margin.column.values, true, std::move(targets)});
  }

  void describe_weights(const Vector& weights, const KeptRows& rows) {
    const double total = std::reduce(weights.begin(), weights.end());
    const double base_total = std::reduce(problem_.base.begin(), problem_.base.end());
    double squares = 0;
    result_.ratios = {kInfinity, 0};
    for (std::size_t i = 0; i < weights.size(); ++i) {
      const double ratio = weights[i] / problem_.base[i];
      result_.weights[rows.source(i)] = weights[i];
      result_.ratios = {std::min(result_.ratios.lower, ratio),
                        std::max(result_.ratios.upper, ratio)};
      squares += (weights[i] / total) * (weights[i] / total);
    }
    result_.effective_n = 1 / squares;
    result_.design_effect = double(result_.n) * squares;
    result_.targets.resize(options_.targets.size());
    for_each_chunk(for_rows(options_.control, result_.n), "summing up", margins_.size(),
                   [&](std::size_t m, auto) {
                     const Margin& margin = margins_[m];
                     const Vector before = sums_of(margin, problem_.base);
                     const Vector after = sums_of(margin, weights);
                     const bool relative = margin.kind != "total";
                     for (std::size_t k = 0; k < margin.targets.size(); ++k) {
                       const std::size_t code = margin.levels ? margin.codes[k] : 0;
                       result_.targets[margin.targets[k]] = {
                           options_.targets[margin.targets[k]], margin.kind,
                           before[code] / (relative ? base_total : 1),
                           after[code] / (relative ? total : 1)};
                     }
                   });
  }

  const CalibrateOptions& options_;
  std::vector<Margin> margins_;
  Problem problem_;
  Calibration result_;
};

}  // namespace

std::vector<Target> read_targets(const Data& table) {
  std::vector<std::string> names = table.names();
  for (std::string& name : names) name = lower_case(name);
  if (std::ranges::count(names, "variable") == 0 || std::ranges::count(names, "target") == 0)
    refuse("the targets need the columns variable, level and target, not {}", list_of(names));
  std::vector<ColumnRequest> requests{{find_column(names, "variable"), Reading::kVerbatim},
                                      {find_column(names, "target"), Reading::kNumber}};
  if (std::ranges::count(names, "level") > 0)
    requests.push_back({find_column(names, "level"), Reading::kVerbatim});
  Columns read = table.read(requests, {});
  for (Column& column : read.columns) {  // times get the spelling that the data's levels have
    for (std::string& level : column.levels) {
      if (column.dated) level = date_label(parse_date(level, DateOrder::kDayFirst).value_or(0));
    }
  }
  const auto cell = [&](std::size_t k, std::size_t row) -> std::optional<std::string> {
    const double value = k < read.columns.size() ? read.columns[k].values[row] : kNaN;
    if (std::isnan(value) || (read.columns[k].kind != ColumnKind::kNumber && value < 0)) return {};
    return read.columns[k].kind == ColumnKind::kNumber ? number_label(value)
                                                       : read.columns[k].levels[std::size_t(value)];
  };
  std::vector<Target> targets;
  for (std::size_t row = 0; row < read.rows; ++row) {
    const std::optional<std::string> variable = cell(0, row);
    if (!variable || std::isnan(read.columns[1].values[row]))
      refuse("row {} of the targets lacks its variable or its target", row + 1);
    targets.push_back({*variable, cell(2, row), read.columns[1].values[row]});
  }
  for (Target& target : targets) {  // as R writes a missing level
    if (target.level == "NA" &&
        std::ranges::count(targets, target.variable, &Target::variable) == 1)
      target.level.reset();
  }
  return targets;
}

Calibration calibrate(const Data& data, const CalibrateOptions& options) {
  return Calibrator(options).run(data);
}

}  // namespace expfam
