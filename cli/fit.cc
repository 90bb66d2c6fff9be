// fit and anova.

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "command.h"
#include "expfam/glm.h"
#include "models/glm/model.h"
#include "models/glm/training.h"
#include "report/anova.h"
#include "report/text.h"

namespace expfam::cli {
namespace {

constexpr const char* kExamples =
    "  expfam fit trial.csv 'growth ~ dose + soil'\n"
    "  expfam fit visits.parquet 'bought ~ arm * ns(age, 3)' --family binomial --event yes\n"
    "  expfam fit policies.csv.gz 'claims ~ region + offset(log(years))' --family poisson \\\n"
    "      --where 'years > 0' --save model.json";

std::string link_help() {
  std::string help = "The link; each family's first is its default";
  for (const DevianceForm* family : deviance_forms()) {
    help += compose("\n{}: {}", family->facts().name, join(family->facts().links));
  }
  return help;
}

class ModelCommand : public Command {
 protected:
  std::vector<Option> with_model(const std::vector<Option>& own) {
    std::vector<Option> options{
        data_argument(),
        {"FORMULA", "", &formula_, "As in R, such as 'y ~ x + g + offset(log(t))'"},
        {"--family", "F", &options_.family,
         join(regression_names()) + " (the first is the default)"},
        {"--link", "L", &options_.link, link_help()},
        {"--method", "M", &options_.method,
         "mle (default), or firth, which reduces bias and is finite under separation"},
        {"--weights", "COL", &options_.weights,
         "Prior weights; for proportions, the numbers of trials"},
        {"--frequency", "COL", &options_.frequency, "How many times each row counts"},
        {"--where", "EXPR", &options_.where,
         "Use only the rows that satisfy this, such as 'age >= 18'"},
        {"--event", "LEVEL", &options_.event,
         "The level of the response to model (default: the second of two)"},
    };
    options.insert(options.end(), own.begin(), own.end());
    options.push_back(na_option());
    return with_common(std::move(options));
  }

  /// A slip is named before any reading.
  void prepare() {
    options_.control = control();
    regression_of(options_);
  }

  std::string formula_;
  FitOptions options_;
};

class FitCommand final : public ModelCommand {
 public:
  Usage usage() override {
    return {"fit", "Fit a generalised linear model", kExamples,
            with_model({
                {"--vcov", "V", &options_.vcov, "Robust errors: hc0, hc1, hc2 or hc3"},
                {"--cluster", "COL", &options_.cluster,
                 "Errors that allow any dependence among rows with the same label"},
                {"--level", "P", &level_, "The level of the intervals (default: 0.95)"},
                {"--exponentiate", "", &table_.exponentiate,
                 "Also give odds, rate or hazard ratios, with their intervals"},
                {"--contrast", "SUM", &table_.contrasts,
                 "Also test a sum of coefficients, such as 'x + x:g[b]'; may be repeated"},
                {"--save", "MODEL", &save_, "Write the model to this file, for `expfam predict`"},
                {"--covariance", "", &covariance_, "Also print the coefficients' covariance"},
            })};
  }

  void run(const Opener& opener) override {
    if (save_) check_output(*save_);
    if (level_) table_.level = number(*level_, "--level");
    prepare();
    const Fit result = fit(formula_, *open(opener), options_);

    Json description = describe(result, table_);
    if (covariance_) {
      const std::vector<double> matrix = result.model.covariance();
      const std::size_t size = result.estimate.size();
      Json& rows = description["covariance"] = Json::array();
      for (std::size_t j = 0; j < size; ++j) {
        rows.push_back(describe(std::span(matrix).subspan(j * size, size)));
      }
    }
    if (save_) result.model.save(*save_);
    show(description, fit_text, result.warnings);
  }

 private:
  TableOptions table_;
  std::optional<std::string> level_;
  std::optional<std::string> save_;
  bool covariance_ = false;
};

class AnovaCommand final : public ModelCommand {
 public:
  Usage usage() override {
    return {"anova", "Test each term of a model by the deviance that it explains",
            "  expfam anova trial.csv 'growth ~ dose * soil' --drop",
            with_model({{"--drop", "", &drop_,
                         "Test each term given all that do not contain it, not those before it"}})};
  }

  void run(const Opener& opener) override {
    prepare();
    const Anova result =
        anova(formula_, *open(opener), options_, drop_ ? AnovaKind::kDrop : AnovaKind::kSequential);
    show(describe(result), anova_text, result.fit.warnings);
  }

 private:
  bool drop_ = false;
};

}  // namespace

std::unique_ptr<Command> fit_command() { return std::make_unique<FitCommand>(); }
std::unique_ptr<Command> anova_command() { return std::make_unique<AnovaCommand>(); }

}  // namespace expfam::cli
