#include "models/glm/arrays.h"

#include <algorithm>
#include <cmath>

#include "base/buffer.h"
#include "base/text.h"
#include "design/limits.h"
#include "linalg/gram.h"
#include "table/column.h"

namespace expfam {
namespace {

/// This many numbers stay in the L2 cache.
constexpr std::size_t kMostCopied = 50'000;

std::size_t start_of(const ArrayBlock& block, std::size_t row) {
  return block.sparse() ? std::size_t(block.starts[row]) : row * block.width;
}

std::vector<Numbers> as_columns(const ArrayBlock& block, std::size_t rows) {
  Buffer<double> scratch(block.values.size());
  const double* from = block.values.view(0, scratch.size(), scratch.data());
  const std::size_t stride = round_up(rows, kPadding);
  const auto turned = std::make_shared<Buffer<double>>(stride * block.width);
  std::vector<Numbers> columns;
  for (std::size_t j = 0; j < block.width; ++j) {
    double* to = turned->data() + (j * stride);
    for (std::size_t i = 0; i < rows; ++i) to[i] = from[(i * block.width) + j];
    columns.emplace_back(to, rows, 1, turned);
  }
  return columns;
}

ArrayBlock take_rows(const ArrayBlock& block, std::span<const std::size_t> rows) {
  std::vector<std::size_t> starts{0};
  for (const std::size_t row : rows) {
    starts.push_back(starts.back() + start_of(block, row + 1) - start_of(block, row));
  }
  Buffer<double> values(starts.back());
  Buffer<std::int32_t> indices(block.sparse() ? starts.back() : 0);
  for (std::size_t k = 0; k < rows.size(); ++k) {
    const std::size_t count = starts[k + 1] - starts[k];
    block.values.copy(start_of(block, rows[k]), count, values.data() + starts[k]);
    if (block.sparse()) {
      block.indices.copy(start_of(block, rows[k]), count, indices.data() + starts[k]);
    }
  }
  if (!block.sparse()) return {block.width, std::move(values)};
  return {block.width, std::move(values), std::vector<std::int64_t>(starts.begin(), starts.end()),
          std::move(indices)};
}

}  // namespace

Predictors::Predictors(Storage storage)
    : storage_(std::make_shared<const Storage>(std::move(storage))) {
  if (storage_->width > kMaxColumns) {
    refuse("X has {} columns; the limit is {}", storage_->width, kMaxColumns);
  }
}

Predictors Predictors::by_rows(Numbers values, std::size_t rows, std::size_t columns) {
  if (values.size() != rows * columns) {
    refuse("X has {} values, not {} times {}", values.size(), rows, columns);
  }
  return Predictors({rows, columns, ArrayBlock{columns, std::move(values)}});
}

Predictors Predictors::by_columns(std::vector<Numbers> columns, std::size_t rows) {
  for (const Numbers& column : columns) {
    if (column.size() != rows) {
      refuse("a column of X has {}, not {}", count_of(column.size(), "row"), rows);
    }
  }
  const std::size_t width = columns.size();
  return Predictors({rows, width, {}, std::move(columns)});
}

Predictors Predictors::sparse(Numbers starts, Numbers indices, Numbers values,
                              std::size_t columns) {
  double last = 0;
  bool valid =
      !starts.empty() && starts.integral() && indices.integral() && indices.size() == values.size();
  for_each_value<double>(starts,
                         [&](auto, double start) { valid &= std::exchange(last, start) <= start; });
  for_each_value<double>(
      indices, [&](auto, double index) { valid &= index >= 0 && index < double(columns); });
  if (!valid || last > double(values.size())) {
    refuse("X is not a valid matrix of compressed sparse rows");
  }
  const std::size_t rows = starts.size() - 1;
  return Predictors(
      {rows, columns,
       ArrayBlock{columns, std::move(values), std::move(starts), std::move(indices)}});
}

void check_length(const Predictors& x, const NamedVector& vector) {
  if (vector.values->size() == x.storage().rows) return;
  refuse("{} has {}, but X has {}", vector.name, count_of(vector.values->size(), "value"),
         count_of(x.storage().rows, "row"));
}

Frame array_frame(const Predictors& x, bool intercept) {
  const Predictors::Storage& storage = x.storage();
  Frame frame{KeptRows(storage.rows),
              {.rows = storage.rows, .intercept = intercept, .array = storage.block}};
  DesignMatrix& design = frame.design;
  std::vector<Numbers> columns = storage.columns;
  // Short rows half fill their vectors, so a small matrix is turned once and read by columns.
  if (design.array && !design.array->sparse() && storage.width < kNarrow &&
      storage.rows * storage.width <= kMostCopied) {
    columns = as_columns(*design.array, storage.rows);
    design.array.reset();
  }
  if (intercept) design.dense.push_back({{}, design.columns++});
  for (Numbers& column : columns) design.dense.push_back({{std::move(column)}, design.columns++});
  if (design.array) design.columns += storage.width;
  return frame;
}

MissingCounts drop_missing(Frame& frame, std::span<const NamedVector> vectors) {
  DesignMatrix& design = frame.design;
  std::vector<char> flags(design.rows);
  MissingCounts counts;
  const auto note = [&](std::size_t row, const std::string& name, double value) {
    if (std::isinf(value)) {
      refuse("{} is infinite in row {} (counting from 1)", name, frame.rows.source(row) + 1);
    }
    flags[row] = 1;
    ++counts[name];
  };
  const auto scan = [](const Numbers& values, const auto& found) {
    if (surely_finite(values)) return;
    for_each_value<double>(values, [&](std::size_t at, double value) {
      if (!std::isfinite(value)) found(at, value);
    });
  };
  const auto name_of = [](std::size_t index) { return compose("x{}", index + 1); };
  const std::span columns = std::span(design.dense).subspan(design.intercept ? 1 : 0);
  for (std::size_t j = 0; j < columns.size(); ++j) {
    scan(columns[j].product[0],
         [&](std::size_t row, double value) { note(row, name_of(j), value); });
  }
  if (const std::optional<ArrayBlock>& block = design.array) {
    std::size_t row = 0;
    scan(block->values, [&](std::size_t at, double value) {
      while (row < design.rows && start_of(*block, row + 1) <= at) ++row;
      const std::size_t j = block->sparse() ? std::size_t(block->indices[at]) : at % block->width;
      if (row < design.rows) note(row, name_of(j), value);
    });
  }
  for (const NamedVector& vector : vectors) {
    scan(*vector.values, [&](std::size_t row, double value) { note(row, vector.name, value); });
  }
  drop_rows(flags, frame, vectors);
  return counts;
}

void drop_rows(std::span<const char> flags, Frame& frame, std::span<const NamedVector> vectors) {
  if (std::ranges::count(flags, 1) == 0) return;
  DesignMatrix& design = frame.design;
  const std::vector<std::size_t> kept = frame.rows.drop(flags);
  design.rows = kept.size();
  for (DenseColumn& column : design.dense) {
    for (Numbers& values : column.product) values = values.take(kept);
  }
  if (design.array) design.array = take_rows(*design.array, kept);
  for (const NamedVector& vector : vectors) {
    if (!vector.values->empty()) *vector.values = vector.values->take(kept);
  }
}

}  // namespace expfam
