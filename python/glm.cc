#include <nanobind/stl/filesystem.h>

#include "convert.h"
#include "design/frame.h"
#include "expfam/anova.h"
#include "models/glm/model.h"

namespace expfam::python {
namespace {

using OptionalArray = std::optional<InputArray>;
using Names = std::vector<std::string>;

/// From the options that are text, in the order of their fields.
FitOptions options_of(const Names& words, int threads) {
  return {words.at(0), nullptr,     words.at(1), words.at(2), words.at(3),           words.at(4),
          words.at(5), words.at(6), words.at(7), words.at(8), interruptible(threads)};
}

void bind_fit(nb::module_& module) {
  nb::class_<Fit>(module, "Fit")
      .def_ro("family", &Fit::family)
      .def_ro("link", &Fit::link)
      .def_ro("method", &Fit::method)
      .def_prop_ro("n", [](const Fit& fit) { return std::int64_t(fit.n); })
      .def_ro("n_dropped", &Fit::n_dropped)
      .def_ro("converged", &Fit::converged)
      .def_ro("iterations", &Fit::iterations)
      .def_ro("deviance", &Fit::deviance)
      .def_ro("null_deviance", &Fit::null_deviance)
      .def_prop_ro("df_residual", [](const Fit& fit) { return std::int64_t(fit.df_residual); })
      .def_prop_ro("df_null", [](const Fit& fit) { return std::int64_t(fit.df_null); })
      .def_ro("dispersion", &Fit::dispersion)
      .def_ro("log_likelihood", &Fit::log_likelihood)
      .def_ro("aic", &Fit::aic)
      .def_ro("bic", &Fit::bic)
      .def_prop_ro("warnings", [](const Fit& fit) { return fit.warnings; })
      .def("estimate", [](const Fit& fit) { return to_array(fit.estimate); })
      .def("std_error", [](const Fit& fit) { return to_array(fit.std_error); })
      .def("terms", [](const Fit& fit) { return fit.model.terms(); })
      .def("covariance", [](const Fit& fit) { return to_array(fit.model.covariance()); })
      .def("from_arrays", [](const Fit& fit) { return fit.model.state().arrays.has_value(); })
      .def_ro("vcov", &Fit::vcov)
      .def_ro("n_clusters", &Fit::n_clusters)
      .def("to_text",
           [](const Fit& fit, double level, bool exponentiate, const Names& contrasts) {
             return to_text(fit, {level, exponentiate, contrasts});
           })
      .def("to_json",
           [](const Fit& fit, double level, bool exponentiate, const Names& contrasts) {
             return to_json(fit, {level, exponentiate, contrasts});
           })
      .def("to_bytes",
           [](const Fit& fit) {
             const std::string bytes = fit.model.to_bytes();
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def(
          "save", [](const Fit& fit, const std::filesystem::path& path) { fit.model.save(path); },
          Unlocked());
  module.def(
      "load", [](const std::filesystem::path& path) { return Fit(Model::load(path)); }, Unlocked());
  module.def("from_bytes", [](const nb::bytes& bytes) {
    return Fit(Model::from_bytes({bytes.c_str(), bytes.size()}));
  });

  module.def(
      "fit",
      [](const std::string& formula, const Data& data, const Names& words, int threads) {
        return fit(formula, data, options_of(words, threads));
      },
      Unlocked());
  module.def(
      "anova",
      [](const std::string& formula, const Data& data, const Names& words, bool drop, int threads) {
        const Anova result = anova(formula, data, options_of(words, threads),
                                   drop ? AnovaKind::kDrop : AnovaKind::kSequential);
        return Names{to_json(result), to_text(result)};
      },
      Unlocked());
  module.def(
      "fit_arrays",
      [](const std::vector<InputArray>& x, std::size_t columns, const InputArray& y,
         const OptionalArray& weights, const OptionalArray& frequency, const OptionalArray& offset,
         const OptionalArray& cluster, bool intercept, const std::string& family,
         const std::string& link, const std::string& method, const std::string& vcov, int threads) {
        return fit_arrays(
            {to_predictors(x, columns), to_numbers(y), to_numbers(weights), to_numbers(frequency),
             to_numbers(offset), intercept, to_numbers(cluster)},
            {.family = family,
             .link = link,
             .method = method,
             .vcov = vcov,
             .control = interruptible(threads)});
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg().none(),
      nb::arg().none(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
      Unlocked());
}

void bind_prediction(nb::module_& module) {
  nb::class_<Prediction>(module, "Prediction")
      .def_prop_ro("warnings", [](const Prediction& prediction) { return prediction.warnings; })
      .def("take_columns", [](Prediction& prediction) {
        nb::dict columns;
        for (const auto& [name, list] : kPredictionLists) {
          columns[name] = to_array(std::move(prediction.*list));
        }
        return columns;
      });
  module.def(
      "predict",
      [](const Fit& fit, const Data& data, const std::string& unseen, bool intervals, int threads) {
        return fit.model.predict(data, {unseen_named(unseen), intervals, interruptible(threads)});
      },
      Unlocked());
  module.def(
      "predict_arrays",
      [](const Fit& fit, const std::vector<InputArray>& x, std::size_t columns,
         const OptionalArray& offset, bool intervals, int threads) {
        return fit.model.predict(to_predictors(x, columns), to_numbers(offset),
                                 {.intervals = intervals, .control = interruptible(threads)});
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), Unlocked());
}

}  // namespace

void bind_glm(nb::module_& module) {
  nb::class_<Warning>(module, "Warning")
      .def_ro("code", &Warning::code)
      .def_ro("message", &Warning::message);
  bind_fit(module);
  bind_prediction(module);
}

}  // namespace expfam::python
