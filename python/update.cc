// Conjugate updating, maximum entropy and calibration. Each result comes as its JSON and its text.

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nlohmann/json.hpp>

#include "doubles.h"
#include "report/maxent.h"
#include "report/updates.h"

namespace expfam::python {
namespace {

using Ends = std::optional<std::pair<double, double>>;
using Text = const std::string&;

std::optional<Interval> interval_of(const Ends& ends) {
  return ends ? std::optional(Interval{ends->first, ends->second}) : std::nullopt;
}

std::tuple<std::string, std::string, Knowledge> parts_of(const Update& result) {
  const Json description = describe(result);
  return {to_text(description), update_text(description), result.knowledge};
}

void bind_knowledge(nb::module_& module) {
  nb::class_<Knowledge>(module, "Knowledge")
      .def_static("load", [](const std::filesystem::path& path) { return Knowledge::load(path); })
      .def_static("from_bytes", [](Text bytes) { return Knowledge::from_bytes(bytes); })
      .def("to_bytes", &Knowledge::to_bytes)
      .def("save", &Knowledge::save, Unlocked());
  nb::class_<ComparisonOptions>(module, "Comparison")
      .def(
          "__init__",
          [](ComparisonOptions* self, double level, Text best,
             const std::optional<std::string>& control, int threads) {
            new (self) ComparisonOptions{level, best, control, interruptible(threads)};
          },
          nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
  module.def(
      "update",
      [](const Data& data, const std::vector<std::string>& columns, Text likelihood,
         const std::variant<std::string, Knowledge>& prior, Text frequency, Text trials,
         Text exposure, Text by, Text where, const std::vector<std::string>& levels,
         const ComparisonOptions& comparison) {
        return parts_of(update(data, columns,
                               {likelihood, nullptr, prior, frequency, trials, exposure, by, where,
                                levels, comparison}));
      },
      Unlocked());
  module.def(
      "merge",
      [](const std::vector<Knowledge>& shards, const ComparisonOptions& comparison) {
        return parts_of(merge(shards, comparison));
      },
      Unlocked());
}

}  // namespace

void bind_update(nb::module_& module) {
  bind_knowledge(module);
  module.def(
      "maxent",
      [](const Vector& support, const Ends& interval, const std::vector<std::string>& moments,
         const Vector& base, Text base_expression, int threads) {
        Maxent result;
        {
          const nb::gil_scoped_release unlocked;
          result = maxent({support, interval_of(interval), moments, base, base_expression,
                           interruptible(threads)});
        }
        result.support.clear();  // so the description leaves out the lists, which may be long

        return nb::make_tuple(to_json(result), to_array(std::move(result.probabilities)));
      },
      nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg(), nb::arg());
  module.def("maxent_text", [](Text description) { return maxent_text(Json::parse(description)); });
  module.def(
      "calibrate",
      [](const Data& data, const Data& targets, Text weights, const Ends& bounds, int threads) {
        Calibration result;
        {
          const nb::gil_scoped_release unlocked;
          result = calibrate(
              data, {read_targets(targets), weights, interval_of(bounds), interruptible(threads)});
        }
        const Json description = describe(result);
        return nb::make_tuple(to_text(description), calibration_text(description),
                              to_array(std::move(result.weights)));
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
}

}  // namespace expfam::python
