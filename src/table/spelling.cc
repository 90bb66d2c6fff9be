#include "table/spelling.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>

#include <fast_float/fast_float.h>

#include "base/constants.h"
#include "base/text.h"

namespace expfam {
namespace {

using namespace std::string_view_literals;

constexpr std::array kSpaces{" "sv, "\t"sv, "\r"sv, "\n"sv, "\u00a0"sv, "\u202f"sv};
constexpr double kSecondsPerDay = 86400;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

/// Reads a cell from the front.
struct Cursor {
  std::string_view rest;

  bool skip(std::string_view prefix) {
    if (!rest.starts_with(prefix)) return false;
    rest.remove_prefix(prefix.size());
    return true;
  }
  bool skip_any(std::span<const std::string_view> prefixes) {
    return std::ranges::any_of(prefixes, [this](std::string_view p) { return skip(p); });
  }
  template <class Test>
  std::string_view take(Test test) {
    const std::string_view run =
        rest.substr(0, std::ranges::find_if_not(rest, test) - rest.begin());
    rest.remove_prefix(run.size());
    return run;
  }
};

std::optional<double> parse_plain(std::string_view cell, char decimal) {
  double value = 0;
  const char* end = cell.data() + cell.size();
  const auto result = fast_float::from_chars_advanced(
      cell.data(), end, value,
      fast_float::parse_options(
          fast_float::chars_format::general | fast_float::chars_format::allow_leading_plus,
          decimal));
  if (result.ptr != end || result.ec == std::errc::invalid_argument || std::isnan(value)) return {};
  return value;
}

int to_int(std::string_view digits) {
  return static_cast<int>(parse_plain(digits, '.').value_or(0));
}

/// 1 to 12, or 0.
int month_named(std::string_view word) {
  constexpr std::array kMonths{"january"sv,   "february"sv, "march"sv,    "april"sv,
                               "may"sv,       "june"sv,     "july"sv,     "august"sv,
                               "september"sv, "october"sv,  "november"sv, "december"sv};
  const std::string lower = lower_case(word);
  for (std::size_t m = 0; m < kMonths.size() && word.size() >= 3; ++m) {
    if (kMonths[m].starts_with(lower)) return static_cast<int>(m) + 1;
  }
  return 0;
}

/// Seconds since midnight in UTC, from all of `at`.
std::optional<double> parse_time(Cursor at) {
  const std::string_view hours = at.take(is_digit);
  if (hours.empty() || hours.size() > 2 || !at.skip(":")) return {};
  const std::string_view minutes = at.take(is_digit);
  const std::optional<double> seconds =
      at.skip(":") ? parse_plain(at.take([](char c) { return is_digit(c) || c == '.'; }), '.') : 0;
  int hour = to_int(hours);
  if (minutes.size() != 2 || hour > 24 || to_int(minutes) > 59 || !seconds || *seconds >= 61) {
    return {};
  }
  at.skip_any(kSpaces);
  const std::string word = lower_case(at.take(is_letter));
  if (word == "am" || word == "pm") {
    hour = (hour % 12) + (word == "pm" ? 12 : 0);
  } else if (!word.empty() && word != "z" && word != "utc") {
    return {};
  }
  int zone = 0;
  if (const bool west = at.skip("-"); west || at.skip("+")) {
    std::string digits(at.take(is_digit));
    if (at.skip(":")) digits += at.take(is_digit);
    if (digits.size() != 2 && digits.size() != 4) return {};
    zone = ((to_int(digits.substr(0, 2)) * 60) + to_int(digits.substr(2))) * (west ? -1 : 1);
  }
  if (!at.rest.empty()) return {};
  return (((hour * 60) + to_int(minutes) - zone) * 60) + *seconds;
}

std::optional<double> parse_day(Cursor& at, DateOrder order) {
  std::array<std::string_view, 3> fields;
  std::array<std::string_view, 2> gaps;
  for (std::size_t k = 0; k < fields.size(); ++k) {
    if (k > 0) gaps[k - 1] = at.take([](char c) { return "-/., "sv.find(c) != std::string::npos; });
    fields[k] = at.take(is_digit);
    if (fields[k].size() > 4) return {};
    if (!fields[k].empty()) continue;
    fields[k] = at.take(is_letter);
    if (k == 2 || month_named(fields[k]) == 0) return {};
  }
  const int first_named = month_named(fields[0]);
  const int named = first_named + month_named(fields[1]);
  if (named == 0 &&
      (gaps[0] != gaps[1] || gaps[0].size() != 1 || gaps[0] == " " || gaps[0] == ",")) {
    return {};
  }

  auto [day, month, year] = fields;
  if (first_named == 0 && day.size() == 4) {
    std::swap(day, year);
  } else if (first_named != 0 || (named == 0 && order == DateOrder::kMonthFirst)) {
    std::swap(day, month);
  }
  if (day.size() > 2 || (named == 0 && month.size() > 2)) return {};
  const std::chrono::year_month_day date{std::chrono::year(to_int(year)),
                                         std::chrono::month(named != 0 ? named : to_int(month)),
                                         std::chrono::day(to_int(day))};
  if (!date.ok()) return {};
  if (year.size() == 4) return std::chrono::sys_days(date).time_since_epoch().count();
  const bool like_a_date = named != 0 || gaps[0] == "/" || (day.size() == 2 && month.size() == 2);
  return year.size() == 2 && like_a_date ? std::optional(kNaN) : std::nullopt;
}

}  // namespace

std::string_view trim(std::string_view cell) {
  for (std::size_t before = 0; before != cell.size();) {
    before = cell.size();
    for (const std::string_view space : kSpaces) {
      if (cell.starts_with(space)) cell.remove_prefix(space.size());
      if (cell.ends_with(space)) cell.remove_suffix(space.size());
    }
  }
  return cell;
}

std::optional<double> parse_number(std::string_view cell, char decimal) {
  if (const std::optional<double> plain = parse_plain(cell, decimal)) return plain;
  const std::array marks{
      decimal == '.' ? ","sv : "."sv, " "sv, "\u00a0"sv, "\u202f"sv, "'"sv, "\u2019"sv};
  Cursor at{cell};
  std::string digits = at.skip("-") || at.skip("\u2212") ? "-" : "";
  if (digits.empty()) at.skip("+");
  const std::string_view lead = at.take(is_digit);
  digits += lead;
  while (at.skip_any(marks)) {
    const std::string_view group = at.take(is_digit);
    if (group.size() != 3 || lead.empty() || lead.size() > 3 || lead[0] == '0') return {};
    digits += group;
  }
  return parse_plain(digits += at.rest, decimal);
}

bool is_decorated_number(std::string_view cell) {
  for (const std::string_view sign : {"%"sv, "$"sv, "\u20ac"sv, "\u00a3"sv, "\u00a5"sv}) {
    if (const std::size_t at = cell.find(sign); at != std::string_view::npos) {
      const std::string bare = std::string(cell).erase(at, sign.size());
      return parse_number(trim(bare), '.') || parse_number(trim(bare), ',');
    }
  }
  return false;
}

std::optional<double> parse_date(std::string_view cell, DateOrder order) {
  Cursor at{cell};
  if (const std::optional<double> seconds = parse_time(at)) return *seconds / kSecondsPerDay;
  const std::optional<double> day = parse_day(at, order);
  if (!day || at.rest.empty()) return day;
  if (!at.skip_any(std::array{"T"sv, ", "sv, " "sv})) return {};
  const std::optional<double> seconds = parse_time(at);
  if (!seconds) return {};
  return ((*day * kSecondsPerDay) + *seconds) / kSecondsPerDay;
}

std::string date_label(double days) {
  namespace chrono = std::chrono;
  const chrono::sys_time<chrono::milliseconds> moment(
      chrono::milliseconds(std::llround(days * kSecondsPerDay * 1000)));
  const chrono::sys_days midnight = chrono::floor<chrono::days>(moment);
  const chrono::year_month_day date(midnight);
  const chrono::hh_mm_ss time(moment - midnight);
  std::string label =
      compose("{:04}-{:02}-{:02}", int{date.year()}, unsigned{date.month()}, unsigned{date.day()});
  if (moment != midnight) {
    label += compose(" {:02}:{:02}:{:02}", time.hours().count(), time.minutes().count(),
                     time.seconds().count());
  }
  if (time.subseconds().count() != 0) label += compose(".{:03}", time.subseconds().count());
  return label;
}

}  // namespace expfam
