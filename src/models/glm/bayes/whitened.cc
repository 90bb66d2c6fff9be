#include "models/glm/bayes/whitened.h"

#include <algorithm>
#include <cmath>

namespace expfam {
namespace {

template <class Number>
std::vector<Number*> starts_of(std::span<Number> points, std::size_t size) {
  std::vector<Number*> starts;
  for (std::size_t first = 0; first < points.size(); first += size)
    starts.push_back(&points[first]);
  return starts;
}

}  // namespace

void Gaussian::place(std::span<const double> z, Vector& points) const {
  const std::size_t size = centre.size();
  points.resize(z.size());
  for (std::size_t first = 0; first < z.size(); first += size)
    std::ranges::copy(centre, &points[first]);
  add_products({size, root[0], size, root.stride()}, starts_of(z, size),
               starts_of(std::span(points), size).data());
}

Vector Gaussian::whiten(Vector point) const {
  for (std::size_t j = point.size(); j-- > 0;) {
    point[j] =
        (point[j] - centre[j] - dot(std::span(point).subspan(j + 1), root[j] + j + 1)) / root[j][j];
  }
  return point;
}

void Gaussian::transform(std::span<const double> mean, std::span<const double> lower) {
  const std::size_t size = centre.size();
  Vector moved;
  place(mean, moved);
  centre = std::move(moved);
  for (std::size_t j = 0; j < size && !lower.empty(); ++j) {
    const Vector row(root[j], root[j] + size);
    std::fill_n(root[j], size, 0.0);
    add_transposed_product({size, lower.data(), size, size}, row.data(), root[j]);
    log_determinant += std::log(std::abs(lower[(j * size) + j]));
  }
}

void Whitened::evaluate(std::span<const double> z, std::span<double> values,
                        std::span<double> gradients) {
  const std::size_t size = gaussian_.centre.size();
  gaussian_.place(z, points_);
  gradients_.resize(gradients.size());
  posterior_.evaluate(points_, values, gradients_);
  for (double& value : values) value += gaussian_.log_determinant;
  std::ranges::fill(gradients, 0.0);
  add_transposed_products({size, gaussian_.root[0], size, gaussian_.root.stride()},
                          starts_of(std::span<const double>(gradients_), size),
                          starts_of(gradients, size).data());
}

Team::Team(const BayesProblem& problem, const Control& control) : control_(control) {
  const auto threads = int(divide_up(worker_count(control, kChunkRows), kSize));
  for (auto& member : members_)
    member =
        std::make_unique<LogPosterior>(problem, Control{.threads = threads, .stop = control.stop});
}

void Team::run(const Gaussian& gaussian,
               const std::function<void(std::size_t, LogDensity&, const Control&)>& work) {
  std::stop_source failed;  // one's exception, such as that of Ctrl-C, must end the others too
  const std::stop_callback relay(control_.stop, [&] { failed.request_stop(); });
  std::exception_ptr cause;
  try {
    for_each_chunk(control_, "sampling", kSize, [&](std::size_t index, std::size_t worker) {
      Whitened density(*members_[index], gaussian);
      try {
        work(index, density,
             {.stop = failed.get_token(), .progress = worker == 0 ? control_.progress : nullptr});
      } catch (...) {
        if (failed.request_stop()) cause = std::current_exception();
        throw;
      }
    });
  } catch (...) {
    std::rethrow_exception(cause ? cause : std::current_exception());
  }
}

void Team::evaluate(const Gaussian& gaussian, std::span<const double> z, std::span<double> values,
                    std::span<double> gradients) {
  constexpr std::size_t kAtOnce = 8;
  const std::size_t size = gaussian.centre.size();
  run(gaussian, [&](std::size_t index, LogDensity& density, const Control& control) {
    for (std::size_t first = index * kAtOnce; first < values.size(); first += kSize * kAtOnce) {
      check_in(control, {"weighing draws", first, values.size()});
      const std::size_t count = std::min(kAtOnce, values.size() - first);
      density.evaluate(
          z.subspan(first * size, count * size), values.subspan(first, count),
          gradients.empty() ? gradients : gradients.subspan(first * size, count * size));
    }
  });
}

}  // namespace expfam
