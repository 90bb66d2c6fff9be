#include <algorithm>

#include "base/text.h"
#include "command.h"
#include "design/inputs.h"
#include "design/points.h"
#include "expfam/glm.h"
#include "models/glm/model.h"
#include "models/latent/engine.h"
#include "report/columns.h"
#include "table/batch.h"
#include "table/column.h"

namespace expfam::cli {
namespace {

constexpr const char* kExamples =
    "  expfam predict model.json quotes.csv --keep policy_id > premiums.csv\n"
    "  expfam predict model.json quotes.parquet --unseen missing --out premiums.csv";

struct Predicted {
  std::vector<Column> columns;
  std::vector<Warning> warnings;
};

/// A model of either kind.
struct Predictor {
  std::map<std::string, InputType> inputs;
  std::function<Predicted(const Data&)> predict;
};

class PredictCommand final : public Command {
 public:
  Usage usage() override {
    return {"predict", "Predict each row of a table from a saved model, as CSV", kExamples,
            with_common({
                {"MODEL", "", &model_, "A file from --save, of fit, mixture, factor or boltzmann"},
                data_argument(),
                {"--keep", "COL,...", &keep_, "Copy these columns to the output"},
                unseen_option(unseen_),
                level_option(level_),
                {"--out", "FILE", &out_, "Write to this file, and not to standard output"},
                stream_option(),
                na_option(),
            })};
  }

  void run(const Opener& opener) override {
    if (out_) check_output(*out_, {&model_, 1});
    const Predictor predictor = load();
    const std::unique_ptr<Data> data = open_large(opener, json() ? "--json" : "");
    if (data->batch_rows() > 0) return stream(predictor, *data);
    const Predicted all = with_kept(*data, predictor.predict(*data));
    show_table(all.columns, all.warnings, out_);
  }

 private:
  [[nodiscard]] Predictor load() const {
    const PredictOptions options{.unseen = unseen_named(unseen_),
                                 .level = number(level_, "--level"),
                                 .control = control(),
                                 .seed = seed()};
    const Bytes saved = read_file(model_);
    if (is_latent_model(saved.view)) {
      const LatentModel model = load_latent_model(saved.view, file_label(model_));
      return {input_types(model.summary().columns), [=](const Data& data) {
                LatentPrediction found = model.predict(data, options.unseen, options.control);
                const std::vector<Warning> warnings = found.warnings;
                return Predicted{columns_of(std::move(found), model.fit()), warnings};
              }};
    }
    const Model model = load_model(saved.view, file_label(model_));
    return {encoding_of(model.state())->inputs, [=](const Data& data) {
              Prediction found = model.predict(data, options);
              const std::vector<Warning> warnings = found.warnings;
              return Predicted{describe(std::move(found), model.state().summary.classes), warnings};
            }};
  }

  void stream(const Predictor& predictor, const Data& data) const {
    std::vector<ColumnRequest> requests = Inputs(data, predictor.inputs).requests.list();
    std::ranges::copy(kept_requests(data), std::back_inserter(requests));
    // The first of each kind, and the batches that had one.
    std::map<std::string, std::pair<std::string, std::size_t>> warnings;
    const auto write_all = [&](const Sink& write) {
      bool headed = false;
      data.read_batches(requests, control(), [&](Columns columns) {
        const Batch batch(data.names(), requests, std::move(columns));
        const Predicted some = with_kept(batch, predictor.predict(batch));
        write_csv(some.columns, write, control(), !std::exchange(headed, true));
        for (const auto& [code, message] : some.warnings)
          ++warnings.try_emplace(code, message, 0).first->second.second;
      });
    };
    write_to(out_, write_all);
    for (const auto& [code, found] : warnings) {
      const auto& [message, batches] = found;
      const Warning warning{
          code, batches == 1
                    ? message
                    : compose("in one batch, {}; and likewise in {} more", message, batches - 1)};
      print_warnings({&warning, 1});
    }
  }

  [[nodiscard]] std::vector<ColumnRequest> kept_requests(const Data& data) const {
    std::vector<ColumnRequest> requests;
    for (const std::string& name : keep_.value_or(std::vector<std::string>())) {
      const ColumnRequest request{find_column(data.names(), name), Reading::kVerbatim};
      if (std::ranges::count(requests, request) == 0) requests.push_back(request);
    }
    return requests;
  }

  [[nodiscard]] Predicted with_kept(const Data& data, Predicted results) const {
    if (!keep_) return results;
    for (const std::string& name : *keep_) {
      if (std::ranges::count(results.columns, name, &Column::name) > 0 || name == "warnings")
        refuse("cannot keep {}: the output already has that name", quote(name));
    }
    const std::vector<Column> kept = data.read(kept_requests(data), control()).columns;
    results.columns.insert(results.columns.begin(), kept.begin(), kept.end());
    return results;
  }

  std::string model_;
  std::optional<std::vector<std::string>> keep_;
  std::string unseen_ = "error";
  std::string level_ = "0.95";
  std::optional<std::string> out_;
};

}  // namespace

std::unique_ptr<Command> predict_command() { return std::make_unique<PredictCommand>(); }

}  // namespace expfam::cli
