#include "models/glm/bayes/convergence.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/constants.h"
#include "base/parallel.h"
#include "expfam/distribution.h"
#include "linalg/products.h"

namespace expfam {
namespace {

using Ranked = std::vector<std::pair<double, std::size_t>>;

/// A series cut into halves of chains, each centred.
class Halves {
 public:
  Halves(Vector values, std::size_t count)
      : values_(std::move(values)), length_(values_.size() / count) {
    double sum = 0;
    double squares = 0;
    for (std::size_t first = 0; first < values_.size(); first += length_) {
      const std::span half = std::span(values_).subspan(first, length_);
      const double mean = std::reduce(half.begin(), half.end()) / double(length_);
      for (double& value : half) value -= mean;
      sum += mean;
      squares += mean * mean;
    }
    const double spread = covariance(0);
    within_ = spread * double(length_) / double(length_ - 1);
    total_ = spread + ((squares - (sum * sum / double(count))) / double(count - 1));
  }

  [[nodiscard]] double rhat() const { return std::sqrt(total_ / within_); }

  /// By Geyer's (1992) initial monotone sequence.
  [[nodiscard]] double effective_size() const {
    const auto correlation = [this](std::size_t lag) {
      return lag == 0 ? 1 : 1 - ((within_ - covariance(lag)) / total_);
    };
    double time = -1;
    double last = kInfinity;
    for (std::size_t lag = 0; lag + 1 < length_; lag += 2) {
      const double pair = correlation(lag) + correlation(lag + 1);
      if (pair < 0) break;
      time += 2 * (last = std::min(pair, last));
    }
    const auto size = double(values_.size());
    return size / std::max(time, 1 / std::log10(size));
  }

 private:
  [[nodiscard]] double covariance(std::size_t lag) const {
    double sum = 0;
    for (std::size_t first = 0; first < values_.size(); first += length_)
      sum += dot({&values_[first], length_ - lag}, &values_[first + lag]);
    return sum / double(values_.size());
  }

  Vector values_;
  std::size_t length_;
  double within_ = 0;
  double total_ = 0;
};

/// Draws spread smoothly, so dealing them into as many even bins leaves little to sort.
Ranked sort_draws(const Vector& draws) {
  const auto [low, high] = std::ranges::minmax(draws);
  const double scale = high > low && std::isfinite(high - low) ? double(draws.size() - 1) : 0;
  const auto bin_of = [&](double value) {
    return scale > 0 ? std::size_t((value - low) / (high - low) * scale) : 0;
  };
  std::vector<std::size_t> places(draws.size() + 1);
  for (const double value : draws) ++places[bin_of(value) + 1];
  std::partial_sum(places.begin(), places.end(), places.begin());
  Ranked sorted(draws.size());
  for (std::size_t k = 0; k < draws.size(); ++k) sorted[places[bin_of(draws[k])]++] = {draws[k], k};
  for (std::size_t bin = 0, first = 0; bin < draws.size(); first = places[bin++]) {
    if (places[bin] > first + 1)
      std::ranges::sort(std::span(sorted).subspan(first, places[bin] - first), {},
                        &Ranked::value_type::first);
  }
  return sorted;
}

Vector normalised(const Ranked& sorted, const Vector& scores) {
  Vector values(sorted.size());
  for (std::size_t first = 0, end = 1; first < sorted.size(); first = end++) {
    while (end < sorted.size() && sorted[end].first == sorted[first].first) ++end;
    const double score = (scores[(first + end - 1) / 2] + scores[(first + end) / 2]) / 2;
    for (std::size_t k = first; k < end; ++k) values[sorted[k].second] = score;
  }
  return values;
}

/// By distance from the median.
Ranked folded(Ranked sorted) {
  const auto middle = sorted.begin() + (std::ssize(sorted) / 2);
  const double median = std::midpoint(middle[-1].first, middle->first);
  for (auto& [value, index] : sorted) value = std::abs(value - median);
  Ranked result(sorted.size());
  std::merge(std::reverse_iterator(middle), sorted.rend(), middle, sorted.end(), result.begin(),
             [](const auto& a, const auto& b) { return a.first < b.first; });
  return result;
}

}  // namespace

std::vector<Mixing> judge_chains(std::span<const double> draws, std::size_t chains,
                                 std::size_t size, const Control& control) {
  const std::size_t count = draws.size() / size;
  Vector levels(count);
  Vector scores(count);
  for (std::size_t k = 0; k < count; ++k) levels[k] = (double(k) + 0.625) / (double(count) + 0.25);
  Distribution("normal(0, 1)").evaluate(Function::kQuantile, levels, scores, {.threads = 1});
  std::vector<Mixing> result(size);
  for_each_chunk(control, "checking the chains", size, [&](std::size_t j, std::size_t /*worker*/) {
    Vector own(count);
    for (std::size_t k = 0; k < count; ++k) own[k] = draws[(k * size) + j];
    const Ranked sorted = sort_draws(own);
    const Halves bulk(normalised(sorted, scores), 2 * chains);
    result[j] = {
        std::max(bulk.rhat(), Halves(normalised(folded(sorted), scores), 2 * chains).rhat()),
        bulk.effective_size(), kInfinity};
    for (const std::size_t first : {std::size_t(0), count - (count / 20)}) {
      Vector beyond(count);
      for (const auto& [value, index] : std::span(sorted).subspan(first, count / 20))
        beyond[index] = 1;
      result[j].ess_tail =
          std::min(result[j].ess_tail, Halves(std::move(beyond), 2 * chains).effective_size());
    }
  });
  return result;
}

}  // namespace expfam
