#pragma once

// The terms of a formula, by the rules of R (Chambers and Hastie 1992, "Statistical Models in S").

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "design/syntax.h"
#include "expfam/error.h"

namespace expfam {

struct Variable {
  Node node;
  std::string label;
};

/// The indices of the variables whose product it is, rising.
using Term = std::vector<std::size_t>;

struct Formula {
  Syntax syntax;
  /// The columns that "." stands for, if it occurs.
  std::vector<std::string> dot;
  Variable response;
  /// Those that some term uses, in the order of their first appearance.
  std::vector<Variable> variables;
  /// By degree, then in the order written.
  std::vector<Term> terms;
  /// What stands inside each offset().
  std::vector<Variable> offsets;
  /// What "-" took out altogether. It is not read, but its columns must exist.
  std::vector<Variable> removed;
  bool intercept = true;
  std::vector<Warning> warnings;
};

/// "." stands for those of `columns` that have a name and are not in the response.
Formula parse_formula(std::string text, std::span<const std::string> columns);

/// Calls `visit(name, parent)` for each name in `node`; `parent` is the call that it is an argument
/// of, or null.
template <class Visit>
void for_each_name(const Node& node, const Visit& visit, const Node* parent = nullptr) {
  if (node.kind == Node::Kind::kName) visit(node, parent);
  for (const Node& argument : node.arguments) for_each_name(argument, visit, &node);
}

}  // namespace expfam
