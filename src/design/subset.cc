#include "design/subset.h"

#include <algorithm>
#include <memory>

#include "base/buffer.h"
#include "base/parallel.h"
#include "linalg/matrix.h"
#include "linalg/products.h"

namespace expfam {
namespace {

/// `places` has each of the array's columns' new index among `width`, or `kNoColumn`.
ArrayBlock pick_sparse(const ArrayBlock& array, std::size_t rows,
                       std::span<const std::int32_t> places, std::size_t width,
                       const Control& control) {
  struct Part {
    Buffer<std::int32_t> indices;
    Buffer<double> values;
  };
  std::vector<Part> parts(divide_up(rows, kChunkRows));
  Buffer<std::int64_t> starts(rows + 1, 0);
  for_each_block(control, rows, [&](std::size_t first, std::size_t count) {
    std::array<double, kBlockRows + 1> old;
    array.starts.copy(first, count + 1, old.data());
    auto& [indices, values] = parts[first / kChunkRows];
    const std::size_t base = indices.size();
    const auto size = std::size_t(old[count] - old[0]);
    indices.resize(base + size);
    values.resize(base + size);
    array.indices.copy(std::size_t(old[0]), size, indices.data() + base);
    array.values.copy(std::size_t(old[0]), size, values.data() + base);
    std::size_t kept = base;
    for (std::size_t i = 0, k = base; i < count; ++i) {
      for (const std::size_t end = base + std::size_t(old[i + 1] - old[0]); k < end; ++k) {
        values[kept] = values[k];
        indices[kept] = places[indices[k]];
        kept += indices[kept] != kNoColumn ? 1 : 0;
      }
      starts[first + i + 1] = std::int64_t(kept);
    }
    indices.resize(kept);
    values.resize(kept);
  });
  ArrayBlock result{width};
  for (std::size_t chunk = 0; chunk < parts.size(); ++chunk) {
    const auto before = std::int64_t(result.values.size());
    for (std::size_t i = chunk * kChunkRows; i < std::min(rows, (chunk + 1) * kChunkRows); ++i)
      starts[i + 1] += before;
    result.indices.append(std::move(parts[chunk].indices));
    result.values.append(std::move(parts[chunk].values));
  }
  result.starts = std::move(starts);
  return result;
}

/// Calls `put(row, count, values)` for runs of a dense array's rows.
template <class Put>
void for_each_run(const ArrayBlock& array, std::size_t rows, std::size_t wanted,
                  const Control& control, const Put& put) {
  const std::size_t chunk_rows = round_up(divide_up(kChunkRows, wanted), kPadding);
  for_each_chunk(
      control, "copying columns", divide_up(rows, chunk_rows),
      [&](std::size_t chunk, std::size_t /*worker*/) {
        Buffer<double> scratch(kPadding * array.width);
        const std::size_t end = std::min(rows, (chunk + 1) * chunk_rows);
        for (std::size_t first = chunk * chunk_rows; first < end; first += kPadding) {
          const std::size_t count = std::min(kPadding, end - first);
          put(first, count,
              array.values.view(first * array.width, count * array.width, scratch.data()));
        }
      });
}

/// Very many columns are read faster by rows.
ArrayBlock pick_dense(const ArrayBlock& array, std::size_t rows,
                      std::span<const std::size_t> wanted, const Control& control) {
  Buffer<double> values(rows * wanted.size());
  for_each_run(array, rows, wanted.size(), control,
               [&](std::size_t first, std::size_t count, const double* from) {
                 double* to = &values[first * wanted.size()];
                 for (std::size_t i = 0; i < count; ++i, from += array.width) {
                   for (const std::size_t column : wanted) *to++ = from[column];
                 }
               });
  return {wanted.size(), std::move(values)};
}

}  // namespace

DesignMatrix ColumnPicker::pick(const DesignMatrix& design, std::span<const std::size_t> columns,
                                const Control& control) {
  std::vector<std::int32_t> places(design.columns, kNoColumn);
  for (std::size_t k = 0; k < columns.size(); ++k) places[columns[k]] = std::int32_t(k);
  DesignMatrix result{design.rows, columns.size(), design.intercept && places[0] == 0};
  for (const DenseColumn& column : design.dense) {
    if (places[column.column] != kNoColumn)
      result.dense.push_back({column.product, std::size_t(places[column.column])});
  }
  for (CodedTerm term : design.coded) {
    for (std::int32_t& column : term.columns)
      column = column == kNoColumn ? column : places[column];
    if (std::ranges::max(term.columns) != kNoColumn) result.coded.push_back(std::move(term));
  }
  const std::size_t first = design.columns - (design.array ? design.array->width : 0);
  std::vector<std::size_t> wanted(std::ranges::lower_bound(columns, first), columns.end());
  if (!design.array || wanted.empty()) return result;
  const ArrayBlock& array = *design.array;
  const std::size_t before = columns.size() - wanted.size();
  if (array.sparse()) {
    for (const std::size_t column : wanted) places[column] -= std::int32_t(before);
    result.array =
        pick_sparse(array, design.rows, std::span(places).subspan(first), wanted.size(), control);
    return result;
  }
  for (std::size_t& column : wanted) column -= first;
  if (wanted.size() >= kLongRow) {
    result.array = pick_dense(array, design.rows, wanted, control);
    return result;
  }
  const std::scoped_lock lock(mutex_);
  copy_columns(array, design.rows, wanted, control);
  for (std::size_t k = 0; k < wanted.size(); ++k)
    result.dense.push_back({{copies_.at(wanted[k])}, before + k});
  return result;
}

void ColumnPicker::copy_columns(const ArrayBlock& array, std::size_t rows,
                                std::vector<std::size_t> wanted, const Control& control) {
  std::erase_if(wanted, [this](std::size_t column) { return copies_.contains(column); });
  if (wanted.empty()) return;
  const std::size_t stride = round_up(rows, kPadding) + kPadding;
  const auto copies = std::make_shared<Buffer<double>>(stride * wanted.size());
  for_each_run(array, rows, wanted.size(), control,
               [&](std::size_t first, std::size_t count, const double* from) {
                 for (std::size_t k = 0; k < wanted.size(); ++k) {
                   for (std::size_t i = 0; i < count; ++i)
                     (*copies)[(k * stride) + first + i] = from[(i * array.width) + wanted[k]];
                 }
               });
  for (std::size_t k = 0; k < wanted.size(); ++k)
    copies_[wanted[k]] = Numbers(copies->data() + (k * stride), rows, 1, copies);
}

}  // namespace expfam
