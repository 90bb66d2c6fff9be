#include "report/plots/chart.h"

#include <cmath>

#include <nlohmann/json.hpp>

#include "base/constants.h"
#include "base/text.h"
#include "linalg/vectors.h"
#include "report/layout.h"

namespace expfam {
namespace {

/// In the order of `Mark`.
constexpr const char* kMarks = R"([
  {"type": "line", "strokeWidth": 2},
  {"type": "line", "strokeWidth": 1, "opacity": 0.75},
  {"type": "line", "strokeWidth": 1, "color": "#c3cfdb"},
  {"type": "line", "strokeWidth": 1.5, "color": "#323f4b", "strokeDash": [5, 4]},
  {"type": "circle", "size": 55, "opacity": 1},
  {"type": "circle", "size": 16, "opacity": 0.4},
  {"type": "rule", "strokeWidth": 2},
  {"type": "area", "opacity": 0.18},
  {"type": "rect", "color": "#c3cfdb", "stroke": "white", "strokeWidth": 0.5},
  {"type": "line", "color": "#7b8794", "strokeWidth": 1, "strokeDash": [3, 3]}])";

/// The colours begin with Okabe and Ito's (2008), which stay distinct to colour-blind readers.
constexpr const char* kConfig = R"({
  "aria": false, "font": "system-ui, sans-serif", "view": {"stroke": null},
  "mark": {"color": "#0072b2"}, "rule": {"color": "#0072b2"},
  "range": {"category": ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9",
                         "#323f4b", "#8c6d31", "#7b4173", "#a3b81f", "#9aa5b1", "#ad494a"]},
  "axis": {"gridColor": "#edf0f3", "domainColor": "#9aa5b1", "tickColor": "#9aa5b1",
           "labelFontSize": 11, "titleFontSize": 12, "titleFontWeight": "normal",
           "labelLimit": 150, "titleLimit": 300},
  "legend": {"orient": "top", "title": null, "labelFontSize": 11, "labelLimit": 95, "columns": 3,
             "symbolOpacity": 1, "symbolType": "circle", "symbolSize": 60}})";

constexpr std::size_t kMostSeries = 12;
constexpr std::size_t kMostLetters = 200;
constexpr double kMillisecondsInDay = 86'400'000;

std::string label_of(const std::string& text) {
  return text.size() > kMostLetters ? compose("{:.{}}...", printable(text), kMostLetters)
                                    : printable(text);
}

bool drawable(const Axis& axis, double value) {
  return std::abs(value) < 1e300 && (axis.scale != Scale::kLog || value > 0);
}

/// With the digits that can be seen.
Json place_on(const Axis& axis, Interval range, double value) {
  if (!axis.labels.empty()) return label_of(axis.labels[std::size_t(value)]);
  if (axis.scale == Scale::kDays) return std::round(value * kMillisecondsInDay);
  const double hidden = std::log10(std::abs(value) / (range.upper - range.lower));
  return Json::parse(compose("{:.{}g}", value, hidden > 0 ? 6 + int(std::min(hidden, 11.0)) : 5));
}

Json channel_of(const Axis& axis, Interval range, bool across) {
  Json channel{{"field", across ? "x" : "y"},
               {"type", "quantitative"},
               {"title", axis.title.empty() ? Json() : Json(label_of(axis.title))}};
  if (!axis.labels.empty()) {
    channel["type"] = "nominal";
    for (const std::string& label : axis.labels)
      channel["scale"]["domain"].push_back(label_of(label));
    channel["axis"] = {{"grid", true}, {"ticks", false}, {"domain", false}, {"labelPadding", 6}};
    return channel;
  }
  channel["axis"]["tickCount"] = 5;
  if (axis.scale == Scale::kDays) {
    channel.update({{"type", "temporal"}, {"scale", {{"type", "utc"}}}});
    return channel;
  }
  const bool from_zero = axis.scale == Scale::kFromZero;
  channel["scale"] = {{"nice", from_zero}, {"padding", from_zero ? 0 : 10}};
  channel["scale"].update(axis.scale == Scale::kLog ? Json{{"type", "log"}}
                                                    : Json{{"zero", from_zero}});
  if (axis.scale == Scale::kWhole) channel["axis"].update({{"tickMinStep", 1}, {"format", "d"}});
  const double size = std::max(std::abs(range.lower), std::abs(range.upper));
  if (axis.scale == Scale::kLog) channel["axis"]["format"] = "~g";
  if (size >= 1e12 || (size > 0 && size < 1e-4)) channel["axis"]["format"] = "~e";
  return channel;
}

}  // namespace

Chart& Chart::add(Mark mark, Marks marks) {
  layers_.emplace_back(mark, std::move(marks));
  return *this;
}

Chart& Chart::add_diagonal() {
  const Interval across = range(true);
  const Vector ends{across.lower, across.upper};
  layers_.emplace(layers_.begin(), Mark::kGuide, Marks{ends, ends});
  return *this;
}

