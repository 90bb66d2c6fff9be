#include <nlohmann/json.hpp>

#include "base/text.h"
#include "command.h"
#include "expfam/glm.h"
#include "models/glm/model.h"
#include "models/glm/regression.h"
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

class FitCommand final : public Command {
 public:
  Usage usage() override {
    return {"fit", "Fit a generalised linear model", kExamples,
            with_common({
                data_argument(),
                {"FORMULA", "", &formula_, "As in R, such as 'y ~ x + g + offset(log(t))'"},
                {"--family", "F", &options_.family,
                 join(regression_names()) + " (the first is the default)"},
                {"--link", "L", &options_.link, link_help()},
                {"--method", "M", &options_.method, "mle, for maximum likelihood"},
                {"--weights", "COL", &options_.weights,
                 "Prior weights; for proportions, the numbers of trials"},
                {"--frequency", "COL", &options_.frequency, "How many times each row counts"},
                {"--where", "EXPR", &options_.where,
                 "Use only the rows that satisfy this, such as 'age >= 18'"},
                {"--event", "LEVEL", &options_.event,
                 "The level of the response to model (default: the second of two)"},
                {"--save", "MODEL", &save_, "Write the model to this file, for `expfam predict`"},
                {"--covariance", "", &covariance_, "Also print the coefficients' covariance"},
                na_option(),
            })};
  }

  void run(const Opener& opener) override {
    if (save_) check_output(*save_);
    choose_regression(options_.family, nullptr,
                      options_.link);  // a slip is named before any reading
    options_.control = control();
    const Fit result = fit(formula_, *open(opener), options_);
    if (save_) result.model.save(*save_);

    Json description = describe(result);
    if (covariance_) {
      const std::vector<double> matrix = result.model.covariance();
      const std::size_t size = result.estimate.size();
      Json& rows = description["covariance"] = Json::array();
      for (std::size_t j = 0; j < size; ++j) {
        rows.push_back(describe(std::span(matrix).subspan(j * size, size)));
      }
    }
    show(description, fit_text, result.warnings);
  }

 private:
  std::string formula_;
  FitOptions options_;
  std::optional<std::string> save_;
  bool covariance_ = false;
};

}  // namespace

std::unique_ptr<Command> fit_command() { return std::make_unique<FitCommand>(); }

}  // namespace expfam::cli
