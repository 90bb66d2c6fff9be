#include "table/arrow_column.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <utility>

#include <utf8.h>

#include "base/buffer.h"
#include "base/constants.h"
#include "base/text.h"
#include "table/column.h"
#include "table/interner.h"
#include "table/spelling.h"

namespace expfam {
namespace {

constexpr std::int64_t kOrderedDictionary = 1;

template <class T>
const T* buffer(const ArrowSlice& slice, std::size_t index) {
  return static_cast<const T*>(slice.array->buffers[index]);
}

/// Arrow only recommends aligned buffers, and those that Dask has moved are not.
template <class T>
bool is_aligned(const ArrowSlice& slice) {
  return reinterpret_cast<std::uintptr_t>(slice.array->buffers[1]) % alignof(T) == 0;
}

template <class T>
void copy_values(const ArrowSlice& slice, std::size_t first, std::span<T> out) {
  std::memcpy(out.data(), buffer<char>(slice, 1) + (first * sizeof(T)), out.size_bytes());
}

bool bit(const ArrowSlice& slice, std::size_t index, std::size_t row) {
  const std::size_t at = slice.offset + row;
  return ((buffer<std::uint8_t>(slice, index)[at / 8] >> (at % 8)) & 1) != 0;
}

bool has_nulls(const ArrowSlice& slice) {
  return slice.array->null_count != 0 && slice.array->buffers[0] != nullptr;
}

/// `value(row)` for each row, or `missing` where it is null.
template <class T, class Value>
Numbers build(const ArrowSlice& slice, T missing, Value value) {
  Buffer<T> result(slice.size);
  const bool nulls = has_nulls(slice);
  for (std::size_t row = 0; row < slice.size; ++row) {
    result[row] = nulls && !bit(slice, 0, row) ? missing : static_cast<T>(value(row));
  }
  return result;
}

/// Calls `visit` with the slice's values as a typed pointer.
template <class Visit>
Numbers visit_primitive(char format, const ArrowSlice& slice, Visit visit) {
  const auto as = [&]<class T>(T) {
    if (is_aligned<T>(slice)) return visit(buffer<T>(slice, 1) + slice.offset);
    Buffer<T> copy(slice.size);
    copy_values<T>(slice, slice.offset, copy);
    return visit(std::as_const(copy).data());
  };
  switch (format) {
    case 'c':
      return as(std::int8_t{});
    case 'C':
      return as(std::uint8_t{});
    case 's':
      return as(std::int16_t{});
    case 'S':
      return as(std::uint16_t{});
    case 'i':
      return as(std::int32_t{});
    case 'I':
      return as(std::uint32_t{});
    case 'l':
      return as(std::int64_t{});
    case 'L':
      return as(std::uint64_t{});
    case 'f':
      return as(float{});
    default:
      return as(double{});
  }
}

template <class Missing>
Numbers primitives(char format, const ArrowSlice& slice, Missing missing) {
  return visit_primitive(format, slice, [&]<class T>(const T* values) {
    if (!has_nulls(slice) && is_aligned<T>(slice))
      return Numbers(values, slice.size, 1, slice.owner);
    return build(slice, missing, [=](std::size_t row) { return +values[row]; });
  });
}

/// How a date, a time or a duration is stored.
struct Ticks {
  explicit Ticks(std::string_view format) : unit(format[2]) {
    storage = unit == 'D' || (format[1] == 't' && (unit == 's' || unit == 'm')) ? 'i' : 'l';
    if (unit != 'D') digits = 3 * int(std::string_view("smun").find(unit));
  }

  [[nodiscard]] std::int64_t per_second() const { return std::llround(std::pow(10, digits)); }
  [[nodiscard]] std::int64_t per_day() const { return unit == 'D' ? 1 : 86400 * per_second(); }

