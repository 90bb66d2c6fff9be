// From points to ranked fits.

#include "expfam/estimate.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "design/points.h"
#include "distribution/spec.h"
#include "distribution/state.h"
#include "families/chart.h"
#include "families/domains.h"
#include "linalg/vectors.h"
#include "models/estimate/all_points.h"
#include "table/column.h"

namespace expfam {
namespace {

/// The spaces in which families are ranked, the narrowest first.
constexpr std::array kRankedSpaces{Space::kIntegers, Space::kLine,   Space::kCounts,
                                   Space::kSimplex,  Space::kSphere, Space::kVectors};

/// Null if families are to be ranked.
const Family* named_family(const EstimateOptions& options) {
  if (options.own_family != nullptr) return options.own_family;
  const std::string kind = lower_case(options.family);
  if (kind.empty() || kind == "continuous" || kind == "discrete") return nullptr;
  return &find_family(parse_spec(options.family).name);
}

class Estimator {
 public:
  /// With `all`, the frame is its own.
  Estimator(const PointFrame& frame, const EstimateOptions& options, const AllPoints* all = nullptr)
      : observed_(frame.sample()),
        all_(all),
        totals_(all != nullptr ? all->totals(0, frame.columns.size()) : nullptr),
        frame_(frame),
        options_(options),
        result_{.columns = frame.names(),
                .n = all != nullptr ? all->n : total_weight(frame.sample()),
                .n_dropped = frame.dropped,
                .warnings = frame.warnings} {
    if (frame.columns.size() > 1) {
      frame.check_numbers("the coordinates of a point are numbers");
    } else {
      result_.levels = frame.columns[0].levels;
      if (observed_.whole) tally_.emplace(observed_.sample);
    }
  }

