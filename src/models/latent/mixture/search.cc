#include "models/latent/mixture/search.h"

#include <cmath>
#include <numeric>

#include "base/constants.h"
#include "base/parallel.h"
#include "linalg/vectors.h"
#include "models/estimate/maximum.h"
#include "models/latent/mixture/clusters.h"
#include "models/latent/mixture/collapse.h"
#include "models/latent/mixture/lottery.h"
#include "models/latent/rows.h"

namespace expfam {
namespace {

constexpr std::size_t kScreeningCycles = 2;
constexpr std::size_t kMostCycles = 60;
constexpr std::size_t kFinalists = 3;
/// Peaks whose heights differ by less than this are taken for one.
constexpr double kSameHeight = 0.02;
constexpr double kWideGap = 10;

/// About `size` rows, whose weights have a mean of 1.
OwnRows subsample(const Scheme& scheme, const Sample& rows, double size, std::uint64_t seed,
                  const Control& control) {
  const Vector heights = pooled_log_densities(scheme, rows, control);
  OwnRows chosen = Lottery::among(rows, heights, size).draw(rows, heights, seed);
  chosen.weights = scaled(double(chosen.weights.size()) / sum_of(chosen.weights), chosen.weights);
  return chosen;
}

/// A blend from hard groups. Where a group cannot stand alone, or has a chance of 0, which EM could
/// never leave, it gets a little of all the others: one row's worth, or one count's.
Blend blend_of(const Scheme& scheme, const Sample& rows, const Labels& labels, std::size_t groups,
               const Control& control) {
  const double n = total_weight(rows);
  Blend blend;
  for (std::size_t k = 0; k < groups; ++k) {
    double size = 0;
    for (std::size_t i = 0; i < rows.size; ++i) size += labels[i] == k ? rows.weight(i) : 0;
    blend.log_weights.push_back(std::log(std::max(size, 1.0) / n));
    for (std::size_t f = 0; f < scheme.parts.size(); ++f) {
      const auto fit = [&](double others) {
        OwnRows own{scheme.width};
        for (std::size_t i = 0; i < rows.size; ++i) {
          if (labels[i] == k || others > 0)
            own.add(scheme.cells(rows, i, f), rows.weight(i) * (labels[i] == k ? 1 : others));
        }
        return refit(scheme, f, own.sample(), scheme.parts[f].pooled, Care::kRough, control);
      };
      Values member = fit(0);
      double worth = n;
      if (scheme.family->facts().discrete()) {
        for (std::size_t i = 0; i < rows.size; ++i)
          worth += rows.weight(i) * std::max(*scheme.cells(rows, i, f) - 1, 0.0);
        if (!member.empty() && !std::isfinite(sum_of(scheme.family->natural(member)))) member = {};
      }
      if (member.empty()) member = fit(1 / worth);
      blend.members.push_back(member.empty() ? scheme.parts[f].pooled : member);
    }
  }
  return blend;
}

class Search {
 public:
  Search(const Scheme& scheme, const Sample& rows, const SearchOptions& options,
         const Control& control)
      : scheme_(scheme),
        rows_(rows),
        options_(options),
        control_(control),
        alone_(quietly(control, 1)),
        em_(scheme, rows, options.care, alone_),
        cheap_(double(rows.size) * double(options.df) < 2e5),
        tolerance_(1e-3 + (cheap_ ? 0 : 2e-5 * total_weight(rows))) {}

