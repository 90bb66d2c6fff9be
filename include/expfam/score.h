#pragma once

// What a fitted model makes of a table of rows: how well it predicts them, and its average effects.

#include <optional>
#include <string>
#include <vector>

#include "expfam/glm.h"

namespace expfam {

struct RowOptions {
  /// An expression that the rows to use satisfy.
  std::string where;
  /// Columns; by default those of the fit, if the data has them. Empty for none.
  std::optional<std::string> weights;
  std::optional<std::string> frequency;
  Unseen unseen = Unseen::kError;
  Control control;
};

struct ScoreOptions : RowOptions {
  /// The column whose labels make the groups. By default they are deciles of the prediction.
  std::string by;
  /// That of the fit, if it had one.
  const Family* own_family = nullptr;
};

struct ScoreGroup {
  /// The class, if the response has classes.
  std::string response;
  std::string group;
  double n = 0;
  /// The sum of the weights, times the exposure where a log link has an offset.
  double exposure = 0;
  /// Weighted sums.
  double actual = 0;
  double expected = 0;
};

struct Score {
  std::string family;
  std::string link;
  double n = 0;
  std::size_t n_dropped = 0;
  double deviance = 0;
  /// For each unit of weight.
  double mean_deviance = 0;
  /// That of these rows' own mean.
  double null_deviance = 0;
  /// For outcomes; with classes, the mean of each against the rest. Else NaN.
  double auc = kUndefined;
  /// For counts and amounts: twice the area between the ordered Lorenz curve and the diagonal.
  double gini = kUndefined;
  std::vector<ScoreGroup> groups = {};
  std::vector<Warning> warnings = {};
};

Score score(const Model& model, const Data& data, const ScoreOptions& options = {});

struct Margins {
  /// For a number, the mean's average slope; for a level, its average change from the reference.
  std::vector<Coefficient> effects;
  double level = 0.95;
  std::vector<Warning> warnings;
};

/// The errors are by the delta method, with the rows held fixed. `level` is by default the fit's.
Margins margins(const Model& model, const Data& data, const RowOptions& options = {},
                std::optional<double> level = {});

std::string to_text(const Score& result);
std::string to_json(const Score& result);

}  // namespace expfam
