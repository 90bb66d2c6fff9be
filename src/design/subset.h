#pragma once

#include <cstddef>
#include <map>
#include <mutex>
#include <span>

#include "design/matrix.h"
#include "expfam/control.h"

namespace expfam {

/// Makes designs of some of one design's columns. Any number of threads may use it.
class ColumnPicker {
 public:
  /// `columns` must rise. Those of an array are copied, so that a pass reads no others.
  DesignMatrix pick(const DesignMatrix& design, std::span<const std::size_t> columns,
                    const Control& control);

 private:
  void copy_columns(const ArrayBlock& array, std::size_t rows, std::vector<std::size_t> wanted,
                    const Control& control);

  std::mutex mutex_;
  /// By their index in a dense array.
  std::map<std::size_t, Numbers> copies_;
};

}  // namespace expfam
