#pragma once

// What all subcommands share.

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/file.h"
#include "base/json.h"
#include "expfam/error.h"
#include "expfam/report.h"
#include "progress.h"
#include "table/open.h"
#include "terminal.h"
#include "words.h"

namespace expfam::cli {

/// An option; or, if its name has no dashes, a required argument.
struct Option {
  std::string name;
  /// What stands for its value in the help.
  std::string value;
  /// An optional list takes words between commas, and the option may then be repeated. A plain list
  /// takes the remaining arguments, or the value of each repeat.
  std::variant<bool*, int*, std::uint64_t*, std::string*, std::optional<std::string>*,
               std::optional<std::vector<std::string>>*, std::vector<std::string>*>
      target;
  std::string help;
  /// What a shell may complete its value to; by default, a file's name.
  std::vector<std::string> choices = {};
};

Option where_option(std::string& where);
Option frequency_option(std::string& column);
Option level_option(std::string& level);
Option unseen_option(std::string& unseen);

struct Usage {
  std::string name;
  std::string description;
  std::string examples;
  std::vector<Option> options;
};

class Command {
 public:
  virtual ~Command() = default;

  /// Its options point into this object.
  virtual Usage usage() = 0;
  void start(const Opener& opener);

 protected:
  virtual void run(const Opener& opener) = 0;
  Option data_argument();
  Option na_option();
  Option report_option();
  Option stream_option();
  /// `own`, then the options that every command has.
  std::vector<Option> with_common(std::vector<Option> own);
  /// The same, for a command that calls `show`.
  std::vector<Option> with_tables(std::vector<Option> own);

  [[nodiscard]] std::unique_ptr<Data> open(const Opener& opener) const;
  /// For passes, if they are asked for or the data would not fit. `obstacle` names what needs all
  /// the rows in memory, if anything does.
  [[nodiscard]] std::unique_ptr<Data> open_large(const Opener& opener,
                                                 const std::string& obstacle = "") const;
  [[nodiscard]] std::unique_ptr<Data> open_once(const Opener& opener) const;
  /// Prints a result as JSON, as CSV or as `draft` gives it, and then its warnings.
  void show(const Json& description, const std::function<std::string(const Json&)>& draft,
            std::span<const Warning> warnings) const;
  /// If a page was asked for.
  void write_report(const std::function<Report()>& make) const;
  /// Prints columns as CSV or as JSON, or writes them to a file.
  void show_table(std::span<const Column> columns, std::span<const Warning> warnings,
                  const std::optional<std::string>& file) const;
  /// Or to standard output.
  static void write_to(const std::optional<std::string>& file,
                       const std::function<void(const Sink&)>& produce);
  void write_csv_file(const std::string& path, std::span<const Column> columns) const;
  /// Refuses an output file that cannot be written; that is the data, one of the `others` that are
  /// read, or another output; or whose ending is that of a binary format, but for the `allowed`
  /// one.
  void check_output(const std::string& path, std::span<const std::string> others = {},
                    std::string_view allowed = "");
  /// The same for the page.
  void check_report(std::span<const std::string> inputs = {});
  [[nodiscard]] const Control& control() const { return control_; }
  [[nodiscard]] std::uint64_t seed() const { return seed_; }
  [[nodiscard]] bool json() const { return json_; }
  [[nodiscard]] bool csv() const { return as_csv_ || table_; }

 private:
  [[nodiscard]] std::unique_ptr<Data> open(const Opener& opener, Access access) const;

  std::string data_;
  CsvOptions csv_;
  ProgressBar bar_;
  Control control_{.progress = [this](const Progress& progress) { bar_.show(progress); }};
  std::uint64_t seed_ = 0;
  bool json_ = false;
  bool as_csv_ = false;
  bool stream_ = false;
  std::optional<std::string> table_;
  std::optional<std::string> report_;
  std::vector<std::filesystem::path> outputs_;
};

std::unique_ptr<Command> fit_command();
std::unique_ptr<Command> anova_command();
std::unique_ptr<Command> predict_command();
std::unique_ptr<Command> score_command();
std::unique_ptr<Command> compare_command();
std::unique_ptr<Command> dist_command();
std::unique_ptr<Command> divergence_command();
std::unique_ptr<Command> estimate_command();
std::unique_ptr<Command> simulate_command();
std::unique_ptr<Command> update_command();
std::unique_ptr<Command> merge_command();
std::unique_ptr<Command> maxent_command();
std::unique_ptr<Command> calibrate_command();
std::unique_ptr<Command> mixture_command();
std::unique_ptr<Command> factor_command();
std::unique_ptr<Command> boltzmann_command();
std::unique_ptr<Command> sample_command();

/// The opener outlives every command.
inline std::shared_ptr<const Opener> lent(const Opener& opener) {
  return {std::shared_ptr<void>(), &opener};
}

/// For the shell's completion of these commands.
std::unique_ptr<Command> completion_command(std::vector<Usage> commands);

}  // namespace expfam::cli
