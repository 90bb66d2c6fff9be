#include "design/probe.h"

#include <algorithm>
#include <cmath>

#include "table/column.h"

namespace expfam {
namespace {

double polynomial(const std::vector<double>& c, double x) {
  double previous = 0;
  double current = 1;
  for (std::size_t k = 1; k + 1 < c.size(); k += 2) {
    const double p = current / c[k];
    current = ((x - c[0] - c[k + 1]) * p) - (c[k] * previous);
    previous = p;
  }
  return current;
}

/// Bins are equal in their numbers of doubles, so that a few passes find any value.
std::size_t bin_of(double x, Interval window, std::size_t bins) {
  const std::uint64_t lower = rank_among_doubles(window.lower);
  return (rank_among_doubles(x) - lower) /
         (((rank_among_doubles(window.upper) - lower) / bins) + 1);
}

void note_distinct(double value, std::size_t enough, std::vector<double>& distinct) {
  if (distinct.size() < enough && std::ranges::count(distinct, value) == 0)
    distinct.push_back(value);
}

}  // namespace

void Probed::Bin::add(const Bin& more) {
  count += more.count;
  range = {std::min(range.lower, more.range.lower), std::max(range.upper, more.range.upper)};
}

void Probed::add(const Probed& more, const Probe& probe) {
  all.add(more.all);
  if (more.all.count > 0) mean += (more.mean - mean) * (more.all.count / all.count);
  for (const double value : more.distinct) note_distinct(value, probe.distinct, distinct);
  squares += more.squares;
  moment += more.moment;
  bins.resize(std::max(bins.size(), more.bins.size()));
  for (std::size_t k = 0; k < more.bins.size(); ++k) bins[k].add(more.bins[k]);
}

Probed probe_rows(const Numbers& x, const Numbers& frequency, const Probe& probe) {
  Probed found{.bins = std::vector<Probed::Bin>(probe.windows.size() * probe.bins)};
  RowBlock counts = kOnes;
  double origin = 0;
  for_each_value<double>(x, [&](std::size_t row, double value) {
    if (row % kBlockRows == 0 && !frequency.empty())
      frequency.copy(row, std::min(kBlockRows, x.size() - row), counts.data());
    const Probed::Bin own{counts[row % kBlockRows], {value, value}};
    if (!std::isfinite(value + own.count) || value < probe.within.lower ||
        value > probe.within.upper)
      return;
    if (found.all.count == 0) origin = value;
    found.all.add(own);
    found.mean += own.count * (value - origin);
    note_distinct(value, probe.distinct, found.distinct);
    if (!probe.recurrence.empty()) {
      const double p = polynomial(probe.recurrence, value);
      found.squares += own.count * p * p;
      found.moment += own.count * p * p * (value - probe.recurrence[0]);
    }
    const auto window = std::ranges::lower_bound(probe.windows, value, {}, &Interval::upper);
    if (window != probe.windows.end() && value >= window->lower)
      found
          .bins[((window - probe.windows.begin()) * probe.bins) +
                bin_of(value, *window, probe.bins)]
          .add(own);
  });
  if (found.all.count > 0) found.mean = origin + (found.mean / found.all.count);
  return found;
}

std::vector<double> order_statistics(const Prober& prober, const Probed::Bin& all,
                                     const std::vector<double>& places) {
  constexpr double kMostBins = 1 << 16;
  std::vector<double> left = places;
  std::vector<Probed::Bin> homes(places.size(), all);
  for (;;) {
    Probe probe;
    double most = 0;
    for (const Probed::Bin& home : homes) {
      if (home.range.lower == home.range.upper) continue;
      probe.windows.push_back(home.range);
      most = std::max(most, home.count);
    }
    if (probe.windows.empty()) break;
    std::ranges::sort(probe.windows, {}, &Interval::lower);
    probe.windows.erase(std::ranges::unique(probe.windows, {}, &Interval::lower).begin(),
                        probe.windows.end());
    probe.bins =
        std::size_t(std::max(std::min(16 * most, kMostBins / double(probe.windows.size())), 256.0));
    const Probed found = prober(probe);
    for (std::size_t k = 0; k < homes.size(); ++k) {
      if (homes[k].range.lower == homes[k].range.upper) continue;
      const std::size_t window =
          std::ranges::find(probe.windows, homes[k].range.lower, &Interval::lower) -
          probe.windows.begin();
      for (const Probed::Bin& bin :
           std::span(found.bins).subspan(window * probe.bins, probe.bins)) {
        if (bin.count > 0) homes[k] = bin;
        if (left[k] < bin.count) break;
        left[k] -= bin.count;
      }
    }
  }
  for (std::size_t k = 0; k < homes.size(); ++k) left[k] = homes[k].range.lower;
  return left;
}

}  // namespace expfam
