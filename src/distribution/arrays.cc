#include "distribution/arrays.h"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "base/text.h"

namespace expfam {
namespace {

Json nest(std::span<const std::size_t> shape, const double*& next) {
  if (shape.empty()) return describe(*next++);
  Json list = Json::array();
  for (std::size_t i = 0; i < shape[0]; ++i) list.push_back(nest(shape.subspan(1), next));
  return list;
}

bool flatten(const Json& lists, std::span<const std::size_t> shape, Vector& values) {
  if (lists.is_array() == shape.empty()) return false;
  if (shape.empty()) {
    values.push_back(read_number(lists));
    return true;
  }
  return lists.size() == shape[0] && std::ranges::all_of(lists, [&](const Json& item) {
           return flatten(item, shape.subspan(1), values);
         });
}

}  // namespace

std::size_t size_of(const Dimensions& shape) {
  double bound = 1;
  std::size_t size = 1;
  for (const std::size_t side : shape) {
    size *= side;
    bound *= double(side);
  }
  if (bound > 0x1p50) refuse("an array of the shape {} is too large", shape_text(shape));
  return size;
}

Dimensions joined(Dimensions first, const Dimensions& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::string shape_text(const Dimensions& shape) {
  std::vector<std::string> sides;
  for (const std::size_t side : shape) sides.push_back(std::to_string(side));
  return compose("({}{})", join(sides), shape.size() == 1 ? "," : "");
}

Dimensions broadcast(const Dimensions& a, const Dimensions& b) {
  if (a.size() < b.size()) return broadcast(b, a);
  Dimensions shape = a;
  for (std::size_t k = 0; k < b.size(); ++k) {
    std::size_t& side = shape[a.size() - b.size() + k];
    if (side != b[k] && side != 1 && b[k] != 1)
      refuse("the shapes {} and {} do not broadcast", shape_text(a), shape_text(b));
    if (side == 1) side = b[k];
  }
  return shape;
}

Vector repeat(std::span<const double> items, std::size_t size, const Dimensions& from,
              const Dimensions& to) {
  Vector values(items.begin(), items.end());
  // From the innermost dimension out; `size` numbers already have their final layout.
  for (std::size_t k = 1; k <= to.size(); ++k) {
    const std::size_t side = to[to.size() - k];
    if (k > from.size() || from[from.size() - k] != side) {
      Vector longer(values.size() * side);
      double* next = longer.data();
      for (std::size_t first = 0; first < values.size(); first += size) {
        if (size == 1) next = std::fill_n(next, side, values[first]);
        for (std::size_t copy = 0; size > 1 && copy < side; ++copy)
          next = std::copy_n(&values[first], size, next);
      }
      values = std::move(longer);
    }
    size *= side;
  }
  return values;
}

Json describe(const Array& array) {
  const double* next = array.values.data();
  return nest(array.shape, next);
}

Array read_array(const Json& lists, std::string_view name) {
  Array array;
  for (const Json* list = &lists; list != nullptr && list->is_array();
       list = list->empty() ? nullptr : &list->front()) {
    array.shape.push_back(list->size());
  }
  if (!flatten(lists, array.shape, array.values)) refuse("{} has lists of unequal length", name);
  return array;
}

}  // namespace expfam
