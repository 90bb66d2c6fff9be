#include "design/syntax.h"

#include <algorithm>
#include <array>
#include <utility>

#include <fast_float/fast_float.h>
#include <utf8.h>

#include "base/text.h"
#include "design/limits.h"

namespace expfam {
namespace {

using Kind = Node::Kind;

struct Operator {
  std::string_view symbol;
  int power;
  std::string_view meaning = symbol;
};

// R's precedence (see ?Syntax). Longer symbols stand before their prefixes.
constexpr int kNotPower = 4;
constexpr int kComparePower = 5;
constexpr int kSumPower = 6;
constexpr int kSignPower = 10;
constexpr int kPowerPower = 11;
constexpr auto kOperators = std::to_array<Operator>({{"~", 1},          {"||", 2, "|"},
                                                     {"|", 2},          {"&&", 3, "&"},
                                                     {"&", 3},          {"==", 5},
                                                     {"!=", 5},         {"<=", 5},
                                                     {">=", 5},         {"<", 5},
                                                     {">", 5},          {"+", kSumPower},
                                                     {"-", kSumPower},  {"**", kPowerPower, "^"},
                                                     {"*", 7},          {"/", 7},
                                                     {"%in%", 8},       {"%%", 8},
                                                     {"%/%", 8},        {":", 9},
                                                     {"^", kPowerPower}});

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool starts_name(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '.' || c == '_' ||
         static_cast<unsigned char>(c) >= 0x80;
}
bool continues_name(char c) { return starts_name(c) || is_digit(c); }
bool starts_number(std::string_view text) {
  return !text.empty() &&
         (is_digit(text[0]) || (text.size() > 1 && text[0] == '.' && is_digit(text[1])));
}

[[noreturn]] void fail_at(std::string_view source, std::size_t begin, std::size_t end,
                          std::string_view problem) {
  constexpr std::size_t kContext = 40;
  const auto boundary = [&](std::size_t at) {
    while (at < source.size() && (source[at] & 0xc0) == 0x80) ++at;
    return std::min(at, source.size());
  };
  end = boundary(std::min(end, begin + kContext));
  const std::size_t from = boundary(begin > kContext ? begin - kContext : 0);
  const std::size_t to = boundary(end + kContext);
  const std::string before = (from > 0 ? "..." : "") + printable(source.substr(from, begin - from));
  const std::string place = printable(source.substr(begin, end - begin));
  refuse("{}\n  {}{}{}{}\n  {}{}", problem, before, place, printable(source.substr(end, to - end)),
         to < source.size() ? "..." : "", std::string(display_width(before), ' '),
         std::string(std::max<std::size_t>(display_width(place), 1), '^'));
}

class Parser {
 public:
  explicit Parser(std::string_view source) : source_(source) {}

  Node parse() {
    Node root = expression(0, 0);
    if (at_ < source_.size()) unexpected();
    return root;
  }

 private:
  std::string_view rest() {
    at_ = std::min(source_.find_first_not_of(" \t\r\n", at_), source_.size());
    return source_.substr(at_);
  }

  bool skip(std::string_view symbol) {
    if (!rest().starts_with(symbol)) return false;
    at_ += symbol.size();
    return true;
  }

  [[noreturn]] void fail(std::string_view problem) const {
    fail_at(source_, at_, at_ + 1, problem);
  }

  [[noreturn]] void unexpected() {
    if (rest().empty()) fail("the text ends where a name or a number should follow");
    if (rest()[0] == '=') fail("a formula is response ~ terms, and a comparison is written ==");
    if (rest().starts_with("and ") || rest().starts_with("or ")) {
      fail("write & for and, and | for or");
    }
    if (continues_name(rest()[0])) {
      fail("an operator is missing here; a name with spaces or signs needs `backticks`");
    }
    fail(compose("{} was not expected here", quote(rest().substr(0, 1))));
  }

  static Node call(std::string_view function, std::size_t begin, Node argument) {
    Node node{
        .kind = Kind::kCall, .text = std::string(function), .begin = begin, .end = argument.end};
    node.arguments.push_back(std::move(argument));
    return node;
  }

  /// Operators that bind more tightly than `power`. `depth` is that of the tree above.
  Node expression(int power, std::size_t depth) {
    check_depth(depth);
    Node left = operand(depth);
    bool compared = false;
    while (true) {
      const std::string_view ahead = rest();
      const auto* found = std::ranges::find_if(
          kOperators, [&](const Operator& op) { return ahead.starts_with(op.symbol); });
      if (found == kOperators.end() || found->power <= power) return left;
      if (found->power == kComparePower && std::exchange(compared, true)) {
        fail("comparisons cannot be chained; write a < x & x < b");
      }
      const std::size_t place = at_;
      at_ += found->symbol.size();
      const bool sum = found->power == kSumPower;
      if (!(sum && left.is_call("+"))) {
        check_depth(++depth);
        const std::size_t begin = left.begin;
        left = call(sum ? "+" : found->meaning, begin, std::move(left));
      }
      Node right = expression(found->power - (found->power == kPowerPower ? 1 : 0), depth + 1);
      left.end = right.end;
      if (found->symbol == "-") right = call("-", place, std::move(right));
      left.arguments.push_back(std::move(right));
    }
  }

