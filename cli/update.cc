// update and merge.

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "command.h"
#include "report/updates.h"

namespace expfam::cli {
namespace {

constexpr const char* kUpdateExamples =
    "  expfam update flips.csv heads --likelihood bernoulli --prior 'beta(1, 1)' --save coin.json\n"
    "  expfam update more.csv heads --prior coin.json --save coin.json\n"
    "  expfam update visits.csv bought --likelihood bernoulli --prior 'beta(1, 20)' --by page "
    "--control old";

class PosteriorCommand : public Command {
 protected:
  std::vector<Option> with_comparison(std::vector<Option> own) {
    own.insert(own.end(), {level_option(level_),
                           {"--best", "WHICH", &comparison_.best,
                            "Whether the largest (default) or the smallest mean is best"},
                           {"--control", "LEVEL", &comparison_.control_group,
                            "Measure each group's difference and lift from this one"},
                           {"--save", "STATE", &save_,
                            "Write what has been learnt to this file, to serve as a later prior"},
                           report_option()});
    return with_tables(std::move(own));
  }

  /// `states` are the files that are read.
  ComparisonOptions comparison(std::span<const std::string> states) {
    check_report(states);
    if (save_) check_output(*save_);
    comparison_.level = number(level_, "--level");
    comparison_.control = control();
    return comparison_;
  }

  void conclude(const Update& result) const {
    write_report([&] { return report(result); });
    show(describe(result), update_text, result.warnings);
    // Last, so that a command which fails can be repeated without counting its rows twice.
    if (save_) result.knowledge.save(*save_);
  }

 private:
  ComparisonOptions comparison_;
  std::string level_ = "0.95";
  std::optional<std::string> save_;
};

class UpdateCommand final : public PosteriorCommand {
 public:
  Usage usage() override {
    return {
        "update", "Update a conjugate prior with rows, also by group for an A/B test",
        kUpdateExamples,
        with_comparison({
            data_argument(),
            {"COLUMN", "", &columns_, "The observations; several for the coordinates of a point"},
            {"--likelihood", "L", &options_.likelihood,
             "A family with what is known, such as poisson or 'normal(sd=2)'"},
            {"--prior", "P", &prior_,
             "A distribution, such as 'beta(1, 1)'; 'canonical(count=..., ...)'; or a saved STATE"},
            {"--by", "COL", &options_.by, "Update each of this column's groups, and compare them"},
            frequency_option(options_.frequency),
            {"--trials", "COL", &options_.trials, "Each binomial row's number of trials"},
            {"--exposure", "COL", &options_.exposure, "Each Poisson row's exposure"},
            {"--levels", "LIST", &levels_,
             "What 0, 1, ... stand for in a text column (default: its levels in order)"},
            where_option(options_.where),
            na_option(),
        })};
  }

  void run(const Opener& opener) override {
    options_.levels = levels_.value_or(std::vector<std::string>());
    std::error_code ignored;
    const bool spec = prior_.empty() || (prior_.find('(') != std::string::npos &&
                                         !std::filesystem::exists(prior_, ignored));
    options_.comparison = comparison({&prior_, spec ? 0U : 1U});
    options_.prior = prior_;
    if (!spec) options_.prior = Knowledge::load(prior_);
    conclude(update(*open_once(opener), columns_, options_));
  }

 private:
  std::vector<std::string> columns_;
  std::string prior_;
  std::optional<std::vector<std::string>> levels_;
  UpdateOptions options_;
};

class MergeCommand final : public PosteriorCommand {
 public:
  Usage usage() override {
    return {"merge", "Combine the states that update saved from separate rows",
            "  expfam merge north.json south.json --save all.json",
            with_comparison(
                {{"STATE", "", &states_, "Files from `expfam update --save`, with one prior"}})};
  }

  void run(const Opener& /*opener*/) override {
    const ComparisonOptions options = comparison(states_);
    std::vector<Knowledge> shards;
    for (const std::string& path : states_) shards.push_back(Knowledge::load(path));
    conclude(merge(shards, options));
  }

 private:
  std::vector<std::string> states_;
};

}  // namespace

std::unique_ptr<Command> update_command() { return std::make_unique<UpdateCommand>(); }
std::unique_ptr<Command> merge_command() { return std::make_unique<MergeCommand>(); }

}  // namespace expfam::cli
