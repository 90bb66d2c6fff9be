#pragma once

// All that is needed to turn new rows into the columns of a fitted model.

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/json.h"
#include "design/evaluate.h"
#include "design/formula.h"
#include "design/matrix.h"

namespace expfam {

/// What one variable of the formula turned out to be.
struct Shape {
  /// A factor's levels in order, the reference first. None for numbers.
  std::vector<std::string> levels;
  /// The number of columns of numbers.
  std::size_t width = 1;
};

enum class InputType : std::uint8_t { kNumber, kBoolean, kText, kDate };

inline InputType type_of(const Column& column) {
  return column.dated ? InputType::kDate : static_cast<InputType>(column.kind);
}

struct Encoding {
  Formula formula;
  /// The data's columns that the terms and offsets read.
  std::map<std::string, InputType> inputs;
  Constants constants;
  /// One for each of the formula's variables.
  std::vector<Shape> shapes;
};

/// A variable on some rows. For a factor, `level_of[code]` is the position in its shape's levels.
struct Encoded {
  Value value;
  std::vector<std::int32_t> level_of;
};

/// Refuses, naming the largest term, a model past the limits on its columns.
void check_size(const Encoding& encoding);

std::vector<std::string> column_names(const Encoding& encoding);

std::vector<std::string> term_labels(const Encoding& encoding);

/// The first level of each factor that some term compares the others with, by the factor's label.
std::vector<std::pair<std::string, std::string>> reference_levels(const Encoding& encoding);

DesignMatrix assemble(const Encoding& encoding, std::span<const Encoded> variables,
                      std::size_t rows);

Json save_encoding(const Encoding& encoding);
Encoding load_encoding(const Json& saved);

}  // namespace expfam
