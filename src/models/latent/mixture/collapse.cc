#include "models/latent/mixture/collapse.h"

#include <cmath>
#include <set>

#include "families/domains.h"
#include "families/law.h"
#include "linalg/square.h"
#include "linalg/vectors.h"
#include "models/estimate/maximum.h"
#include "models/latent/mixture/em.h"
#include "models/latent/rows.h"

namespace expfam {
namespace {

double few_rows(const Scheme& scheme) { return (2 * double(scheme.width)) + 4; }

/// Whether a spread is so far from that of all the rows that only their rounding can be left in it.
bool vanished(const Scheme& scheme, const Values& member, const Values& pooled) {
  constexpr double kFarthest = 1e13;
  for (std::size_t k = 0; k < scheme.held.size(); ++k) {
    const Domain domain = scheme.family->facts().parameters[k].domain;
    const bool matrix = domain == Domain::kCovariance;
    const bool floored = domain == Domain::kNonNegative;
    if (!matrix && !floored && domain != Domain::kPositive && domain != Domain::kPositives)
      continue;
    for (std::size_t j = 0; j < member[k].size(); j += matrix ? side_of(member[k].size()) + 1 : 1) {
      const double ratio =
          floored ? (1 + member[k][j]) / (1 + pooled[k][j]) : member[k][j] / pooled[k][j];
      if (std::abs(std::log(ratio)) > (matrix ? 2 : 1) * std::log(kFarthest)) return true;
    }
  }
  return false;
}

/// How far the component's entropy is below that of the others. In `others` their entropies are
/// their weights, so that a typical row has a log-density of 0.
double narrowness(const Scheme& scheme, const Blend& blend, std::size_t k, Blend& others) {
  const std::size_t parts = scheme.parts.size();
  double narrower = 0;
  for (std::size_t j = 0; j < blend.size(); ++j) {
    double entropy = 0;
    for (std::size_t f = 0; f < parts; ++f) {
      entropy += Law{*scheme.family, blend.members[(j * parts) + f]}.moment(Moment::kEntropy);
      if (j != k) others.members.push_back(blend.members[(j * parts) + f]);
    }
    if (j != k) others.log_weights.push_back(entropy);
    narrower += j == k
                    ? -entropy
                    : entropy * std::exp(blend.log_weights[j]) / -std::expm1(blend.log_weights[k]);
  }
  return narrower;
}

/// Whether, in some column, the component's rows are one value that was rounded in a few ways.
bool tied(const Sample& rows, const Vector& shares) {
  constexpr std::size_t kFew = 6;
  for (std::size_t j = 0; j < rows.width; ++j) {
    std::set<double> values;
    for (std::size_t i = 0; i < rows.size && values.size() < kFew; ++i) {
      if (shares[i] > 0.5) values.insert(rows.points[(i * rows.width) + j]);
    }
    if (!values.empty() && values.size() < kFew &&
        *values.rbegin() - *values.begin() <= 1e-5 * std::abs(*values.begin()))
      return true;
  }
  return false;
}

/// Whether a narrow component rests on ties; or on hardly more rows than columns; or on a few rows
/// of which most would be ordinary in another. A small group far from all the rest is no accident.
bool accidental(const Scheme& scheme, const Blend& blend, std::size_t k, const Sample& rows,
                const Control& control) {
  Blend others;
  const double narrower = narrowness(scheme, blend, k, others);
  if (narrower < 1) return false;
  const Vector shares =
      shares_of(scheme, blend, k, rows, log_densities(scheme, blend, rows, control), control);
  // In a sample, far rows weigh much less than 1.
  const double count =
      std::max(total_weight(rows) * std::exp(blend.log_weights[k]), sum_of(shares));
  const bool small = count < few_rows(scheme);
  if (!small && narrower < 5) return false;
  if (count < (1.5 * double(scheme.width)) - 1) return true;
  if (narrower >= 5 && tied(rows, shares)) return true;
  if (!small) return false;
  const Vector elsewhere = log_densities(scheme, others, rows, control);
  const double rare = 2 + (3 * std::sqrt(double(rows.width) / 2));  // 3 sd, for one normal column
  double lead = 0;
  for (std::size_t i = 0; i < rows.size; ++i)
    lead += rows.weight(i) * shares[i] * (elsewhere[i] > -rare ? 1 : -1);
  return lead > 0;
}

}  // namespace

bool collapsed(const Scheme& scheme, const Blend& blend, const Sample& rows,
               const Control& control) {
  if (scheme.family->facts().discrete() || blend.size() == 1) return false;
  for (std::size_t m = 0; m < blend.members.size(); ++m) {
    if (vanished(scheme, blend.members[m], scheme.parts[m % scheme.parts.size()].pooled))
      return true;
  }
  for (std::size_t k = 0; k < blend.size(); ++k) {
    if (accidental(scheme, blend, k, rows, control)) return true;
  }
  return false;
}

void note_spreads(Scheme& scheme, const Blend& blend, const Sample& rows, const Control& control) {
  const Vector totals = log_densities(scheme, blend, rows, control);
  for (std::size_t k = 0; k < blend.size(); ++k) {
    const Vector shares = shares_of(scheme, blend, k, rows, totals, control);
    if (tied(rows, shares)) continue;
    for (std::size_t f = 0; f < scheme.parts.size(); ++f) {
      OwnRows own{scheme.width};
      for (std::size_t i = 0; i < rows.size; ++i) {
        if (shares[i] > 0.5) own.add(scheme.cells(rows, i, f), rows.weight(i));
      }
      if (sum_of(own.weights) < few_rows(scheme)) break;
      Strand& part = scheme.parts[f];
      part.note(*scheme.family, refit(scheme, f, own.sample(), part.pooled, Care::kRough, control));
    }
  }
}

}  // namespace expfam