  /// The highest first.
  std::vector<Climb> run() {
    const std::size_t usual = options_.starts > 0 ? options_.starts : cheap_ ? 48 : 24;
    const Clusters clusters(scheme_, rows_);
    // If all collapse, there is no answer to lose time on, so more are tried.
    for (std::size_t lot = 0; peaks_.empty() && lot < (cheap_ && options_.persist ? 16 : 1);
         ++lot) {
      std::vector<Climb> climbs(options_.components == 1 ? 1 : usual);
      each(climbs.size(), [&](std::size_t k) {
        climbs[k] =
            climb_from(clusters.divide(options_.components, options_.seed, (lot * usual) + k));
        climbs[k].finish(em_, tolerance_, kScreeningCycles);
      });
      keep_distinct(climbs);
      const std::size_t wanted = divide_up(climbs.size(), cheap_ ? 3 : 5);
      for (std::size_t first = 0;
           first < climbs.size() && peaks_.size() < (first == 0 ? wanted : 1); first += wanted)
        finish(std::span(climbs).subspan(first, std::min(wanted, climbs.size() - first)));
    }
    for (std::size_t round = 0;
         options_.components > 1 && !peaks_.empty() && round < options_.components; ++round) {
      const double before = peaks_[0].value();
      std::vector<Climb> moved = moves(em_.unpack(peaks_[0].point()));
      finish(moved);
      if (peaks_[0].value() < before + 1) break;
    }
    return peaks_;
  }

  [[nodiscard]] const Em& em() const { return em_; }

 private:
  void each(std::size_t count, const std::function<void(std::size_t)>& work) const {
    for_each_chunk(control_, "trying starts", count, [&](std::size_t k, auto) { work(k); });
  }

  [[nodiscard]] Climb climb_from(const Labels& labels) const {
    return {em_, em_.pack(blend_of(scheme_, rows_, labels, options_.components, alone_))};
  }

  static void keep_distinct(std::vector<Climb>& climbs) {
    std::erase_if(climbs, [](const Climb& climb) { return climb.failed(); });
    std::ranges::stable_sort(climbs, std::greater(), &Climb::value);
    const auto same = [](const Climb& a, const Climb& b) {
      return a.value() - b.value() < kSameHeight;
    };
    climbs.erase(std::ranges::unique(climbs, same).begin(), climbs.end());
  }

  /// Adds those that reach a sound peak. One that is far behind and slow is left where it is.
  void finish(std::span<Climb> climbs) {
    const double bar = std::max(options_.floor, peaks_.empty() ? -kInfinity : peaks_[0].value());
    each(climbs.size(), [&](std::size_t k) {
      Climb& climb = climbs[k];
      do {
        climb.finish(em_, tolerance_, climb.cycles() + 1);
      } while (!climb.settled(tolerance_) && climb.cycles() < kMostCycles &&
               climb.value() + (20 * climb.promise()) > bar);
      if (!climb.failed() && options_.care != Care::kCushioned &&
          collapsed(scheme_, em_.unpack(climb.point()), rows_, alone_))
        climb = {};
    });
    std::ranges::move(climbs, std::back_inserter(peaks_));
    keep_distinct(peaks_);
  }

  /// A group in two, and what that gains on its own rows.
  [[nodiscard]] std::pair<double, Labels> split(const Labels& labels, std::size_t group) const {
    OwnRows own{rows_.width};
    for (std::size_t i = 0; i < rows_.size; ++i) {
      if (labels[i] == group) own.add(rows_.part(i, 1).points, rows_.weight(i));
    }
    const Sample rows = own.sample();
    if (rows.size < 2) return {-kInfinity, {}};
    const Em em(scheme_, rows, options_.care, alone_);
    const Labels halves = Clusters(scheme_, rows).divide(2, options_.seed, 0);
    Climb two(em, em.pack(blend_of(scheme_, rows, halves, 2, alone_)));
    two.advance(em);
    const Climb one(em, em.pack(blend_of(scheme_, rows, Labels(rows.size), 1, alone_)));
    return {one.failed() ? -kInfinity : two.value() - one.value(), halves};
  }

  /// The worst-fitted rows, as far as the widest gap in their heights, if that is wide.
  [[nodiscard]] std::vector<std::size_t> strays(const Vector& heights) const {
    std::vector<std::size_t> rows = lowest_rows(heights, rows_.size / 20);
    std::pair<double, std::size_t> widest{kWideGap, 0};
    for (std::size_t k = scheme_.width + 1; k < rows.size(); ++k)
      widest = std::max(widest, {heights[rows[k]] - heights[rows[k - 1]], k});
    rows.resize(widest.second);
    return rows;
  }

