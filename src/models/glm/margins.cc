// Average marginal effects. Each is a difference of two average predictions, with one input changed
// in every row, so it follows that input through all terms.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.h"
#include "design/tile.h"
#include "models/glm/bayes/summary.h"
#include "models/glm/likelihood.h"
#include "models/glm/predict.h"
#include "table/column.h"

namespace expfam {
namespace {

constexpr std::size_t kMostLevels = 1000;

/// How the model's terms use an input.
struct Use {
  /// Inside a function that jumps, or one that bends ever more sharply towards 0.
  bool jumps = false;
  bool bends = false;
  /// Those of a factor that is no more than the input.
  const std::vector<std::string>* levels = nullptr;
};

bool is_among(const Node& call, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, call.text) > 0;
}

void note_use(const Node& node, const std::string& input, Use inherited, Use& use) {
  if (node.kind == Node::Kind::kName && node.text == input) {
    use = {use.jumps || inherited.jumps, use.bends || inherited.bends,
           use.levels != nullptr ? use.levels : inherited.levels};
  }
  if (node.kind != Node::Kind::kCall) return;
  if (!is_among(node, {"factor", "C", "as.factor", "relevel", "addNA", "("}))
    inherited.levels = nullptr;
  inherited.jumps |= is_among(node, {"floor", "ceiling", "round", "%%", "%/%", "ifelse", "is.na",
                                     "==", "!=", "<", ">", "<=", ">=", "%in%"});
  inherited.bends |= is_among(node, {"log", "log1p", "log2", "log10", "sqrt", "/", "^"});
  for (const Node& argument : node.arguments) note_use(argument, input, inherited, use);
}

Use use_of(const Encoding& encoding, const std::string& input) {
  Use use;
  for (std::size_t k = 0; k < encoding.shapes.size(); ++k) {
    const std::vector<std::string>& levels = encoding.shapes[k].levels;
    note_use(encoding.formula.variables[k].node, input,
             {.jumps = !levels.empty(), .levels = levels.empty() ? nullptr : &levels}, use);
  }
  return use;
}

Matrix difference(Matrix a, const Matrix& b) {
  add_scaled(-1, b.flat(), a.flat().data());
  return a;
}

class Averager {
 public:
  Averager(const Model::State& model, const Data& data, const RowOptions& options, double level)
      : model_(model),
        encoding_(encoding_of(model)),
        options_(options),
        wald_(model, level),
        width_(std::max<std::size_t>(model.summary.classes.size(), 1)) {
    ScoringFrame frame = choose_rows(model, data, options, "", false);
    std::vector<std::size_t> kept(frame.rows.size());
    for (std::size_t i = 0; i < kept.size(); ++i) kept[i] = frame.rows.source(i);
    inputs_ = std::move(frame.inputs);
    for (Column& column : inputs_) column.values = column.values.take(kept);
    shares_.assign(kept.size(), frame.response.width() > 1 ? 0 : 1);
    for (std::size_t k = 0; k < frame.response.width() && frame.response.width() > 1; ++k) {
      for_each_value<double>(frame.response.column(k),
                             [&](std::size_t i, double trials) { shares_[i] += trials; });
    }
    for (const Numbers& weights : {frame.weights, frame.frequency}) {
      for_each_value<double>(weights, [&](std::size_t i, double weight) { shares_[i] *= weight; });
    }
    const double total = std::reduce(shares_.begin(), shares_.end());
    for (double& share : shares_) share /= total;
    result_ = {{}, level, std::move(frame.warnings)};
  }

  Margins run() {
    std::vector<std::string> done;
    for (const Variable& variable : encoding_->formula.variables) {
      for_each_name(variable.node, [&](const Node& name, const Node* /*parent*/) {
        const auto input = std::ranges::find(inputs_, name.text, &Column::name);
        if (input == inputs_.end() || std::ranges::count(done, name.text) > 0) return;
        done.push_back(name.text);
        add_input(*input);
      });
    }
    return std::move(result_);
  }

 private:
  void add_input(const Column& input) {
    const Use use = use_of(*encoding_, input.name);
    if (input.kind != ColumnKind::kNumber || use.levels != nullptr) return add_levels(input, use);
    if (use.jumps) return skip(input, "the model's mean jumps as it changes");
    try {
      add_slope(input, use);
    } catch (const InputError&) {
      skip(input, "a term has no slope at some of its values");
    }
  }

  void skip(const Column& input, std::string_view why) {
    result_.warnings.push_back(
        {"no_margin", compose("no marginal effect for {}: {}", quote(input.name), why)});
  }

  void add_slope(const Column& input, const Use& use) {
    constexpr double kStep = 1e-5;
    Vector x(shares_.size());
    input.values.copy(0, x.size(), x.data());
    const double mean = dot(shares_, x.data());
    double spread = 0;
    for (const double value : x) spread += std::abs(value - mean) / double(x.size());
    if (!(spread > 1e-9 * std::abs(mean))) spread = std::max(std::abs(mean), 1.0);
    const double least = std::ranges::min(x) > 0 ? 0 : std::min(spread, 1.0) / 10;
    const auto slope_over = [&](double share) {
      Vector above = x;
      Vector below = x;
      Vector weights = shares_;
      for (std::size_t i = 0; i < x.size(); ++i) {
        const double step =
            share * (use.bends ? std::clamp(std::abs(x[i]), least, spread) : spread);
        weights[i] /= (above[i] += step) - (below[i] -= step);
      }
      return difference(average(input, std::move(above), weights),
                        average(input, std::move(below), weights));
    };
    const Matrix slope = slope_over(kStep);
    const std::size_t size = slope.columns() - 1;
    if (use.bends && std::abs(slope_over(4 * kStep)[0][size] - slope[0][size]) >
                         1e-3 * std::abs(slope[0][size])) {
      return skip(input, "a term bends too sharply at some of its values");
    }
    add_effect(formula_name(input.name), slope);
  }

