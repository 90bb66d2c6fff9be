#include "models/latent/mixture/all_rows.h"

#include "linalg/vectors.h"
#include "models/latent/rows.h"

namespace expfam {

Sums MixtureRows::sweep(const Scheme& scheme, const Blend& blend, bool tabulating,
                        const Control& control) const {
  return all != nullptr ? all->put(SweepQuestion{scheme, blend, tabulating})
                        : expfam::sweep(scheme, blend, sample, tabulating, control);
}

Summary MixtureRows::summarise(const Scheme& scheme, std::size_t part,
                               const Values& reference) const {
  if (all != nullptr) return all->totals(part, scheme.width)->summarise(*scheme.family, reference);
  Vector copied;
  return scheme.family->summarise(reference, some_columns(sample, part, scheme.width, copied));
}

OwnRows MixtureRows::redraw(const Scheme& scheme, const Control& control) const {
  const Vector heights = pooled_log_densities(scheme, sample, control);
  OwnRows rows =
      all->put(LotteryQuestion{scheme, Lottery::among(sample, heights, double(sample.size))});
  scale_into(all->n / sum_of(rows.weights), rows.weights, rows.weights);
  return distinct_rows(rows.sample()).value_or(rows);
}

OwnRows LotteryQuestion::answer(const Part& part) const {
  const std::shared_ptr<const PointFrame> frame = plan.points(part);
  const Sample rows = frame->sample();
  if (rows.size == 0) return {};
  return lottery.draw(rows, pooled_log_densities(scheme, rows, part.control), part.index);
}

void LotteryQuestion::merge(OwnRows& total, const OwnRows& more) {
  total.width = std::max(total.width, more.width);
  append(total.points, more.points);
  append(total.weights, more.weights);
}

Sums SweepQuestion::answer(const Part& part) const {
  const std::shared_ptr<const PointFrame> frame = plan.points(part);
  return frame->rows.size() == 0 ? Sums()
                                 : sweep(scheme, blend, frame->sample(), tabulating, part.control);
}

void SweepQuestion::merge(Sums& total, const Sums& more) const { total.add(more, scheme); }

}  // namespace expfam
