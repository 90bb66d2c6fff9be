#pragma once

// From a table and a formula to the rows of a model.

#include <functional>
#include <string>
#include <vector>

#include "design/encoding.h"
#include "design/sheet.h"
#include "design/strata.h"
#include "expfam/data.h"
#include "expfam/unseen.h"

namespace expfam {

/// Each is empty if not given.
struct FrameOptions {
  std::string where;
  std::string weights;
  std::string frequency;
  std::string cluster;
  std::string strata = {};
  /// Whether the weights are those of a survey.
  bool survey = false;
};

/// The rows that have all that a model needs.
struct Frame {
  KeptRows rows;
  DesignMatrix design;
  Numbers offset;
  std::vector<Warning> warnings;
  /// What a formula's design was assembled from.
  std::vector<Encoded> variables = {};
};

struct TrainingFrame : Frame {
  Encoding encoding;
  /// If text, it has only the levels that occur, in order.
  Value response;
  Numbers weights;
  Numbers frequency;
  Column cluster;
  Strata strata;
  /// For missing values.
  std::size_t dropped = 0;
};

/// New rows with what a model's predictions are judged by.
struct ScoringFrame : Frame {
  Value response;
  Numbers weights;
  Numbers frequency;
  /// The labels that the options name as their cluster.
  Column groups;
  std::size_t dropped = 0;
  /// The model's inputs, as they were read.
  std::vector<Column> inputs;
};

/// Rows that `where` rejects, and rows with no weight, frequency or trials, are as good as absent.
TrainingFrame training_frame(const Data& data, std::string formula, const FrameOptions& options,
                             const Control& control);

/// To save a pass, `accepts` may first get a frame whose numbers have not been checked. It says
/// whether it found them all finite, and that frame is then the result.
Frame prediction_frame(const Data& data, const Encoding& encoding, Unseen unseen,
                       const Control& control,
                       const std::function<bool(const Frame&)>& accepts = {});

/// The response is read only if it is `needed`, or if the data has its columns.
ScoringFrame scoring_frame(const Data& data, const Encoding& encoding, const FrameOptions& options,
                           bool needed, Unseen unseen, const Control& control);

Warning rows_dropped(std::size_t rows, const MissingCounts& counts);
Warning rows_unpredicted(std::size_t rows, const MissingCounts& counts);

/// "error", "missing" or "reference".
Unseen unseen_named(const std::string& name);

/// Refuses a negative weight, or a frequency that is not a whole number. `name` is the column's.
void check_weight(double weight, bool is_frequency, std::string_view name, std::size_t row);

// For those kinds of frame:

/// The formula's variables, then its offsets.
std::vector<Evaluated> evaluate_predictors(const Formula& formula, Sheet& sheet);

/// Of the values that `evaluate_predictors` began with; empty if there is no offset.
Numbers sum_offsets(const Formula& formula, std::span<const Evaluated> values);

/// Completes `frame` from the values that `evaluate_predictors` began with.
void assemble_frame(const Encoding& encoding, std::span<Evaluated> values, Sheet& sheet,
                    Frame& frame);

/// Refuses anything but one column of numbers or booleans, naming its `role`.
Numbers as_numbers(const Value& value, const Variable& variable, std::string_view role);

}  // namespace expfam
