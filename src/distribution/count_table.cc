#include "distribution/count_table.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace expfam {
namespace {

constexpr std::size_t kFewestPoints = 1024;
/// A larger table would not stay in the cache.
constexpr double kMostCounts = 1 << 16;

}  // namespace

std::optional<CountTable> CountTable::make(const Law& law, Function function, std::size_t points) {
  const FamilyFacts& facts = law.family.facts();
  if (points < kFewestPoints || !facts.univariate() || !facts.discrete() || law.parameters.vary())
    return {};
  const double rare = 0.1 / double(points);
  const double first = law(Function::kQuantile, rare) - 1;
  const double size = law(Function::kIsf, rare) - first + 1;
  if (!(size <= std::min(kMostCounts, double(points) / 4) && first + size < 0x1p53)) return {};
  return CountTable(law, function, first, std::size_t(size));
}

CountTable::CountTable(const Law& law, Function function, double first, std::size_t size)
    : law_(law), function_(function), first_(first), values_(size) {
  std::iota(values_.begin(), values_.end(), first);
  if (function < Function::kQuantile) {
    law.evaluate(function, values_.data(), values_);
    return;
  }
  const bool above = function == Function::kIsf;
  for (std::size_t k = 0; k < size; k += kBlock) {
    const std::span part = std::span(values_).subspan(k, std::min(kBlock, size - k));
    evaluate_tail(law, part.data(), above ? Function::kSf : Function::kCdf, true, part);
  }
  for (double& value : values_) value = above ? -value : value;
  // Chen and Asau (1974), "On generating random variates from an empirical distribution".
  const std::size_t bands = std::bit_ceil(std::clamp<std::size_t>(16 * size, 2048, 1 << 17));
  std::uint32_t place = 0;
  for (std::size_t band = 0; band <= bands; ++band) {
    const double key = (above ? -double(band + 1) : double(band)) / double(bands);
    while (place + 1 < size && values_[place] < key) ++place;
    while (place > 0 && values_[place - 1] >= key) --place;
    guide_.push_back(place);
  }
}

bool CountTable::find_value(double x, double& value) const {
  const double offset = x - first_;
  if (!(offset >= 0 && offset < double(values_.size()))) return false;
  const auto place = std::int32_t(offset);
  value = values_[place];
  return first_ + place == x;
}

bool CountTable::find_count(double level, double& count) const {
  const double key = function_ == Function::kIsf ? -level : level;
  if (!(key > values_.front() && key < values_.back())) return false;
  std::uint32_t place = guide_[std::int32_t(level * double(guide_.size() - 1))];
  while (values_[place] < key) ++place;
  count = first_ + place;
  return true;
}

void CountTable::look_up(const double* x, std::span<double> out) const {
  Block missed{};
  std::array<std::size_t, kBlock> places;
  std::size_t count = 0;
  const auto settle = [&] {
    law_.evaluate(function_, missed.data(), std::span(missed).first(count));
    for (; count > 0; --count) out[places[count - 1]] = missed[count - 1];
  };
  const auto run = [&](const auto& find) {
    for (std::size_t i = 0; i < out.size(); ++i) {
      const double point = x[i];
      if (find(point, out[i])) continue;
      missed[count] = point;
      places[count] = i;
      if (++count == kBlock) settle();
    }
    settle();
  };
  if (guide_.empty())
    return run([&](double point, double& value) { return find_value(point, value); });
  run([&](double level, double& value) { return find_count(level, value); });
}

}  // namespace expfam
