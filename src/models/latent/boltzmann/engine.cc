#include "models/latent/boltzmann/engine.h"

#include <cmath>

#include "base/parallel.h"
#include "base/text.h"
#include "families/domains.h"
#include "families/law.h"
#include "linalg/multiply.h"
#include "linalg/products.h"
#include "linalg/vectors.h"
#include "models/latent/boltzmann/annealing.h"
#include "models/latent/engine.h"

namespace expfam {
namespace {

class BoltzmannEngine final : public LatentEngine {
 public:
  explicit BoltzmannEngine(const BoltzmannMachine& fit)
      : machine_{fit.fields, fit.hidden_fields},
        means_(fit.means),
        log_partition_(fit.log_partition) {
    const std::size_t d = fit.columns.size();
    const Dimensions shape{d, machine_.restricted() ? fit.hidden_fields.size() : d};
    Vector couplings = fit.couplings.values;
    std::size_t used = 0;
    for (Vector* numbers : {&machine_.fields, &couplings}) {
      for (double& number : *numbers) {
        if (std::isnan(number) && used++ < fit.stand_ins.size()) number = fit.stand_ins[used - 1];
      }
    }
    if (fit.fields.size() != d || fit.couplings.shape != shape ||
        couplings.size() != d * shape[1] || used != fit.stand_ins.size() || means_.size() != d ||
        !std::ranges::all_of(means_, [](double mean) { return mean > 0 && mean < 1; }) ||
        !mend(Domain::kReals, couplings).empty() ||
        !mend(Domain::kReals, machine_.fields).empty() ||
        std::ranges::any_of(fit.columns,
                            [](const Coordinate& column) { return column.levels.size() == 1; })) {
      refuse("the machine's parameters do not fit its columns");
    }
    machine_.couplings = to_matrix(couplings, d);
    if (machine_.restricted()) transpose(machine_.couplings, machine_.transposed);
    for (std::size_t i = 0; !machine_.restricted() && i < d; ++i) {
      for (std::size_t j = 0; j <= i; ++j) {
        if (machine_.couplings[i][j] != (i == j ? 0 : machine_.couplings[j][i]))
          refuse("the couplings must be symmetric, with a diagonal of 0");
      }
    }
  }

  [[nodiscard]] std::size_t latents() const override { return machine_.hidden_fields.size(); }
  void check(const PointFrame& frame, const Control& control) const override {
    check_binary(frame, control);
  }

  void infer(const Sample& rows, double* log_density, double* posterior) const override {
    Matrix x(rows.width, std::min(kBlock, rows.size));
    Matrix odds(machine_.couplings.columns(), x.columns());
    for (std::size_t first = 0; first < rows.size; first += kBlock) {
      const std::size_t count = std::min(kBlock, rows.size - first);
      load_cases(rows.part(first, count).points, count, x);
      machine_.log_weights(x, count, odds, log_density + first);
      add_scaled(-log_partition_, {kOnes.data(), count}, log_density + first);
      if (!machine_.restricted()) continue;
      logistic(runs_of(odds, count));
      store_cases(odds, count, posterior + (first * latents()));
    }
  }

  void draw(std::uint64_t seed, const Control& control, std::span<double> out) const override {
    enumerable(machine_) ? draw_exactly(machine_, seed, control, out)
                         : draw_by_annealing(machine_, means_, seed, control, out);
  }

 private:
  Machine machine_;
  Vector means_;
  double log_partition_;
};

}  // namespace

void check_binary(const PointFrame& frame, const Control& control) {
  for (const Coordinate& column : frame.columns) {
    if (column.levels.size() > 2)
      refuse("column {} is not binary: it has the levels {}", quote(column.name),
             list_of(column.levels));
  }
  const std::size_t d = frame.columns.size();
  const std::size_t run = divide_up(4 * kBlockRows, d);
  const auto is_other = [](double x) { return x * x != x; };
  const std::size_t n = frame.rows.size();
  for_each_chunk(control, "checking", divide_up(n, kChunkRows), [&](std::size_t chunk, auto) {
    Buffer<double> scratch;
    const std::size_t end = std::min(n, (chunk + 1) * kChunkRows);
    for (std::size_t first = chunk * kChunkRows; first < end; first += run) {
      const Sample rows = frame.part(first, std::min(run, end - first), scratch);
      const std::span cells(rows.points, rows.size * d);
      if (std::ranges::count_if(cells, is_other) == 0) continue;  // much quicker than a search
      const auto found = std::ranges::find_if(cells, is_other);
      const std::size_t place = found - cells.begin();
      refuse(
          "column {} is not binary: it is {} in row {}, but a Boltzmann machine takes 0 and 1, or "
          "text with two levels",
          quote(frame.columns[place % d].name), *found, frame.rows.source(first + (place / d)) + 1);
    }
  });
}

std::unique_ptr<LatentEngine> make_engine(const BoltzmannMachine& fit) {
  return std::make_unique<BoltzmannEngine>(fit);
}

}  // namespace expfam
