#include "models/estimate/sums.h"

#include <numeric>

#include "base/buffer.h"
#include "base/parallel.h"
#include "families/law.h"
#include "families/sample.h"
#include "linalg/products.h"

namespace expfam {
namespace {

/// About 30 microseconds of the lightest work, which is what a thread takes to start.
constexpr std::size_t kChunk = 64 * kBlock;

/// Calls `work` on each chunk of the sample, and returns the results in their order.
template <class Work>
auto for_chunks(const Sample& sample, const Control& control, const Work& work) {
  const std::size_t size = round_up(divide_up(kChunk, sample.width), kBlock);
  std::vector<decltype(work(sample))> results(divide_up(sample.size, size));
  for_each_chunk(control, "estimating", results.size(), [&](std::size_t k, auto) {
    results[k] = work(sample.part(k * size, std::min(size, sample.size - (k * size))));
  });
  return results;
}

}  // namespace

Summary summarise(const Family& family, const Parameters& p, const Sample& sample,
                  const Control& control) {
  const std::size_t piece = family.facts().gap == Gap::kProducts
                                ? 64 * kChunk / sample.width
                                : sample.size;  // bounds the memory
  Summary total;
  for (std::size_t first = 0; first < sample.size; first += piece) {
    const Sample part = sample.part(first, std::min(piece, sample.size - first));
    for (const Summary& chunk : for_chunks(
             part, control, [&](const Sample& points) { return family.summarise(p, points); })) {
      total.merge(chunk, family.facts().gap);
    }
  }
  return total;
}

double log_likelihood(const Family& family, const Parameters& p, const Sample& sample,
                      const Control& control) {
  static_assert(kBlock <= kOnes.size());
  const auto of_chunk = [&](const Sample& chunk) {
    long double sum = 0;  // finite differences are taken of it
    Block logs;
    for (std::size_t first = 0; first < chunk.size; first += kBlock) {
      const Sample block = chunk.part(first, std::min(kBlock, chunk.size - first));
      Law{family, p.from((block.points - sample.points) / sample.width)}.evaluate(
          Function::kLogPdf, block.points, {logs.data(), block.size});
      sum +=
          dot({logs.data(), block.size}, block.weights != nullptr ? block.weights : kOnes.data());
    }
    return sum;
  };
  const std::vector<long double> sums = for_chunks(sample, control, of_chunk);
  return double(std::reduce(sums.begin(), sums.end()));
}

double total_weight(const Sample& sample) {
  return sample.weights == nullptr ? double(sample.size)
                                   : std::reduce(sample.weights, sample.weights + sample.size);
}

Tally::Tally(const Sample& counts) : original_(counts) {
  const Interval range = range_of(counts);
  const double size = range.upper - range.lower + 1;
  if (!(size <= double(counts.size)) || range.upper > 0x1p53) return;
  Vector tally(static_cast<std::size_t>(size));
  for (std::size_t i = 0; i < counts.size; ++i)
    tally[std::int64_t(counts.points[i] - range.lower)] += counts.weight(i);
  for (std::size_t k = 0; k < tally.size(); ++k) {
    if (tally[k] == 0) continue;
    values_.push_back(range.lower + double(k));
    weights_.push_back(tally[k]);
  }
}

}  // namespace expfam
