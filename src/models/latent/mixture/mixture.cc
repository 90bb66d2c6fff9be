// From rows to the best mixture: the contenders of each size race on all the rows.

#include <cmath>
#include <utility>

#include "base/constants.h"
#include "base/text.h"
#include "distribution/state.h"
#include "families/domains.h"
#include "linalg/vectors.h"
#include "models/latent/mixture/collapse.h"
#include "models/latent/mixture/scheme.h"
#include "models/latent/mixture/search.h"
#include "models/latent/mixture/variational.h"
#include "models/latent/rows.h"

namespace expfam {
namespace {

constexpr std::size_t kMostComponents = 1000;
constexpr std::size_t kMostStarts = 10'000;
constexpr std::size_t kMostNumbers = 1'000'000;
/// When it must choose, it tries sizes up to the first, and on until the second more have gained
/// nothing; but never past the third.
constexpr std::size_t kAlwaysTried = 9;
constexpr std::size_t kPatience = 3;
constexpr std::size_t kMostChosen = 100;
constexpr std::size_t kMostCycles = 5000;
/// A contender gives up unless this many more cycles at its pace would put it ahead.
constexpr double kHorizon = 30;
static_assert(kMostComponents <= kAlwaysDistinct);

struct Contender {
  [[nodiscard]] double score() const { return climb.value() - penalty; }

  std::size_t size;
  double penalty;
  Climb climb;
};

bool survives(const std::vector<Contender>& contenders, std::size_t size) {
  return std::ranges::any_of(
      contenders, [&](const Contender& one) { return one.size == size && !one.climb.failed(); });
}

/// For independent columns a batch, in which each has as many outcomes as the one with most.
Distribution join_parts(const Family& family, std::span<const Values> members) {
  const std::size_t count = family.facts().parameters.size();
  std::size_t outcomes = 0;
  for (const Values& member : members) outcomes = std::max(outcomes, member[0].size());
  Values all;
  std::vector<std::size_t> sizes;
  for (const Values& member : members) {
    Values values = Parameters(member).values(count);
    values[0].resize(outcomes);
    complete(family, values, true);
    if (members.size() == 1) return distribution_of(family, std::move(values));
    all.resize(values.size());
    for (std::size_t k = 0; k < values.size(); ++k) {
      if (sizes.size() == k) sizes.push_back(values[k].size());
      append(all[k], values[k]);
    }
  }
  return Distribution(std::make_shared<Distribution::State>(family, std::move(all),
                                                            Dimensions{members.size()}, sizes));
}

/// The parameter, if any, at which a component with that many rows expects none of some outcome.
const Parameter* at_boundary(const Scheme& scheme, const Values& member, const Values& pooled,
                             double count) {
  const FamilyFacts& facts = scheme.family->facts();
  const double none = std::max(1e-3 / count, facts.limit.empty() ? 0 : 1e-6);
  for (std::size_t k = 0; facts.discrete() && k < scheme.held.size(); ++k) {
    const bool rate = facts.parameters[k].domain == Domain::kPositive;
    for (std::size_t j = 0; !scheme.held[k] && j < member[k].size(); ++j) {
      const bool low = member[k][j] < none * std::min(1.0, pooled[k][j]);
      if (low || (!rate && 1 - member[k][j] < none)) return &facts.parameters[k];
    }
  }
  return nullptr;
}

class Mixer {
 public:
  /// With `all`, the frame is its own.
  Mixer(const PointFrame& frame, const MixtureOptions& options, const AllPoints* all = nullptr)
      : options_(options),
        control_(options.common.control),
        fit_{begin_summary(frame), options.method},
        distinct_(distinct_rows(frame.sample())),
        rows_(distinct_ ? distinct_->sample() : frame.sample()),
        scheme_(make_scheme(frame, rows_, options, all)),
        all_(held_with(all)),
        em_(scheme_, all_, Care::kExact, control_),
        most_(options.components.value_or(std::min(kMostChosen, rows_.size))),
        tolerance_(1e-7 + (1e-11 * fit_.n)) {
    if (all != nullptr) fit_.n = all->n;
    if (most_ > rows_.size && !choosing())
      refuse("{} components are more than the {} that the data has", most_,
             count_of(rows_.size, "distinct row"));
    if (const std::size_t df = free_numbers(scheme_, options.components.value_or(1));
        df > kMostNumbers)
      refuse("this mixture has {} parameters; the limit is {}", df, kMostNumbers);
  }

  Mixture run() {
    double lead = -kInfinity;
    for (std::size_t size = choosing() ? 1 : most_; size <= largest(); ++size) {
      lead = std::max(lead, enter(size, search(size, Care::kRough, lead + penalty(size))));
      const auto leader = std::ranges::max_element(contenders_, {}, &Contender::score);
      if (size >= kAlwaysTried && (leader == contenders_.end() || size >= leader->size + kPatience))
        break;
    }
    if (options_.method == "vb") turn_variational();
    const Contender winner = race();
    for (const Contender& contender : contenders_) {
      if (!choosing() || contender.climb.failed()) continue;
      if (std::ranges::count(fit_.candidates, contender.size, &Mixture::Candidate::components) == 0)
        fit_.candidates.push_back({contender.size, contender.score() * (variational_ ? 1 : -2)});
    }
    std::ranges::sort(fit_.candidates, {}, &Mixture::Candidate::components);
    conclude(winner);
    return std::move(fit_);
  }