  /// Starts in which a component that is little needed gives way to strays, or to one that is
  /// better split, as in Ueda, Nakano, Ghahramani and Hinton (2000), "SMEM algorithm for mixture
  /// models".
  [[nodiscard]] std::vector<Climb> moves(const Blend& blend) const {
    const std::size_t size = blend.size();
    Labels best(rows_.size);
    Labels second(rows_.size);
    Vector heights(rows_.size);
    std::vector<std::pair<double, std::size_t>> needs(size);
    Weigher(scheme_, blend, true)
        .weigh(rows_, [&](std::size_t first, std::size_t count, const Weighed& block) {
          for (std::size_t i = 0; i < count; ++i) {
            std::size_t a = 0;
            std::size_t b = 1;
            for (std::size_t k = 1; k < size; ++k) {
              if (block.shares[k][i] > block.shares[b][i]) b = k;
              if (block.shares[b][i] > block.shares[a][i]) std::swap(a, b);
            }
            best[first + i] = a;
            second[first + i] = b;
            heights[first + i] = block.log_density[i];
            needs[a].first -= rows_.weight(first + i) * std::log(block.shares[b][i] + kSmallest);
          }
        });
    std::vector<Labels> halves(size);
    std::vector<std::pair<double, std::size_t>> gains(size);
    each(size, [&](std::size_t k) {
      std::tie(gains[k].first, halves[k]) = split(best, k);
      needs[k].second = gains[k].second = k;
    });
    std::ranges::sort(needs);
    std::ranges::sort(gains, std::greater());
    const std::size_t breadth = std::min<std::size_t>(size, cheap_ ? 3 : 2);
    const std::vector<std::size_t> far = strays(heights);
    std::vector<Climb> climbs(breadth * (breadth + 1));
    each(climbs.size(), [&](std::size_t k) {
      const std::size_t lost = needs[k % breadth].second;
      Labels labels = best;
      for (std::size_t i = 0; i < labels.size(); ++i) {
        if (best[i] == lost) labels[i] = second[i];
      }
      if (k / breadth == breadth) {
        if (far.empty()) return;
        for (const std::size_t row : far) labels[row] = lost;
      } else {
        const std::size_t halved = gains[k / breadth].second;
        if (lost == halved || halves[halved].empty()) return;
        for (std::size_t i = 0, place = 0; i < labels.size(); ++i) {
          if (best[i] == halved && halves[halved][place++] == 1) labels[i] = lost;
        }
      }
      climbs[k] = climb_from(labels);
    });
    return climbs;
  }

  const Scheme& scheme_;
  Sample rows_;
  const SearchOptions& options_;
  const Control& control_;
  Control alone_;
  Em em_;
  bool cheap_;
  double tolerance_;
  std::vector<Climb> peaks_;
};

}  // namespace

std::vector<Blend> promising_blends(const Scheme& scheme, const Sample& rows, SearchOptions options,
                                    const Control& control) {
  const std::size_t size = std::max(2000 + (100 * options.components),
                                    std::min(8 * options.df, 30 * options.components * rows.width));
  const bool whole = rows.size <= 2 * size;
  const OwnRows some =
      whole ? OwnRows() : subsample(scheme, rows, double(size), options.seed, control);
  if (!whole) options.floor = -kInfinity;
  Search search(scheme, whole ? rows : some.sample(), options, control);
  const std::vector<Climb> peaks = search.run();
  // What other rows, or the rest of the climb, might make up.
  const double margin = 5 + (whole ? 0 : std::sqrt(double(size)));
  std::vector<Blend> blends;
  for (const Climb& peak : peaks) {
    if (blends.size() < kFinalists && peak.value() > peaks[0].value() - margin)
      blends.push_back(search.em().unpack(peak.point()));
  }
  return blends;
}

}  // namespace expfam
