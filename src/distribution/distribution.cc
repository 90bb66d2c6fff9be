// What a distribution says of itself.

#include <algorithm>

#include "base/constants.h"
#include "base/parallel.h"
#include "base/text.h"
#include "distribution/arrays.h"
#include "distribution/state.h"
#include "families/domains.h"
#include "families/law.h"
#include "linalg/vectors.h"

namespace expfam {
namespace {

/// Their Fisher information has 100 million entries.
constexpr std::size_t kMostStatistics = 10'000;

/// `state`, on the interval of `original`.
Distribution like(const Distribution::State& original,
                  const std::shared_ptr<Distribution::State>& state) {
  state->restricted = original.restricted;
  state->bounds = original.bounds;
  return Distribution(state);
}

/// The vector that `of` gives for each member.
template <class Function>
Array for_members(const Distribution& distribution, std::size_t rank, const Function& of) {
  const Distribution::State& state = distribution.state();
  if (state.restricted)
    refuse("a distribution on an interval has no natural parameters or sufficient statistics here");
  Array all{state.batch, {}};
  const std::size_t members = size_of(state.batch);
  for (std::size_t i = 0; i < members; ++i)
    append(all.values, of(*state.family, state.views.at(i)));
  const std::size_t size = all.values.size() / std::max<std::size_t>(members, 1);
  all.shape.insert(all.shape.end(), rank, rank == 2 ? std::size_t(std::sqrt(size)) : size);
  return all;
}

/// A member that has every point of the family in its support: only its fixed parameters are kept.
Values widest(const Law& law, std::size_t dimension) {
  const FamilyFacts& facts = law.family.facts();
  Values values = typical(facts, dimension);
  for (std::size_t k = 0; k < values.size(); ++k) {
    if (facts.parameters[k].role >= Role::kFixed) values[k] = {law.parameters[k][0]};
  }
  law.family.prepare(values);
  return values;
}

/// `of` gives `size` columns of numbers for a block of points. A point outside the support gets
/// NaN.
template <class Of>
Vector for_points(const Distribution::State& state, std::span<const double> x, std::size_t size,
                  const Of& of) {
  const std::size_t width = state.law().width();
  const std::size_t points = x.size() / width;
  if (x.size() % width != 0 || (!state.batch.empty() && points != size_of(state.batch)))
    refuse("{} numbers are not the points that this {} needs", x.size(), state.family->name());
  Vector all(points * size);
  const std::size_t step = state.batch.empty() ? kBlock : 1;
  for (std::size_t first = 0; first < points; first += step) {
    const std::size_t count = std::min(step, points - first);
    const Law law = state.member(first);
    const Values values = widest(law, state.dimension);
    const Law any{law.family, values};
    const bool on_line = law.family.facts().space == Space::kLine;
    const Interval ends = any.support();
    Vector densities(count);
    any.evaluate(Function::kLogPdf, &x[first * width], densities);
    Vector inside;
    std::vector<std::size_t> places;
    for (std::size_t i = first; i < first + count; ++i) {
      std::fill_n(all.data() + (i * size), size, kNaN);
      if (on_line ? !(x[i] >= ends.lower && x[i] <= ends.upper)
                  : !(densities[i - first] > -kInfinity))
        continue;
      append(inside, x.subspan(i * width, width));
      places.push_back(i);
    }
    Vector columns(places.size());
    if (!places.empty()) of(law, inside.data(), places.size(), columns);
    for (std::size_t k = 0; k < columns.size(); ++k)
      all[(places[k % places.size()] * size) + (k / places.size())] = columns[k];
  }
  return all;
}

}  // namespace

Distribution::State::State(const Family& of, Values numbers, Dimensions shape,
                           std::span<const std::size_t> sizes)
    : family(&of), values(std::move(numbers)), batch(std::move(shape)) {
  for (std::size_t k = 0; k < values.size(); ++k) {
    const std::size_t size = batch.empty() ? values[k].size() : sizes[k];
    views.add({values[k].data(), size, values[k].size() == size ? 0 : size});
  }
  dimension = dimension_of(family->facts(), views);
}

Distribution distribution_of(const Family& family, Values values) {
  return Distribution(std::make_shared<Distribution::State>(family, std::move(values)));
}

Law single_law(const Distribution& distribution, std::string_view purpose) {
  if (!distribution.batch_shape().empty()) {
    refuse("{} takes one distribution, but the parameters of this {} make a batch of the shape {}",
           purpose, distribution.family().name(), shape_text(distribution.batch_shape()));
  }
  return distribution.state().law();
}

Dimensions shape_of(Domain domain, std::size_t dimension) {
  return Dimensions(rank_of(domain), dimension);
}

const Family& Distribution::family() const { return *state_->family; }
const Dimensions& Distribution::batch_shape() const { return state_->batch; }
bool Distribution::exponential() const { return state_->law().family.facts().exponential; }

std::vector<Argument> Distribution::parameters() const {
  std::vector<Argument> arguments;
  for (const Parameter& parameter : family().facts().parameters) {
    const std::size_t k = arguments.size();
    const Dimensions core = shape_of(parameter.domain, state_->dimension);
    arguments.push_back(
        {parameter.name,
         {state_->views[k].step == 0 ? core : joined(state_->batch, core), state_->values[k]}});
  }
  return arguments;
}

Distribution Distribution::member(std::size_t index) const {
  if (index >= size_of(state_->batch)) refuse("the batch has no member {}", index);
  if (state_->batch.empty()) return *this;
  return like(*state_, std::make_shared<State>(family(), state_->views.at(index).values()));
}

Distribution Distribution::broadcast_to(const Dimensions& shape) const {
  if (broadcast(shape, state_->batch) != shape)
    refuse("a batch of the shape {} does not fit into {}", shape_text(state_->batch),
           shape_text(shape));
  Values values;
  std::vector<std::size_t> sizes;
  for (const View& view : state_->views) {
    const Vector& numbers = state_->values[sizes.size()];
    values.push_back(view.step == 0 ? numbers : repeat(numbers, view.size, state_->batch, shape));
    sizes.push_back(view.size);
  }
  return like(*state_, std::make_shared<State>(family(), std::move(values), shape, sizes));
}

Dimensions Distribution::point_shape() const {
  const Space space = family().facts().space;
  const std::size_t d = state_->dimension;
  if (space == Space::kMatrices || space == Space::kMeanAndMatrix)
    return {width_of(space, d) / d, d};
  return family().facts().univariate() ? Dimensions() : Dimensions{width_of(space, d)};
}

Array Distribution::moment(Moment which, const Control& control) const {
  Dimensions core = which == Moment::kEntropy ? Dimensions() : point_shape();
  if (which == Moment::kVariance && core.size() == 1) core.push_back(core[0]);
  const std::size_t size = size_of(core);
  const std::size_t members = size_of(state_->batch);
  Array all{joined(state_->batch, core), Vector(members * size)};
  const Law law = state_->law();
  const bool together = family().facts().space < Space::kOutcomes && law.parameters.vary();
  const auto work = [&](std::size_t first, std::size_t end) {
    for (std::size_t i = first; i < end; i += together ? kBlock : 1) {
      const std::size_t count = together ? std::min(kBlock, end - i) : 1;
      law.family.moment(which, together ? law.parameters.from(i) : law.parameters.at(i),
                        {&all.values[i * size], count * size});
    }
  };
  constexpr std::size_t kChunk = 16 * kBlock;
  if (members <= kChunk) {
    work(0, members);
  } else {
    for_each_chunk(control, "moments", ((members - 1) / kChunk) + 1, [&](std::size_t chunk, auto) {
      work(chunk * kChunk, std::min(members, (chunk + 1) * kChunk));
    });
  }
  return all;
}

Array Distribution::natural() const {
  return for_members(*this, 1, [](const Family& f, const Parameters& p) { return f.natural(p); });
}
Array Distribution::expectation() const {
  return for_members(*this, 1,
                     [](const Family& f, const Parameters& p) { return f.expectation(p); });
}
Array Distribution::log_partition() const {
  return for_members(
      *this, 0, [](const Family& f, const Parameters& p) { return Vector{f.log_partition(p)}; });
}
Array Distribution::fisher() const {
  return for_members(*this, 2, [](const Family& f, const Parameters& p) {
    const std::size_t size = f.natural(p).size();
    if (size > kMostStatistics)
      refuse("the Fisher information of {} statistics is too large; the limit is {}", size,
             kMostStatistics);
    return f.fisher(p);
  });
}

Array Distribution::statistics(std::span<const double> x) const {
  const std::size_t size = member(0).natural().values.size();
  return {{x.size() / state_->law().width(), size},
          for_points(*state_, x, size,
                     [](const Law& law, const double* points, std::size_t count, Vector& out) {
                       law.family.statistics(law.parameters, points, count, out);
                     })};
}

Array Distribution::log_base(std::span<const double> x) const {
  (void)member(0).log_partition();  // refuses one that has no canonical form
  return for_points(*state_, x, 1,
                    [](const Law& law, const double* points, std::size_t, Vector& out) {
                      law.family.log_base(law.parameters, points, out);
                    });
}

}  // namespace expfam
