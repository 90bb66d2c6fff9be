// A libFuzzer target for each parser, chosen by EXPFAM_READER. What a parser accepts is then used.
// Any failure but a refusal is a finding.

#include <array>
#include <cstdlib>
#include <map>

#include "expfam/expfam.h"
#include "table/csv.h"

namespace expfam {
namespace {

void refusable(const std::function<void()>& action) {
  try {
    action();
  } catch (const InputError&) {
    return;
  } catch (const NoAnswerError&) {
    return;
  }
}

Table rows() {
  Table table;
  table.add("y", {0, 0, 3, 5, 4, 9, 7, 12});
  table.add("x", {1, 2, 1, 2, 4, 3, 5, 6});
  table.add("a", {0, 1, 1, 0, 1, 0, 0, 1});
  table.add("b", {1, 1, 0, 0, 1, 0, 1, 0});
  table.add_text("g", {"a", "a", "b", "b", "b", "c", "c", "c"});
  return table;
}

void read_formula(const std::string& text) {
  FitOptions options;
  options.control.threads = 1;
  // A short formula can ask for thousands of columns, whose factors take minutes under sanitizers.
  options.control.progress = [steps = 0](const Progress& progress) mutable {
    if (progress.stage == "factorising" && ++steps > 200) throw NoAnswerError("too large to fuzz");
  };
  const Fit fitted = fit(text, rows(), options);
  static_cast<void>(Model::from_bytes(fitted.model.to_bytes()).predict(rows()));
}

void read_spec(const std::string& text) {
  const Distribution distribution(text);
  static_cast<void>(Distribution::from_bytes(distribution.to_bytes()));
  refusable([&] { static_cast<void>(distribution.mean()); });
  static_cast<void>(distribution.logpdf(1));
}

void read_saved(const std::string& text) {
  refusable([&] { static_cast<void>(Model::from_bytes(text).predict(rows())); });
  refusable([&] { static_cast<void>(Knowledge::from_bytes(text).to_bytes()); });
  refusable([&] { static_cast<void>(Distribution::from_bytes(text).mean()); });
  const LatentModel model = LatentModel::from_bytes(text);
  refusable([&] { static_cast<void>(model.sample(2, 0)); });
  static_cast<void>(model.predict(rows()));
}

void read_text(const std::string& text) {
  const std::unique_ptr<Data> data = open_csv(Bytes::holding(text), "the text", {});
  for (std::size_t k = 0; k < std::min<std::size_t>(data->names().size(), 4); ++k) {
    for (const Reading reading : {Reading::kAutomatic, Reading::kLabels, Reading::kNumber})
      refusable([&] { static_cast<void>(data->read(std::array{ColumnRequest{k, reading}}, {1})); });
  }
}

}  // namespace
}  // namespace expfam

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  using namespace expfam;
  static const auto kReader = std::map<std::string, void (*)(const std::string&)>{
      {"formula", read_formula},
      {"spec", read_spec},
      {"saved", read_saved},
      {"csv", read_text}}.at(std::getenv("EXPFAM_READER"));
  refusable([&] { kReader(std::string(bytes, size)); });
  return 0;
}
