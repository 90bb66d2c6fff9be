#include "distribution/spec.h"

#include <cctype>

#include <fast_float/fast_float.h>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "distribution/arrays.h"

namespace expfam {
namespace {

constexpr int kDeepest = 8;

class Reader {
 public:
  Reader(std::string_view text, std::string_view name) : text_(text), name_(name) {}

  bool take(char mark) {
    skip_spaces();
    const bool found = at_ < text_.size() && text_[at_] == mark;
    at_ += found ? 1 : 0;
    return found;
  }
  bool at_end() {
    skip_spaces();
    return at_ == text_.size();
  }
  void finish() {
    if (!at_end()) fail("the end");
  }

  std::string word() {
    skip_spaces();
    const std::size_t first = at_;
    while (at_ < text_.size() &&
           (std::isalpha(static_cast<unsigned char>(text_[at_])) != 0 || text_[at_] == '_'))
      ++at_;
    return std::string(text_.substr(first, at_ - first));
  }

  /// Empty unless a word and "=" follow.
  std::string key() {
    const std::size_t before = at_;
    std::string name = word();
    if (!name.empty() && take('=')) return name;
    at_ = before;
    return {};
  }

  double number() {
    const bool quoted = take('"');
    if (take('+') && take('-')) fail("a number");
    double value = 0;
    const auto [end, error] =
        fast_float::from_chars(text_.data() + at_, text_.data() + text_.size(), value);
    if (error == std::errc::result_out_of_range) fail("a number within the range of doubles");
    if (error != std::errc() || std::isnan(value)) fail("a number");
    at_ = end - text_.data();
    if (quoted && !take('"')) fail("a closing quote");
    return value;
  }

  Json value(int depth = 0) {
    if (!take('[')) return describe(number());
    if (depth == kDeepest) refuse("{} nests more than {} deep", name_, kDeepest);
    Json list = Json::array();
    each_item(']', [&] { list.push_back(value(depth + 1)); });
    return list;
  }

  /// Up to the closing mark; or up to the end, if that is 0.
  template <class Read>
  void each_item(char closing, const Read& read) {
    const auto closed = [&] { return closing == 0 ? at_end() : take(closing); };
    while (!closed()) {
      read();
      if (take(',')) continue;
      if (!closed()) fail(closing == 0 ? "a comma" : compose("a comma or '{}'", closing));
      return;
    }
  }

  [[noreturn]] void fail(std::string_view expected) {
    refuse("cannot read {} {}: expected {} {}", name_, quote(text_), expected,
           at_end() ? "at its end" : "at " + quote(text_.substr(at_)));
  }

 private:
  void skip_spaces() { at_ = std::min(text_.size(), text_.find_first_not_of(" \t\r\n", at_)); }

  std::string_view text_;
  std::string_view name_;
  std::size_t at_ = 0;
};

}  // namespace

Spec parse_spec(std::string_view text) {
  Reader reader(text, "the distribution");
  Spec spec{reader.word(), {}};
  if (spec.name.empty()) reader.fail("a family's name, as in gamma(2, 3),");
  if (reader.take('(')) {
    reader.each_item(')', [&] {
      std::string key = reader.key();
      const std::string label =
          key.empty() ? compose("argument {}", spec.arguments.size() + 1) : key;
      spec.arguments.push_back({std::move(key), read_array(reader.value(), label)});
    });
  }
  reader.finish();
  return spec;
}

Json parse_lists(std::string_view text, std::string_view name) {
  Reader reader(text, name);
  Json list = Json::array();
  reader.each_item(0, [&] { list.push_back(reader.value()); });
  if (list.empty()) reader.fail("a list of numbers");
  return list.size() == 1 && list[0].is_array() ? list[0] : list;
}

std::vector<std::pair<double, double>> parse_pairs(std::string_view text, std::string_view name) {
  Reader reader(text, name);
  std::vector<std::pair<double, double>> pairs;
  reader.each_item(reader.take('{') ? '}' : 0, [&] {
    const double key = reader.number();
    if (!reader.take(':') && !reader.take('=')) reader.fail("a colon");
    pairs.emplace_back(key, reader.number());
  });
  reader.finish();
  return pairs;
}

}  // namespace expfam
