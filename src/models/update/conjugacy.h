#pragma once

// A likelihood with a conjugate prior. In canonical form, a belief is a count of observations and
// the summary of their statistics, and data join it by `Summary::merge`. Named priors are views of
// that.

#include <functional>
#include <memory>
#include <optional>

#include "distribution/spec.h"
#include "distribution/state.h"
#include "expfam/update.h"
#include "models/estimate/candidate.h"

namespace expfam {

/// What the rows of one group come to.
struct Seen {
  Summary summary;
  /// Their trials or their exposure, where a column gives those.
  double size = 0;
  /// Their log-evidence under the prior, less what `log_normaliser` adds.
  double log_mass = 0;
};

/// The mean of an observation, as a monotone function of the one unknown.
struct MeanMap {
  std::function<double(double)> mean;
  std::function<double(double)> unknown;
  std::function<double(double)> log_slope;  ///< of its absolute value
  bool rising = true;
};

struct Sampling {
  Sampling(const Spec& spec, const Family* own_family, std::size_t width, std::size_t outcomes,
           bool has_sizes);

  [[nodiscard]] const Family& family() const { return candidate.family; }
  [[nodiscard]] bool is(std::string_view name) const { return builtin && family().name() == name; }
  /// The names of the parameters that are not known, between commas.
  [[nodiscard]] std::string unknowns() const;
  /// Parameter k, if it is known; else some value.
  [[nodiscard]] double known(std::size_t k) const { return candidate.values[k][0]; }

  Candidate candidate;
  /// Prepared: the member with which points are summarised.
  Values reference;
  bool builtin;
  /// Whether each row has its own trials or exposure.
  bool sized;
};

/// The mean of the log-likelihood over a belief is, at any point, the member's less the shortfall.
struct Averaged {
  /// Prepared. It has the mean of the natural parameters.
  Values member;
  double shortfall;
  /// Of the belief.
  double log_normaliser = 0;
};

class Conjugacy {
 public:
  explicit Conjugacy(Sampling of) : likelihood(std::move(of)) {}
  virtual ~Conjugacy() = default;

  /// The belief after some rows; after none, the prior.
  [[nodiscard]] virtual Values posterior(const Seen& seen) const = 0;
  /// A prepared member of the likelihood's family, in the belief's bulk.
  [[nodiscard]] virtual Values centre(const Values& belief) const = 0;
  /// The belief's log-density at a member, plus its `log_normaliser`.
  [[nodiscard]] virtual double log_kernel(const Values& belief, const Values& member) const = 0;
  [[nodiscard]] virtual double log_normaliser(const Values& /*belief*/) const { return 0; }
  /// Over the posterior. Even with no weight, the summary must be that of some rows.
  [[nodiscard]] virtual Averaged average(const Seen& seen) const = 0;
  /// The name of the beliefs' family, and a belief's parameters.
  [[nodiscard]] virtual std::pair<std::string, std::vector<Argument>> spell(
      const Values& belief) const = 0;
  /// Fills in the posterior, the predictive and the intervals.
  virtual void describe(const Values& belief, double level, GroupPosterior& result) const = 0;
  /// The density of the j-th unknown that `describe` gives an interval for.
  [[nodiscard]] virtual Vector densities(const Values& belief, std::size_t j,
                                         const Vector& x) const = 0;
  /// For comparing groups: empty unless the mean is a function of one unknown number, and then that
  /// number's distribution.
  [[nodiscard]] virtual std::optional<MeanMap> mean_map() const { return {}; }
  [[nodiscard]] virtual Distribution unknown(const Values& belief) const;

  /// By Bayes' rule, the log-likelihood of the rows at any member is their log-mass plus this.
  [[nodiscard]] double log_gain(const Seen& seen, const Values& member) const {
    return log_kernel(posterior(seen), member) - log_kernel(posterior({}), member);
  }
  /// Makes `seen` the sum of both.
  void merge(Seen& seen, const Seen& more) const;
  [[nodiscard]] double log_evidence(const Seen& seen) const;

  const Sampling likelihood;
};

/// Refuses a pair that is not conjugate.
std::unique_ptr<Conjugacy> make_conjugacy(const Spec& likelihood, const Family* own_family,
                                          const Spec& prior, std::size_t width, bool sized);

/// A prior that says little, for `rows` whose likeliest member is given. It does not sway the
/// evidence for a member even if the likeliest's divergence from that is `farthest`.
std::unique_ptr<Conjugacy> weak_conjugacy(const Sampling& likelihood, Summary rows,
                                          const Distribution& likeliest, double farthest);

// Each is null unless the pair is of its kind.
std::unique_ptr<Conjugacy> named_pair(const Sampling& likelihood, const Distribution& prior);
std::unique_ptr<Conjugacy> chance_pair(const Sampling& likelihood, const Distribution& prior);
std::unique_ptr<Conjugacy> rate_pair(const Sampling& likelihood, const Distribution& prior);
std::unique_ptr<Conjugacy> normal_pair(const Sampling& likelihood, const Distribution& prior);
std::unique_ptr<Conjugacy> canonical_pair(const Sampling& likelihood, std::vector<Argument> prior);

/// `NoAnswerError` if the values are beyond doubles.
Distribution member_of(const Family& family, Values values);
Distribution member_of(std::string_view family, Values values);

/// A pair whose beliefs are members of a family.
class NamedPair : public Conjugacy {
 public:
  NamedPair(const Sampling& of, const Distribution& prior)
      : Conjugacy(of),
        family_(prior.family()),
        prior_(prior.state().views.values(prior.parameters().size())) {}

  [[nodiscard]] double log_kernel(const Values& belief, const Values& member) const final;
  [[nodiscard]] Averaged average(const Seen& seen) const final;
  [[nodiscard]] std::pair<std::string, std::vector<Argument>> spell(
      const Values& belief) const final {
    return {family_.name(), member_of(family_, belief).parameters()};
  }
  void describe(const Values& belief, double level, GroupPosterior& result) const final;
  [[nodiscard]] Vector densities(const Values& belief, std::size_t j, const Vector& x) const final;
  [[nodiscard]] Distribution unknown(const Values& belief) const override {
    return marginals(belief)[0].second;
  }

 protected:
  /// The prepared member with the mean of the natural parameters.
  [[nodiscard]] virtual Values mean_member(const Values& belief) const { return centre(belief); }
  /// The point of the belief's space that a member is.
  [[nodiscard]] virtual Vector point_of(const Values& member) const = 0;
  [[nodiscard]] virtual std::optional<Distribution> predictive(const Values& belief) const = 0;
  [[nodiscard]] virtual std::vector<std::pair<std::string, Distribution>> marginals(
      const Values& belief) const = 0;

  /// The likelihood's member with parameter k replaced, prepared.
  [[nodiscard]] Values with(std::size_t k, Vector value) const;

  const Family& family_;
  const Values prior_;
};

/// The sum of a carrier over the rows. That of whole rows of counts is exact.
double count_in(const Summary& summary, std::size_t carrier);

}  // namespace expfam
