#pragma once

// Numbers as a Vega-Lite specification. Users' text is only ever data or a title in it, never a
// field's name or part of an expression.

#include <cstdint>

#include "base/json.h"
#include "expfam/report.h"

namespace expfam {

enum class Scale : std::uint8_t { kLinear, kFromZero, kWhole, kLog, kDays };

struct Axis {
  std::string title;
  Scale scale = Scale::kLinear;
  /// If there are any, the numbers are places in this list.
  std::vector<std::string> labels = {};
};

enum class Mark : std::uint8_t {
  kLine,
  kThinLine,
  kFaintLine,
  kDashes,
  kDots,
  kCloud,
  /// From (x, y) to (x2, y2), of which one may be left out.
  kRule,
  kBand,
  kBars,
  /// A grey line across the plot at x or y; or else through the points.
  kGuide,
};

/// A point that is not finite is left out.
struct Marks {
  Vector x = {};
  Vector y = {};
  Vector x2 = {};
  Vector y2 = {};
  /// Its name in the legend, which gives it a colour.
  std::string series = {};
};

class Chart {
 public:
  Chart(Axis x, Axis y) : x_(std::move(x)), y_(std::move(y)) {}

  Chart& add(Mark mark, Marks marks);
  /// The line y = x, over all the points so far.
  Chart& add_diagonal();
  /// Appends the plot to a report, unless it has nothing but guides to show.
  void finish(Report& report, const std::string& name, const std::string& caption) const;

 private:
  [[nodiscard]] Interval range(bool across) const;

  Axis x_;
  Axis y_;
  std::vector<std::pair<Mark, Marks>> layers_;
};

/// The most labels along an axis.
inline constexpr std::size_t kMostLabels = 50;

/// 0, 1, 2, ...
Vector places(std::size_t count);
/// One number of each described row.
Vector field_of(const Json& rows, const char* key);

/// Warns that some plots are left out.
void excuse(std::string_view why, Report& report);

/// From `lower` to `upper`, both included.
Vector even_grid(Interval range, std::size_t count);

/// A report with no plots yet.
Report begin_report(const std::string& title, const std::string& draft, const Json& description);

}  // namespace expfam
