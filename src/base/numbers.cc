#include "expfam/numbers.h"

#include <algorithm>
#include <type_traits>

#include "base/buffer.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "base/numbers.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {
namespace {

/// The compiler vectorises every conversion but that of long integers, which most counts are.
template <class Types, class In = typename Types::first_type,
          class Out = typename Types::second_type>
void convert_adjacent(const In* __restrict in, std::size_t count, Out* __restrict out) {
  std::size_t i = 0;
  if constexpr (std::is_same_v<In, std::int64_t> && std::is_same_v<Out, double>) {
    namespace hn = hwy::HWY_NAMESPACE;
    const hn::ScalableTag<double> doubles;
    for (; i + hn::Lanes(doubles) <= count; i += hn::Lanes(doubles)) {
      hn::StoreU(hn::ConvertTo(doubles, hn::LoadU(hn::ScalableTag<In>(), in + i)), doubles,
                 out + i);
    }
  }
  for (; i < count; ++i) out[i] = static_cast<Out>(+in[i]);
}

}  // namespace
}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace expfam {

void Numbers::append(const Numbers& other) {
  if (other.empty()) return;
  if (empty()) pieces_.clear();
  const std::size_t offset = size();
  for (Piece piece : other.pieces_) {
    piece.end += offset;
    pieces_.push_back(std::move(piece));
  }
}

bool Numbers::integral() const {
  return std::ranges::none_of(pieces_, [](const Piece& piece) {
    return std::holds_alternative<const double*>(piece.values) ||
           std::holds_alternative<const float*>(piece.values);
  });
}

std::size_t Numbers::piece_of(std::size_t index) const {
  return std::ranges::upper_bound(pieces_, index, {}, &Piece::end) - pieces_.begin();
}

std::size_t Numbers::start_of(std::size_t piece) const {
  return piece == 0 ? 0 : pieces_[piece - 1].end;
}

template <class Out>
void Numbers::convert(std::size_t first, std::size_t count, Out* out) const {
  for (std::size_t k = piece_of(first); count > 0; ++k) {
    const Piece& piece = pieces_[k];
    const auto run = static_cast<std::ptrdiff_t>(std::min(count, piece.end - first));
    const std::ptrdiff_t stride = piece.stride;
    std::visit(
        [&]<class In>(const In* values) {
          const In* in = values + (std::ptrdiff_t(first - start_of(k)) * stride);
          if (stride == 1) {
            using Types = std::pair<In, Out>;  // one argument, for the macro
            HWY_EXPORT_T(table, convert_adjacent<Types>);
            HWY_DYNAMIC_DISPATCH_T(table)(in, run, out);
          } else {
            for (std::ptrdiff_t i = 0; i < run; ++i) out[i] = static_cast<Out>(+in[i * stride]);
          }
        },
        piece.values);
    first += run;
    count -= run;
    out += run;
  }
}

void Numbers::copy(std::size_t first, std::size_t count, double* out) const {
  convert(first, count, out);
}

void Numbers::copy(std::size_t first, std::size_t count, std::int32_t* out) const {
  convert(first, count, out);
}

double Numbers::operator[](std::size_t index) const {
  double value = 0;
  convert(index, 1, &value);
  return value;
}

const double* Numbers::view(std::size_t first, std::size_t count, double* scratch) const {
  if (count == 0) return scratch;
  const std::size_t k = piece_of(first);
  const Piece& piece = pieces_[k];
  const auto* const* values = std::get_if<const double*>(&piece.values);
  if (values != nullptr && piece.stride == 1 && first + count <= piece.end) {
    return *values + (first - start_of(k));
  }
  convert(first, count, scratch);
  return scratch;
}

Numbers Numbers::take(std::span<const std::size_t> indices) const {
  Numbers result;
  while (!indices.empty()) {
    const std::size_t k = piece_of(indices.front());
    const Piece& piece = pieces_[k];
    const std::size_t start = start_of(k);
    const std::size_t run = std::ranges::lower_bound(indices, piece.end) - indices.begin();
    std::visit(
        [&]<class T>(const T* values) {
          Buffer<T> taken(run);
          for (std::size_t i = 0; i < run; ++i) {
            taken[i] = values[std::ptrdiff_t(indices[i] - start) * piece.stride];
          }
          result.append(std::move(taken));
        },
        piece.values);
    indices = indices.subspan(run);
  }
  return result;
}

}  // namespace expfam
#endif
