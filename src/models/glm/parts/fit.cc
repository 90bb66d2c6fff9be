#include "models/glm/parts/fit.h"

#include "models/glm/bayes/bayes.h"
#include "models/glm/estimate.h"
#include "models/glm/net/net.h"
#include "models/glm/options.h"
#include "models/glm/parts/census.h"
#include "models/glm/sandwich.h"
#include "models/glm/training.h"

namespace expfam {
namespace {

/// Cycles to fetch and encode a row, for each column that is read and besides.
constexpr double kColumnCost = 40;
constexpr double kRowCost = 200;

/// What all the sources of one fit share.
struct Whole {
  const Data& data;
  FitPlan plan;
  std::size_t rows;
  const Control& control;
  /// A request that waits for the next pass; or the last one, with its answer.
  std::optional<DensityRequest> density_request = {};
  std::optional<DensitySums> density = {};
};

class PartRows final : public RowSource {
 public:
  PartRows(Whole& whole, std::unique_ptr<RowSource> sample,
           std::optional<std::vector<std::size_t>> columns)
      : whole_(whole),
        sample_(std::move(sample)),
        columns_(std::move(columns)),
        shape_(sample_->shape()) {
    const double times = double(whole.rows) / double(shape_.rows);
    const double reading =
        double(whole.rows) * (kRowCost + (kColumnCost * double(whole.plan.requests().size())));
    shape_.held_rows = std::exchange(shape_.rows, whole.rows);
    shape_.gradient_cost = reading + (times * shape_.gradient_cost);
    shape_.information_cost = reading + (times * shape_.information_cost);
  }

  [[nodiscard]] const SourceShape& shape() const override { return shape_; }

  void sum(const PassRequest& request, PassSums& sums) override {
    PassSums found = ask_all({.pass = request}).pass;
    if (request.information == Information::kNone) {
      found.information = std::move(sums.information);
      found.magnitudes = std::move(sums.magnitudes);
      found.rounding = sums.rounding;
    }
    sums = std::move(found);
  }

  std::vector<Spread> sum_spread(const PassRequest& request) override {
    return ask_all({.spread = request}).spreads;
  }
  ResponseSums sum_response() override { return ask_all({.response = true}).response; }
  Extremes find_extremes(const ExtremesRequest& request) override {
    return ask_all({.extremes = request}).extremes;
  }

  void foresee(const DensityRequest& request) override {
    if (whole_.density_request == request) return;
    whole_.density_request = request;
    whole_.density.reset();
  }

  DensitySums sum_density(const DensityRequest& request) override {
    foresee(request);
    return whole_.density ? *whole_.density : ask_all({}).density;
  }

  InfluenceSums sum_influence(const InfluenceRequest& request) override {
    PartSums found = ask_all({.influence = request});
    const std::size_t size = request.axes.size();
    LabelSums by_label(found.units.size(), size);
    Strata strata;
    const std::string* last = nullptr;
    std::size_t label = 0;
    for (const auto& [unit, sums] : found.units) {
      if (whole_.plan.frame.survey && (last == nullptr || *last != unit.first))
        strata.sizes.push_back(whole_.plan.strata.at(unit.first));
      last = &unit.first;
      std::copy_n(sums.begin(), size, by_label.scores[label]);
      by_label.leverages[label] = sums.back();
      by_label.strata[label++] = std::int32_t(strata.sizes.size()) - 1;
    }
    add_labels(by_label, request, strata, found.influence);
    return std::move(found.influence);
  }

  [[nodiscard]] std::unique_ptr<RowSource> subsample(std::size_t /*every*/) const override {
    return sample_->subsample(1);
  }

  [[nodiscard]] std::unique_ptr<RowSource> with_columns(
      std::span<const std::size_t> columns) const override {
    std::vector<std::size_t> own(columns.begin(), columns.end());
    for (std::size_t& column : own) column = columns_ ? (*columns_)[column] : column;
    return std::make_unique<PartRows>(whole_, sample_->with_columns(columns), std::move(own));
  }

