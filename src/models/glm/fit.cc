// From a formula or from arrays to rows in memory, with the response checked against the family.

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "design/frame.h"
#include "models/glm/arrays.h"
#include "models/glm/estimate.h"
#include "models/glm/memory_rows.h"
#include "table/column.h"
#include "table/spelling.h"

namespace expfam {
namespace {

using Support = DevianceFacts::Support;

Regression regression_of(const FitOptions& options) {
  if (options.method != "mle") {
    refuse("there is no method {}. {}", quote(options.method),
           suggest(options.method, std::vector<std::string>{"mle"}));
  }
  if (options.control.threads < 0) refuse("the number of threads cannot be negative");
  return choose_regression(options.family, options.own_family, options.link);
}

void split_counts(const TrainingFrame& frame, Observations& observations) {
  const std::size_t rows = frame.rows.size();
  std::vector<double> shares(rows);
  std::vector<double> trials(rows);
  frame.response.column(0).copy(0, rows, shares.data());
  frame.response.column(1).copy(0, rows, trials.data());
  for (std::size_t i = 0; i < rows; ++i) {
    if (shares[i] < 0 || trials[i] < 0) {
      refuse("{} has {} successes and {} failures in row {}, but a count cannot be negative",
             quote(frame.encoding.formula.response.label), shares[i], trials[i],
             frame.rows.source(i) + 1);
    }
    trials[i] += shares[i];
    shares[i] /= trials[i];
  }
  observations.response = std::move(shares);
  observations.trials = std::move(trials);
}

/// 1 for the event and 0 for any other level. Returns the event.
std::string mark_event(const Value& response, const std::string& label, std::string event,
                       Observations& observations) {
  const std::vector<std::string>& levels = response.levels;
  if (levels.size() == 1 && event != levels[0]) {
    refuse("the response {} is {} in every row used", label, quote(levels[0]));
  }
  if (event.empty() && levels.size() != 2) {
    refuse("the response {} has {} ({}); name the event to model (--event)", label,
           count_of(levels.size(), "level"), list_of(levels));
  }
  if (!event.empty() && std::ranges::count(levels, event) == 0) {  // TRUE, true, 1 and 1.0 are one
    const auto plain = [](const std::string& word) {
      const std::string lower = lower_case(word);
      return lower == "true" || lower == "false" ? std::optional(lower == "true" ? 1.0 : 0.0)
                                                 : parse_number(word, '.');
    };
    const auto same = std::ranges::find(levels, plain(event), plain);
    if (plain(event) && same != levels.end()) event = *same;
  }
  const auto found = event.empty() ? levels.begin() + 1 : std::ranges::find(levels, event);
  if (found == levels.end()) {
    refuse("the response {} has no level {}. {}", label, quote(event), suggest(event, levels));
  }
  std::vector<std::int32_t> marks(levels.size());
  marks[found - levels.begin()] = 1;
  observations.response = recode(response.values, marks, 2);
  return *found;
}

Observations observations_of(const TrainingFrame& frame, const Regression& regression,
                             const FitOptions& options, std::string& event) {
  Observations observations{
      frame.response.values, {}, frame.weights, frame.frequency, frame.offset};
  const std::string label = quote(frame.encoding.formula.response.label);
  const bool proportions = regression.family->facts().support == Support::kProportions;
  if (frame.response.width() > 1) {
    if (!proportions || frame.response.width() != 2 || !options.event.empty()) {
      refuse(
          "the response {} has {} columns; only the binomial families take two, as "
          "cbind(successes, failures), and then with no event",
          label, frame.response.width());
    }
    split_counts(frame, observations);
  } else if (frame.response.kind == ColumnKind::kText && !proportions && options.event.empty()) {
    refuse(
        "the response {} is text ({}), which the {} family cannot model; for two levels, use the "
        "binomial family",
        label, list_of(frame.response.levels), regression.name);
  } else if (frame.response.kind != ColumnKind::kNumber) {
    event = mark_event(frame.response, label, options.event, observations);
  } else if (!options.event.empty()) {
    event = mark_event({label_numbers(frame.response)}, label, options.event, observations);
  }
  return observations;
}

void check_support(const Regression& regression, const Observations& observations, Interval range,
                   const KeptRows& rows, std::string_view label) {
  const DevianceFacts& facts = regression.family->facts();
  const bool closed = facts.support != Support::kContinuous;
  const auto inside = [&](double y) {
    return closed ? y >= facts.means.lower && y <= facts.means.upper
                  : y > facts.means.lower && y < facts.means.upper;
  };
  if (inside(range.lower) && inside(range.upper)) return;
  for_each_value<double>(observations.response, [&](std::size_t row, double y) {
    if (inside(y) || (y != range.lower && y != range.upper)) return;
    refuse("the response {} is {} in row {}, but the {} family needs {}", quote(label), y,
           rows.source(row) + 1, regression.name,
           facts.support == Support::kProportions
               ? "0 and 1, proportions, two levels, or cbind(successes, failures)"
               : compose("values {} {}", closed ? "of at least" : "above", facts.means.lower));
  });
}

Fit fit_in_memory(const Frame& frame, const Observations& observations, std::string_view label,
                  const Regression& regression, Model::State state, const FitOptions& options) {
  const GlmLikelihood likelihood(regression);
  const std::unique_ptr<RowSource> rows =
      memory_rows(frame.design, observations, *regression.family, likelihood, options.control);
  const ResponseSums response = rows->sum_response();
  if (!std::isfinite(response.weighted_size + response.weighted_offset)) {
    throw NoAnswerError(
        compose("the sum of {} or of the offset overflows; rescale it", quote(label)));
  }
  if (const double size = response.weighted_size / response.weight;
      size > 1e90 || (size > 0 && size < 1e-90)) {
    refuse("the response {} is about {:.0e}, and its powers would overflow; rescale it",
           quote(label), size);
  }
  check_support(regression, observations, response.range, frame.rows, label);
  state.summary.method = options.method;
  state.summary.warnings = frame.warnings;
  return estimate(*rows, regression, response, std::make_shared<Model::State>(std::move(state)),
                  options.control);
}

}  // namespace

Fit fit(const std::string& formula, const Data& data, const FitOptions& options) {
  const Regression regression = regression_of(options);
  TrainingFrame frame = training_frame(
      data, formula, {options.where, options.weights, options.frequency}, options.control);
  Model::State state;
  const Observations observations = observations_of(frame, regression, options, state.event);
  const std::string label = frame.encoding.formula.response.label;
  state.summary.n_dropped = frame.dropped;
  state.encoding = std::make_shared<Encoding>(std::move(frame.encoding));
  return fit_in_memory(frame, observations, label, regression, std::move(state), options);
}

Fit fit_arrays(const Arrays& arrays, const FitOptions& options) {
  const Regression regression = regression_of(options);
  if (!(options.weights + options.frequency + options.where + options.event).empty()) {
    refuse(
        "the options weights, frequency, where and event need a formula; arrays bring their own "
        "weights");
  }
  Observations observations{arrays.y, {}, arrays.weights, arrays.frequency, arrays.offset};
  const std::array<NamedVector, 4> vectors{{{"y", &observations.response},
                                            {"weights", &observations.weights},
                                            {"frequency", &observations.frequency},
                                            {"offset", &observations.offset}}};
  for (const NamedVector& vector : vectors) {
    if (&vector == vectors.data() || !vector.values->empty()) check_length(arrays.x, vector);
  }
  if (arrays.y.empty()) refuse("the data has no rows");
  std::vector<char> weightless(
      arrays.weights.empty() && arrays.frequency.empty() ? 0 : arrays.y.size());
  for (const NamedVector& weight : std::span(vectors).subspan(1, 2)) {
    for_each_value<double>(*weight.values, [&](std::size_t row, double value) {
      check_weight(value, weight.values == &observations.frequency, weight.name, row);
      if (value == 0) weightless[row] = 1;
    });
  }
  Frame frame = array_frame(arrays.x, arrays.intercept);
  drop_rows(weightless, frame, vectors);
  if (frame.rows.size() == 0) refuse("every row has zero weight or zero frequency");
  Model::State state{
      .arrays = ArrayShape{arrays.x.storage().width, arrays.intercept, !arrays.offset.empty()}};

  // A NaN or an infinity makes the first pass fail, so X is searched for one only after a failure.
  try {
    return fit_in_memory(frame, observations, "y", regression, state, options);
  } catch (const NoAnswerError&) {
    const std::size_t before = frame.rows.size();
    const MissingCounts missing = drop_missing(frame, vectors);
    if (missing.empty()) throw;
    if (frame.rows.size() == 0) {
      refuse("no row is left: each has a missing value ({})", to_text(missing));
    }
    state.summary.n_dropped = before - frame.rows.size();
    frame.warnings.push_back(rows_dropped(state.summary.n_dropped, missing));
  }
  return fit_in_memory(frame, observations, "y", regression, std::move(state), options);
}

}  // namespace expfam
