#include "models/estimate/all_points.h"

#include "linalg/vectors.h"

namespace expfam {
namespace {

using Want = PointsQuestion::Want;

constexpr std::size_t kMostDistinct = 1 << 16;

class PartTotals final : public Totals {
 public:
  PartTotals(const AllPoints& all, std::size_t first, std::size_t width)
      : all_(all), first_(first), width_(width) {}

  [[nodiscard]] Summary summarise(const Family& family, const Parameters& p) const override {
    return all_.put(PointsQuestion{Want::kSummary, {}, first_, width_, &family, p.values()})
        .summary;
  }
  [[nodiscard]] double log_likelihood(const Family& family, const Parameters& p) const override {
    return all_.put(PointsQuestion{Want::kLikelihood, {}, first_, width_, &family, p.values()})
        .log_likelihood;
  }

 private:
  const AllPoints& all_;
  std::size_t first_;
  std::size_t width_;
};

}  // namespace

std::vector<ColumnRequest> PointPlan::requests() const {
  return PointReader(names, columns, options, true).requests.list();
}

std::shared_ptr<const PointFrame> PointPlan::points(const Part& part) const {
  return part.kept<PointFrame>(*this, [&] {
    PointReader reader(names, columns, options, true);
    reader.read(part.columns, part.control);
    PointFrame frame = reader.code(coordinates);
    frame.join(part.control);
    return std::make_shared<const PointFrame>(std::move(frame));
  });
}

OutlineQuestion::Answer OutlineQuestion::answer(const Part& part) const {
  PointReader reader(plan.names, plan.columns, plan.options, true);
  reader.read(part.columns, part.control);
  Answer found{reader.filter.losses(), {}, {sample_size, {}, true}, double(reader.rows.size())};
  Columns left{reader.rows.size()};
  for (const Evaluated& one : reader.values) {
    left.columns.push_back(one.value);
    left.columns.back().name = one.variable->label;
  }
  if (!plan.options.frequency.empty()) {
    found.n = 0;
    for_each_value<double>(left.columns.back().values,
                           [&](auto, double count) { found.n += count; });
  }
  for (const Evaluated& one : reader.values) {
    if (one.value.kind != ColumnKind::kText) continue;
    left.columns.push_back(one.value);
    found.rules.quotas.push_back(1);
  }
  found.digest = Digest::of(left, found.rules, part);
  return found;
}

void OutlineQuestion::merge(Answer& total, Answer more) {
  total.losses.add(more.losses);
  total.n += more.n;
  if (more.digest.rows == 0) return;
  total.rules = more.rules;
  total.digest.add(std::move(more.digest), total.rules);
}

PointsQuestion::Answer PointsQuestion::answer(const Part& part) const {
  const std::shared_ptr<const PointFrame> frame = plan.points(part);
  const Sample all = frame->sample();
  if (all.size == 0) return {};
  if (want == Want::kDistinct) return {.distinct = distinct_rows(all, kMostDistinct)};
  if (want == Want::kCondensate) return {.condensate = Condensate::of(all, grid, part.control)};
  Vector copied;
  const Sample points = some_columns(all, first, width, copied);
  if (want == Want::kSummary) return {.summary = summarise(*family, member, points, part.control)};
  if (want == Want::kLikelihood)
    return {.log_likelihood = log_likelihood(*family, member, points, part.control)};
  const Candidate candidate(*family, member);
  const Observed observed(points);
  if (want == Want::kRefusal) candidate.check_support(observed, *frame, first);
  return {.outsider = candidate.outsider(observed).has_value()};
}

void PointsQuestion::merge(Answer& total, const Answer& more) const {
  if (!more.distinct) total.distinct.reset();
  if (total.distinct && more.distinct && more.distinct->width > 0) {
    total.distinct->width = more.distinct->width;
    append(total.distinct->points, more.distinct->points);
    append(total.distinct->weights, more.distinct->weights);
    total.distinct = distinct_rows(total.distinct->sample(), kMostDistinct);
  }
  total.condensate.add(more.condensate);
  if (want == Want::kSummary) total.summary.merge(more.summary, family->facts().gap);
  total.log_likelihood += more.log_likelihood;
  total.outsider = total.outsider || more.outsider;
}

AllPoints::AllPoints(const Data& data, std::vector<std::string> columns, const Family* family,
                     const FrameOptions& options, const Control& control)
    : data_(data), control_(control), plan_{data.names(), std::move(columns), options} {
  const PointReader reader(plan_.names, plan_.columns, options, true);
  OutlineQuestion::Answer outline =
      put(OutlineQuestion{digest_size(data, reader.variables.size())});
  const std::vector<Warning> warnings = outline.losses.finish();
  const Columns digest = outline.digest.finish(outline.rules);
  Table table;
  std::vector<std::string> names;
  for (const Variable& variable : reader.variables) {
    table.add(digest.columns[names.size()]);
    names.push_back(variable.label);
  }
  if (!options.frequency.empty() && std::ranges::count(names, options.frequency) == 0)
    table.add(digest.columns[names.size()]);
  frame = point_frame(table, names, {.frequency = options.frequency}, control);
  frame.dropped = outline.losses.dropped;
  frame.warnings.insert(frame.warnings.begin(), warnings.begin(), warnings.end());
  plan_.coordinates = frame.columns;
  n = outline.n;
  if (digest.rows == outline.digest.rows) return;

  frame.frequency.resize(digest.rows, 1);
  for (std::size_t i = 0; i < digest.rows; ++i)
    frame.frequency[i] /=
        outline.digest.keys[i] < outline.digest.threshold ? outline.digest.threshold : 1;
  scale_into(n / sum_of(frame.frequency), frame.frequency, frame.frequency);
  kind = Kind::kSample;
  if (distinct_rows(frame.sample(), std::min(kMostDistinct, digest.rows / 2))) {
    if (const std::optional<OwnRows> all = put(PointsQuestion{Want::kDistinct}).distinct)
      take(*all, Kind::kAll);
  }
  // A bin may hold many turns of a circle, or many outcomes.
  const Space space = family != nullptr ? family->facts().space : Space::kLine;
  const bool smooth = space == Space::kLine || space == Space::kIntegers;
  if (kind == Kind::kSample && frame.columns.size() == 1 && smooth) condense();
}

void AllPoints::take(const OwnRows& rows, Kind as) {
  frame.rows = KeptRows(rows.weights.size());
  frame.values.assign(rows.points.begin(), rows.points.end());
  frame.frequency.assign(rows.weights.begin(), rows.weights.end());
  kind = as;
}

void AllPoints::condense() {
  const Observed observed(frame.sample());
  Grid grid = Grid::around(observed.sample);
  Condensate found;
  do {
    found = put(PointsQuestion{Want::kCondensate, grid}).condensate;
  } while (found.refine_at_median(grid));
  take(found.points(observed.whole), Kind::kCondensed);
}

std::unique_ptr<Totals> AllPoints::totals(std::size_t first, std::size_t width) const {
  return kind == Kind::kSample ? std::make_unique<PartTotals>(*this, first, width) : nullptr;
}

bool AllPoints::check_support(const Candidate& candidate, const Observed& observed,
                              std::size_t first, bool refusing) const {
  const FamilyFacts& facts = candidate.family.facts();
  const bool seen = candidate.outsider(observed).has_value();
  if (seen ? !refusing
           : kind != Kind::kSample || facts.univariate() || facts.space == Space::kVectors)
    return seen;
  return put(PointsQuestion{refusing ? Want::kRefusal : Want::kOutsider,
                            {},
                            first,
                            observed.sample.width,
                            &candidate.family,
                            candidate.widest()})
      .outsider;
}

}  // namespace expfam
