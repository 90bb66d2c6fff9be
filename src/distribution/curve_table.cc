// Chebyshev interpolants on short pieces. A piece whose last coefficients are not negligible beside
// its least value is left to the law, so the table keeps relative accuracy.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "base/constants.h"
#include "distribution/table.h"

namespace expfam {
namespace {

constexpr std::size_t kTerms = 10;
constexpr double kTolerance = 1e-14;
/// Levels have 16 pieces for each halving of the smaller tail, and points about as many in all.
constexpr int kLevelBits = 4;
constexpr int kHalvings = 11;
constexpr std::size_t kPiecesPerTail = kHalvings << kLevelBits;
constexpr std::size_t kPieces = 2 * kPiecesPerTail;
constexpr double kRarest = 0.5 / (1 << kHalvings);
constexpr std::size_t kFewestPoints = 4 * kPieces * kTerms;

/// In t from -1 to 1. The first is NaN for a piece that is left to the law.
using Polynomial = std::array<double, kTerms>;

double node(std::size_t k) { return std::cos(kPi * (double(k) + 0.5) / kTerms); }

/// Of each Chebyshev polynomial: its values at the nodes, and its powers.
struct Basis {
  std::array<Polynomial, kTerms> values{};
  std::array<Polynomial, kTerms> powers{{{1}, {0, 1}}};

  Basis() {
    for (std::size_t n = 0; n < kTerms; ++n) {
      for (std::size_t k = 0; k < kTerms; ++k) {
        values[n][k] = std::cos(kPi * double(n) * (double(k) + 0.5) / kTerms);
        if (n > 1) powers[n][k] = (k > 0 ? 2 * powers[n - 1][k - 1] : 0) - powers[n - 2][k];
      }
    }
  }
};

Polynomial interpolate(std::span<const double> values) {
  static const Basis basis;
  const double middle = values[kTerms / 2];
  Polynomial polynomial{};
  Polynomial terms{};
  for (std::size_t n = kTerms; n-- > 0;) {
    for (std::size_t k = 0; k < kTerms; ++k)
      terms[n] += (values[k] - middle) * basis.values[n][k] * (n == 0 ? 1.0 : 2.0) / kTerms;
    for (std::size_t k = 0; k < kTerms; ++k) polynomial[k] += terms[n] * basis.powers[n][k];
  }
  polynomial[0] += middle;
  const double least = std::abs(polynomial[0]) - (1.5 * std::abs(terms[1]));
  const bool good =
      std::abs(terms[kTerms - 1]) + (0.1 * std::abs(terms[kTerms - 2])) < kTolerance * least &&
      least > 1e-290;
  if (!good) polynomial[0] = kNaN;
  return polynomial;
}

bool evaluate(const Polynomial& c, double t, double& value) {
  const double t2 = t * t;
  const double t4 = t2 * t2;
  const double low = (c[1] * t) + ((c[2] + (c[3] * t)) * t2);
  const double high = (c[4] + (c[5] * t)) + ((c[6] + (c[7] * t)) * t2) + ((c[8] + (c[9] * t)) * t4);
  value = c[0] + (low + (high * t4));
  return !std::isnan(value);
}

/// Pieces of equal width over the bulk.
class TailTable final : public FunctionTable {
 public:
  TailTable(const Law& law, Function function) : FunctionTable(law, function) {
    // With a width that is a power of 2, a point's place in its piece is exact.
    const double lower = law(Function::kQuantile, kRarest);
    const double upper = law(Function::kIsf, kRarest);
    const double quartiles = law(Function::kIsf, 0.25) - law(Function::kQuantile, 0.25);
    if (!(upper - lower > 1e-200 && upper - lower < 1e200 && quartiles > 0)) return;
    density_ = std::ldexp(1.0, std::ilogb(kPieces / std::min(upper - lower, 24 * quartiles)));
    first_ =
        std::floor(std::max(lower, law(Function::kQuantile, 0.5) - (12 * quartiles)) * density_);
    Vector x;
    for (std::size_t piece = 0; piece < kPieces && (x.empty() || x.back() < upper); ++piece) {
      for (std::size_t k = 0; k < kTerms; ++k)
        x.push_back((first_ + double(piece) + ((1 + node(k)) / 2)) / density_);
    }
    law.evaluate(function, x.data(), x);
    for (std::size_t k = 0; k < x.size(); k += kTerms)
      pieces_.push_back(interpolate({&x[k], kTerms}));
    // The function has a corner at an end of the support, which the nodes might miss.
    for (const double end : {law.support().lower, law.support().upper}) {
      const double piece = std::floor(end * density_) - first_;
      if (piece >= 0 && piece < double(pieces_.size())) pieces_[std::size_t(piece)][0] = kNaN;
    }
  }