 private:
  /// Replaces the rows by a better sample, if they are only one.
  MixtureRows held_with(const AllPoints* all) {
    if (const MixtureRows first(rows_, all); first.all != nullptr)
      rows_ = distinct_.emplace(first.redraw(scheme_, control_)).sample();
    return {rows_, all};
  }

  [[nodiscard]] std::size_t largest() const { return std::min(most_, rows_.size); }
  [[nodiscard]] bool choosing() const { return options_.method == "vb" || !options_.components; }

  [[nodiscard]] const Ascent& ascent() const {
    return variational_ ? static_cast<const Ascent&>(*variational_) : em_;
  }

  [[nodiscard]] std::vector<Blend> search(std::size_t size, Care care,
                                          double floor = -kInfinity) const {
    return promising_blends(scheme_, rows_,
                            {size, free_numbers(scheme_, size), options_.starts, care,
                             options_.common.seed, !choosing(), floor},
                            control_);
  }

  /// EM's climb fails if it collapses, and merely drops out. The bound has no such excuse.
  void advance(Climb& climb) const {
    climb.advance(ascent());
    if (variational_ && climb.failed())
      throw NoAnswerError(
          "the components' posteriors cannot be computed accurately; rescale the columns, or give "
          "another prior");
  }

  [[nodiscard]] double penalty(std::size_t size) const {
    return variational_ ? 0 : std::log(fit_.n) * double(free_numbers(scheme_, size)) / 2;
  }

  /// Gives the best of their scores so far.
  double enter(std::size_t size, const std::vector<Blend>& blends) {
    double best = -kInfinity;
    for (const Blend& blend : blends) {
      Climb climb(ascent(), variational_ ? variational_->start(blend) : em_.pack(blend));
      advance(climb);
      best = std::max(
          best, contenders_.emplace_back(Contender{size, penalty(size), std::move(climb)}).score());
    }
    return best;
  }

  /// Replaces EM's contenders: first those of the leader's size, and then of larger and smaller
  /// ones for as long as the bound rises. From these starts, the model's other components stay
  /// empty.
  void turn_variational() {
    const std::vector<Contender> pilots = std::exchange(contenders_, {});
    const Contender& leader = *std::ranges::max_element(pilots, {}, &Contender::score);
    const Blend best = em_.unpack(leader.climb.point());
    for (std::size_t m = 0; m < best.members.size(); ++m)
      scheme_.parts[m % scheme_.parts.size()].note(*scheme_.family, best.members[m]);
    // Outliers, on which EM collapses, hide how narrow the other rows are.
    for (std::size_t size = leader.size + 1;
         size <= std::min(largest(), leader.size + kPatience) && !survives(pilots, size); ++size) {
      for (const Blend& blend : search(size, Care::kCushioned))
        note_spreads(scheme_, blend, rows_, control_);
    }
    variational_.emplace(scheme_, all_, options_, most_);
    const auto try_size = [&](std::size_t size) {
      std::vector<Blend> blends;
      for (const Contender& pilot : pilots) {
        if (pilot.size == size && !pilot.climb.failed())
          blends.push_back(em_.unpack(pilot.climb.point()));
      }
      return enter(size, blends.empty() ? search(size, Care::kCushioned) : blends);
    };
    const double first = try_size(leader.size);
    for (const int side : {1, -1}) {
      double last = first;
      for (std::size_t size = leader.size + side; size >= 1 && size <= largest(); size += side) {
        const double before = std::exchange(last, try_size(size));
        if (!(last > before + 1e-3)) break;
      }
    }
  }

  /// Leaves the contenders with the best first.
  Contender race() {
    std::ranges::stable_sort(contenders_, std::greater(), &Contender::score);
    std::optional<Contender> best;
    for (Contender& contender : contenders_) {
      Climb& climb = contender.climb;
      // One that leads by less is the same peak, or has a component that it does not use.
      const double bar = best ? best->score() + 1e-3 : -kInfinity;
      while (!climb.settled(tolerance_) && contender.score() + (kHorizon * climb.promise()) > bar) {
        if (climb.cycles() == kMostCycles) {
          throw NoAnswerError(
              compose("the mixture of {} components does not converge: its likelihood is so flat "
                      "that the data may not need them all",
                      contender.size));
        }
        advance(climb);
      }
      if (!(contender.score() > bar)) continue;
      if (!variational_ && collapsed(scheme_, em_.unpack(climb.point()), rows_, control_)) {
        climb = {};
      } else {
        best = contender;
      }
    }
    std::ranges::stable_sort(contenders_, std::greater(), &Contender::score);
    if (best) return *best;
    throw NoAnswerError(
        compose("every start for {} collapses: a component shrinks onto a "
                "few rows, or onto equal values, where the likelihood has no "
                "bound. Ask for fewer, for more starts, or for the method vb",
                count_of(most_, "component")));
  }

