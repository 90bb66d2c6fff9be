// fit and anova.

#include <set>

#include <nlohmann/json.hpp>

#include "base/file.h"
#include "base/text.h"
#include "command.h"
#include "expfam/glm.h"
#include "models/glm/bayes/bayes.h"
#include "models/glm/bayes/summary.h"
#include "models/glm/model.h"
#include "models/glm/options.h"
#include "models/glm/parts/fit.h"
#include "models/glm/training.h"
#include "report/anova.h"
#include "report/columns.h"
#include "report/glm.h"
#include "report/plots/reports.h"
#include "table/spelling.h"

namespace expfam::cli {
namespace {

constexpr const char* kExamples =
    "  expfam fit trial.csv 'growth ~ dose + soil'\n"
    "  expfam fit visits.parquet 'bought ~ arm * ns(age, 3)' --family binomial --event yes\n"
    "  expfam fit policies.csv.gz 'claims ~ region + offset(log(years))' --family poisson \\\n"
    "      --where 'years > 0' --save model.json";

std::string link_help() {
  std::string help = "The link; each family's first is its default";
  for (const RegressionFamily& family : regression_families()) {
    help += compose("\n{}: {}", family.facts->name, join(family.facts->links));
  }
  return help;
}

std::vector<std::string> link_names() {
  std::set<std::string> names;
  for (const RegressionFamily& family : regression_families())
    names.insert(family.facts->links.begin(), family.facts->links.end());
  return {names.begin(), names.end()};
}

class ModelCommand : public Command {
 protected:
  std::vector<Option> with_model(const std::vector<Option>& own) {
    std::vector<Option> options{
        data_argument(),
        {"FORMULA", "", &formula_, "As in R, such as 'y ~ x + g + offset(log(t))'"},
        {"--family", "F", &options_.family,
         join(regression_names()) + " (the first is the default)\nTo hold a shape: "
                                    "negbinomial(theta=2), tweedie(power=1.5), beta(precision=30)",
         regression_names()},
        {"--link", "L", &options_.link, link_help(), link_names()},
        {"--weights", "COL", &options_.weights,
         "Prior weights; for proportions, the numbers of trials"},
        frequency_option(options_.frequency),
        where_option(options_.where),
        {"--event", "LEVEL", &options_.event,
         "The level of the response to model (default: the second of two)"},
    };
    options.insert(options.end(), own.begin(), own.end());
    options.push_back(na_option());
    return with_tables(std::move(options));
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
    return {
        "fit", "Fit a generalised linear model", kExamples,
        with_model({
            {"--method",
             "M",
             &options_.method,
             "mle (default), or firth, which reduces bias and is finite under separation\nFor a "
             "posterior: bayes, which chooses; or map, laplace, vi, ep or nuts",
             {"mle", "firth", "bayes", "map", "laplace", "vi", "ep", "nuts"}},
            {"--vcov",
             "V",
             &options_.vcov,
             "Robust errors: hc0, hc1, hc2 or hc3",
             {"hc0", "hc1", "hc2", "hc3"}},
            {"--cluster", "COL", &options_.cluster,
             "Errors that allow any dependence among rows with the same label"},
            {"--sampling-weights", "COL", &options_.sampling_weights,
             "A survey's weights; --cluster then names its sampling units"},
            {"--strata", "COL", &options_.strata, "A survey's strata"},
            {"--lambda", "L", &lambda_,
             "The elastic net's penalty: a number; path; or cv or cv1se to cross-validate"},
            {"--alpha", "A", &alpha_, "1 is the lasso (default), and 0 ridge regression"},
            {"--lambda-min-ratio", "R", &ratio_,
             "Where a path ends, as a share of its largest lambda"},
            {"--folds", "N", &folds_, "For cross-validation (default: 10)"},
            {"--prior", "PRIOR", &options_.priors,
             "For all coefficients but the intercept, 'normal(0, 2.5)'; for one, 'x=laplace(0, "
             "1)'. Also studentt, exponential, gamma, lognormal and flat; may be repeated"},
            {"--draws", "N", &draws_, "The draws to keep, of all chains together (default: 4000)"},
            {"--save-draws", "FILE", &draws_file_, "Write them as CSV, or to a .parquet file"},
            {"--loo", "", &loo_,
             "Add leave-one-out cross-validation (default: with --save, up to 20,000 rows)"},
            {"--intervals",
             "KIND",
             &options_.intervals,
             "wald (default) or profile",
             {"wald", "profile"}},
            level_option(level_),
            {"--exponentiate", "", &table_.exponentiate,
             "Also give odds, rate or hazard ratios, with their intervals"},
            {"--contrast", "SUM", &table_.contrasts,
             "Also test a sum of coefficients, such as 'x + x:g[b]'; may be repeated"},
            {"--margins", "", &margins_, "Also give each variable's average marginal effect"},
            {"--diagnostics", "FILE", &diagnostics_,
             "Write each row's residuals, leverage and Cook's distance as CSV, or to a .parquet "
             "file"},
            {"--save", "MODEL", &save_, "Write the model to this file, for `expfam predict`"},
            {"--covariance", "", &covariance_, "Also print the coefficients' covariance"},
            report_option(),
            stream_option(),
        })};
  }

