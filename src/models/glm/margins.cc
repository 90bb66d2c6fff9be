// Average marginal effects. Each is a difference of two average predictions, with one input changed
// in every row, so it follows that input through all terms. Inputs that are only a column of the
// design share one pass, since each merely shifts the linear predictor.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/parallel.h"
#include "base/text.h"
#include "design/tile.h"
#include "linalg/vectors.h"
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

/// The input's column in the design, if it is a term as it stands and has no other part in the
/// model.
std::optional<std::size_t> own_column(const Encoding& encoding,
                                      const std::vector<std::string>& names,
                                      const std::string& input) {
  const Formula& formula = encoding.formula;
  std::size_t uses = 0;
  const auto count = [&](const Node& name, const Node* /*parent*/) {
    uses += name.text == input ? 1 : 0;
  };
  for (const Variable& offset : formula.offsets) for_each_name(offset.node, count);
  for (const Term& term : formula.terms) {
    for (const std::size_t k : term) for_each_name(formula.variables[k].node, count);
  }
  const auto found = std::ranges::find(names, formula_name(input));
  if (uses > 1 || found == names.end()) return std::nullopt;
  return found - names.begin();
}

/// X'v for `size` vectors v, as rows. `fill(k, first, count, out)` gives some rows of the kth.
template <class Fill>
Matrix pull(const DesignMatrix& design, std::size_t size, const Fill& fill,
            const Control& control) {
  const Layout layout(design);
  const std::size_t chunks = divide_up(design.rows, kChunkRows);
  std::vector sums(worker_count(control, chunks), std::vector<Slots>(size));
  Matrix total(size, design.columns);
  const auto work = [&](std::size_t chunk, std::size_t worker) {
    for (Slots& one : sums[worker]) layout.clear(one);
    Tile tile(layout);
    TileArray v;
    const std::size_t end = std::min(design.rows, (chunk + 1) * kChunkRows);
    for (std::size_t first = chunk * kChunkRows; first < end; first += layout.tile_rows()) {
      const std::size_t count = std::min(layout.tile_rows(), end - first);
      tile.load(first, count);
      for (std::size_t k = 0; k < size; ++k) {
        fill(k, first, count, v.data());
        tile.add_transposed_product(v.data(), sums[worker][k]);
      }
    }
  };
  for_each_chunk(control, "averaging", chunks, work, [&](auto, std::size_t worker) {
    for (std::size_t k = 0; k < size; ++k)
      layout.gather(sums[worker][k], {total[k], design.columns});
  });
  return total;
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
        link_(find_link(model.summary.link)),
        names_(column_names(*encoding_)),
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
    if (add_linear(input)) return;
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

  bool add_linear(const Column& input) {
    const std::optional<std::size_t> column = own_column(*encoding_, names_, input.name);
    if (!column || width_ > 1 || model_.summary.posterior || !model_.dependencies.empty() ||
        !model_.separation.directions.empty()) {
      return false;
    }
    if (!shift_) shift_ = shift(frame_with(input, input.values));
    if (!std::isfinite(sum_of(shift_->flat()))) return false;
    Matrix slope(1, shift_->columns());
    add_scaled(model_.coefficients[*column], shift_->flat(), slope[0]);
    slope[0][*column] += (*shift_)[0][names_.size()];
    add_effect(formula_name(input.name), slope);
    return true;
  }

  /// The derivative of `average` by a shift of the linear predictor.
  [[nodiscard]] Matrix shift(const Frame& frame) const {
    const Vector eta = predicted(frame).link;
    Vector slopes = shares_;
    const auto fill = [&](auto, std::size_t first, std::size_t count, double* out) {
      const Linked linked(link_, &eta[first], count);
      link_.bend(&eta[first], linked.mean.data(), {out, count});
      for (std::size_t i = 0; i < count; ++i) out[i] *= slopes[first + i] *= linked.slope[i];
    };
    const Matrix gradient = pull(frame.design, 1, fill, options_.control);
    Matrix sums(1, names_.size() + 1);
    std::copy_n(gradient[0], names_.size(), sums[0]);
    sums[0][names_.size()] = sum_of(slopes);
    return sums;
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

  [[nodiscard]] Frame frame_with(const Column& input, const Numbers& values) const {
    Table table;
    for (Column column : inputs_) {
      if (column.name == input.name) column.values = values;
      table.add(std::move(column));
    }
    return prediction_frame(table, *encoding_, options_.unseen, options_.control);
  }

  [[nodiscard]] Prediction predicted(const Frame& frame) const {
    return predict_frame(model_, frame, {.intervals = false, .control = options_.control});
  }

  /// For the mean, or each class: the gradient of its weighted sum, or that under each draw; and
  /// then the sum.
  [[nodiscard]] Matrix average(const Column& input, const Numbers& values,
                               const Vector& weights) const {
    const Frame frame = frame_with(input, values);
    if (has_draws()) {
      Matrix sums = sum_under_draws(model_, frame, weights, options_.control);
      if (frame.rows.size() != weights.size()) std::ranges::fill(sums.flat(), kNaN);
      return sums;
    }
    const Prediction prediction = predicted(frame);
    const std::size_t predictors = predictors_of(model_.summary);
    const std::size_t size = model_.coefficients.size();
    Matrix sums(width_, size + 1);
    for (std::size_t k = 0; k < width_; ++k) {
      double sum = 0;
      for (std::size_t i = 0; i < weights.size(); ++i)
        sum += weights[i] * prediction.prediction[(i * width_) + k];
      sums[k][size] = sum;
    }
    if (frame.rows.size() != weights.size()) return sums;

    const auto fill = [&](std::size_t pair, std::size_t first, std::size_t count, double* out) {
      const Linked linked(link_, &prediction.link[first], width_ == 1 ? count : 0);
      const std::size_t k = pair / predictors;
      const std::size_t l = 1 + (pair % predictors);
      for (std::size_t i = 0; i < count; ++i) {
        const double* chances = &prediction.prediction[(first + i) * width_];
        out[i] = weights[first + i] *
                 (width_ == 1 ? linked.slope[i] : chances[k] * (double(k == l) - chances[l]));
      }
    };
    const Matrix gradients = pull(frame.design, width_ * predictors, fill, options_.control);
    for (std::size_t pair = 0; pair < gradients.rows(); ++pair) {
      std::copy_n(gradients[pair], names_.size(),
                  sums[pair / predictors] + ((pair % predictors) * names_.size()));
    }
    return sums;
  }

  const Model::State& model_;
  std::shared_ptr<const Encoding> encoding_;
  const RowOptions& options_;
  const Link& link_;
  std::vector<std::string> names_;
  Wald wald_;
  std::size_t width_;
  std::vector<Column> inputs_;
  /// The rows' weights, which sum to 1.
  Vector shares_;
  /// What `shift` gives, once an input has needed it.
  std::optional<Matrix> shift_;
  Margins result_;
};

}  // namespace

Margins margins(const Model& model, const Data& data, const RowOptions& options,
                std::optional<double> level) {
  return Averager(model.state(), data, options, level.value_or(model.state().summary.level)).run();
}

}  // namespace expfam