  void conclude(const Contender& winner) {
    std::vector<Belief> posteriors;
    const Blend blend = variational_ ? variational_->conclude(winner.climb.point(), posteriors)
                                     : em_.unpack(winner.climb.point());
    fit_.df = free_numbers(scheme_, blend.size());
    fit_.log_likelihood =
        variational_ ? all_.sweep(scheme_, blend, true, control_).value : winner.climb.value();
    const std::size_t parts = scheme_.parts.size();
    std::vector<std::pair<double, std::size_t>> order;
    for (std::size_t k = 0; k < blend.size(); ++k)
      order.emplace_back(
          std::fmin(distribution_of(*scheme_.family, blend.members[k * parts]).mean()[0],
                    kInfinity),
          k);
    std::ranges::sort(order);
    for (const auto& [mean, k] : order) {
      fit_.weights.push_back(std::exp(blend.log_weights[k]));
      fit_.components.push_back(
          join_parts(*scheme_.family, std::span(blend.members).subspan(k * parts, parts)));
      for (std::size_t f = 0; f < parts; ++f) {
        if (variational_) fit_.posteriors.push_back(posteriors[(k * parts) + f]);
        if (!variational_) check_boundary(blend.members[(k * parts) + f], f);
      }
    }
    if (variational_) {
      fit_.elbo = winner.climb.value();
      fit_.emptied = most_ - blend.size();
      fit_.priors = variational_->priors();
    } else {
      check_unique(winner);
      if (choosing() && winner.size < largest() && !survives(contenders_, winner.size + 1)) {
        warn("collapsed",
             compose("every start for {} components collapses onto outliers or equal values, so "
                     "{} may be too few; the method vb does not collapse",
                     winner.size + 1, winner.size));
      }
    }
    if (!options_.components && blend.size() == kMostChosen)
      warn("limit",
           compose("no more than {} components are tried, and more may fit better", kMostChosen));
  }

  /// Of the latest component.
  void check_boundary(const Values& member, std::size_t part) {
    const Parameter* parameter =
        at_boundary(scheme_, member, scheme_.parts[part].pooled, fit_.n * fit_.weights.back());
    if (parameter == nullptr) return;
    const std::string& limit = scheme_.family->facts().limit;
    warn("boundary",
         compose("some estimates are at the end of their range, such as component {}'s {} for {}{}",
                 fit_.weights.size() - 1, parameter->name, quote(fit_.columns[part].name),
                 limit.empty() ? "" : compose(", where it is as good as {}", limit)));
  }

  void check_unique(const Contender& winner) {
    if (const double cells = possible_rows(scheme_); double(fit_.df) >= cells) {
      warn("not_identified", compose("the mixture has {} parameters, but there are only {} "
                                     "possible rows, so other components fit just as well",
                                     fit_.df, cells));
    } else if (em_.redundant(winner.climb.point())) {
      warn("not_identified",
           "a component has no weight or repeats another, so fewer components fit just as well");
    }
  }

  void warn(const std::string& code, std::string message) {
    if (std::ranges::count(fit_.warnings, code, &Warning::code) == 0)
      fit_.warnings.push_back({code, std::move(message)});
  }

  const MixtureOptions& options_;
  const Control& control_;
  Mixture fit_;
  std::optional<OwnRows> distinct_;
  Sample rows_;
  Scheme scheme_;
  MixtureRows all_;
  Em em_;
  std::optional<Variational> variational_;
  std::size_t most_;
  double tolerance_;
  std::vector<Contender> contenders_;
};

void check(const MixtureOptions& options) {
  check_choice("method", options.method, {"em", "vb"});
  if (options.components && (*options.components == 0 || *options.components > kMostComponents))
    refuse("a mixture has from 1 to {} components, not {}", kMostComponents, *options.components);
  if (options.starts > kMostStarts)
    refuse("at most {} starts can be tried, not {}", kMostStarts, options.starts);
  if (!options.prior.empty() && options.method != "vb") refuse("a prior is for the method vb");
}

}  // namespace

Mixture mixture(const Data& data, const std::vector<std::string>& columns,
                const MixtureOptions& options) {
  check(options);
  if (data.batch_rows() > 0) {
    const AllPoints all(data, columns, &component_family(options), frame_options(options.common),
                        options.common.control);
    return Mixer(all.frame, options, &all).run();
  }
  return Mixer(point_frame(data, columns, frame_options(options.common), options.common.control),
               options)
      .run();
}

Mixture mixture(const Sample& sample, const MixtureOptions& options) {
  check(options);
  return Mixer(point_frame(sample, frame_options(options.common), options.common.control), options)
      .run();
}

}  // namespace expfam
