#pragma once

// A fit's parameters, in the form in which they serve new rows and draws.

#include <memory>
#include <span>

#include "base/json.h"
#include "design/points.h"
#include "expfam/latent.h"

namespace expfam {

class LatentEngine {
 public:
  virtual ~LatentEngine() = default;

  /// The numbers in a row's posterior.
  [[nodiscard]] virtual std::size_t latents() const = 0;
  /// Refuses rows that are not of the model's kind.
  virtual void check(const PointFrame& /*frame*/, const Control& /*control*/) const {}
  /// `posterior` is by rows.
  virtual void infer(const Sample& rows, double* log_density, double* posterior) const = 0;
  virtual void draw(std::uint64_t seed, const Control& control, std::span<double> out) const = 0;
};

/// A thread takes this many rows at a time.
inline constexpr std::size_t kLatentChunk = 4096;

// Each refuses parameters that do not fit together.
std::unique_ptr<LatentEngine> make_engine(const Mixture& fit);
std::unique_ptr<LatentEngine> make_engine(const FactorModel& fit);
std::unique_ptr<LatentEngine> make_engine(const BoltzmannMachine& fit);

Json describe(const LatentFit& fit);

/// Whether the bytes begin as those of a saved latent model do.
bool is_latent_model(std::string_view bytes);
/// `label` names the bytes in messages.
LatentModel load_latent_model(std::string_view bytes, std::string_view label);

/// The columns view the prediction, and the draws.
std::vector<Column> columns_of(LatentPrediction prediction, const LatentFit& fit);
std::vector<Column> columns_of(const Array& draws, const LatentSummary& summary);

}  // namespace expfam
