// The analysis of deviance: fits of some of a model's terms, on the same rows.

#include <algorithm>
#include <cmath>
#include <map>

#include "base/text.h"
#include "expfam/anova.h"
#include "families/reference.h"
#include "models/glm/estimate.h"
#include "models/glm/net/net.h"
#include "models/glm/options.h"
#include "models/glm/sandwich.h"
#include "models/glm/supremum.h"
#include "models/glm/training.h"

namespace expfam {
namespace {

/// For each term, whether a model has it.
using Choice = std::vector<bool>;

class Analyst {
 public:
  Analyst(const std::string& formula, const Data& data, const FitOptions& options)
      : control_(options.control),
        frame_(training_frame(data, formula, frame_options(options), control_)),
        terms_(term_labels(frame_.encoding)),
        state_{.encoding = std::make_shared<Encoding>(frame_.encoding)},
        training_(frame_, regression_of(options), options, state_) {
    if (terms_.empty()) refuse("the formula has no term to test");
    estimate(*training_.rows(frame_.design, control_), training_.regression(), training_.response(),
             options, state_);
    free_ = full_.n * double(training_.regression().predictors);
    fits_[Choice(terms_.size(), true)] = {full_.deviance, full_.df_residual};
  }

  Anova run(AnovaKind kind) {
    Anova result{
        .fit = full_, .kind = kind, .f_tests = training_.regression().estimates_dispersion()};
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
      const Maximum maximum = supremum(*training_.rows(design, control_),
                                       training_.regression().nested_in(shape_of(full_)),
                                       training_.response(), {.column_name = name}, control_);
      return fits_[choice] = {maximum.deviance, free_ - maximum.rank()};
    } catch (const NoAnswerError& error) {
      if (design.columns == 0) return {kNaN, free_};  // a linear predictor of 0 is not valid
      throw NoAnswerError(compose("in the model with {}: {}",
                                  labels.empty() ? "no terms" : "only " + list_of(labels),
                                  error.what()));
    }
  }

  const Control& control_;
  TrainingFrame frame_;
  std::vector<std::string> terms_;
  Model::State state_;
  const FitSummary& full_ = state_.summary;
  Training training_;
  /// The residual degrees of freedom without any coefficient.
  double free_ = 0;
  std::map<Choice, Residual> fits_;
};

}  // namespace

Anova anova(const std::string& formula, const Data& data, const FitOptions& options,
            AnovaKind kind) {
  regression_of(options);
  if (options.method != "mle" || is_penalised(options) ||
      choose_vcov(options, !options.cluster.empty(), !options.sampling_weights.empty()) !=
          "model") {
    refuse(
        "the analysis of deviance compares maximum likelihoods, so it takes no other method, "
        "penalty, robust errors, clusters or sampling weights");
  }
  return Analyst(formula, data, options).run(kind);
}

}  // namespace expfam
