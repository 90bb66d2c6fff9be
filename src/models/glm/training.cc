// The options and the response of a fit, checked against the family.

#include "models/glm/training.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "models/glm/sandwich.h"
#include "table/column.h"
#include "table/spelling.h"

namespace expfam {
namespace {

using Support = DevianceFacts::Support;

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

}  // namespace

Regression regression_of(const FitOptions& options) {
  const std::vector<std::string> methods{"mle", "firth"};
  if (std::ranges::count(methods, options.method) == 0)
    refuse("there is no method {}. {}", quote(options.method), suggest(options.method, methods));
  if (options.control.threads < 0) refuse("the number of threads cannot be negative");

  choose_vcov(options, !options.cluster.empty());
  Regression regression = choose_regression(options.family, options.own_family, options.link);
  if (options.method == "firth" && !regression.takes_firth()) {
    refuse(
        "Firth's method is for binomial with the logit link and poisson with the log link, not {} "
        "with {}",
        regression.name, regression.link->facts().name);
  }
  return regression;
}

FrameOptions frame_options(const FitOptions& options) {
  return {options.where, options.weights, options.frequency, options.cluster};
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
  if (!options.cluster.empty()) set_clusters(frame.cluster, observations);
  return observations;
}

void set_clusters(Column labels, Observations& observations) {
  if (labels.kind == ColumnKind::kNumber) labels = label_numbers(std::move(labels));
  std::vector<std::int32_t> codes(labels.levels.size(), kMissingCode);
  observations.clusters = 0;
  for_each_value<std::int32_t>(labels.values, [&](std::size_t /*row*/, std::int32_t level) {
    if (level == kMissingCode) throw NoAnswerError("a row has no cluster");
    if (codes[level] == kMissingCode) codes[level] = std::int32_t(observations.clusters++);
  });
  observations.cluster = recode(labels.values, codes, observations.clusters);
}

void check_response(const Regression& regression, const Observations& observations,
                    const ResponseSums& response, const KeptRows& rows, std::string_view label) {
  if (!std::isfinite(response.weighted_size + response.weighted_offset)) {
    throw NoAnswerError(
        compose("the sum of {} or of the offset overflows; rescale it", quote(label)));
  }
  if (const double size = response.weighted_size / response.weight;
      size > 1e90 || (size > 0 && size < 1e-90)) {
    refuse("the response {} is about {:.0e}, and its powers would overflow; rescale it",
           quote(label), size);
  }
  check_support(regression, observations, response.range, rows, label);
}

}  // namespace expfam
