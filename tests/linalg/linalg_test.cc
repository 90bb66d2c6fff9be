// Each kernel against the plain loops that define it, over widths that end at every lane.

#include <cmath>
#include <numeric>

#include "linalg/cholesky.h"
#include "linalg/gram.h"
#include "support.h"

namespace expfam {
namespace {

struct Tile {
  Tile(std::size_t count, std::size_t block_width, std::size_t extra)
      : values(normals(count * (block_width + extra), count + extra)) {
    for (std::size_t j = 0; j < extra; ++j) columns.push_back(&values[count * (block_width + j)]);
    rows = {count, values.data(), block_width, block_width, columns};
  }
  double operator()(std::size_t i, std::size_t j) const {
    return j < rows.block_width ? values[(i * rows.block_width) + j]
                                : columns[j - rows.block_width][i];
  }

  std::vector<double> values;
  std::vector<const double*> columns;
  DenseRows rows;
};

template <class Test>
void on_every_shape(const Test& test) {
  on_every_target([&] {
    for (const std::size_t count : {1, 7, 37}) {
      for (const std::size_t block_width : {0, 1, 5, 8, 15, 50}) {
        for (const std::size_t extra : {1, 2, 4, 11}) test(Tile(count, block_width, extra));
      }
    }
  });
}

TEST(Products, EqualThePlainSums) {
  on_every_shape([](const Tile& x) {
    const std::vector<double> by_column = normals(x.rows.width(), 1);
    const std::vector<double> by_row = normals(x.rows.count, 2);
    std::vector<double> product(by_row.size(), 1);
    std::vector<double> transposed(by_column.size(), 1);
    add_product(x.rows, by_column.data(), product.data());
    add_transposed_product(x.rows, by_row.data(), transposed.data());
    for (std::size_t i = 0; i < by_row.size(); ++i) {
      for (std::size_t j = 0; j < by_column.size(); ++j) {
        product[i] -= x(i, j) * by_column[j];
        transposed[j] -= x(i, j) * by_row[i];
      }
    }
    EXPECT_THAT(product, testing::Each(DoubleNear(1, 1e-13)));
    EXPECT_THAT(transposed, testing::Each(DoubleNear(1, 1e-13)));
  });
}

TEST(Gram, EqualsThePlainSumsForWeightsOfBothSignsInBothPrecisions) {
  on_every_shape([](const Tile& x) {
    const std::size_t width = x.rows.width();
    const std::vector<double> weights = normals(x.rows.count, 3);
    for (const bool single : {false, true}) {
      Matrix gram(width, width);
      Matrix sizes(2, width);
      PackedRows packed;
      for (const double sign : {1, -1}) {
        packed.add_gram(x.rows, weights.data(), sign, {sizes[0], single ? sizes[1] : nullptr},
                        gram);
      }
      for (std::size_t a = 0; a < width; ++a) {
        double largest = 0;
        for (std::size_t i = 0; i < weights.size(); ++i) {
          largest = std::max(largest, std::abs(x(i, a)));
          for (std::size_t b = 0; b <= a; ++b) gram[a][b] -= weights[i] * x(i, a) * x(i, b);
        }
        ASSERT_EQ(sizes[0][a], largest);
        ASSERT_THAT(std::vector(gram[a], gram[a] + a + 1),
                    testing::Each(DoubleNear(0, single ? 3e-5 : 1e-13)));
      }
    }
  });
}

/// The Gram matrix of random columns, among which those of the run never meet.
std::vector<std::vector<double>> fill_gram(const Partition& partition, BlockGram& gram) {
  const std::size_t size = partition.columns;
  std::vector plain(size, std::vector<double>(size));
  gram.reset(partition);
  for (std::size_t i = 0; i < 4 * size; ++i) {
    std::vector<double> row = normals(size, i);
    for (std::size_t k = 0; k < partition.count; ++k) {
      row[partition.first + k] *= k == i % partition.count ? 1 : 0;
    }
    for (std::size_t a = 0; a < size; ++a) {
      for (std::size_t b = 0; b < size; ++b) plain[a][b] += row[a] * row[b];
      for (std::size_t b = 0; b <= a; ++b) gram.add(a, b, row[a] * row[b]);
    }
  }
  return plain;
}

TEST(Cholesky, SolvesAndInvertsWithAndWithoutARun) {
  on_every_target([] {
    for (const Partition partition : {Partition{5}, Partition{61}, Partition{70, 3, 40}}) {
      BlockGram gram;
      const std::vector<std::vector<double>> plain = fill_gram(partition, gram);
      Cholesky cholesky;
      cholesky.factorise(gram, {}, {}, {});
      ASSERT_TRUE(cholesky.weak().empty());
      const RootForm inverse = cholesky.inverse();
      for (std::size_t j = 0; j < partition.columns; ++j) {
        const std::vector<double> unit = to_dense({{j, 1}}, partition.columns);
        std::vector<double> column = plain[j];
        cholesky.solve(column);
        EXPECT_THAT(column, Pointwise(DoubleNear(1e-10), unit));
        column = unit;
        cholesky.solve(column);
        EXPECT_NEAR(inverse.deviation(j), std::sqrt(column[j]), 1e-12);
      }
    }
  });
}

TEST(Cholesky, SolvesAndInvertsPastOneBandWithASparseOrADenseRun) {
  on_every_target([] {
    for (const std::size_t links : {4, 100}) {
      const Partition partition{553, 7, 50};
      const std::vector<double> wanted = normals(partition.columns, 1);
      std::vector<double> product(partition.columns);
      BlockGram gram;
      gram.reset(partition);
      for (std::size_t a = 0; a < partition.columns; ++a) {
        gram.add(a, a, 30);
        for (std::size_t k = 1; k <= links; ++k) {
          const std::size_t b = ((37 * a) + (k * k)) % partition.columns;
          if (!partition.in_run(b)) gram.add(a, b, std::sin(double(a * k)) / 2);
        }
      }
      for (std::size_t a = 0; a < partition.columns; ++a) {
        for (std::size_t b = 0; b < partition.columns; ++b) product[a] += gram.at(a, b) * wanted[b];
      }
      Cholesky cholesky;
      cholesky.factorise(gram, {}, {}, {});
      EXPECT_THAT(cholesky.inverse().times(product), Pointwise(DoubleNear(1e-12), wanted));
      cholesky.solve(product);
      EXPECT_THAT(product, Pointwise(DoubleNear(1e-12), wanted));
    }
  });
}

TEST(Cholesky, ListsADependentColumnWithItsCombination) {
  BlockGram gram;
  gram.reset({3});
  for (std::size_t i = 0; i < 10; ++i) {
    std::vector<double> row = normals(2, i);
    row.push_back((2 * row[0]) - row[1]);
    for (std::size_t a = 0; a < 3; ++a) {
      for (std::size_t b = 0; b <= a; ++b) gram.add(a, b, row[a] * row[b]);
    }
  }
  Cholesky cholesky;
  cholesky.factorise(gram, {}, {}, {});
  ASSERT_EQ(cholesky.weak().size(), 1);
  EXPECT_THAT(to_dense(cholesky.weak()[0].remainder, 3),
              Pointwise(DoubleNear(1e-12), {-2.0, 1.0, 1.0}));
}

TEST(Matrix, IsZeroAfterAResetWhetherItsPagesAreFreshOrUsed) {
  const auto side = std::size_t(std::sqrt(double(kFreshBytes) / sizeof(double)));
  Matrix matrix;
  for (const std::size_t rows : {side / 2, side, side, side + 100, side + 50, std::size_t(3)}) {
    matrix.reset(rows, side);
    EXPECT_EQ(std::ranges::count(matrix.flat(), 0), matrix.flat().size());
    std::ranges::fill(matrix.flat(), 1);
  }
}

}  // namespace
}  // namespace expfam
