#include <nlohmann/json.hpp>

#include "command.h"
#include "report/distributions.h"

namespace expfam::cli {
namespace {

constexpr const char* kExamples = "  expfam simulate 'gamma(2, 1)' --n 10,100,1000";

class SimulateCommand final : public Command {
 public:
  Usage usage() override {
    return {"simulate", "See how estimates behave as samples grow", kExamples,
            with_tables({
                {"SPEC", "", &spec_, "The true distribution; `expfam dist --help` lists them"},
                {"--n", "LIST", &sizes_, "The sample sizes (default: 10,100,1000)"},
                {"--replicates", "N", &replicates_, "The samples of each size (default: 2000)"},
                level_option(level_),
                report_option(),
            })};
  }

  void run(const Opener& /*opener*/) override {
    check_report();
    SimulateOptions options{.seed = seed(), .control = control()};
    if (sizes_) options.n = whole_numbers(*sizes_, "--n");
    if (replicates_) options.replicates = whole_number(*replicates_, "--replicates");
    options.level = number(level_, "--level");
    const Simulation result = simulate(read_distribution(spec_), options);
    write_report([&] { return report(result); });
    show(describe(result), simulation_text, result.warnings);
  }

 private:
  std::string spec_;
  std::optional<std::string> sizes_;
  std::optional<std::string> replicates_;
  std::string level_ = "0.95";
};

}  // namespace

std::unique_ptr<Command> simulate_command() { return std::make_unique<SimulateCommand>(); }

}  // namespace expfam::cli
