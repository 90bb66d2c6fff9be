#include "models/glm/memory_rows.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "design/subset.h"
#include "models/glm/influence.h"
#include "models/glm/least_rows.h"
#include "models/glm/pass.h"
#include "models/glm/recession.h"
#include "models/glm/spread.h"
#include "table/column.h"

namespace expfam {
namespace {

/// Cycles for a row's link and family.
constexpr double kLikelihoodCost = 20;
/// In cycles: a chunk takes several times the start of a thread, and no longer than a user who has
/// pressed Ctrl-C should wait.
constexpr double kLeastChunkCost = 6e5;
constexpr double kMostChunkCost = 5e8;
/// Cycles to clear and merge one of a chunk's sums, with a margin.
constexpr double kSumCost = 12;

/// A subsample is made of runs of this many rows: short, since the data may be sorted. Long rows
/// need whole tiles to keep the Gram kernel busy.
constexpr std::size_t kSampleRun = 64;

std::vector<char> indicators_of(const DesignMatrix& design) {
  std::vector<char> flags(design.columns);
  if (design.intercept) flags[0] = 1;
  for (const CodedTerm& term : design.coded) {
    for (const std::int32_t column : term.columns) {
      if (column != kNoColumn && term.product.empty()) flags[column] = 1;
    }
  }
  return flags;
}

struct Context {
  const Observations& observations;

  const Likelihood& likelihood;
  const Control& control;
  /// Shared by all sources of one design.
  std::shared_ptr<ColumnPicker> picker = std::make_shared<ColumnPicker>();
};

class MemoryRows final : public RowSource {
 public:
  MemoryRows(const DesignMatrix& design, const Context& context, std::size_t every)
      : context_(context),
        layout_(design),
        every_(every),
        tile_rows_(every == 1 || layout_.dense_slots() >= kLongRow ? layout_.tile_rows()
                                                                   : kSampleRun),
        tiles_(divide_up(design.rows, tile_rows_ * every)) {
    const std::size_t predictors = context.likelihood.predictors();
    shape_ = {.rows = every == 1 ? design.rows : tiles_ * tile_rows_,
              .columns = design.columns * predictors,
              .intercept = design.intercept,
              .has_offset = !context.observations.offset.empty(),
              .thin = std::vector<char>(design.columns * predictors, 1),
              .indicators = predictors == 1 ? indicators_of(design)
                                            : std::vector<char>(design.columns * predictors)};
    for (std::size_t slot = 0; slot < layout_.dense_slots(); ++slot) {
      for (std::size_t k = 0; k < predictors; ++k)
        shape_.thin[(k * design.columns) + layout_.design_column(slot)] = 0;
    }
    const auto others = double(predictors == 1 ? layout_.partition().others() : shape_.columns);
    shape_.gradient_cost = double(shape_.rows) * row_cost(predictors, false);
    shape_.information_cost = (double(shape_.rows) * row_cost(predictors, true)) +
                              (others * others * double(shape_.columns) / 6);
  }

  [[nodiscard]] const SourceShape& shape() const override { return shape_; }

  void sum(const PassRequest& request, PassSums& sums) override {
    const PassPlan plan(layout_, context_.likelihood, request);
    sweep(
        plan, request.information != Information::kNone,
        [&](Share& share) { share.sums.clear(layout_, plan); },
        [&](Share& share) { share.worker.add_tile(plan, share.sums); },
        [&](Share& share, std::size_t chunk) { merge(share.sums, chunk, total_); });
    total_.gather(layout_, plan, sums);
  }

  std::vector<Spread> sum_spread(const PassRequest& request) override {
    const PassPlan plan(layout_, context_.likelihood, request);
    const Vector origin = SlotSpreads::origin_of(layout_);
    SlotSpreads total;
    sweep(
        plan, false, [&](Share& share) { share.spreads.clear(layout_, plan); },
        [&](Share& share) { share.spreads.add_tile(plan, share.worker, origin); },
        [&](Share& share, std::size_t chunk) { merge(share.spreads, chunk, total); });
    return total.gather(layout_, origin);
  }

  ResponseSums sum_response() override {
    return expfam::sum_response(context_.observations, context_.likelihood.regression(),
                                context_.control);
  }

  DensitySums sum_density(const DensityRequest& request) override {
    return expfam::sum_density(context_.observations, *context_.likelihood.regression().form,
                               request, context_.control);
  }

  InfluenceSums sum_influence(const InfluenceRequest& request) override {
    return expfam::sum_influence(layout_, context_.observations, context_.likelihood, request,
                                 context_.control);
  }

  Extremes find_extremes(const ExtremesRequest& request) override {
    const PassRequest pass{.set_aside = request.set_aside};
    const Projector projector(request.coordinates, shape_.columns);
    Extremes extremes;
    LeastRows least(request.limit);
    const auto visit = [&](Share& share) {
      Projector::Scratch scratch;
      share.worker.for_each_set_aside(scratch.row, [&](int way) {
        SparseVector row = projector.project(scratch, way);
        ++share.extremes.count;
        share.extremes.unmoved += row.empty() ? 1 : 0;
        if (const double product = dot(row, request.direction); !row.empty()) {
          share.least.add(product, std::move(row));
        }
      });
    };
    sweep(
        PassPlan(layout_, context_.likelihood, pass), false,
        [&](Share& share) {
          share.least = LeastRows(request.limit);
          share.extremes = {};
        },
        visit,
        [&](Share& share, std::size_t /*chunk*/) {
          least.take(share.least);
          extremes.count += share.extremes.count;
          extremes.unmoved += share.extremes.unmoved;
        });
    least.report(extremes);
    return extremes;
  }

