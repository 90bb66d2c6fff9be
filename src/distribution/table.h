#pragma once

#include <array>
#include <memory>

#include "families/law.h"

namespace expfam {

/// One function of one law, worked out ahead for the points that are likely to be asked about. The
/// law itself gives the rest.
class FunctionTable {
 public:
  virtual ~FunctionTable() = default;

  /// Null unless a table would save time on that many points.
  static std::unique_ptr<FunctionTable> make(const Law& law, Function function, std::size_t points);

  /// `x` may be `out`.
  virtual void look_up(const double* x, std::span<double> out) const = 0;

 protected:
  FunctionTable(const Law& law, Function function) : law_(law), function_(function) {}

  /// `find(x, answer)` is false if the table lacks the answer.
  template <class Find>
  void look_up_with(const double* x, std::span<double> out, const Find& find) const {
    Block missed{};
    std::array<std::size_t, kBlock> places;
    for (std::size_t i = 0; i < out.size();) {
      std::size_t count = 0;
      for (; i < out.size() && count < kBlock; ++i) {
        const double point = x[i];
        if (find(point, out[i])) [[likely]]
          continue;
        missed[count] = point;
        places[count++] = i;
      }
      if (count > 0) law_.evaluate(function_, missed.data(), std::span(missed).first(count));
      for (std::size_t k = 0; k < count; ++k) out[places[k]] = missed[k];
    }
  }

  Law law_;
  Function function_;
};

/// For counts. It holds the law's own answers.
std::unique_ptr<FunctionTable> make_count_table(const Law& law, Function function,
                                                std::size_t points);

/// For the tails and quantiles of a continuous law, by polynomials that are good to about 1e-14.
std::unique_ptr<FunctionTable> make_curve_table(const Law& law, Function function,
                                                std::size_t points);

inline std::unique_ptr<FunctionTable> FunctionTable::make(const Law& law, Function function,
                                                          std::size_t points) {
  const FamilyFacts& facts = law.family.facts();
  if (!facts.univariate() || law.parameters.vary()) return {};
  return facts.discrete() ? make_count_table(law, function, points)
                          : make_curve_table(law, function, points);
}

}  // namespace expfam
