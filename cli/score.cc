#include <nlohmann/json.hpp>

#include "command.h"
#include "design/frame.h"
#include "report/glm.h"

namespace expfam::cli {
namespace {

class ScoreCommand final : public Command {
 public:
  Usage usage() override {
    return {"score", "Compare a saved model's predictions with rows whose response is known",
            "  expfam score model.json next_year.csv --by region",
            with_tables({
                {"MODEL", "", &model_, "A file from `expfam fit --save`"},
                data_argument(),
                {"--by", "COL", &options_.by,
                 "Give actual against expected for each label, not for each decile"},
                {"--weights", "COL", &options_.weights,
                 "Prior weights (default: the fit's column; '' for none)"},
                {"--frequency", "COL", &options_.frequency,
                 "How many times each row counts (default: the fit's column)"},
                where_option(options_.where),
                unseen_option(unseen_),
                na_option(),
            })};
  }

  void run(const Opener& opener) override {
    options_.unseen = unseen_named(unseen_);
    options_.control = control();
    const Model model = Model::load(model_);
    const Score result = score(model, *open(opener), options_);
    show(describe(result), score_text, result.warnings);
  }

 private:
  std::string model_;
  std::string unseen_ = "error";
  ScoreOptions options_;
};

}  // namespace

std::unique_ptr<Command> score_command() { return std::make_unique<ScoreCommand>(); }

}  // namespace expfam::cli