  void check_depth(std::size_t depth) const {
    if (depth > 2 * kMaxNesting) fail(compose("this nests more than {} deep", kMaxNesting));
  }

  Node operand(std::size_t depth) {
    const std::string_view ahead = rest();
    const std::size_t begin = at_;
    if (skip("+")) return expression(kSignPower, depth + 2);
    if (skip("-")) return call("-", begin, expression(kSignPower, depth + 2));
    if (skip("!")) return call("!", begin, expression(kNotPower, depth + 2));
    if (skip("~")) return call("~", begin, expression(1, depth + 2));
    if (skip("(")) return close(call("(", begin, expression(0, depth + 2)), begin);
    if (ahead.starts_with('"') || ahead.starts_with('\'')) return quoted(Kind::kString);
    if (ahead.starts_with('`')) return quoted(Kind::kName);
    if (starts_number(ahead)) return number();
    if (ahead.empty() || !starts_name(ahead[0])) unexpected();
    Node node = name();
    return skip("(") ? arguments(std::move(node), depth) : node;
  }

  Node close(Node node, std::size_t opening) {
    if (rest().empty()) fail_at(source_, opening, opening + 1, "this bracket is never closed");
    if (!skip(")")) unexpected();
    node.end = at_;
    return node;
  }

  Node arguments(Node node, std::size_t depth) {
    const std::size_t opening = at_ - 1;
    node.kind = Kind::kCall;
    if (rest().starts_with(')')) return close(std::move(node), opening);
    do {
      rest();
      const std::size_t start = at_;
      std::string keyword = name().text;
      if (keyword.empty() || rest().starts_with("==") || !skip("=")) {
        keyword.clear();
        at_ = start;
      }
      node.arguments.push_back(expression(1, depth + 2));
      node.arguments.back().keyword = std::move(keyword);
    } while (skip(","));
    return close(std::move(node), opening);
  }

  Node name() {
    const std::size_t begin = at_;
    while (at_ < source_.size() && continues_name(source_[at_])) ++at_;
    return {.text = std::string(source_.substr(begin, at_ - begin)), .begin = begin, .end = at_};
  }

  Node number() {
    constexpr std::string_view kDate = "0000-00-00";
    const auto alike = [](char c, char model) { return model == '0' ? is_digit(c) : c == model; };
    if (std::ranges::equal(source_.substr(at_, kDate.size()), kDate, alike)) {
      fail_at(source_, at_, at_ + kDate.size(), "put a date in quotes, or it is a subtraction");
    }
    Node node{.kind = Kind::kNumber, .begin = at_};
    const char* end = source_.data() + source_.size();
    at_ = fast_float::from_chars(source_.data() + at_, end, node.number).ptr - source_.data();
    node.end = at_;
    if (at_ < source_.size() && continues_name(source_[at_])) {
      fail_at(source_, node.begin, name().end, "a name that starts with a digit needs `backticks`");
    }
    return node;
  }

  Node quoted(Kind kind) {
    Node node{.kind = kind, .begin = at_};
    const char mark = source_[at_++];
    for (; at_ < source_.size() && source_[at_] != mark; ++at_) {
      const bool escape = source_[at_] == '\\' && at_ + 1 < source_.size() &&
                          (source_[at_ + 1] == mark || source_[at_ + 1] == '\\');
      at_ += escape ? 1 : 0;
      node.text += source_[at_];
    }
    if (at_ == source_.size()) {
      fail_at(source_, node.begin, node.begin + 1, "this quote is never closed");
    }
    node.end = ++at_;
    return node;
  }

  std::string_view source_;
  std::size_t at_ = 0;
};

std::string in_quotes(std::string_view text, char mark) {
  std::string result(1, mark);
  for (const char c : text) {
    if (c == mark || c == '\\') result += '\\';
    result += c;
  }
  return result + mark;
}

}  // namespace

Syntax::Syntax(std::string source) : source_(std::move(source)) {
  if (source_.size() > kMaxFormulaBytes) {
    refuse("the formula has {} bytes; the limit is {}", source_.size(), kMaxFormulaBytes);
  }
  if (!utf8::is_valid(source_)) refuse("the formula {} is not UTF-8 text", quote(source_));
  root_ = Parser(source_).parse();
}

std::string Syntax::spelling(const Node& node) const {
  return source_.substr(node.begin, node.end - node.begin);
}

void Syntax::fail(const Node& node, std::string_view problem) const {
  fail_at(source_, node.begin, node.end, problem);
}

std::string canonical(const Node& node) {
  if (node.kind == Kind::kNumber) return compose("{}", node.number);
  if (node.kind == Kind::kString) return in_quotes(node.text, '"');
  if (node.kind == Kind::kName) return formula_name(node.text);
  std::string result = formula_name(node.text) + "(";
  for (const Node& argument : node.arguments) {
    if (&argument != node.arguments.data()) result += ", ";
    result += (argument.keyword.empty() ? "" : argument.keyword + "=") + canonical(argument);
  }
  return result + ")";
}

std::string formula_name(std::string_view name) {
  const bool plain = !name.empty() && name != "." && !starts_number(name) &&
                     std::ranges::all_of(name, continues_name);
  return plain ? std::string(name) : in_quotes(name, '`');
}

}  // namespace expfam
