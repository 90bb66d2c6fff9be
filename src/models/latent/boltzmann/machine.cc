#include "models/latent/boltzmann/machine.h"

#include <cmath>
#include <numeric>

#include "base/parallel.h"
#include "families/law.h"
#include "linalg/multiply.h"
#include "linalg/products.h"
#include "linalg/vectors.h"
#include "models/latent/engine.h"
#include "simd/random.h"
#include "simd/special.h"

namespace expfam {
namespace {

template <class State>
void spell_states(std::size_t count, const State& state, Matrix& units) {
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t bits = state(i);
    for (std::size_t j = 0; j < units.rows(); ++j) units[j][i] = double((bits >> j) & 1U);
  }
}

/// Each unit in turn doubles the table, by what it adds to every state of those before it.
void tabulate_pairs(const Machine& machine, std::span<double> logs) {
  logs[0] = 0;
  for (std::size_t j = 0, size = 1; j < machine.fields.size(); ++j, size *= 2) {
    double* added = &logs[size];
    added[0] = machine.fields[j];
    for (std::size_t i = 0, half = 1; i < j; ++i, half *= 2) {
      const double coupling = machine.couplings[j][i];
      for (std::size_t s = 0; s < half; ++s) added[half + s] = added[s] + coupling;
    }
    add_scaled(1, logs.first(size), added);
  }
}

bool hidden_is_smaller(const Machine& machine) {
  return machine.restricted() && machine.hidden_fields.size() < machine.fields.size();
}

}  // namespace

const double* Dice::roll(std::size_t count) {
  numbers_.resize(count);
  draw_uniform(stream_, use_, numbers_);
  stream_.first += count;
  return numbers_.data();
}

void Machine::excite(const Matrix& visible, std::size_t count, Matrix& odds) const {
  fill_cases(restricted() ? hidden_fields : fields, count, odds);
  add_times(restricted() ? transposed : couplings, visible, count, odds);
}

void Machine::recall(const Matrix& hidden, std::size_t count, Matrix& odds) const {
  fill_cases(fields, count, odds);
  add_times(couplings, hidden, count, odds);
}

void Machine::add_energy(const Matrix& visible, const Matrix& odds, std::size_t count, double scale,
                         double* out) const {
  for (std::size_t j = 0; j < fields.size(); ++j) {
    const double* own = visible[j];
    const double field = fields[j];
    if (restricted()) {
      add_scaled(scale * field, {own, count}, out);
    } else {
      for (std::size_t i = 0; i < count; ++i) out[i] += scale / 2 * own[i] * (field + odds[j][i]);
    }
  }
}

void Machine::log_weights(const Matrix& visible, std::size_t count, Matrix& odds,
                          double* out) const {
  excite(visible, count, odds);
  std::fill_n(out, count, 0);
  add_energy(visible, odds, count, 1, out);
  if (restricted()) add_softplus(runs_of(odds, count), 1, 1, out);
}

bool enumerable(const Machine& machine) {
  if (!machine.restricted()) return machine.fields.size() <= kMostEnumerated;
  const auto [small, large] = std::minmax({machine.fields.size(), machine.hidden_fields.size()});
  return small <= kMostEnumerated && (large << small) <= (std::size_t(1) << 28);
}

double enumerate(const Machine& machine, const Control& control, Buffer<double>& probabilities) {
  const std::size_t states = std::size_t(1) << machine.fields.size();
  probabilities.resize(states);
  if (!machine.restricted()) tabulate_pairs(machine, probabilities);
  const std::size_t chunks = divide_up(states, kLatentChunk);
  const auto chunk_of = [&](std::size_t chunk) {
    return std::span(probabilities).subspan(chunk * kLatentChunk, std::min(kLatentChunk, states));
  };
  Vector tops(chunks);
  Vector sums(chunks);
  for_each_chunk(control, "summing over the states", chunks, [&](std::size_t chunk, auto) {
    const std::span part = chunk_of(chunk);
    const std::size_t count = std::min(kBlock, states);
    Matrix visible(machine.restricted() ? machine.fields.size() : 0, count);
    Matrix odds(machine.hidden_fields.size(), count);
    for (std::size_t first = 0; machine.restricted() && first < part.size(); first += count) {
      spell_states(
          count, [&](std::size_t i) { return (chunk * kLatentChunk) + first + i; }, visible);
      machine.log_weights(visible, count, odds, &part[first]);
    }
    const double top = tops[chunk] = std::ranges::max(part);
    for (double& value : part) value = std::max(value - top, -690.0);
    exp_each(part);
    sums[chunk] = std::reduce(part.begin(), part.end());
  });
  const double top = std::ranges::max(tops);
  for (double& value : tops) value = std::exp(value - top);
  const double total = dot(tops, sums.data());
  for_each_chunk(control, "summing over the states", chunks, [&](std::size_t chunk, auto) {
    scale_into(tops[chunk] / total, chunk_of(chunk), chunk_of(chunk));
  });
  return top + std::log(total);
}

double exact_log_partition(const Machine& machine, const Control& control) {
  Buffer<double> probabilities;
  return enumerate(hidden_is_smaller(machine) ? machine.flipped() : machine, control,
                   probabilities);
}

void draw_exactly(const Machine& machine, std::uint64_t seed, const Control& control,
                  std::span<double> out) {
  const bool flipped = hidden_is_smaller(machine);
  const std::size_t d = machine.fields.size();
  Buffer<double> ends;
  enumerate(flipped ? machine.flipped() : machine, control, ends);
  std::inclusive_scan(ends.begin(), ends.end(), ends.begin());
  const std::size_t rows = out.size() / d;
  for_each_chunk(control, "drawing", divide_up(rows, kBlock), [&](std::size_t chunk, auto) {
    const std::size_t count = std::min(kBlock, rows - (chunk * kBlock));
    Dice dice(seed, chunk, 0);
    Matrix visible(d, count);
    Matrix hidden(machine.hidden_fields.size(), count);
    const double* uniforms = dice.roll(count);
    spell_states(
        count,
        [&](std::size_t i) {
          return std::ranges::lower_bound(ends, uniforms[i] * ends.back()) - ends.begin();
        },
        flipped ? hidden : visible);
    if (flipped) {
      machine.recall(hidden, count, visible);
      draw_bits(runs_of(visible, count), 1, dice.roll(d * count));
    }
    store_cases(visible, count, &out[chunk * kBlock * d]);
  });
}

}  // namespace expfam
