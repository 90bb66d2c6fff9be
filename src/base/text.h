#pragma once

// Users' words inside messages and tables.

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// Only the light part of fmt. Its formatting code is compiled once, in text.cc, and has no library
// in which its assertions could report.
#define FMT_ASSERT(condition, message) (void)0
#include <fmt/base.h>

#include "expfam/error.h"

namespace expfam {

std::string compose_erased(fmt::string_view format, fmt::format_args args);

/// fmt::format.
template <class... Args>
std::string compose(fmt::format_string<Args...> format, Args&&... args) {
  return compose_erased(format.get(), fmt::make_format_args(args...));
}

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw InputError(compose(format, std::forward<Args>(args)...));
}

/// `text` with control characters and invalid UTF-8 spelled out, so that a terminal only shows it.
/// Those in `allowed` stay as they are.
std::string printable(std::string_view text, std::string_view allowed = "");

/// `text` in single quotes, printable, and cut short if it is long.
std::string quote(std::string_view text);

/// The first few of `names`, quoted, with a count of the rest.
std::string list_of(std::span<const std::string> names);

/// A sentence on what `word` could have been: the nearest of `names`, or else a list of them.
std::string suggest(std::string_view word, std::span<const std::string> names);

/// Refuses a word that is not among the `known` ones; `what` is its kind, such as "method".
void check_choice(std::string_view what, const std::string& word,
                  const std::vector<std::string>& known);

/// That of an interval.
void check_level(double level);

/// "a, b, c".
std::string join(std::span<const std::string> words);

/// "1 row", "2 rows".
std::string count_of(std::size_t count, std::string_view noun);

/// A number as the name of a level.
std::string number_label(double value);

std::string lower_case(std::string_view text);

/// The number of terminal cells that `text` fills.
std::size_t display_width(std::string_view text);

}  // namespace expfam
