// mixture, factor and boltzmann; and sample, which draws from what they save.

#include "report/latent.h"

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "command.h"
#include "models/latent/engine.h"

namespace expfam::cli {
namespace {

class LatentCommand : public Command {
 public:
  void run(const Opener& opener) final {
    if (save_) check_output(*save_);
    check_report();
    common_.seed = seed();
    common_.control = control();
    const std::unique_ptr<Data> data = streams() ? open_large(opener) : open(opener);
    const LatentFit result = fit(*data, columns_, common_);
    if (save_) LatentModel(result).save(*save_);
    write_report([&] { return report(std::get<Mixture>(result), *data, common_); });
    show(describe(result), latent_text,
         std::visit([](const auto& one) { return one.warnings; }, result));
  }

 protected:
  [[nodiscard]] virtual bool streams() const { return false; }
  virtual LatentFit fit(const Data& data, const std::vector<std::string>& columns,
                        const LatentOptions& common) = 0;

  std::vector<Option> around(std::vector<Option> own) {
    own.insert(
        own.begin(),
        {data_argument(), {"COLUMN", "", &columns_, "The columns to model; . for all the others"}});
    own.insert(own.end(), {frequency_option(common_.frequency),
                           where_option(common_.where),
                           {"--save", "MODEL", &save_,
                            "Write the model, for `expfam predict` and `expfam sample`"},
                           na_option()});
    return with_tables(std::move(own));
  }

 private:
  std::vector<std::string> columns_;
  LatentOptions common_;
  std::optional<std::string> save_;
};

class MixtureCommand final : public LatentCommand {
 public:
  Usage usage() override {
    return {
        "mixture", "Fit a mixture of any exponential family, or latent classes",
        "  expfam mixture geyser.csv duration waiting --family mvnormal --components 2\n"
        "  expfam mixture survey.csv . --family categorical --components auto --save classes.json",
        around({{"--family", "F", &options_.family,
                 "The components' family, with any parameters to hold. If its points are single "
                 "numbers, several columns are independent within a component",
                 family_names()},
                {"--components", "K", &components_,
                 "How many; or auto (default), for the lowest BIC. For vb, the most"},
                {"--method", "M", &options_.method,
                 "em (default); or vb, variational Bayes, which leaves empty what the data does "
                 "not need"},
                {"--prior", "P", &options_.prior,
                 "For vb: each component's conjugate prior (default: a weak one, from the data)"},
                {"--starts", "N", &starts_,
                 "How many starts to screen (default: 48, or 24 on large data)"},
                report_option(),
                stream_option()})};
  }

 private:
  LatentFit fit(const Data& data, const std::vector<std::string>& columns,
                const LatentOptions& common) override {
    options_.common = common;
    if (lower_case(components_) != "auto")
      options_.components = whole_number(components_, "--components");
    options_.starts = whole_number(starts_, "--starts");
    return mixture(data, columns, options_);
  }

  [[nodiscard]] bool streams() const override { return true; }

  MixtureOptions options_;
  std::string components_ = "auto";
  std::string starts_ = "0";
};

class FactorCommand final : public LatentCommand {
 public:
  Usage usage() override {
    return {
        "factor", "Factor analysis and probabilistic PCA",
        "  expfam factor scores.csv . --components 3\n"
        "  expfam factor trees.csv girth height volume --components 1 --noise isotropic",
        around({{"--components", "K", &components_, "How many factors"},
                {"--noise", "KIND", &noise_,
                 "diagonal (default), for factor analysis; or isotropic, for probabilistic PCA"}})};
  }

 private:
  LatentFit fit(const Data& data, const std::vector<std::string>& columns,
                const LatentOptions& common) override {
    if (!components_) refuse("say how many factors, as in --components 2");
    return factor(data, columns, {whole_number(*components_, "--components"), noise_, common});
  }

  std::optional<std::string> components_;
  std::string noise_ = "diagonal";
};

class BoltzmannCommand final : public LatentCommand {
 public:
  Usage usage() override {
    return {"boltzmann",
            "Fit a pairwise model of binary columns, or a restricted Boltzmann machine",
            "  expfam boltzmann symptoms.csv fever cough rash\n"
            "  expfam boltzmann pixels.parquet . --hidden 64 --save machine.json",
            around({{"--hidden", "H", &hidden_, "How many hidden units (default: 0)"},
                    {"--method", "M", &method_,
                     "Without them: exact (default up to 24 columns), or pseudo for the "
                     "pseudo-likelihood"},
                    {"--lambda", "L", &lambda_,
                     "A ridge on the couplings, which keeps them finite (default: 0)"},
                    {"--epochs", "N", &epochs_,
                     "With them: the passes over the rows (default: 10, or more on small data)"}})};
  }

 private:
  LatentFit fit(const Data& data, const std::vector<std::string>& columns,
                const LatentOptions& common) override {
    return boltzmann(data, columns,
                     {whole_number(hidden_, "--hidden"), method_, number(lambda_, "--lambda"),
                      whole_number(epochs_, "--epochs"), common});
  }

  std::string hidden_ = "0";
  std::string method_;
  std::string lambda_ = "0";
  std::string epochs_ = "0";
};

class SampleCommand final : public Command {
 public:
  Usage usage() override {
    return {
        "sample", "Draw rows from a saved mixture, factor model or Boltzmann machine, as CSV",
        "  expfam sample classes.json --n 1000 --seed 7 > synthetic.csv",
        with_common({{"MODEL", "", &model_, "A file from --save"},
                     {"--n", "N", &n_, "How many rows (default: 10)"},
                     {"--out", "FILE", &out_, "Write to this file, and not to standard output"}})};
  }

  void run(const Opener& /*opener*/) override {
    if (out_) check_output(*out_, {&model_, 1});
    const LatentModel model = LatentModel::load(model_);
    const Array draws = model.sample(whole_number(n_, "--n"), seed(), control());
    show_table(columns_of(draws, model.summary()), {}, out_);
  }

 private:
  std::string model_;
  std::string n_ = "10";
  std::optional<std::string> out_;
};

}  // namespace

std::unique_ptr<Command> mixture_command() { return std::make_unique<MixtureCommand>(); }
std::unique_ptr<Command> factor_command() { return std::make_unique<FactorCommand>(); }
std::unique_ptr<Command> boltzmann_command() { return std::make_unique<BoltzmannCommand>(); }
std::unique_ptr<Command> sample_command() { return std::make_unique<SampleCommand>(); }

}  // namespace expfam::cli
