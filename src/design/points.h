#pragma once

// From some columns of a table to points, for models that have no formula.

#include <string>
#include <vector>

#include "base/buffer.h"
#include "design/row_filter.h"
#include "expfam/family.h"

namespace expfam {

/// Every number is finite.
struct PointFrame {
  /// Copies the columns that are `apart` into rows.
  void join(const Control& control);
  /// Once it is joined.
  [[nodiscard]] Sample sample() const {
    return {borrowed != nullptr ? borrowed : values.data(), rows.size(), columns.size(),
            frequency.empty() ? nullptr : frequency.data()};
  }
  /// Some rows: in place if it is joined, else in `scratch`.
  [[nodiscard]] Sample part(std::size_t first, std::size_t count, Buffer<double>& scratch) const;
  /// The sum of the frequencies.
  [[nodiscard]] double count() const;
  [[nodiscard]] std::vector<std::string> names() const;
  /// A cell, as a message shows it.
  [[nodiscard]] std::string cell(std::size_t row, std::size_t column) const;
  /// Refuses a column of text; `why` ends the message.
  void check_numbers(std::string_view why) const;

  KeptRows rows;
  std::vector<Coordinate> columns;
  /// Text is coded 0, 1, ... in the order of its levels.
  std::vector<Numbers> apart;
  /// Row by row, unless they are `borrowed`.
  Buffer<double> values;
  const double* borrowed = nullptr;
  Buffer<double> frequency;
  /// For missing values.
  std::size_t dropped = 0;
  std::vector<Warning> warnings;
};

/// The steps of `point_frame`, for a whole table or for one part of it.
struct PointReader {
  PointReader(std::vector<std::string> names, std::vector<std::string> columns,
              const FrameOptions& options, bool in_parts);
  PointReader(const PointReader&) = delete;
  PointReader& operator=(const PointReader&) = delete;

  /// Takes the columns that `requests` lists.
  void read(Columns columns, const Control& control);
  /// It is not joined.
  [[nodiscard]] PointFrame code(std::vector<Coordinate> coordinates) const;

  Requests requests;
  std::vector<Variable> variables;
  RowFilter filter;
  /// Those that are left; and on them the variables, and any frequencies.
  KeptRows rows;
  std::vector<Evaluated> values;
};

/// There is at least one row. A column named "." stands for all the others.
PointFrame point_frame(const Data& data, std::vector<std::string> columns,
                       const FrameOptions& options, const Control& control);

/// The same, but not joined: for work that reads the rows too few times to repay a copy.
PointFrame point_columns(const Data& data, std::vector<std::string> columns,
                         const FrameOptions& options, const Control& control);

/// For an array, which is not copied if it is complete. Its columns are "x", or else "x1",
/// "x2", ...
PointFrame point_frame(const Sample& sample, FrameOptions options, const Control& control);

/// Views the points.
Table table_of(const Sample& sample, const std::vector<Coordinate>& columns);

/// New rows, coded as those of a fit were.
PointFrame points_as_fitted(const Data& data, const std::vector<Coordinate>& columns, Unseen unseen,
                            const Control& control);

}  // namespace expfam
