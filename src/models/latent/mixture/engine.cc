#include "models/latent/engine.h"

#include "base/parallel.h"
#include "base/text.h"
#include "distribution/arrays.h"
#include "distribution/state.h"
#include "families/domains.h"
#include "families/law.h"
#include "linalg/multiply.h"
#include "linalg/vectors.h"
#include "models/latent/mixture/pass.h"
#include "simd/random.h"
#include "simd/special.h"

namespace expfam {
namespace {

class MixtureEngine final : public LatentEngine {
 public:
  explicit MixtureEngine(const Mixture& fit) : blend_{fit.weights}, ends_(fit.weights.size()) {
    if (fit.components.empty() || fit.components.size() != fit.weights.size() ||
        !mend(Domain::kChances, blend_.log_weights).empty())
      refuse("a mixture needs a weight for each component, with a sum of 1");
    std::inclusive_scan(fit.weights.begin(), fit.weights.end(), ends_.begin());
    log_each(blend_.log_weights);
    const Distribution& first = fit.components[0];
    scheme_ = {&first.family(), std::vector<Strand>(size_of(first.batch_shape())),
               size_of(first.point_shape())};
    bool fits = scheme_.parts.size() * scheme_.width == fit.columns.size() &&
                (scheme_.parts.size() == 1 || scheme_.width == 1) &&
                fit.posteriors.size() == fit.priors.size() * fit.components.size();
    for (const Distribution& component : fit.components) {
      fits = fits && &component.family() == scheme_.family &&
             component.batch_shape() == first.batch_shape() &&
             component.point_shape() == first.point_shape();
      for (std::size_t f = 0; fits && f < scheme_.parts.size(); ++f)
        blend_.members.push_back(component.state().views.at(f).values());
    }
    if (!fits) refuse("the mixture's components do not fit its columns");
    weigher_ = std::make_unique<Weigher>(scheme_, blend_, false);
  }

  [[nodiscard]] std::size_t latents() const override { return blend_.size(); }

  void infer(const Sample& rows, double* log_density, double* posterior) const override {
    weigher_->weigh(rows, [&](std::size_t first, std::size_t count, const Weighed& block) {
      std::copy_n(block.log_density.data(), count, log_density + first);
      store_cases(block.shares, count, posterior + (first * blend_.size()));
    });
  }

  void draw(std::uint64_t seed, const Control& control, std::span<double> out) const override {
    const std::size_t width = scheme_.parts.size() * scheme_.width;
    const std::size_t each = kLatentChunk * width;
    for_each_chunk(control, "drawing", divide_up(out.size(), each), [&](std::size_t chunk, auto) {
      draw_chunk({seed, chunk * kLatentChunk},
                 out.subspan(chunk * each, std::min(each, out.size() - (chunk * each))), width);
    });
  }

 private:
  void draw_chunk(Stream stream, std::span<double> out, std::size_t width) const {
    Vector numbers(out.size() / width);
    draw_uniform(stream, 0, numbers);
    std::vector<std::vector<std::size_t>> rows(blend_.size());
    for (std::size_t i = 0; i < numbers.size(); ++i)
      rows[std::ranges::lower_bound(ends_, numbers[i] * ends_.back()) - ends_.begin()].push_back(i);
    for (std::size_t k = 0; k < rows.size(); stream.first += rows[k++].size()) {
      numbers.resize(rows[k].size() * scheme_.width);
      for (std::size_t f = 0; f < scheme_.parts.size(); ++f) {
        Law{*scheme_.family, blend_.members[(k * scheme_.parts.size()) + f]}.draw(
            stream.skip(1 + f), numbers);
        for (std::size_t i = 0; i < rows[k].size(); ++i)
          std::copy_n(&numbers[i * scheme_.width], scheme_.width, &out[(rows[k][i] * width) + f]);
      }
    }
  }

  Scheme scheme_{};
  Blend blend_;
  Vector ends_;
  std::unique_ptr<Weigher> weigher_;
};

}  // namespace

std::unique_ptr<LatentEngine> make_engine(const Mixture& fit) {
  return std::make_unique<MixtureEngine>(fit);
}

}  // namespace expfam
