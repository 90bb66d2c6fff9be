#include "models/glm/memory_rows.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

#include "models/glm/influence.h"
#include "models/glm/pass.h"
#include "models/glm/recession.h"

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

struct Context {
  const Observations& observations;
  const DevianceForm& family;
  const Likelihood& likelihood;
  const Control& control;
};

/// The rows with the least products, up to one past a limit.
class LeastRows {
 public:
  explicit LeastRows(std::size_t limit) : limit_(limit) {}

  void add(double product, SparseVector row) {
    if (rows_.size() > limit_ && product >= rows_.rbegin()->first) return;
    rows_.emplace(product, std::move(row));
    if (rows_.size() > limit_ + 1) rows_.erase(std::prev(rows_.end()));
  }
  void take(LeastRows& other) {
    for (const auto& [product, row] : other.rows_) add(product, row);
    other.rows_.clear();
  }
  void report(Extremes& extremes) const {
    for (const auto& [product, row] : rows_) {
      if (extremes.rows.size() == limit_) {
        extremes.next_product = product;
      } else {
        extremes.rows.push_back(row);
      }
    }
  }

 private:
  std::size_t limit_;
  std::set<std::pair<double, SparseVector>> rows_;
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
    shape_ = {.rows = every == 1 ? design.rows : tiles_ * tile_rows_,
              .columns = design.columns,
              .intercept = design.intercept,
              .has_offset = !context.observations.offset.empty(),
              .thin = std::vector<char>(design.columns, 1)};
    for (std::size_t slot = 0; slot < layout_.dense_slots(); ++slot) {
      shape_.thin[layout_.design_column(slot)] = 0;
    }
    const auto others = double(layout_.partition().others());
    shape_.gradient_cost = double(shape_.rows) * (kLikelihoodCost + layout_.product_cost());
    shape_.information_cost = shape_.gradient_cost + (double(shape_.rows) * layout_.gram_cost()) +
                              (others * others * double(design.columns) / 6);
  }

  MemoryRows(std::unique_ptr<const DesignMatrix> design, const Context& context)
      : MemoryRows(*design, context, 1) {
    own_design_ = std::move(design);
  }

  [[nodiscard]] const SourceShape& shape() const override { return shape_; }

  void sum(const PassRequest& request, PassSums& sums) override {
    layout_.use(request.basis);
    const PassPlan plan(layout_, context_.likelihood, request);
    sweep(
        plan, [&](Share& share) { share.sums.clear(layout_, context_.likelihood, request); },
        [&](Share& share) { share.worker.add_tile(plan, share.sums); },
        [&](Share& share, std::size_t chunk) {
          if (chunk == 0) {
            std::swap(total_, share.sums);
          } else {
            total_.add(share.sums);
          }
        });
    total_.gather(layout_, sums);
  }

  ResponseSums sum_response() override {
    return expfam::sum_response(context_.observations, context_.family.facts(), context_.control);
  }

  DensitySums sum_density(const DensityRequest& request) override {
    return expfam::sum_density(context_.observations, context_.family, request, context_.control);
  }

  InfluenceSums sum_influence(const InfluenceRequest& request) override {
    layout_.use(request.pass.basis);
    return expfam::sum_influence(layout_, context_.observations, context_.likelihood, request,
                                 context_.control);
  }

  Extremes find_extremes(const ExtremesRequest& request) override {
    layout_.use({});
    const PassRequest pass{.set_aside = request.set_aside};
    const Projector projector(request.coordinates, shape_.columns);
    Extremes extremes;
    LeastRows least(request.limit);
    const auto visit = [&](Share& share) {
      Projector::Scratch scratch;
      const std::vector<int>& ways = share.worker.ways();
      for (std::size_t i = 0; i < ways.size(); ++i) {
        if (ways[i] == 0) continue;
        share.worker.tile().read_row(i, scratch.row);
        SparseVector row = projector.project(scratch, ways[i]);
        ++share.extremes.count;
        share.extremes.unmoved += row.empty() ? 1 : 0;
        if (const double product = dot(row, request.direction); !row.empty()) {
          share.least.add(product, std::move(row));
        }
      }
    };
    sweep(
        PassPlan(layout_, context_.likelihood, pass),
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

  [[nodiscard]] std::unique_ptr<RowSource> without_predictors() const override {
    auto design =
        std::make_unique<DesignMatrix>(DesignMatrix{layout_.design().rows, 0, shape_.intercept});
    if (shape_.intercept) design->dense.push_back({{}, design->columns++});
    return std::make_unique<MemoryRows>(std::move(design), context_);
  }

 private:
  /// What one thread works with.
  struct Share {
    explicit Share(const MemoryRows& rows)
        : worker(rows.layout_, rows.context_.observations, rows.context_.likelihood) {}
    PassWorker worker;
    SlotSums sums;
    LeastRows least{0};
    Extremes extremes;
  };

  /// For each chunk: `begin`, then `visit` with each tile loaded, then `merge` in order.
  template <class Begin, class Visit, class Merge>
  void sweep(const PassPlan& plan, const Begin& begin, const Visit& visit, const Merge& merge) {
    const bool curved = plan.request.information != Information::kNone;
    const auto dense = double(layout_.dense_slots());
    const double sums =
        double(shape_.columns) + (curved ? (dense * dense) + double(layout_.tables().size) : 0);
    const double row_cost =
        kLikelihoodCost + layout_.product_cost() + (curved ? layout_.gram_cost() : 0);
    const double cost = row_cost * double(shape_.rows);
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
                   [&](std::size_t chunk, std::size_t worker) { merge(*shares_[worker], chunk); });
  }

  std::unique_ptr<const DesignMatrix> own_design_;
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
                                       const DevianceForm& family, const Likelihood& likelihood,
                                       const Control& control) {
  return std::make_unique<MemoryRows>(design, Context{observations, family, likelihood, control},
                                      1);
}

}  // namespace expfam
