#include "models/latent/engine.h"

#include "base/constants.h"
#include "base/parallel.h"
#include "base/text.h"
#include "families/domains.h"
#include "families/law.h"
#include "linalg/multiply.h"
#include "linalg/products.h"
#include "linalg/square.h"
#include "linalg/vectors.h"
#include "simd/random.h"

namespace expfam {
namespace {

class FactorEngine final : public LatentEngine {
 public:
  explicit FactorEngine(const FactorModel& fit) : mean_(fit.mean), noise_(fit.noise_variance) {
    const std::size_t d = fit.columns.size();
    const Dimensions& shape = fit.loadings.shape;
    if (shape.size() != 2 || shape[0] != d || shape[1] == 0 ||
        fit.loadings.values.size() != d * shape[1] || mean_.size() != d || noise_.size() != d ||
        !mend(Domain::kNonNegative, noise_).empty()) {
      refuse("the factor model's parameters do not fit its columns");
    }
    loadings_ = to_matrix(fit.loadings.values, d);
    Matrix common(d, d);
    add_crossed(loadings_, loadings_, shape[1], common);
    for (std::size_t j = 0; j < d; ++j) common[j][j] += noise_[j];
    const Vector root = lower_root(to_numbers(common));
    if (root.empty()) refuse("the factor model's covariance is singular");
    constant_ = -(log_determinant(root) + (double(d) * kLogTwoPi)) / 2;
    transpose(loadings_, scores_);
    for (std::size_t m = 0; m < shape[1]; ++m) solve_with_root(root, scores_[m]);
  }

  [[nodiscard]] std::size_t latents() const override { return scores_.rows(); }

  /// At the factors' mean z, the squared distance is that of z plus that of the noise. A column
  /// with no noise has none left, so nothing is divided by 0.
  void infer(const Sample& rows, double* log_density, double* posterior) const override {
    Matrix x(mean_.size(), std::min(kBlock, rows.size));
    Matrix z;
    for (std::size_t first = 0; first < rows.size; first += kBlock) {
      const std::size_t count = std::min(kBlock, rows.size - first);
      load_cases(rows.part(first, count).points, count, x);
      for (std::size_t j = 0; j < x.rows(); ++j) add_scaled(-mean_[j], {kOnes.data(), count}, x[j]);
      z.reset(latents(), count);
      add_times(scores_, x, count, z);
      store_cases(z, count, posterior + (first * latents()));
      for (double& value : z.flat()) value = -value;
      add_times(loadings_, z, count, x);
      double* out = log_density + first;
      std::fill_n(out, count, constant_);
      const auto add_squares = [&](const double* values, double variance) {
        const double factor = variance > 0 ? 0.5 / variance : 0;
        for (std::size_t i = 0; i < count; ++i) out[i] -= factor * values[i] * values[i];
      };
      for (std::size_t m = 0; m < z.rows(); ++m) add_squares(z[m], 1);
      for (std::size_t j = 0; j < x.rows(); ++j) add_squares(x[j], noise_[j]);
    }
  }

  void draw(std::uint64_t seed, const Control& control, std::span<double> out) const override {
    const std::size_t d = mean_.size();
    const std::size_t rows = out.size() / d;
    for_each_chunk(control, "drawing", divide_up(rows, kLatentChunk), [&](std::size_t chunk, auto) {
      Matrix x(d, kBlock);
      Matrix z(latents(), kBlock);
      for (std::size_t first = chunk * kLatentChunk;
           first < std::min(rows, (chunk + 1) * kLatentChunk); first += kBlock) {
        const std::size_t count = std::min(kBlock, rows - first);
        for (std::size_t m = 0; m < z.rows(); ++m)
          draw_normal(Stream{seed, first}.skip(m), 0, {z[m], count});
        for (std::size_t j = 0; j < d; ++j) {
          draw_normal(Stream{seed, first}.skip(j), 1, {x[j], count});
          scale_into(std::sqrt(noise_[j]), {x[j], count}, {x[j], count});
        }
        add_times(loadings_, z, count, x);
        for (std::size_t j = 0; j < d; ++j) add_scaled(mean_[j], {kOnes.data(), count}, x[j]);
        store_cases(x, count, &out[first * d]);
      }
    });
  }

 private:
  Vector mean_;
  Vector noise_;
  Matrix loadings_;
  /// From a centred row to its factors' means.
  Matrix scores_;
  double constant_;
};

}  // namespace

std::unique_ptr<LatentEngine> make_engine(const FactorModel& fit) {
  return std::make_unique<FactorEngine>(fit);
}

}  // namespace expfam