  [[nodiscard]] std::unique_ptr<RowSource> subsample(std::size_t every) const override {
    return std::make_unique<MemoryRows>(layout_.design(), context_, every_ * every);
  }

  [[nodiscard]] std::unique_ptr<RowSource> with_columns(
      std::span<const std::size_t> columns) const override {
    auto design = std::make_unique<DesignMatrix>(
        context_.picker->pick(layout_.design(), columns, context_.control));
    auto rows = std::make_unique<MemoryRows>(
        *design, Context{context_.observations, context_.likelihood, context_.control}, 1);
    rows->own_design_ = std::move(design);
    return rows;
  }

  [[nodiscard]] std::unique_ptr<RowSource> fold(std::size_t index, bool inside,
                                                const Control& control) const override {
    auto part = std::make_unique<Observations>(context_.observations);
    Vector frequency(part->folds.size(), 1);
    if (!part->frequency.empty()) part->frequency.copy(0, frequency.size(), frequency.data());
    for_each_value<std::int32_t>(part->folds, [&](std::size_t row, std::int32_t code) {
      if (std::cmp_equal(code, index) != inside) frequency[row] = 0;
    });
    part->frequency = std::move(frequency);
    auto rows = std::make_unique<MemoryRows>(
        layout_.design(), Context{*part, context_.likelihood, control, context_.picker}, 1);
    rows->own_observations_ = std::move(part);
    return rows;
  }

 private:
  /// What one thread works with.
  struct Share {
    explicit Share(const MemoryRows& rows)
        : worker(rows.layout_, rows.context_.observations, rows.context_.likelihood) {}
    PassWorker worker;
    SlotSums sums;
    SlotSpreads spreads;
    LeastRows least{0};
    Extremes extremes;
  };

  template <class Sums>
  static void merge(Sums& part, std::size_t chunk, Sums& total) {
    if (chunk == 0) {
      std::swap(total, part);
    } else {
      total.add(part);
    }
  }

  [[nodiscard]] double row_cost(std::size_t predictors, bool curved) const {
    return (double(predictors) * (kLikelihoodCost + layout_.product_cost())) +
           (curved ? double(pairs_of(predictors)) * layout_.gram_cost() : 0);
  }

  /// For each chunk: `begin`, then `visit` with each tile loaded, then `finish` in order.
  template <class Begin, class Visit, class Finish>
  void sweep(const PassPlan& plan, bool curved, const Begin& begin, const Visit& visit,
             const Finish& finish) {
    const std::size_t vectors = plan.coefficients.size();
    const auto dense = double(layout_.dense_slots());
    const double sums =
        double(layout_.design().columns * vectors) +
        (curved ? double(pairs_of(vectors)) * ((dense * dense) + double(layout_.tables().size))
                : 0);
    const double cost = row_cost(vectors, curved) * double(shape_.rows);
    // More chunks share out more evenly, but each has sums to clear and merge.
    const double chunk_cost =
        std::clamp(std::sqrt(cost * kSumCost * sums), kLeastChunkCost, kMostChunkCost);
    // Few chunks share out evenly only if their number is a power of two.
    std::size_t chunks = std::clamp<std::size_t>(std::size_t(cost / chunk_cost), 1, tiles_);
    if (chunks < 64) chunks = std::bit_floor(chunks);

    const std::size_t at_once = curved ? tile_rows_ : layout_.product_rows();
    while (shares_.size() < worker_count(context_.control, chunks)) {
      shares_.push_back(std::make_unique<Share>(*this));
    }
    const auto work = [&](std::size_t chunk, std::size_t worker) {
      Share& share = *shares_[worker];
      begin(share);
      for (std::size_t tile = chunk * tiles_ / chunks; tile < (chunk + 1) * tiles_ / chunks;
           ++tile) {
        const std::size_t first = tile * every_ * tile_rows_;
        const std::size_t end = std::min(first + tile_rows_, layout_.design().rows);

        for (std::size_t row = first; row < end; row += at_once) {
          share.worker.load(plan, row, std::min(at_once, end - row));
          visit(share);
        }
      }
    };
    for_each_chunk(context_.control, "fitting", chunks, std::ref(work),
                   [&](std::size_t chunk, std::size_t worker) { finish(*shares_[worker], chunk); });
  }

  std::unique_ptr<const DesignMatrix> own_design_;
  std::unique_ptr<const Observations> own_observations_;
  Context context_;
  Layout layout_;
  std::size_t every_;
  std::size_t tile_rows_;
  std::size_t tiles_;
  SourceShape shape_;
  std::vector<std::unique_ptr<Share>> shares_;
  SlotSums total_;
};

}  // namespace

std::unique_ptr<RowSource> memory_rows(const DesignMatrix& design, const Observations& observations,
                                       const Likelihood& likelihood, const Control& control) {
  return std::make_unique<MemoryRows>(design, Context{observations, likelihood, control}, 1);
}

}  // namespace expfam