Interval Chart::range(bool across) const {
  Interval found{kInfinity, -kInfinity};
  for (const auto& [mark, marks] : layers_) {
    for (const Vector* list : {across ? &marks.x : &marks.y, across ? &marks.x2 : &marks.y2}) {
      for (const double value : *list) {
        if (drawable(across ? x_ : y_, value))
          found = {std::min(found.lower, value), std::max(found.upper, value)};
      }
    }
  }
  return found;
}

void Chart::finish(Report& report, const std::string& name, const std::string& caption) const {
  const std::array ranges{range(true), range(false)};
  std::vector<std::string> series;
  for (const auto& [mark, marks] : layers_) {
    if (!marks.series.empty() && std::ranges::count(series, label_of(marks.series)) == 0)
      series.push_back(label_of(marks.series));
  }
  // Series that share a label stand side by side.
  const bool dodged = !y_.labels.empty() && series.size() > 1;
  Json layers = Json::array();
  bool shown = false;
  for (std::size_t k = 0; k < layers_.size(); ++k) {
    const auto& [mark, marks] = layers_[k];
    const std::array lists{std::pair("x", &marks.x), std::pair("y", &marks.y),
                           std::pair("x2", &marks.x2), std::pair("y2", &marks.y2)};
    Json layer{{"mark", Json::parse(kMarks)[std::size_t(mark)]}, {"encoding", Json::object()}};
    Json& encoding = layer["encoding"];
    for (const auto& [field, list] : lists) {
      const bool across = field[0] == 'x';
      if (list->empty()) continue;
      encoding[field] = field[1] == '2'
                            ? Json{{"field", field}}
                            : channel_of(across ? x_ : y_, ranges[across ? 0 : 1], across);
    }
    if (marks.x.empty() || marks.y.empty()) layer["mark"]["type"] = "rule";
    if (layer["mark"]["type"] == "line") encoding["detail"] = {{"field", "g"}, {"type", "nominal"}};
    if (!marks.series.empty()) {
      const Json by{{"field", "s"}, {"type", "nominal"}, {"scale", {{"domain", series}}}};
      encoding["color"] = by;
      if (series.size() > kMostSeries) encoding["color"]["legend"] = nullptr;
      if (dodged) encoding["yOffset"] = by;
    }
    // Marks of one kind share a layer.
    auto same = std::ranges::find_if(layers, [&](const Json& other) {
      return other["mark"] == layer["mark"] && other["encoding"] == encoding;
    });
    layer["data"]["values"] = Json::array();
    Json& rows = (same == layers.end() ? layers.emplace_back(layer) : *same)["data"]["values"];
    for (std::size_t i = 0; i < std::max(marks.x.size(), marks.y.size()); ++i) {
      Json row = Json::object();
      bool whole = true;
      for (const auto& [field, list] : lists) {
        const bool across = field[0] == 'x';
        if (list->empty()) continue;
        whole = whole && drawable(across ? x_ : y_, (*list)[i]);
        if (whole) row[field] = place_on(across ? x_ : y_, ranges[across ? 0 : 1], (*list)[i]);
      }
      if (layer["encoding"].contains("detail")) row["g"] = k;
      if (!marks.series.empty()) row["s"] = label_of(marks.series);
      if (whole) rows.push_back(std::move(row));
      shown = shown || (whole && mark != Mark::kGuide);
    }
  }
  if (!shown) return;
  Json spec{{"$schema", "https://vega.github.io/schema/vega-lite/v5.json"},
            {"width", 480},
            {"height", y_.labels.empty()
                           ? 230
                           : std::max<std::size_t>(
                                 120, (dodged ? 8 + (9 * series.size()) : 22) * y_.labels.size())},
            {"layer", Json::array()},
            {"config", Json::parse(kConfig)}};
  for (Json& layer : layers) {
    if (!layer["data"]["values"].empty()) spec["layer"].push_back(std::move(layer));
  }
  report.plots.push_back({label_of(name), caption, to_text(spec)});
}

Vector places(std::size_t count) {
  return for_entries(1, count, [](auto, auto k) { return double(k); });
}

Vector field_of(const Json& rows, const char* key) {
  return for_entries(1, rows.size(), [&](auto, auto k) { return read_number(rows[k][key]); });
}

void excuse(std::string_view why, Report& report) {
  report.warnings.push_back({"no_plot", compose("some plots are left out: {}", why)});
}

Vector even_grid(Interval range, std::size_t count) {
  Vector grid(count);
  for (std::size_t k = 0; k < count; ++k)
    grid[k] = std::lerp(range.lower, range.upper, double(k) / double(count - 1));
  return grid;
}

Report begin_report(const std::string& title, const std::string& draft, const Json& description) {
  Report report{label_of(title), "", draft_to_html(draft)};
  for (const Json& warning : description["warnings"])
    report.warnings.push_back({warning["code"], warning["message"]});
  return report;
}

}  // namespace expfam
