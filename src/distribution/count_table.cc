#include <algorithm>
#include <bit>
#include <cstdint>
#include <numeric>

#include "distribution/table.h"

namespace expfam {
namespace {

constexpr std::size_t kFewestPoints = 1024;
/// A larger table would not stay in the cache.
constexpr double kMostCounts = 1 << 16;

class CountTable final : public FunctionTable {
 public:
  CountTable(const Law& law, Function function, double first, std::size_t size)
      : FunctionTable(law, function), first_(first), values_(size) {
    std::iota(values_.begin(), values_.end(), first);
    if (function < Function::kQuantile) {
      law.evaluate(function, values_.data(), values_);
    } else {
      tabulate_inverse();
    }
  }

  void look_up(const double* x, std::span<double> out) const override {
    const std::span values(values_);
    if (guide_.empty()) {
      return look_up_with(x, out, [values, first = first_](double point, double& value) {
        const double offset = point - first;
        if (!(offset >= 0 && offset < double(values.size()))) return false;
        const auto place = std::int32_t(offset);
        value = values[place];
        return first + place == point;
      });
    }
    const double sign = function_ == Function::kIsf ? -1 : 1;
    look_up_with(x, out,
                 [=, first = first_, guide = guide_.data(), bands = double(guide_.size() - 1),
                  low = values.front(), high = values.back()](double level, double& count) {
                   const double key = sign * level;
                   if (!(key > low && key < high)) return false;
                   std::uint32_t place = guide[std::int32_t(level * bands)];
                   while (values[place] < key) ++place;
                   count = first + place;
                   return true;
                 });
  }

 private:
  /// Chen and Asau (1974), "On generating random variates from an empirical distribution".
  void tabulate_inverse() {
    const bool above = function_ == Function::kIsf;
    const std::size_t size = values_.size();
    for (std::size_t k = 0; k < size; k += kBlock) {
      const std::span part = std::span(values_).subspan(k, std::min(kBlock, size - k));
      evaluate_tail(law_, part.data(), above ? Function::kSf : Function::kCdf, true, part);
    }
    for (double& value : values_) value = above ? -value : value;
    const std::size_t bands = std::bit_ceil(std::clamp<std::size_t>(16 * size, 2048, 1 << 17));
    std::uint32_t place = 0;
    guide_.resize(bands + 1);
    for (std::size_t band = 0; band <= bands; ++band) {
      const double key = (above ? -double(band + 1) : double(band)) / double(bands);
      while (place + 1 < size && values_[place] < key) ++place;
      while (place > 0 && values_[place - 1] >= key) --place;
      guide_[band] = place;
    }
  }

  double first_;
  /// The function; or for an inverse, the last level that gives each count, negated for isf.
  Vector values_;
  /// For each of some equal bands of levels, the first place in `values_` that it can give.
  std::vector<std::uint32_t> guide_;
};

}  // namespace

std::unique_ptr<FunctionTable> make_count_table(const Law& law, Function function,
                                                std::size_t points) {
  if (points < kFewestPoints) return {};
  const double rare = 0.1 / double(points);
  const double first = law(Function::kQuantile, rare) - 1;
  const double size = law(Function::kIsf, rare) - first + 1;
  if (!(size <= std::min(kMostCounts, double(points) / 4) && first + size < 0x1p53)) return {};
  return std::make_unique<CountTable>(law, function, first, std::size_t(size));
}

}  // namespace expfam
