// From rows to a factor model.

#include <cmath>

#include "base/constants.h"
#include "base/text.h"
#include "linalg/vectors.h"
#include "models/latent/factor/solve.h"
#include "models/latent/rows.h"

namespace expfam {
namespace {

constexpr std::size_t kMostColumns = 2000;

std::vector<std::string> noiseless(const PointFrame& frame, const Vector& noise) {
  std::vector<std::string> names;
  for (std::size_t j = 0; j < noise.size(); ++j) {
    if (noise[j] == 0) names.push_back(frame.columns[j].name);
  }
  return names;
}

Factors with_own_noise(const PointFrame& frame, const Vector& covariance,
                       const FactorOptions& options) {
  const std::size_t d = frame.columns.size();
  const std::size_t k = options.components;
  const Vector sd =
      for_entries(1, d, [&](auto, auto j) { return std::sqrt(covariance[j * (d + 1)]); });
  const Vector correlation = for_entries(d, d, [&](auto i, auto j) {
    const double value = covariance[(i * d) + j] / sd[i] / sd[j];
    if (i < j && std::abs(value) > 1 - 1e-13) {
      throw NoAnswerError(compose(
          "columns {} and {} follow from each other, so the likelihood has no bound; leave one out",
          quote(frame.columns[i].name), quote(frame.columns[j].name)));
    }
    return value;
  });
  Factors found = diagonal_factors(correlation, k, options.common.seed, options.common.control);
  for (std::size_t j = 0; found.converged && j < d; ++j) {
    for (std::size_t m = 0; m < k; ++m) found.loadings[(j * k) + m] *= sd[j];
    found.noise[j] *= sd[j] * sd[j];
    found.loss += 2 * std::log(sd[j]);
  }
  return found;
}

/// Makes each factor's standardised loadings sum to a positive number.
void orient(const Vector& covariance, std::size_t k, Vector& loadings) {
  const std::size_t d = loadings.size() / k;
  for (std::size_t m = 0; m < k; ++m) {
    double sum = 0;
    for (std::size_t j = 0; j < d; ++j)
      sum += loadings[(j * k) + m] / std::sqrt(covariance[j * (d + 1)]);
    for (std::size_t j = 0; j < d; ++j)
      loadings[(j * k) + m] = 0.0 + (loadings[(j * k) + m] * (sum < 0 ? -1 : 1));
  }
}

FactorModel fit_frame(const PointFrame& frame, const FactorOptions& options) {
  check_choice("noise", options.noise, {"diagonal", "isotropic"});
  frame.check_numbers("a factor model takes numbers");
  const std::size_t d = frame.columns.size();
  const std::size_t k = options.components;
  if (d > kMostColumns) refuse("a factor model takes up to {} columns, not {}", kMostColumns, d);
  if (k == 0 || k >= d)
    refuse("the components must be at least 1, and fewer than the {}; not {}",
           count_of(d, "column"), k);
  FactorModel fit{begin_summary(frame), options.noise};
  const auto distinct_among = [&](std::size_t count) {
    Buffer<double> scratch;
    const auto distinct = distinct_rows(frame.part(0, std::min(count, frame.rows.size()), scratch));
    return distinct ? distinct->weights.size() : count;
  };
  if (distinct_among(2 * (k + 2)) < k + 2) {
    if (const std::size_t all = distinct_among(frame.rows.size()); all < k + 2)
      refuse("{} need at least {} distinct rows, and the data has {}", count_of(k, "component"),
             k + 2, all);
  }
  Vector mean = means_of(frame, options.common.control);
  const Vector covariance = products_about(frame, mean, options.common.control);
  for (std::size_t j = 0; j < d; ++j) {
    if (const double variance = covariance[j * (d + 1)]; !(variance > 1e-280 && variance < 1e280))
      throw NoAnswerError(compose("the variance of {} is beyond the range of doubles; rescale it",
                                  quote(frame.columns[j].name)));
  }

  const bool diagonal = options.noise == "diagonal";
  Factors found =
      diagonal ? with_own_noise(frame, covariance, options) : isotropic_factors(covariance, k);
  const std::vector<std::string> exact = noiseless(frame, found.noise);
  if (!found.converged) {
    throw NoAnswerError(exact.empty()
                            ? "the factors do not converge; the data may need fewer"
                            : compose("the factors give {} exactly, or to within rounding, so the "
                                      "likelihood has no bound that can be found; ask for "
                                      "fewer, or leave out a column that follows from others",
                                      list_of(exact)));
  }
  orient(covariance, k, found.loadings);
  fit.log_likelihood = -fit.n / 2 * ((double(d) * kLogTwoPi) + found.loss);
  const std::size_t shape = (d * k) - (k * (k - 1) / 2) + (diagonal ? d : 1);
  fit.df = d + std::min(shape, d * (d + 1) / 2);
  fit.mean = std::move(mean);
  fit.loadings = {{d, k}, std::move(found.loadings)};
  fit.noise_variance = std::move(found.noise);
  if (shape > d * (d + 1) / 2) {
    fit.warnings.push_back(
        {"not_identified", compose("{} have more parameters than the covariance of {}, so other "
                                   "loadings fit just as well",
                                   count_of(k, "factor"), count_of(d, "column"))});
  }
  if (!exact.empty())
    fit.warnings.push_back(
        {"boundary",
         compose("the noise variance of {} is 0 at the maximum (a Heywood case)", list_of(exact))});
  return fit;
}

}  // namespace

FactorModel factor(const Data& data, const std::vector<std::string>& columns,
                   const FactorOptions& options) {
  return fit_frame(
      point_columns(data, columns, frame_options(options.common), options.common.control), options);
}

FactorModel factor(const Sample& sample, const FactorOptions& options) {
  return fit_frame(point_frame(sample, frame_options(options.common), options.common.control),
                   options);
}

}  // namespace expfam
