// Many points of a distribution: in chunks on several threads, and from a table.

#include <algorithm>

#include "base/buffer.h"
#include "base/parallel.h"
#include "base/text.h"
#include "distribution/arrays.h"
#include "distribution/state.h"
#include "distribution/table.h"
#include "simd/random.h"

namespace expfam {
namespace {

/// A continuous table costs about as much as a fifth of this many draws.
constexpr std::size_t kManyDraws = 400'000;

/// Calls `work(first, count)` on chunks of about 30 microseconds, given a point's cost in
/// nanoseconds. A thread takes that long to start.
template <class Work>
void in_chunks(const Control& control, std::size_t points, std::size_t cost, const Work& work) {
  const std::size_t chunk = round_up((30'000 / cost) + 1, kBlock);
  if (points <= 2 * chunk) return work(0, points);
  for_each_chunk(control, "evaluating", divide_up(points, chunk), [&](std::size_t k, auto) {
    work(k * chunk, std::min(chunk, points - (k * chunk)));
  });
}

void check_levels(Function function, std::span<const double> levels) {
  bool wrong = false;
  for (const double level : levels) wrong |= (level < 0) | (level > 1);
  if (!wrong) return;
  refuse("{} takes levels from 0 to 1, not {}", kFunctionNames[std::size_t(function)],
         *std::ranges::find_if(levels, [](double level) { return level < 0 || level > 1; }));
}

void check_count(const Distribution::State& state, std::size_t points) {
  if (!state.batch.empty() && points != size_of(state.batch)) {
    refuse("a batch of the shape {} needs a point for each member, not {}", shape_text(state.batch),
           count_of(points, "point"));
  }
}

}  // namespace

void Distribution::evaluate(Function function, std::span<const double> x, std::span<double> out,
                            const Control& control) const {
  const Law law = state_->law();
  const std::size_t width = law.width();
  if (function > Function::kPdf && !law.family.facts().univariate()) {
    refuse("{} has no {}, since its points are not single numbers", law.family.name(),
           kFunctionNames[std::size_t(function)]);
  }
  if (x.size() != out.size() * width)
    refuse("{} of {} need {}, not {}", count_of(out.size(), "point"), law.family.name(),
           count_of(out.size() * width, "number"), x.size());
  check_count(*state_, out.size());
  const auto table = FunctionTable::make(law, function, out.size());
  const std::size_t cost = table || function <= Function::kPdf ? 2 * width : 8;
  in_chunks(control, out.size(), cost, [&](std::size_t first, std::size_t count) {
    const std::span points = x.subspan(first * width, count * width);
    if (function >= Function::kQuantile) check_levels(function, points);
    if (table) return table->look_up(points.data(), out.subspan(first, count));
    Law{law.family, law.parameters.from(first)}.evaluate(function, points.data(),
                                                         out.subspan(first, count));
  });
}

double Distribution::evaluate(Function function, double x) const {
  double value = 0;
  evaluate(function, {&x, 1}, {&value, 1});
  return value;
}

void Distribution::sample(std::span<double> out, std::uint64_t seed, const Control& control) const {
  const Law law = state_->law();
  const std::size_t width = law.width();
  if (out.size() % width != 0)
    refuse("a point of {} has {} numbers, and {} is no multiple of that", law.family.name(), width,
           out.size());
  const std::size_t points = out.size() / width;
  check_count(*state_, points);
  // Inversion by a table beats every sampler but the normal's and the exponential's.
  const auto table = law.family.facts().discrete() || points >= kManyDraws
                         ? FunctionTable::make(law, Function::kQuantile, points)
                         : nullptr;
  in_chunks(control, points, 4 * width, [&](std::size_t first, std::size_t count) {
    const std::span part = out.subspan(first * width, count * width);
    if (!table) return Law{law.family, law.parameters.from(first)}.draw({seed, first}, part);
    draw_uniform({seed, first}, 0, part);
    table->look_up(part.data(), part);
  });
}

}  // namespace expfam