  char unit;
  char storage;
  /// Of a second's fraction.
  int digits = 0;
};

Numbers days(const Ticks& ticks, const ArrowSlice& slice) {
  const auto per_day = double(ticks.per_day());
  return visit_primitive(ticks.storage, slice, [&](const auto* values) {
    return build(slice, kNaN, [=](std::size_t row) { return double(values[row]) / per_day; });
  });
}

/// A timestamp or a time of day with all its digits, which a number of days cannot hold.
std::string exact_label(const std::string& column, std::string_view format, std::int64_t value) {
  const Ticks ticks(format);
  const std::int64_t day = (value / ticks.per_day()) - (value % ticks.per_day() < 0 ? 1 : 0);
  if (std::abs(day) > 3'000'000)
    refuse("column {} has a time too far off to be written", quote(column));
  const std::int64_t rest = ((value % ticks.per_day()) + ticks.per_day()) % ticks.per_day();
  const auto [seconds, fraction] = std::div(rest, ticks.per_second());
  std::string time = compose("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
  if (fraction != 0) time += compose(".{:0{}}", fraction, ticks.digits);
  if (format[1] == 't') return time;
  const bool zoned = !format.ends_with(':');  // the value is then in UTC
  if (rest == 0 && !zoned) return date_label(double(day));
  return compose("{} {}{}", date_label(double(day)), time, zoned ? "Z" : "");
}

/// "d:precision,scale[,bits]": little-endian integers in two's complement.
Numbers decimals(std::string_view format, const ArrowSlice& slice) {
  std::array<int, 3> fields{0, 0, 128};
  const char* end = format.data() + format.size();
  const char* at = format.data() + 1;
  for (std::size_t k = 0; k < fields.size() && at != end; ++k) {
    at = std::from_chars(at + 1, end, fields[k]).ptr;
  }
  const std::size_t words = std::clamp(fields[2] / 32, 1, 8);
  const double scale = std::pow(10.0, fields[1]);
  return build(slice, kNaN, [&](std::size_t row) {
    std::array<std::uint32_t, 8> word{};
    copy_values(slice, (slice.offset + row) * words, std::span(word).first(words));
    double value = static_cast<std::int32_t>(word[words - 1]);
    for (std::size_t k = words - 1; k-- > 0;) value = (value * 0x1p32) + word[k];
    return value / scale;
  });
}

template <class Offset>
std::string_view string_at(const ArrowSlice& slice, std::size_t row) {
  std::array<Offset, 2> offsets;
  copy_values<Offset>(slice, slice.offset + row, offsets);
  return {buffer<char>(slice, 2) + offsets[0], std::size_t(offsets[1] - offsets[0])};
}

/// A view is a length, then either up to 12 bytes or a prefix, a buffer's index and an offset.
std::string_view view_at(const ArrowSlice& slice, std::size_t row) {
  const char* view = buffer<char>(slice, 1) + (16 * (slice.offset + row));
  std::array<std::int32_t, 4> fields{};
  std::memcpy(fields.data(), view, sizeof fields);
  const auto size = static_cast<std::size_t>(fields[0]);
  return {size <= 12 ? view + 4 : buffer<char>(slice, 2 + fields[2]) + fields[3], size};
}

class Importer {
 public:
  Importer(const ArrowSchema& schema, Reading reading)
      : schema_(schema), format_(schema.format), reading_(reading) {
    column_.name = schema.name != nullptr ? schema.name : "";
  }

  Column run(std::span<const ArrowSlice> slices) {
    if (reading_ == Reading::kVerbatim &&
        (format_.starts_with("ts") || format_.starts_with("tt"))) {
      Column times = labelled(slices, Ticks(format_).storage, [this](auto value) {
        return exact_label(column_.name, format_, std::int64_t(value));
      });
      times.dated = true;
      return times;
    }
    column_.kind = kind();
    column_.dated = format_.starts_with('t');
    for (const ArrowSlice& slice : slices) {
      if (slice.size > 0) column_.values.append(import(slice));
    }
    column_.levels =
        column_.kind == ColumnKind::kBoolean ? boolean_levels() : std::move(levels_).strings();
    if (!std::ranges::all_of(column_.levels,
                             [](const std::string& level) { return utf8::is_valid(level); })) {
      refuse("column {} holds bytes that are not UTF-8 text", quote(column_.name));
    }
    if (is_moment() && as_labels()) column_ = label_numbers(std::move(column_), date_label);
    if (is_one_of("lL") && as_labels() && is_beyond_doubles()) {
      const Column digits =
          labelled(slices, format_[0], [](auto value) { return compose("{}", value); });
      return with_levels(digits, by_value(digits.levels));
    }
    if (format_.starts_with("d:") && as_labels() && is_beyond_doubles())
      refuse("column {} has decimals too long to tell apart; convert it to text",
             quote(column_.name));
    return std::move(column_);
  }

 private:
  [[nodiscard]] bool is_one_of(std::string_view letters) const {
    return schema_.dictionary == nullptr && format_.size() == 1 &&
           letters.find(format_[0]) != std::string_view::npos;
  }
  [[nodiscard]] bool is_moment() const {
    return format_.starts_with("td") || format_.starts_with("ts");
  }
  [[nodiscard]] bool as_labels() const {
    return reading_ == Reading::kLabels || reading_ == Reading::kText ||
           reading_ == Reading::kVerbatim;
  }

  [[nodiscard]] ColumnKind kind() const {
    if (schema_.dictionary != nullptr || is_one_of("uUzZ") || format_ == "vu" || format_ == "vz") {
      return ColumnKind::kText;
    }
    if (format_ == "b") return ColumnKind::kBoolean;
    if (is_one_of("ncCsSiIlLfg") || format_.starts_with("d:") ||
        (format_.starts_with('t') && !format_.starts_with("ti"))) {
      return ColumnKind::kNumber;
    }
    refuse(
        "column {} has a type that no model can use (Arrow format {}); convert it to numbers or "
        "text",
        quote(column_.name), quote(format_));
  }

  Numbers import(const ArrowSlice& slice) {
    const auto text = [&](auto string) {
      const Numbers codes = build(
          slice, kMissingCode, [&](std::size_t row) { return levels_.intern(string(slice, row)); });
      return narrowed(codes, levels_.strings().size());
    };
    if (schema_.dictionary != nullptr) return import_codes(slice);
    switch (format_[0]) {
      case 'n':
        return std::vector(slice.size, kNaN);
      case 'b':
        return build(slice, std::int8_t{kMissingCode},
                     [&](std::size_t row) { return bit(slice, 1, row); });
      case 'u':
      case 'z':
        return text([](const auto& s, auto row) { return string_at<std::int32_t>(s, row); });
      case 'U':
      case 'Z':
        return text([](const auto& s, auto row) { return string_at<std::int64_t>(s, row); });
      case 'v':
        return text([](const auto& s, auto row) { return view_at(s, row); });
      case 't':
        return days(Ticks(format_), slice);
      case 'd':
        return decimals(format_, slice);
      default:
        return primitives(format_[0], slice, kNaN);
    }
  }

  Numbers import_codes(const ArrowSlice& slice) {
    const ArrowArray* entries = slice.array->dictionary;
    const ArrowSlice all{entries, std::size_t(entries->offset), std::size_t(entries->length)};
    const Column dictionary = conform(
        Importer(*schema_.dictionary, reading_ == Reading::kVerbatim ? reading_ : Reading::kText)
            .run({&all, 1}),
        Reading::kText);
    // Numbers sort by value, so their order is kept like a stated one.
    const bool stated = (schema_.flags & kOrderedDictionary) != 0;
    column_.ordered = stated || dictionary.ordered;
    if (!stated && dictionary.ordered) {
      for (const std::string& level : dictionary.levels) levels_.intern(level);
    }
    std::vector<std::int32_t> mapping;
    bool in_place = true;
    for_each_value<std::int32_t>(dictionary.values, [&](std::size_t row, std::int32_t code) {
      mapping.push_back(code < 0 ? kMissingCode : levels_.intern(dictionary.levels[code]));
      in_place = in_place && std::cmp_equal(mapping.back(), row);
    });
    Numbers codes = primitives(format_[0], slice, kMissingCode);
    return in_place ? codes : recode(codes, mapping, levels_.strings().size());
  }

  [[nodiscard]] bool is_beyond_doubles() const {
    bool beyond = false;
    for_each_value<double>(column_.values,
                           [&](auto, double value) { beyond |= std::abs(value) >= 1e15; });
    return beyond;
  }

  template <class Label>
  [[nodiscard]] Column labelled(std::span<const ArrowSlice> slices, char storage,
                                const Label& label) const {
    Interner labels;
    Column column{column_.name, ColumnKind::kText};
    for (const ArrowSlice& slice : slices) {
      column.values.append(visit_primitive(storage, slice, [&](const auto* values) {
        return build(slice, kMissingCode,
                     [&](std::size_t row) { return labels.intern(label(+values[row])); });
      }));
    }
    column.levels = std::move(labels).strings();
    return column;
  }

  const ArrowSchema& schema_;
  std::string_view format_;
  Reading reading_;
  Column column_;
  Interner levels_;
};

}  // namespace

Column import_column(const ArrowSchema& schema, std::span<const ArrowSlice> slices,
                     Reading reading) {
  return conform(Importer(schema, reading).run(slices), reading);
}

}  // namespace expfam
