#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "expfam/data.h"
#include "table/arrow_abi.h"

namespace expfam {

/// Part of an Arrow array, and what keeps its buffers alive.
struct ArrowSlice {
  const ArrowArray* array;
  std::size_t offset;
  std::size_t size;
  std::shared_ptr<const void> owner;
};

/// One column from its slices. Numbers and dictionary codes without nulls stay in place.
Column import_column(const ArrowSchema& schema, std::span<const ArrowSlice> slices,
                     Reading reading);

}  // namespace expfam
