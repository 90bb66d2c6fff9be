#include "families/vector/chances.h"

#include "families/vector/parts.h"

namespace expfam {

Chances Chances::of(const Parameters& parameters, std::size_t k) {
  const bool has_logs = parameters.size() > k + 1;
  const View& logs = parameters[has_logs ? k + 1 : k];
  Chances chances{{parameters[k].begin(), parameters[k].end()}, {logs.begin(), logs.end()}};
  if (!has_logs) log_each(chances.logs);
  return chances;
}

Chances Chances::from_logits(Vector logits) {
  const std::size_t largest = std::ranges::max_element(logits) - logits.begin();
  const double top = logits[largest];
  for (double& logit : logits) logit -= top;
  Vector p = logits;
  exp_each(p);
  const double others =
      sum_of(std::span(p).first(largest)) + sum_of(std::span(p).subspan(largest + 1));
  for (std::size_t j = 0; j < p.size(); ++j) {
    p[j] = p[j] / (1 + others) < kSmallest ? 0 : p[j] / (1 + others);
    logits[j] -= std::log1p(others);
  }
  return {std::move(p), std::move(logits)};
}

Chances Chances::from_natural(const Vector& natural) {
  Vector logits{0};
  append(logits, natural);
  return from_logits(std::move(logits));
}

Chances Chances::from_expectation(const Vector& counts, double n) {
  const double first = 1 - (sum_of(counts) / n);
  Vector p(counts.size() + 1, std::abs(first) < kEpsilon * double(counts.size()) ? 0 : first);
  scale_into(1 / n, counts, std::span(p).subspan(1));
  return of({p}, 0);
}

Vector Chances::natural() const {
  Vector natural(logs.begin() + 1, logs.end());
  for (double& entry : natural) entry -= logs[0];
  return natural;
}

Vector Chances::expectation(double n) const { return scaled(n, std::span(p).subspan(1)); }

Vector Chances::fisher(double n) const {
  Vector whole(p.size() * p.size());
  share_covariance(p, n, whole);
  return for_entries(p.size() - 1, p.size() - 1,
                     [&](auto i, auto j) { return whole[((i + 1) * p.size()) + j + 1]; });
}

Vector Chances::sampling_variance(double n) const {
  return for_entries(1, p.size(), [&](auto, auto j) {
    return p[j] > 0 && p[j] < 1 ? p[j] * (1 - p[j]) / n : kNaN;
  });
}

double Chances::divergence(const Chances& other) const {
  double sum = 0;
  for (std::size_t j = 0; j < p.size(); ++j) {
    if (logs[j] > -kInfinity && other.logs[j] == -kInfinity) return kInfinity;
    sum += other.p[j] > 0 ? deviance_part(p[j], other.p[j])
           : p[j] > 0     ? p[j] * (logs[j] - other.logs[j] - 1)
                          : 0;
  }
  return sum;
}

/// As `Family::log_overlap`, and an outcome may be impossible.
double Chances::log_overlap(const Chances& other, double alpha) const {
  const Vector logits = for_entries(1, p.size(), [&](auto, auto j) {
    return logs[j] == other.logs[j] ? logs[j] : (alpha * logs[j]) + ((1 - alpha) * other.logs[j]);
  });
  if (std::isinf(std::ranges::max(logits))) return std::ranges::max(logits);
  const Chances blend = from_logits(logits);
  return -(alpha * blend.divergence(*this)) - ((1 - alpha) * blend.divergence(other));
}

void draw_counts(const View& n, const View& weights, bool pooled, Stream stream,
                 std::span<double> out) {
  const std::size_t width = weights.size;
  const std::size_t count = out.size() / width;
  Block left;
  Block own;
  Block earlier;
  Block drawn;
  // From the last outcome down, so that the weights that are left are sums and not differences.
  Vector before((weights.step == 0 ? 1 : count) * width);
  for (std::size_t first = 0; first < before.size(); first += width) {
    std::exclusive_scan(weights.values + first, weights.values + first + width, &before[first],
                        0.0);
  }
  for (std::size_t i = 0; i < count; ++i) left[i] = n[i * n.step];
  for (std::size_t j = width - 1; j > 0; --j) {
    for (std::size_t i = 0; i < count; ++i) {
      own[i] = weights[(i * weights.step) + j];
      earlier[i] = before[(i * weights.step) + j];
      if (!pooled && own[i] > 0) own[i] /= own[i] + earlier[i];
    }
    Parameters p{View::each(left.data()), View::each(own.data())};
    if (pooled) p.add(View::each(earlier.data()));
    (pooled ? parts().betabinomial : parts().binomial)
        .draw(p, stream.skip(j), std::span(drawn).first(count));
    for (std::size_t i = 0; i < count; ++i) left[i] -= out[(i * width) + j] = drawn[i];
  }
  for (std::size_t i = 0; i < count; ++i) out[i * width] = left[i];
}

double mean_surprise(const Law& source, const Law& law) {
  const Integral sum = integrate(source.line(), [&](auto x, double* log_size, double* factor) {
    source.evaluate(Function::kLogPdf, x.data(), {log_size, x.size()});
    law.evaluate(Function::kLogPdf, x.data(), {factor, x.size()});
  });
  return -trusted(sum, "the entropy");
}

}  // namespace expfam
