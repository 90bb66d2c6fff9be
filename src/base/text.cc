#define FMT_HEADER_ONLY
#include "base/text.h"

#include <algorithm>
#include <clocale>
#include <cmath>
#include <cwchar>
#include <iterator>
#include <numeric>
#include <vector>

#include <fmt/format.h>
#include <utf8.h>

namespace expfam {
namespace {

/// Edits between two words, where swapping neighbours is one edit (optimal string alignment).
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> older(b.size() + 1);
  std::vector<std::size_t> old(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    older.swap(old);
    old.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

/// C0 and C1 controls, and the marks that reorder the text around them.
bool is_control(char32_t c) {
  return c < 0x20 || (c >= 0x7f && c <= 0x9f) || (c >= 0x202a && c <= 0x202e) ||
         (c >= 0x2066 && c <= 0x2069);
}

constexpr std::size_t kLongestShown = 80;

}  // namespace

std::string compose_erased(fmt::string_view format, fmt::format_args args) {
  return fmt::vformat(format, args);
}

std::string printable(std::string_view text, std::string_view allowed) {
  const std::string valid = utf8::replace_invalid(text);
  std::string result;
  for (auto at = valid.begin(); at != valid.end();) {
    const char32_t c = utf8::unchecked::next(at);
    if (!is_control(c) || (c < 0x80 && allowed.find(static_cast<char>(c)) != std::string::npos)) {
      utf8::unchecked::append(c, std::back_inserter(result));
    } else if (c == '\n' || c == '\t') {
      result += c == '\n' ? "\\n" : "\\t";
    } else {
      result += compose("\\u{:04x}", unsigned{c});
    }
  }
  return result;
}

std::string quote(std::string_view text) {
  return compose("'{}{}'", printable(text.substr(0, kLongestShown)),
                 text.size() > kLongestShown ? "..." : "");
}

std::string list_of(std::span<const std::string> names) {
  constexpr std::size_t kShown = 12;
  std::string result;
  for (const std::string& name : names.first(std::min(kShown, names.size()))) {
    result += (result.empty() ? "" : ", ") + quote(name);
  }
  if (names.size() > kShown) result += compose(" and {} more", names.size() - kShown);
  return result;
}

std::string suggest(std::string_view word, std::span<const std::string> names) {
  const std::string typed = lower_case(word.substr(0, kLongestShown));
  const std::string* nearest = nullptr;
  std::size_t least = (typed.size() / 3) + 2;  // further than this is another word, not a slip
  for (const std::string& name : names) {
    const std::string candidate = lower_case(std::string_view(name).substr(0, kLongestShown));
    std::size_t distance = edit_distance(typed, candidate);
    if (distance >= std::max(typed.size(), candidate.size())) continue;
    if (typed.size() >= 3 && candidate.starts_with(typed)) distance = std::min(distance, 2UL);
    if (distance < least) {
      least = distance;
      nearest = &name;
    }
  }
  if (nearest != nullptr) return compose("Did you mean {}?", quote(*nearest));
  return names.empty() ? "There are none." : compose("Choose from {}.", list_of(names));
}

void check_level(double level) {
  if (!(level > 0 && level < 1)) refuse("level must be between 0 and 1, not {}", level);
}

void check_choice(std::string_view what, const std::string& word,
                  const std::vector<std::string>& known) {
  if (std::ranges::count(known, word) == 0)
    refuse("there is no {} {}. {}", what, quote(word), suggest(word, known));
}

std::string join(std::span<const std::string> words) {
  std::string text;
  for (const std::string& word : words) text += (text.empty() ? "" : ", ") + word;
  return text;
}

std::string count_of(std::size_t count, std::string_view noun) {
  return compose("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string number_label(double value) {
  if (value == 0) return "0";
  const std::string rounded = compose("{:.15g}", value);  // as R: 0.1 + 0.2 is the level 0.3
  return std::abs(value) < 1e15 ? rounded : compose("{}", value);
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return result;
}

std::size_t display_width(std::string_view text) {
  static const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t before = uselocale(unicode);
  std::size_t width = 0;
  for (const char32_t point : utf8::utf8to32(text)) width += std::abs(wcwidth(wchar_t(point)));
  uselocale(before);
  return width;
}

}  // namespace expfam
