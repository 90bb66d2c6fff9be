#pragma once

#include <algorithm>
#include <vector>

#include "linalg/matrix.h"

namespace expfam {

/// A run of mutually orthogonal columns, such as a factor's, among all the others.
struct Partition {
  std::size_t columns = 0;
  std::size_t first = 0;
  std::size_t count = 0;

  [[nodiscard]] bool in_run(std::size_t column) const { return column - first < count; }
  [[nodiscard]] std::size_t others() const { return columns - count; }
  /// A column's index among the others, and back.
  [[nodiscard]] std::size_t other_of(std::size_t column) const {
    return column < first ? column : column - count;
  }
  [[nodiscard]] std::size_t column_of(std::size_t other) const {
    return other < first ? other : other + count;
  }
};

/// A symmetric matrix whose block for the partition's run is diagonal.
struct BlockGram {
  Partition partition;
  std::vector<double> run;  ///< that diagonal
  Matrix cross;             ///< run x others
  Matrix others;            ///< its upper triangle

  void reset(const Partition& shape);
  /// Adds to the element (a, b), which is also (b, a).
  void add(std::size_t a, std::size_t b, double value);
  [[nodiscard]] double at(std::size_t a, std::size_t b) const;
  [[nodiscard]] double diagonal(std::size_t column) const { return at(column, column); }
};

inline void BlockGram::reset(const Partition& shape) {
  partition = shape;
  run.assign(shape.count, 0.0);
  cross.reset(shape.count, shape.others());
  others.reset(shape.others(), shape.others());
}

inline void BlockGram::add(std::size_t a, std::size_t b, double value) {
  if (partition.in_run(b)) std::swap(a, b);
  if (partition.in_run(b)) {
    run[a - partition.first] += value;
  } else if (partition.in_run(a)) {
    cross[a - partition.first][partition.other_of(b)] += value;
  } else {
    others[partition.other_of(std::min(a, b))][partition.other_of(std::max(a, b))] += value;
  }
}

inline double BlockGram::at(std::size_t a, std::size_t b) const {
  if (partition.in_run(b)) std::swap(a, b);
  if (partition.in_run(b)) return a == b ? run[a - partition.first] : 0;
  if (partition.in_run(a)) return cross[a - partition.first][partition.other_of(b)];
  return others[partition.other_of(std::min(a, b))][partition.other_of(std::max(a, b))];
}

}  // namespace expfam