  void run(const Opener& opener) override {
    if (save_) check_output(*save_);
    for (const std::optional<std::string>& path : {diagnostics_, draws_file_}) {
      if (path) check_output(*path, {}, ".parquet");
    }
    check_report();
    read_numbers();
    prepare();
    if (draws_file_ && !gives_draws(options_.method))
      refuse("--save-draws needs a method that gives draws, such as bayes");
    const std::unique_ptr<Data> data =
        open_large(opener, margins_ ? "--margins" : needs_memory(options_));
    Fit result = fit(formula_, *data, options_);
    if (save_) result.model.save(*save_);
    if (diagnostics_) write_table(*diagnostics_, describe(std::move(result.diagnostics)), opener);
    if (draws_file_) write_table(*draws_file_, draws_of(result), opener);

    Json description = describe(result, table_);
    if (margins_) add_margins(*data, result, description);
    if (covariance_) {
      const std::vector<double> matrix = result.model.covariance();
      const std::size_t size = result.estimate.size();
      Json& rows = description["covariance"] = Json::array();
      for (std::size_t j = 0; j < size; ++j) {
        rows.push_back(describe(std::span(matrix).subspan(j * size, size)));
      }
    }
    write_report([&] {
      return fit_report(description, result, data.get(),
                        {{.where = rows_used(options_), .control = control()}});
    });
    show(description, fit_text, result.warnings);
  }

 private:
  void write_table(const std::string& path, std::span<const Column> columns,
                   const Opener& opener) const {
    if (!lower_case(path).ends_with(".parquet")) return write_csv_file(path, columns);
    write_file(path, opener.to_parquet(columns));
  }

  void read_numbers() {
    constexpr std::size_t kUsualLooRows = 20'000;
    options_.loo_rows = loo_ ? SIZE_MAX : save_ && gives_draws(options_.method) ? kUsualLooRows : 0;
    if (draws_) options_.draws = whole_number(*draws_, "--draws");
    options_.level = number(level_, "--level");
    if (alpha_) options_.alpha = number(*alpha_, "--alpha");
    if (ratio_) options_.lambda_min_ratio = number(*ratio_, "--lambda-min-ratio");
    if (folds_) options_.folds = whole_number(*folds_, "--folds");
    if (lambda_) options_.lambda = *lambda_;
    if (const std::optional<double> value = parse_number(lambda_.value_or(""), '.'))
      options_.lambda = *value;
    options_.seed = seed();
    options_.diagnostics = diagnostics_.has_value();
  }

  void add_margins(const Data& data, Fit& result, Json& description) const {
    const Margins effects =
        margins(result.model, data, {.where = rows_used(options_), .control = control()});
    for (const Warning& warning : effects.warnings) {
      if (warning.code == "no_margin") result.warnings.push_back(warning);
    }
    description["margins"] = describe(effects);
    description["warnings"] = describe(result.warnings);
  }

  TableOptions table_;
  std::string level_ = "0.95";
  std::optional<std::string> lambda_;
  std::optional<std::string> alpha_;
  std::optional<std::string> ratio_;
  std::optional<std::string> folds_;
  std::optional<std::string> diagnostics_;
  std::optional<std::string> draws_;
  std::optional<std::string> draws_file_;
  bool loo_ = false;
  bool margins_ = false;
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
