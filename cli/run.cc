#include "run.h"

#include <array>

#include <new>
#include <sstream>

#include <CLI/CLI.hpp>

#include "base/text.h"
#include "command.h"
#include "table/spelling.h"

namespace expfam::cli {
namespace {

constexpr int kWrongInput = 2;
constexpr int kNoAnswer = 3;
constexpr int kMostThreads = 1024;

constexpr const char* kExamples =
    "Examples:\n"
    "  expfam fit policies.csv 'claims ~ region + offset(log(years))' --family poisson --save "
    "model.json\n"
    "  expfam predict model.json quotes.csv\n"
    "  expfam estimate claims.csv amount\n"
    "  expfam dist 'gamma(2.5, 3)' --quantile 0.99\n"
    "  expfam fit --help\n\n"
    "Exit status: 0 answered; 2 the input is wrong; 3 no trustworthy answer exists or was reached.";

template <class Target>
CLI::Option* declare(CLI::App& app, const Option& option, Target* target) {
  CLI::Option* declared = app.add_option(option.name, *target, option.help);
  if constexpr (std::is_same_v<Target, int>) {
    declared->check(CLI::Range(0, kMostThreads).description(""));
  }
  return declared->required(!option.name.starts_with('-'));
}

CLI::Option* declare(CLI::App& app, const Option& option, bool* target) {
  return app.add_flag(option.name, *target, option.help);
}

CLI::Option* declare(CLI::App& app, const Option& option, std::optional<std::string>* target) {
  return app.add_option_function<std::string>(
      option.name, [=](const std::string& word) { *target = word; }, option.help);
}

CLI::Option* declare(CLI::App& app, const Option& option,
                     std::optional<std::vector<std::string>>* target) {
  const auto add = [=](const std::string& list) {
    if (!*target) target->emplace();
    std::istringstream words(list);
    for (std::string word; std::getline(words, word, ',');) (*target)->emplace_back(trim(word));
  };
  return app.add_option_function<std::string>(option.name, add, option.help)->trigger_on_parse();
}

void declare(CLI::App& parent, const Usage& usage) {
  CLI::App& app = *parent.add_subcommand(usage.name, usage.description);
  app.footer("Examples:\n" + usage.examples);
  for (const Option& option : usage.options) {
    std::visit([&](auto* target) { declare(app, option, target)->type_name(option.value); },
               option.target);
  }
}

/// Names the first word that `app` did not understand, and what it might have been.
void refuse_extras(const CLI::App& app) {
  std::vector<std::string> extras = app.remaining();
  std::erase(extras, "--");
  if (extras.empty()) return;
  const std::string word = extras[0].substr(0, extras[0].find('='));
  std::vector<std::string> names;
  if (word.starts_with('-')) {
    for (const CLI::Option* option : app.get_options()) {
      for (const std::string& name : option->get_lnames()) names.push_back("--" + name);
    }
    refuse("there is no option {}. {}", quote(word),
           suggest(word.starts_with("--") ? word : "-" + word, names));
  }
  for (const CLI::App* command : app.get_subcommands(nullptr)) names.push_back(command->get_name());
  if (!names.empty()) refuse("there is no command {}. {}", quote(word), suggest(word, names));
  refuse("{} was not expected; put a formula or a distribution in quotes, as in 'y ~ x + g'",
         quote(extras[0]));
}

void dispatch(std::span<const std::string> arguments, const Opener& opener) {
  CLI::App app("Exponential-family statistics", "expfam");
  app.allow_extras();
  app.footer(kExamples);
  app.set_version_flag("--version", "expfam " EXPFAM_VERSION);
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(24);
  app.get_formatter()->right_column_width(74);
  app.get_formatter()->enable_footer_formatting(false);
  std::array commands{fit_command(),        predict_command(),  score_command(),
                      anova_command(),      compare_command(),  dist_command(),
                      divergence_command(), estimate_command(), simulate_command(),
                      update_command(),     merge_command(),    maxent_command(),
                      calibrate_command(),  mixture_command(),  factor_command(),
                      boltzmann_command(),  sample_command(),   std::unique_ptr<Command>()};
  std::vector<Usage> usages;
  for (std::size_t k = 0; k + 1 < commands.size(); ++k) usages.push_back(commands[k]->usage());
  commands.back() = completion_command(usages);
  usages.push_back(commands.back()->usage());
  for (const Usage& usage : usages) declare(app, usage);
  std::string problem;
  try {
    app.parse(std::vector(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::CallForHelp&) {
    print(app.help());
    return;
  } catch (const CLI::CallForVersion& version) {
    print(compose("{}\n", version.what()));
    return;
  } catch (const CLI::ParseError& error) {
    problem = error.what();
  }
  refuse_extras(app);
  for (const CLI::App* command : app.get_subcommands()) refuse_extras(*command);
  if (!problem.empty()) refuse("{}; see --help", printable(problem));
  for (std::size_t k = 0; k < commands.size(); ++k) {
    if (app.got_subcommand(usages[k].name)) return commands[k]->start(opener);
  }
  refuse("name a command\n\n{}", app.help());
}

int report(const char* message, int status) {
  print_error(message);
  return status;
}

}  // namespace

int run(std::span<const std::string> arguments, const Opener& opener) {
  try {
    dispatch(arguments, opener);
    return 0;
  } catch (const InputError& error) {
    return report(error.what(), kWrongInput);
  } catch (const std::bad_alloc&) {
    return report("out of memory", kNoAnswer);
  } catch (const std::exception& error) {
    return report(error.what(), kNoAnswer);
  }
}

}  // namespace expfam::cli
