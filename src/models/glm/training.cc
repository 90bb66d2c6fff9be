#include "models/glm/training.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "design/limits.h"
#include "models/glm/memory_rows.h"
#include "models/glm/net/net.h"
#include "models/glm/options.h"
#include "models/glm/response.h"
#include "table/column.h"

namespace expfam {
namespace {

/// To a mean of 1, as R's svyglm scales them.
Numbers rescaled(const Numbers& weights) {
  Vector values(weights.size());
  weights.copy(0, values.size(), values.data());
  double mean = 0;
  for (const double value : values) mean += value / double(values.size());
  for (double& value : values) value /= mean;
  return values;
}

void check_width(const DesignMatrix& design, const Regression& regression) {
  const std::size_t width = design.columns - (design.intercept ? 1 : 0);
  if (design.coded.empty() && width > kMaxDenseColumns) {
    refuse("X has {} columns; without a penalty the limit is {}", width, kMaxDenseColumns);
  }
  if (regression.predictors > 1 && regression.predictors * design.columns > kMaxClassCoefficients) {
    refuse("{} classes and {} columns make {} coefficients; without a penalty the limit is {}",
           regression.predictors + 1, design.columns, regression.predictors * design.columns,
           kMaxClassCoefficients);
  }
}

}  // namespace

void describe_model(const Regression& regression, const ResponseSums& response, bool intercept,
                    Model::State& state) {
  FitSummary& summary = state.summary;
  summary.family = regression.name;
  summary.link = regression.link->facts().name;
  summary.n = response.observations;
  summary.df_null = (summary.n - (intercept ? 1 : 0)) * double(regression.predictors);
  for (const auto& [name, member] : kShapes) {
    if (name == regression.shape_facts.name) summary.*member = regression.shape;
  }
  state.means = regression.facts->means;
}

FrameOptions frame_options(const FitOptions& options) {
  const bool survey = !options.sampling_weights.empty();
  return {options.where,     survey ? options.sampling_weights : options.weights,
          options.frequency, options.cluster,
          options.strata,    survey};
}

Training::Training(const TrainingFrame& frame, Regression regression, const FitOptions& options,
                   Model::State& state)
    : Training(frame, frame.response, frame.encoding.formula.response.label,
               {.weights = frame.weights,
                .frequency = frame.frequency,
                .offset = frame.offset,
                .strata = frame.strata},
               frame.cluster, std::move(regression), options, state) {
  state.summary.n_dropped = frame.dropped;
  state.weights = frame_options(options).weights;
  state.frequency = options.frequency;
}

Training::Training(const Frame& frame, const Value& response, std::string_view label,
                   Observations observations, const Column& clusters, Regression regression,
                   const FitOptions& options, Model::State& state)
    : regression_(std::move(regression)), observations_(std::move(observations)) {
  FitSummary& summary = state.summary;
  Outcomes outcomes =
      code_response({response, label, frame.rows}, regression_, options.event, observations_);
  state.event = std::move(outcomes.event);
  state.levels = std::move(outcomes.levels);
  if (regression_.has_classes()) {
    summary.classes = state.levels;
    regression_.predictors = state.levels.size() - 1;
    if (!observations_.offset.empty())
      refuse(
          "the multinomial family takes no offset, which would have to say for which class it is");
  }
  if (!is_penalised(options)) check_width(frame.design, regression_);
  if (!clusters.values.empty()) set_clusters(clusters);
  const bool survey = !observations_.strata.sizes.empty();
  if (survey) observations_.weights = rescaled(observations_.weights);
  likelihood_ = regression_.likelihood(regression_);
  response_ = sum_response(observations_, regression_, options.control);
  check_size(label, response_);
  check_support({response, label, frame.rows}, regression_, observations_, response_.range);
  observations_.folds = deal_folds(observations_, regression_, options);

  state.rows = {frame.rows.total(), 0, response_.checksum,
                response_.weighted_size + response_.weight};
  for (std::size_t row = 0; row < frame.rows.size() && frame.rows.size() < frame.rows.total();
       ++row) {
    state.rows.kept = (state.rows.kept * 2654435761U) + std::uint32_t(frame.rows.source(row)) + 1;
  }
  state.estimated_shape = regression_.estimates_shape();
  summary.method = options.method;
  summary.intervals = options.intervals;
  summary.level = options.level;
  summary.vcov = choose_vcov(options, observations_.clusters > 0, survey);
  summary.n_clusters = observations_.clusters;
  summary.n_strata = observations_.strata.sizes.size();
  summary.warnings = frame.warnings;
}

std::unique_ptr<RowSource> Training::rows(const DesignMatrix& design,
                                          const Control& control) const {
  return memory_rows(design, observations_, *likelihood_, control);
}

void Training::set_clusters(Column labels) {
  if (labels.kind == ColumnKind::kNumber) labels = label_numbers(std::move(labels));
  std::vector<std::int32_t> codes(labels.levels.size(), kMissingCode);
  for_each_value<std::int32_t>(labels.values, [&](std::size_t /*row*/, std::int32_t level) {
    if (level == kMissingCode) throw NoAnswerError("a row has no cluster");
    if (codes[level] == kMissingCode) codes[level] = std::int32_t(observations_.clusters++);
  });
  observations_.cluster = recode(labels.values, codes, observations_.clusters);
}

std::string rows_used(const FitOptions& options) {
  std::string used = options.where.empty() ? "" : "(" + options.where + ")";
  for (const std::string& labels : {options.cluster, options.strata}) {
    if (!labels.empty())
      used += compose("{}!is.na({})", used.empty() ? "" : " & ", formula_name(labels));
  }
  return used;
}

}  // namespace expfam
