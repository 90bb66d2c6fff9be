#include "models/glm/parts/plan.h"

#include <unordered_map>

#include "models/glm/likelihood.h"

namespace expfam {
namespace {

/// Gives a factor all the plan's levels, so that every part has the same columns in the same
/// places.
void give_levels(Evaluated& factor, const Shape& shape) {
  const std::vector<std::int32_t> places = positions_in(shape.levels, factor.value.levels);
  const bool strange = (factor.value.kind == ColumnKind::kNumber) != shape.levels.empty();
  for (std::size_t code = 0; code < places.size() || strange; ++code) {
    if (strange || (factor.present[code] != 0 && places[code] == kMissingCode))
      refuse("the data has changed since its first pass: {} has new values",
             quote(factor.variable->label));
  }
  if (!shape.levels.empty()) factor.value = {with_levels(factor.value, shape.levels)};
}

void label_rows(const FormulaRows& rows, const FitPlan& plan, EncodedPart& part) {
  Observations& observations = part.observations;
  std::vector<std::int32_t> codes =
      code_units(rows.stratum(), rows.cluster(), part.design.rows, part.units);
  if (plan.frame.survey) {
    // Each unit stands as a stratum of its own. They are joined once all the parts are in.
    for (const auto& [stratum, cluster] : part.units)
      observations.strata.sizes.push_back(plan.strata.at(stratum));
    observations.strata.codes = codes;
    Vector weights(part.design.rows);
    observations.weights.copy(0, weights.size(), weights.data());
    for (double& weight : weights) weight /= plan.mean_weight;
    observations.weights = std::move(weights);
  }
  if (plan.frame.cluster.empty()) return;
  observations.cluster = std::move(codes);
  observations.clusters = part.units.size();
}

std::shared_ptr<const EncodedPart> encode(const Part& part, const FitPlan& plan) {
  const std::unique_ptr<FormulaRows> rows = plan.rows();
  if (!rows->select(part.columns, part.control) || !rows->evaluate()) return {};
  for (std::size_t k = 0; k < plan.shapes.size(); ++k) give_levels(rows->values[k], plan.shapes[k]);
  TrainingFrame frame = frame_of(*rows, {.formula = rows->formula, .shapes = plan.shapes});
  const auto encoded = std::make_shared<EncodedPart>(
      std::move(frame.design),
      Observations{.weights = frame.weights, .frequency = frame.frequency, .offset = frame.offset},
      plan.regression());
  encoded->likelihood = encoded->regression.likelihood(encoded->regression);
  code_as_fitted({frame.response, rows->formula.response.label, frame.rows}, encoded->regression,
                 plan.outcomes, encoded->observations);
  if (plan.frame.survey || !plan.frame.cluster.empty()) label_rows(*rows, plan, *encoded);
  return encoded;
}

}  // namespace

std::unique_ptr<FormulaRows> FitPlan::rows(bool in_parts) const {
  auto made = std::make_unique<FormulaRows>(names, formula, frame, in_parts);
  made->constants = constants;
  return made;
}

Regression FitPlan::regression() const {
  Regression chosen = choose_regression(family, own_family, link);
  if (chosen.has_classes() && !outcomes.levels.empty())
    chosen.predictors = outcomes.levels.size() - 1;
  return chosen;
}

std::shared_ptr<const EncodedPart> EncodedPart::of(const Part& part, const FitPlan& plan) {
  return part.kept<EncodedPart>(plan, [&] { return encode(part, plan); });
}

std::vector<std::int32_t> code_units(const Column& strata, const Column& clusters, std::size_t rows,
                                     std::vector<std::pair<std::string, std::string>>& units) {
  std::array<Column, 2> labels{strata, clusters};
  std::array<std::vector<std::int32_t>, 2> codes;
  for (std::size_t k = 0; k < 2; ++k) {
    codes[k].resize(rows);
    labels[k] =
        labels[k].values.empty() ? Column{.levels = {""}} : conform(labels[k], Reading::kText);
    if (!labels[k].values.empty()) labels[k].values.copy(0, rows, codes[k].data());
  }
  std::unordered_map<std::int64_t, std::int32_t> known;
  for (std::size_t row = 0; row < rows; ++row) {
    const auto [stratum, cluster] = std::pair(codes[0][row], codes[1][row]);
    codes[0][row] = kMissingCode;
    if (stratum == kMissingCode || cluster == kMissingCode) continue;
    const auto [unit, fresh] =
        known.try_emplace((std::int64_t(stratum) << 32) + cluster, units.size());
    if (fresh) units.emplace_back(labels[0].levels[stratum], labels[1].levels[cluster]);
    codes[0][row] = unit->second;
  }
  return std::move(codes[0]);
}

}  // namespace expfam
