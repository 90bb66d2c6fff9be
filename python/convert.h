#pragma once

// Python objects as the library's values, and back.

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include "base/json.h"
#include "expfam/glm.h"
#include "table/open.h"

namespace expfam::python {

namespace nb = nanobind;

/// Any type and layout, never copied.
using InputArray = nb::ndarray<nb::ro, nb::device::cpu>;
using OutputArray = nb::ndarray<nb::numpy, double>;
using Unlocked = nb::call_guard<nb::gil_scoped_release>;

/// A reference that C++ may copy and drop without holding the interpreter's lock.
std::shared_ptr<nb::object> hold(nb::handle object);

/// The view must not outlive the array.
Numbers to_numbers(const std::optional<InputArray>& array);
/// A matrix; or the starts, indices and values of compressed sparse rows with `columns` columns.
Predictors to_predictors(const std::vector<InputArray>& parts, std::size_t columns);
/// A vector, unless a shape is given.
OutputArray to_array(std::vector<double> values, std::vector<std::size_t> shape = {});

/// A result as its JSON and its draft.
std::vector<std::string> forms_of(const Json& description, std::string (*draft)(const Json&));

/// Lets Ctrl-C stop a call that has released the interpreter's lock.
Control interruptible(int threads);

/// `opener` has the methods of `Opener`; `open` returns what `to_store` takes.
std::unique_ptr<Opener> to_opener(nb::handle opener);
/// `store` has `names`, and `select(indices)`, which returns an object with an Arrow stream. So
/// does `stream(indices)`, lazily, unless it is None.
ColumnStore to_store(nb::handle store);

void bind_glm(nb::module_& module);
void bind_distribution(nb::module_& module);
void bind_estimate(nb::module_& module);
void bind_update(nb::module_& module);
void bind_latent(nb::module_& module);
void bind_report(nb::module_& module);
void bind_remote(nb::module_& module);

}  // namespace expfam::python
