#pragma once

#include "base/json.h"
#include "expfam/distribution.h"
#include "families/law.h"

namespace expfam {

struct Distribution::State {
  /// Each entry of `values` holds one member's numbers, `sizes` of them, or else every member's.
  State(const Family& of, Values numbers, Dimensions shape = {},
        std::span<const std::size_t> sizes = {});
  State(const State&) = delete;
  State& operator=(const State&) = delete;

  [[nodiscard]] Law law() const { return {restricted ? *restricted : *family, views}; }
  [[nodiscard]] Law member(std::size_t index) const { return {law().family, views.at(index)}; }

  const Family* family;
  Values values;
  Parameters views;
  Dimensions batch;
  std::size_t dimension;
  /// The family on an interval, if it is conditioned on one.
  std::shared_ptr<const Family> restricted;
  Interval bounds;
};

/// From values that are complete.
Distribution distribution_of(const Family& family, Values values);

/// Refuses a batch, for `purpose`.
Law single_law(const Distribution& distribution, std::string_view purpose);

/// The shape of one value of a parameter.
Dimensions shape_of(Domain domain, std::size_t dimension);

/// The family and the parameters.
Json describe(const Distribution& distribution);
Json describe(const std::vector<Argument>& arguments);

}  // namespace expfam