  void look_up(const double* x, std::span<double> out) const override {
    look_up_with(x, out,
                 [pieces = pieces_.data(), size = double(pieces_.size()), density = density_,
                  first = first_](double point, double& value) {
                   const double place = (point * density) - first;
                   if (!(place >= 0 && place < size)) return false;
                   const auto piece = std::int32_t(place);
                   return evaluate(pieces[piece], 2 * ((point * density) - (first + piece + 0.5)),
                                   value);
                 });
  }

 private:
  double density_ = 0;  // pieces for each unit
  double first_ = 0;
  std::vector<Polynomial> pieces_;
};

/// A piece is named by the leading bits of the smaller tail.
class QuantileTable final : public FunctionTable {
 public:
  QuantileTable(const Law& law, Function function) : FunctionTable(law, function) {
    Vector tails;
    for (std::uint64_t piece = kFirst; piece < kFirst + kPiecesPerTail; ++piece) {
      const auto lower = std::bit_cast<double>(piece << kShift);
      const auto upper = std::bit_cast<double>((piece + 1) << kShift);
      for (std::size_t k = 0; k < kTerms; ++k)
        tails.push_back(lower + ((upper - lower) * (1 + node(k)) / 2));
    }
    Vector x(tails.size());
    for (const Function side :
         {function, function == Function::kIsf ? Function::kQuantile : Function::kIsf}) {
      law.evaluate(side, tails.data(), x);
      for (std::size_t k = 0; k < x.size(); k += kTerms)
        pieces_.push_back(interpolate({&x[k], kTerms}));
    }
  }

  void look_up(const double* x, std::span<double> out) const override {
    look_up_with(x, out, [pieces = pieces_.data()](double level, double& value) {
      const auto bits = std::bit_cast<std::uint64_t>(std::min(level, 1 - level));
      const std::uint64_t piece = (bits >> kShift) - kFirst;
      if (piece >= kPiecesPerTail) return false;
      const double t =
          std::bit_cast<double>((bits << (64 - kShift) >> 12) | std::bit_cast<std::uint64_t>(2.0)) -
          3;
      return evaluate(pieces[piece + (kPiecesPerTail * std::size_t(level > 0.5))], t, value);
    });
  }

 private:
  static constexpr int kShift = 52 - kLevelBits;
  static constexpr std::uint64_t kFirst = std::bit_cast<std::uint64_t>(kRarest) >> kShift;

  std::vector<Polynomial> pieces_;
};

}  // namespace

std::unique_ptr<FunctionTable> make_curve_table(const Law& law, Function function,
                                                std::size_t points) {
  constexpr double kLevel = 0.5;
  double median = 0;
  // A family whose quantile has a formula is quick without a table.
  if (points < kFewestPoints || function <= Function::kPdf ||
      law.family.quantile(law.parameters, &kLevel, false, {&median, 1}))
    return {};
  if (function >= Function::kQuantile) return std::make_unique<QuantileTable>(law, function);
  return std::make_unique<TailTable>(law, function);
}

}  // namespace expfam
