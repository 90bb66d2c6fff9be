// The analysis of deviance: fits of some of a model's terms, on the same rows.

#include <algorithm>
#include <cmath>
#include <map>

#include "base/text.h"
#include "expfam/anova.h"
#include "families/reference.h"
#include "models/glm/estimate.h"
#include "models/glm/maximise.h"
#include "models/glm/memory_rows.h"
#include "models/glm/sandwich.h"
#include "models/glm/training.h"

namespace expfam {
namespace {

/// For each term, whether a model has it.
using Choice = std::vector<bool>;

class Analyst {
 public:
  Analyst(const std::string& formula, const Data& data, const FitOptions& options)
      : control_(options.control),
        regression_(regression_of(options)),
        likelihood_(regression_),
        frame_(training_frame(data, formula, frame_options(options), control_)),
        terms_(term_labels(frame_.encoding)) {
    if (terms_.empty()) refuse("the formula has no term to test");
    const auto state = std::make_shared<Model::State>();
    observations_ = observations_of(frame_, regression_, options, state->event);
    state->encoding = std::make_shared<Encoding>(frame_.encoding);
    state->summary = {
        .method = options.method, .n_dropped = frame_.dropped, .warnings = frame_.warnings};
    const std::unique_ptr<RowSource> rows = rows_of(frame_.design);
    response_ = rows->sum_response();
    check_response(regression_, observations_, response_, frame_.rows,
                   frame_.encoding.formula.response.label);
    full_ = estimate(*rows, regression_, response_, state, control_).model.state().summary;
    fits_[Choice(terms_.size(), true)] = {full_.deviance, full_.df_residual};
  }

  Anova run(AnovaKind kind) {
    Anova result{.fit = full_, .kind = kind, .f_tests = regression_.estimates_dispersion()};
    const std::vector<Term>& terms = frame_.encoding.formula.terms;
    for (std::size_t k = 0; k < terms.size(); ++k) {
      Choice choice(terms.size());
      for (std::size_t j = 0; j < terms.size(); ++j)
        choice[j] =
            kind == AnovaKind::kSequential ? j < k : !std::ranges::includes(terms[j], terms[k]);
      const Residual without = residual_of(choice);
      choice[k] = true;
      const Residual with = residual_of(choice);
      const double df = without.df - with.df;
      const double fall = df == 0 ? 0 : std::max(without.deviance - with.deviance, 0.0);
      const double statistic = fall / full_.dispersion;
      result.terms.push_back(
          {terms_[k], df, fall, with.df, with.deviance,
           df == 0 ? kNaN : statistic / (result.f_tests ? df : 1),
           Reference(result.f_tests ? full_.df_residual : kInfinity).joint(statistic, df)});
    }
    return result;
  }

 private:
  struct Residual {
    double deviance;
    double df;
  };

  [[nodiscard]] std::unique_ptr<RowSource> rows_of(const DesignMatrix& design) const {
    return memory_rows(design, observations_, *regression_.family, likelihood_, control_);
  }

  Residual residual_of(const Choice& choice) {
    if (fits_.contains(choice)) return fits_.at(choice);
    // A factor's coding depends on the other terms, so the columns are made anew.
    Encoding part = frame_.encoding;
    part.formula.terms.clear();
    for (std::size_t k = 0; k < choice.size(); ++k) {
      if (choice[k]) part.formula.terms.push_back(frame_.encoding.formula.terms[k]);
    }
    check_size(part);
    const std::vector<std::string> labels = term_labels(part);
    const DesignMatrix design = assemble(part, frame_.variables, frame_.design.rows);
    const auto name = [&](std::size_t j) { return column_names(part)[j]; };
    try {
      const Maximum maximum =
          maximise(*rows_of(design), regression_, response_, {.column_name = name}, control_);
      const auto rank = std::ptrdiff_t(design.columns) - std::ranges::count(maximum.aliased, 1);
      return fits_[choice] = {maximum.deviance, full_.n - double(rank)};
    } catch (const NoAnswerError& error) {
      if (design.columns == 0) return {kNaN, full_.n};  // a linear predictor of 0 is not valid
      throw NoAnswerError(compose("in the model with {}: {}",
                                  labels.empty() ? "no terms" : "only " + list_of(labels),
                                  error.what()));
    }
  }

  const Control& control_;
  Regression regression_;
  GlmLikelihood likelihood_;
  TrainingFrame frame_;
  std::vector<std::string> terms_;
  Observations observations_;
  ResponseSums response_;
  FitSummary full_;
  std::map<Choice, Residual> fits_;
};

}  // namespace

Anova anova(const std::string& formula, const Data& data, const FitOptions& options,
            AnovaKind kind) {
  if (options.method != "mle" || choose_vcov(options, !options.cluster.empty()) != "model") {
    refuse(
        "the analysis of deviance compares maximum likelihoods, so it takes no other method, "
        "robust errors or clusters");
  }
  return Analyst(formula, data, options).run(kind);
}

}  // namespace expfam
