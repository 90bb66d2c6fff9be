#include <nlohmann/json.hpp>

#include "command.h"
#include "report/maxent.h"

namespace expfam::cli {
namespace {

constexpr const char* kExamples =
    "  expfam maxent --support '[1,2,3,4,5,6]' --moment 'x=4.5'\n"
    "  expfam maxent --interval '[0,inf]' --moment 'x=2' --moment 'log(x)=0.5'";

class MaxentCommand final : public Command {
 public:
  Usage usage() override {
    return {"maxent", "Find the distribution of most entropy that has given moments", kExamples,
            with_tables({
                {"--support", "LIST", &support_, "The possible values"},
                {"--interval", "[A,B]", &interval_,
                 "In place of those, for a density; an end may be inf"},
                {"--moment", "EXPR=MEAN", &options_.moments,
                 "An expression in x and its mean; may be repeated"},
                {"--base", "LIST", &base_,
                 "The base measure: a number for each value, or an expression in x"},
            })};
  }

  void run(const Opener& /*opener*/) override {
    options_.control = control();
    if (support_) options_.support = numbers(*support_, "--support");
    if (interval_) options_.interval = interval(*interval_, "--interval");
    if (base_.find('x') != std::string::npos) {
      options_.base_expression = base_;
    } else if (!base_.empty()) {
      options_.base = numbers(base_, "--base");
    }
    const Maxent result = maxent(options_);
    show(describe(result), maxent_text, result.warnings);
  }

 private:
  std::optional<std::string> support_;
  std::optional<std::string> interval_;
  std::string base_;
  MaxentOptions options_;
};

}  // namespace

std::unique_ptr<Command> maxent_command() { return std::make_unique<MaxentCommand>(); }

}  // namespace expfam::cli