  Estimates run() {
    if (const Family* family = named_family(options_); family == nullptr) {
      if (!options_.fixed.empty()) refuse("parameters can be held only for a named family");
      rank(lower_case(options_.family));
    } else if (family == options_.own_family) {
      fit_named(*family, options_.fixed);
    } else {
      Spec spec = parse_spec(options_.family);
      spec.arguments.insert(spec.arguments.end(), options_.fixed.begin(), options_.fixed.end());
      fit_named(*family, std::move(spec.arguments));
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] std::string label() const { return list_of(result_.columns); }

  void fit_named(const Family& family, std::vector<Argument> fixed) {
    const Space space = family.facts().space;
    const std::vector<std::string>& levels = result_.levels;
    if (!levels.empty() && space != Space::kOutcomes && levels != boolean_levels()) {
      if (family.name() != "bernoulli")
        refuse("{} is text, such as {}, but {} takes numbers", label(), quote(levels[0]),
               family.name());
      if (levels.size() == 1)
        refuse("{} is always {}, which may stand for 0 or for 1", label(), quote(levels[0]));
    }
    const Candidate candidate(family, std::move(fixed), observed_);
    if (all_ != nullptr) all_->check_support(candidate, observed_, 0, true);
    candidate.check_support(observed_, frame_, 0);
    try {
      result_.fits.push_back(fit(candidate));
    } catch (const NoAnswerError& error) {
      throw NoAnswerError(
          compose("{} has no finite maximum for {}: {}", family.name(), label(), error.what()));
    }
  }

  void rank(const std::string& kind) {
    if (!result_.levels.empty()) {
      if (kind == "continuous") refuse("{} is text, so no continuous family fits it", label());
      return fit_named(find_family(result_.levels.size() == 2 ? "bernoulli" : "categorical"), {});
    }
    std::vector<std::string> failures;
    for (const Space space : kRankedSpaces) {
      for (const Family* family : families()) {
        const FamilyFacts& facts = family->facts();
        if (facts.space != space || !facts.ranked ||
            !Candidate::suits(*family, observed_.sample.width) ||
            kind == (facts.discrete() ? "continuous" : "discrete") ||
            (observed_.sample.width == 1 && !facts.univariate())) {
          continue;
        }
        const Candidate candidate(*family, {}, observed_);
        if (all_ != nullptr ? all_->check_support(candidate, observed_, 0, false)
                            : candidate.outsider(observed_).has_value())
          continue;
        try {
          result_.fits.push_back(fit(candidate));
        } catch (const NoAnswerError& error) {
          failures.push_back(compose("{} ({})", family->name(), error.what()));
        } catch (const InputError& error) {
          result_.warnings.push_back({"too_large", error.what()});
        }
      }
      if (!result_.fits.empty() || !failures.empty()) break;
    }
    if (result_.fits.empty() && failures.empty())
      refuse("no {} family has {} in its support", kind, label());
    if (result_.fits.empty())
      throw NoAnswerError(
          compose("no family has a finite maximum for {}: {}", label(), join(failures)));
    if (!failures.empty())
      result_.warnings.push_back(
          {"no_maximum", "left out for having no finite maximum: " + join(failures)});
    std::ranges::stable_sort(result_.fits, {}, &Estimate::aic);
  }

  Estimate fit(const Candidate& candidate) {
    const Family& family = candidate.family;
    const FamilyFacts& facts = family.facts();
    const Sample sample = tally_ ? tally_->sample() : observed_.sample;
    Likeliest maximum =
        maximise(family, sample, candidate.values, candidate.held, options_.control, totals_.get());
    const double value = likelihood_of(family, maximum.values, sample) + 0.0;
    if (!std::isfinite(value))
      throw NoAnswerError("the log-likelihood is beyond the range of doubles");
    check_limit(candidate, sample, value);
    const std::size_t df = degrees_of_freedom(facts, maximum.values, candidate.held);
    const Distribution distribution = distribution_of(family, std::move(maximum.values));

    std::vector<Argument> errors;
    bool known = true;
    for (std::size_t k = 0; k < facts.parameters.size(); ++k) {
      Vector& deviations = maximum.deviations[k];
      if (deviations.empty()) continue;
      scale_into(1 / std::sqrt(result_.n), deviations, deviations);
      known = known && std::isfinite(deviations[0]);
      errors.push_back({facts.parameters[k].name,
                        {shape_of(facts.parameters[k].domain, distribution.state().dimension),
                         std::move(deviations)}});
    }
    if (maximum.boundary != nullptr) {
      result_.warnings.push_back(
          {"boundary", compose("the estimate of {}'s {} for {} is at the end of its range, where "
                               "it has no standard error",
                               family.name(), maximum.boundary->name, label())});
    } else if (!known && df > 0) {
      result_.warnings.push_back(
          {"no_std_errors",
           compose("the standard errors of {} could not be found: {}", family.name(),
                   df > kMostSearched ? compose("it has over {} parameters", kMostSearched)
                                      : "its likelihood is too flat or too narrow")});
    }
    return {distribution,
            std::move(errors),
            df,
            value,
            (2 * double(df)) - (2 * value),
            (std::log(result_.n) * double(df)) - (2 * value)};
  }

  [[nodiscard]] double likelihood_of(const Family& family, const Values& values,
                                     const Sample& sample) const {
    return totals_ ? totals_->log_likelihood(family, values)
                   : log_likelihood(family, values, sample, options_.control);
  }

  /// A local maximum may lie below the likelihood of the family's limit.
  void check_limit(const Candidate& candidate, const Sample& sample, double value) const {
    const FamilyFacts& facts = candidate.family.facts();
    if (facts.limit.empty()) return;
    std::vector<Argument> counts;
    for (std::size_t k = 0; k < facts.parameters.size(); ++k) {
      if (candidate.held[k] && facts.parameters[k].domain != Domain::kCount) return;
      if (candidate.held[k]) counts.push_back({facts.parameters[k].name, candidate.values[k][0]});
    }
    const Candidate limit(find_family(facts.limit), counts, observed_);
    const Likeliest other =
        maximise(limit.family, sample, limit.values, limit.held, options_.control, totals_.get());
    if (likelihood_of(limit.family, other.values, sample) > value) {
      throw NoAnswerError(compose("the likelihood is higher for {}, its limit", facts.limit));
    }
  }

  Observed observed_;
  const AllPoints* all_;
  std::unique_ptr<Totals> totals_;
  std::optional<Tally> tally_;
  const PointFrame& frame_;
  const EstimateOptions& options_;
  Estimates result_;
};

}  // namespace

Estimates estimate(const Data& data, const std::vector<std::string>& columns,
                   const EstimateOptions& options) {
  const FrameOptions rows{.where = options.where, .frequency = options.frequency};
  if (data.batch_rows() == 0)
    return Estimator(point_frame(data, columns, rows, options.control), options).run();
  const AllPoints all(data, columns, named_family(options), rows, options.control);
  return Estimator(all.frame, options, &all).run();
}

Estimates estimate(const Sample& sample, const EstimateOptions& options) {
  return Estimator(point_frame(sample, {.where = options.where, .frequency = options.frequency},
                               options.control),
                   options)
      .run();
}

}  // namespace expfam
