#include <algorithm>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "command.h"
#include "report/columns.h"
#include "report/maxent.h"

namespace expfam::cli {
namespace {

constexpr const char* kExamples =
    "  expfam calibrate survey.csv --targets census.csv --out weighted.csv\n"
    "  expfam calibrate survey.csv --targets census.csv --weights design --bounds '[0.3, 3]'";

class CalibrateCommand final : public Command {
 public:
  Usage usage() override {
    return {"calibrate", "Reweight rows to meet known totals, shares and means", kExamples,
            with_tables({
                data_argument(),
                {"--targets", "FILE", &targets_,
                 "A table with the columns variable, level and target; no level for a mean"},
                {"--weights", "COL", &options_.weights, "The base weights (default: 1)"},
                {"--bounds", "[LOW,HIGH]", &bounds_, "On each weight's ratio to its base weight"},
                {"--out", "FILE", &out_, "Write the rows to this CSV file, with their weights"},
                report_option(),
                na_option(),
            })};
  }

  void run(const Opener& opener) override {
    if (targets_.empty())
      refuse("--targets is needed: a table with the columns variable, level and target");
    if (out_) check_output(*out_, {&targets_, 1});
    check_report({&targets_, 1});
    if (bounds_) options_.bounds = interval(*bounds_, "--bounds");
    options_.control = control();
    options_.targets = read_targets(*open_data(targets_, {}, lent(opener)));
    const std::unique_ptr<Data> data = open(opener);
    const Calibration result = calibrate(*data, options_);
    if (out_) write_rows(*out_, *data, result.weights);
    Json description = describe(result);
    write_report([&] { return report(result); });
    if (json() || csv()) description["weights"] = describe(std::span<const double>(result.weights));
    show(description, calibration_text, result.warnings);
  }

 private:
  void write_rows(const std::string& path, const Data& data,
                  const std::vector<double>& weights) const {
    const std::vector<std::string> names = data.names();
    std::vector<ColumnRequest> requests;
    for (std::size_t k = 0; k < names.size(); ++k) requests.push_back({k, Reading::kVerbatim});
    std::vector<Column> columns = data.read(requests, control()).columns;
    std::string name = "weight";
    while (std::ranges::count(names, name) > 0) name.insert(0, "calibrated_");
    columns.push_back({.name = name, .values = Numbers(weights.data(), weights.size())});
    write_csv_file(path, columns);
  }

  std::string targets_;
  std::optional<std::string> bounds_;
  std::optional<std::string> out_;
  CalibrateOptions options_;
};

}  // namespace

std::unique_ptr<Command> calibrate_command() { return std::make_unique<CalibrateCommand>(); }

}  // namespace expfam::cli
