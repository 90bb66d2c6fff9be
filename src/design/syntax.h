#pragma once

// R's expression syntax, which formulas and row filters share.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace expfam {

struct Node {
  enum class Kind : std::uint8_t { kNumber, kString, kName, kCall };

  Kind kind = Kind::kName;
  /// The string, the name, or the called function. Operators are calls, and so are brackets: "(".
  /// A sum is one call of "+", whose subtracted parts are calls of "-" with one argument.
  std::string text;
  double number = 0;
  std::vector<Node> arguments;
  /// The name under which this node is passed as an argument, if any.
  std::string keyword;
  /// Its bytes in the source.
  std::size_t begin = 0;
  std::size_t end = 0;

  [[nodiscard]] bool is_call(std::string_view function) const {
    return kind == Kind::kCall && text == function;
  }
};

/// Text and its tree.
class Syntax {
 public:
  Syntax() = default;
  explicit Syntax(std::string source);

  [[nodiscard]] const std::string& source() const { return source_; }
  [[nodiscard]] const Node& root() const { return root_; }
  /// The node as the user spelled it.
  [[nodiscard]] std::string spelling(const Node& node) const;
  /// Throws `problem`, with the source below it and the node underlined.
  [[noreturn]] void fail(const Node& node, std::string_view problem) const;

 private:
  std::string source_;
  Node root_;
};

/// A spelling that is the same for equal trees.
std::string canonical(const Node& node);

/// A column's name as a formula must write it: in backticks if it is awkward.
std::string formula_name(std::string_view name);

}  // namespace expfam
