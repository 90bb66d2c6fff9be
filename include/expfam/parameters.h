#pragma once

// A family's parameters: what they may be, and their values.

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <vector>

namespace expfam {

enum class Domain : std::uint8_t {
  kReal,
  kPositive,
  kNonNegative,
  kChance,          ///< from 0 to 1
  kPositiveChance,  ///< above 0, up to 1
  kCount,           ///< 0, 1, 2, ...; never estimated
  kReals,           ///< a vector, as are the next three
  kPositives,
  kChances,     ///< with a sum of 1
  kDirection,   ///< of length 1
  kCovariance,  ///< a symmetric, positive definite matrix
};

enum class Role : std::uint8_t {
  kPlain,
  kLocation,  ///< shifting it in two members leaves their divergence as it is
  kFixed,     ///< the natural parameters are for a given value of it
  kEdge,      ///< as kFixed, and the likelihood has a corner at its estimate, which `starts` gives
};

struct Parameter {
  std::string name;
  Domain domain = Domain::kReal;
  Role role = Role::kPlain;
  /// The name under which its reciprocal may be given instead.
  std::string reciprocal = {};
};

using Vector = std::vector<double>;

/// The numbers of each parameter in turn, a matrix by rows. After them may come entries of the
/// family's own, such as a Cholesky factor.
using Values = std::vector<Vector>;

/// One parameter, for a run of points.
struct View {
  View() = default;
  // NOLINTBEGIN(google-explicit-constructor): {shape, rate} should be a list of parameters
  View(const double& shared) : values(&shared), size(1), step(0) {}
  View(const Vector& shared) : values(shared.data()), size(shared.size()), step(0) {}
  // NOLINTEND(google-explicit-constructor)
  View(const double* first, std::size_t each, std::size_t apart)
      : values(first), size(each), step(apart) {}

  /// A number for each point.
  static View each(const double* first) { return {first, 1, 1}; }

  double operator[](std::size_t index) const { return values[index]; }
  [[nodiscard]] const double* begin() const { return values; }
  [[nodiscard]] const double* end() const { return values + size; }

  const double* values;
  std::size_t size;
  /// From one point's numbers to the next one's: 0 if they share them, else `size`.
  std::size_t step;
};

/// The parameters for a run of points. It owns no numbers.
class Parameters {
 public:
  static constexpr std::size_t kMost = 10;

  Parameters() = default;
  Parameters(std::initializer_list<View> views) {
    for (const View& view : views) add(view);
  }
  Parameters(const Values& values) {  // NOLINT(google-explicit-constructor)
    for (const Vector& value : values) add(value);
  }

  void add(const View& view) { views_.at(size_++) = view; }

  [[nodiscard]] std::size_t size() const { return size_; }
  const View& operator[](std::size_t index) const { return views_[index]; }
  [[nodiscard]] const View* begin() const { return views_.data(); }
  [[nodiscard]] const View* end() const { return views_.data() + size_; }

  /// Whether they differ from point to point.
  [[nodiscard]] bool vary() const;
  /// Those of the points from `point` on.
  [[nodiscard]] Parameters from(std::size_t point) const;
  /// Those of one point, shared by all.
  [[nodiscard]] Parameters at(std::size_t point) const;
  /// A copy of the first point's first `count`.
  [[nodiscard]] Values values(std::size_t count = kMost) const;

 private:
  std::array<View, kMost> views_;
  std::size_t size_ = 0;
};

}  // namespace expfam