  void add_levels(const Column& input, const Use& use) {
    const Column labels = input.kind == ColumnKind::kNumber ? label_numbers(input) : input;
    std::vector<std::size_t> example(labels.levels.size(), shares_.size());
    for_each_value<std::int32_t>(labels.values, [&](std::size_t row, std::int32_t code) {
      if (code != kMissingCode) example[code] = row;
    });
    std::vector<std::string> order = use.levels != nullptr ? *use.levels : labels.levels;
    if (use.levels == nullptr && !labels.ordered) std::ranges::sort(order);
    if (order.size() > kMostLevels)
      return skip(input, compose("it has more than {} levels", kMostLevels));
    std::optional<Matrix> reference;
    for (const std::int32_t code : positions_in(labels.levels, order)) {
      const bool occurs = code != kMissingCode && example[code] < shares_.size();
      if (!occurs && !reference && use.levels != nullptr)
        return skip(input, compose("its reference level {} is not in these rows", quote(order[0])));
      if (!occurs) continue;
      Matrix now =
          average(input, input.values.take(std::vector(shares_.size(), example[code])), shares_);
      if (reference)
        add_effect(compose("{}[{}]", formula_name(input.name), labels.levels[code]),
                   difference(now, *reference));
      if (!reference) reference = std::move(now);
    }
  }

  [[nodiscard]] bool has_draws() const {
    return model_.summary.posterior && !model_.summary.posterior->draws.empty();
  }

  [[nodiscard]] Coefficient effect_of(const std::string& term, Vector parts) const {
    const double value = parts.back();
    parts.pop_back();
    Vector scratch;
    if (std::isnan(value) || model_.summary.penalised()) return wald_.row(term, value, kNaN);
    if (!has_draws())
      return wald_.row(term, value, model_.covariance.deviation(to_sparse(parts), scratch));
    const auto [low, high] = central_interval(parts, result_.level);
    for (double& part : parts) part -= value;
    return {term, value, std::sqrt(dot(parts, parts.data()) / double(parts.size() - 1)), kNaN, kNaN,
            low,  high};
  }

  void add_effect(const std::string& term, const Matrix& with) {
    const std::size_t size = with.columns() - 1;
    for (std::size_t k = 0; k < width_; ++k) {
      result_.effects.push_back(effect_of(term, Vector(with[k], with[k] + size + 1)));
      if (width_ > 1) result_.effects.back().response = model_.summary.classes[k];
    }
    if (std::isnan(with[0][size])) {
      result_.warnings.push_back(
          {"no_margin", compose("no marginal effect for {}: the fit does not determine all the "
                                "predictions that it needs",
                                quote(term))});
    }
  }

  /// For the mean, or each class: the gradient of its weighted sum, or that under each draw; and
  /// then the sum.
  [[nodiscard]] Matrix average(const Column& input, const Numbers& values,
                               const Vector& weights) const {
    Table table;
    for (Column column : inputs_) {
      if (column.name == input.name) column.values = values;
      table.add(std::move(column));
    }
    const Frame frame = prediction_frame(table, *encoding_, options_.unseen, options_.control);
    if (has_draws()) {
      Matrix sums = sum_under_draws(model_, frame, weights, options_.control);
      if (frame.rows.size() != weights.size()) std::ranges::fill(sums.flat(), kNaN);
      return sums;
    }
    const Prediction prediction =
        predict_frame(model_, frame, {.intervals = false, .control = options_.control});
    const Layout layout(frame.design);
    const Link& link = find_link(model_.summary.link);
    const std::size_t predictors = predictors_of(model_.summary);
    const std::size_t size = model_.coefficients.size();
    Matrix sums(width_, size + 1);
    for (std::size_t k = 0; k < prediction.prediction.size(); ++k)
      sums[k % width_][size] += weights[k / width_] * prediction.prediction[k];
    if (frame.rows.size() != weights.size()) return sums;

    std::vector<Slots> slots(width_ * predictors);
    for (Slots& one : slots) layout.clear(one);
    Tile tile(layout);
    TileArray pull;
    for (std::size_t first = 0; first < weights.size(); first += layout.tile_rows()) {
      const std::size_t count = std::min(layout.tile_rows(), weights.size() - first);
      tile.load(first, count);
      const Linked linked(link, &prediction.link[first], width_ == 1 ? count : 0);
      for (std::size_t pair = 0; pair < slots.size(); ++pair) {
        const std::size_t k = pair / predictors;
        const std::size_t l = 1 + (pair % predictors);
        for (std::size_t i = 0; i < count; ++i) {
          const double* chances = &prediction.prediction[(first + i) * width_];
          pull[i] = weights[first + i] *
                    (width_ == 1 ? linked.slope[i] : chances[k] * (double(k == l) - chances[l]));
        }
        tile.add_transposed_product(pull.data(), slots[pair]);
      }
    }
    for (std::size_t pair = 0; pair < slots.size(); ++pair) {
      layout.gather(slots[pair],
                    {sums[pair / predictors] + ((pair % predictors) * frame.design.columns),
                     frame.design.columns});
    }
    return sums;
  }

  const Model::State& model_;
  std::shared_ptr<const Encoding> encoding_;
  const RowOptions& options_;
  Wald wald_;
  std::size_t width_;
  std::vector<Column> inputs_;
  /// The rows' weights, which sum to 1.
  Vector shares_;
  Margins result_;
};

}  // namespace

Margins margins(const Model& model, const Data& data, const RowOptions& options,
                std::optional<double> level) {
  return Averager(model.state(), data, options, level.value_or(model.state().summary.level)).run();
}

}  // namespace expfam
