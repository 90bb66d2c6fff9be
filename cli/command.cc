#include "command.h"

#include <algorithm>
#include <system_error>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "report/columns.h"
#include "report/layout.h"
#include "report/tables.h"

namespace expfam::cli {

void Command::start(const Opener& opener) {
  if (json_ && csv()) refuse("choose --json or CSV, not both");
  run(opener);
}

Option where_option(std::string& where) {
  return {"--where", "EXPR", &where, "Use only the rows that satisfy this, such as 'age >= 18'"};
}

Option frequency_option(std::string& column) {
  return {"--frequency", "COL", &column, "How many times each row counts"};
}

Option level_option(std::string& level) {
  return {"--level", "P", &level, "The level of the intervals (default: " + level + ")"};
}

Option unseen_option(std::string& unseen) {
  return {"--unseen",
          "WHAT",
          &unseen,
          "For a level that the fit never saw: error (default), missing, reference",
          {"error", "missing", "reference"}};
}

Option Command::data_argument() {
  return {"DATA", "", &data_,
          "CSV or TSV (also .gz, .zst), Parquet, Arrow IPC; a folder or a glob of such files; - "
          "for standard input"};
}

Option Command::na_option() {
  return {"--na", "LIST", &csv_.na,
          "The words for missing in a text file (default: NA,NaN,N/A,#N/A,null)"};
}

Option Command::stream_option() {
  return {"--stream", "", &stream_,
          "Work in passes, without holding the data (default: if it would not fit in memory)"};
}

Option Command::report_option() {
  return {"--report", "PAGE", &report_, "Write the result and its plots as one HTML page"};
}

std::vector<Option> Command::with_tables(std::vector<Option> own) {
  own.insert(own.end(),
             {{"--csv", "", &as_csv_, "Print the main table as CSV, in full precision"},
              {"--table", "NAME", &table_, "The same for any list of --json, or for the summary"}});
  return with_common(std::move(own));
}

std::vector<Option> Command::with_common(std::vector<Option> own) {
  own.insert(own.end(),
             {{"--json", "", &json_, "Print one JSON object, with numbers in full precision"},
              {"--threads", "N", &control_.threads,
               "The most threads to use (default: all cores); no result depends on it"},
              {"--seed", "N", &seed_, "The seed of any random numbers (default: 0)"}});
  return own;
}

std::unique_ptr<Data> Command::open(const Opener& opener, Access access) const {
  std::unique_ptr<Data> data = open_data(data_, csv_, lent(opener), access);
  return report_ && data->batch_rows() == 0 ? remembering(std::move(data)) : std::move(data);
}

std::unique_ptr<Data> Command::open(const Opener& opener) const {
  return open(opener, Access::kWhole);
}
std::unique_ptr<Data> Command::open_once(const Opener& opener) const {
  return open(opener, Access::kOnce);
}

std::unique_ptr<Data> Command::open_large(const Opener& opener, const std::string& obstacle) const {
  if (stream_ && !obstacle.empty())
    refuse("{} needs the rows in memory, so it cannot go with --stream", obstacle);
  return open(opener, stream_            ? Access::kPasses
                      : obstacle.empty() ? Access::kAutomatic
                                         : Access::kWhole);
}

void Command::show(const Json& description, const std::function<std::string(const Json&)>& draft,
                   std::span<const Warning> warnings) const {
  if (csv()) return show_table(table_in(description, table_.value_or("")), warnings, {});
  print(json_ ? to_text(description) + "\n" : lay_out(draft(description), styled(stdout)));
  print_warnings(warnings);
}

void Command::write_report(const std::function<Report()>& make) const {
  if (report_) write_file(*report_, to_html(make()));
}

void Command::show_table(std::span<const Column> columns, std::span<const Warning> warnings,
                         const std::optional<std::string>& file) const {
  write_to(file, [&](const Sink& write) {
    if (!json_) return write_csv(columns, write, control_);
    Json description = describe(columns);
    description["warnings"] = describe(warnings);
    write(to_text(description) + "\n");
  });
  print_warnings(warnings);
}

void Command::write_to(const std::optional<std::string>& file,
                       const std::function<void(const Sink&)>& produce) {
  file ? write_file(*file, produce) : produce(print);
}

void Command::check_output(const std::string& path, std::span<const std::string> others,
                           std::string_view allowed) {
  if (path == "-") refuse("an output file needs a name; - only stands for standard input");
  const std::string ending = lower_case(std::filesystem::path(path).extension().native());
  for (const char* other : {".parquet", ".arrow", ".feather", ".xlsx", ".gz", ".zst"}) {
    if (ending == other && ending != allowed)
      refuse("{} would be plain text, so the ending {} would mislead", file_label(path), other);
  }
  std::vector<std::string> inputs(others.begin(), others.end());
  inputs.push_back(data_);
  for (const std::string& input : inputs) {
    for (const std::filesystem::path& file : files_in(input == "-" ? "/dev/stdin" : input)) {
      std::error_code ignored;
      if (std::filesystem::is_regular_file(file, ignored) &&
          std::filesystem::equivalent(path, file, ignored))
        refuse("{} is an input, and writing to it would lose it", file_label(path));
    }
  }
  check_writable(path);
  std::error_code pipe;
  outputs_.push_back(std::filesystem::weakly_canonical(std::filesystem::absolute(path), pipe));
  if (pipe) return;
  if (std::ranges::count(outputs_, outputs_.back()) > 1)
    refuse("{} is named for two outputs", file_label(path));
}

void Command::check_report(std::span<const std::string> inputs) {
  if (report_) check_output(*report_, inputs);
}

void Command::write_csv_file(const std::string& path, std::span<const Column> columns) const {
  write_file(path, [&](const Sink& write) { write_csv(columns, write, control_); });
}

}  // namespace expfam::cli
