#include <nlohmann/json.hpp>

#include "command.h"
#include "report/distributions.h"

namespace expfam::cli {
namespace {

constexpr const char* kExamples =
    "  expfam estimate claims.csv amount\n"
    "  expfam estimate families.csv boys --family 'binomial(n=12)' --frequency count\n"
    "  expfam estimate trees.csv girth height --family mvnormal";

class EstimateCommand final : public Command {
 public:
  Usage usage() override {
    return {"estimate", "Fit distributions to columns by maximum likelihood", kExamples,
            with_tables({
                data_argument(),
                {"COLUMN", "", &columns_, "One; or several, for the coordinates of a point"},
                {"--family", "F", &options_.family,
                 "A family, with any parameters to hold, such as 'gamma(shape=2)'. By default all "
                 "whose support fits are ranked; whole "
                 "numbers count as discrete unless F is 'continuous'",
                 family_names()},
                frequency_option(options_.frequency),
                where_option(options_.where),
                report_option(),
                stream_option(),
                na_option(),
            })};
  }

  void run(const Opener& opener) override {
    options_.control = control();
    check_report();
    const std::unique_ptr<Data> data = open_large(opener);
    const Estimates result = estimate(*data, columns_, options_);
    write_report([&] { return report(result, *data, options_); });
    show(describe(result), estimates_text, result.warnings);
  }

 private:
  std::vector<std::string> columns_;
  EstimateOptions options_;
};

}  // namespace

std::unique_ptr<Command> estimate_command() { return std::make_unique<EstimateCommand>(); }

}  // namespace expfam::cli