  [[nodiscard]] std::unique_ptr<RowSource> fold(std::size_t /*index*/, bool /*inside*/,
                                                const Control& /*control*/) const override {
    throw std::logic_error("rows in parts have no folds");
  }

 private:
  PartSums ask_all(SumsQuestion question) {
    question.plan = whole_.plan;
    question.columns = columns_;
    if (!whole_.density) question.density = whole_.density_request;
    PartSums sums = ask(whole_.data, question, whole_.control);
    if (sums.rows != whole_.rows)
      refuse("the data has changed since its first pass: {} rows count, not {}", sums.rows,
             whole_.rows);
    if (question.density) whole_.density = sums.density;
    return sums;
  }

  Whole& whole_;
  std::unique_ptr<RowSource> sample_;
  std::optional<std::vector<std::size_t>> columns_;
  SourceShape shape_;
};

/// The digest, as the frame of a small fit with all the levels.
TrainingFrame digest_frame(Census& census, const FitPlan& plan, const Control& control) {
  const std::vector<Warning> warnings = census.losses.finish();
  const std::unique_ptr<FormulaRows> rows = plan.rows(false);
  Columns columns = census.digest.finish(census.rules);
  columns.columns.resize(rows->requests.list().size());
  census.digest = {};
  rows->select(std::move(columns), control);
  rows->evaluate();
  rows->sheet.scope().warnings = warnings;
  TrainingFrame frame = frame_of(*rows, learn_encoding(*rows, census.losses.kept));
  frame.dropped = census.losses.dropped;
  frame.cluster = {};
  return frame;
}

void count_units(const Census& census, FitPlan& plan) {
  std::map<std::string, double> sampled;
  for (const auto& [unit, rows] : census.sampled)
    sampled[unit.first] += plan.frame.cluster.empty() ? rows : 1;
  for (const auto& [stratum, cluster] : census.used) {
    check_stratum(plan.strata[stratum] = sampled[stratum], stratum, plan.frame.strata,
                  !plan.frame.cluster.empty());
  }
  plan.mean_weight = census.weights / double(census.losses.kept);
}

}  // namespace

std::string needs_memory(const FitOptions& options) {
  return is_bayesian(options)          ? "a posterior"
         : is_cross_validated(options) ? "cross-validation"
         : options.diagnostics         ? "a table of diagnostics"
                                       : "";
}

Fit fit_in_parts(const std::string& formula, const Data& data, const FitOptions& options) {
  const Control& control = options.control;
  const Regression regression = regression_of(options);
  if (const std::string need = needs_memory(options); !need.empty())
    refuse("{} needs the rows in memory, so it cannot be had from a stream or a cluster", need);
  FitPlan plan{data.names(),       formula,      frame_options(options), options.family,
               options.own_family, options.link, options.event};
  learn_constants(data, plan, control);
  Census census =
      ask(data, CensusQuestion{plan, digest_size(data, plan.requests().size())}, control);

  const TrainingFrame frame = digest_frame(census, plan, control);
  Model::State state{.encoding = std::make_shared<Encoding>(frame.encoding)};
  const Training training(frame, regression, options, state);
  plan.shapes = frame.encoding.shapes;
  plan.outcomes = {state.levels, state.event};
  if (plan.frame.survey) count_units(census, plan);
  FitSummary& summary = state.summary;
  summary.n_clusters = options.cluster.empty() ? 0 : census.used.size();
  summary.n_strata = plan.strata.size();
  summary.vcov = choose_vcov(options, summary.n_clusters > 0, plan.frame.survey);

  Whole whole{data, plan, census.losses.kept, control};
  PartRows rows(whole, training.rows(frame.design, control), {});
  const ResponseSums response =
      census.response && !plan.frame.survey ? *census.response : rows.sum_response();
  check_size(frame.encoding.formula.response.label, response);
  state.rows = {census.rows, 0, response.checksum, response.weighted_size + response.weight};
  estimate(rows, training.regression(), response, options, state);
  return Fit(Model(std::make_shared<Model::State>(std::move(state))));
}

}  // namespace expfam
