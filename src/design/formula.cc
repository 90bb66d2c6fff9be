#include "design/formula.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <map>
#include <set>

#include "base/text.h"
#include "design/limits.h"

namespace expfam {
namespace {

using Kind = Node::Kind;

/// Distinct terms, in the order in which they were added.
class Terms {
 public:
  void add(Term term) {
    if (seen_.insert(term).second) list_.push_back(std::move(term));
  }
  void add(const Terms& terms) {
    for (const Term& term : terms.list_) add(term);
  }
  void remove(const Terms& terms) {
    for (const Term& term : terms.list_) seen_.erase(term);
    std::erase_if(list_, [&](const Term& term) { return terms.seen_.contains(term); });
  }
  [[nodiscard]] const std::vector<Term>& list() const { return list_; }

 private:
  std::vector<Term> list_;
  std::set<Term> seen_;
};

Term product(const Term& a, const Term& b) {
  Term result;
  std::ranges::set_union(a, b, std::back_inserter(result));
  return result;
}

/// The one term that has all their variables.
Terms joined(const Terms& terms) {
  Term all;
  for (const Term& term : terms.list()) all = product(all, term);
  Terms result;
  result.add(all);
  return result;
}

bool is_comparison(const Node& node) {
  return std::ranges::any_of(std::array{"==", "!=", "<", ">", "<=", ">=", "&", "!"},
                             [&](const char* symbol) { return node.is_call(symbol); });
}

class Expander {
 public:
  Expander(Formula& formula, std::span<const std::string> columns)
      : formula_(formula), syntax_(formula.syntax), columns_(columns) {}

  void run(const Node& right) {
    const auto is_sum = [](const Node& node) { return node.is_call("+"); };
    if (is_comparison(right) && std::ranges::any_of(right.arguments, is_sum)) {
      syntax_.fail(right, "this comparison takes in the whole sum; put what you mean inside I()");
    }
    std::vector<Term> terms = expand(right, true).list();
    std::ranges::stable_sort(terms, {}, &Term::size);
    keep_used(terms);
  }

 private:
  /// `adding` is false under a minus sign, where 1 and 0 mean their opposites.
  Terms expand(const Node& node, bool adding) {
    const std::vector<Node>& parts = node.arguments;
    if (node.kind == Kind::kNumber) return set_intercept(node, adding);
    if (node.kind == Kind::kString) {
      syntax_.fail(node, "a term cannot be a string; put an awkward name in `backticks`");
    }
    if (node.kind == Kind::kName && syntax_.spelling(node) == ".") return dot(node);
    if (node.is_call("(")) return expand(parts[0], adding);
    if (node.is_call("+")) return sum(node, parts, adding);
    if (node.is_call("-")) return sum(node, {&node, 1}, adding);
    if (node.is_call("^")) return power(node, adding);
    if (node.is_call("~")) syntax_.fail(node, "a formula has only one ~");
    if (node.is_call("|")) {
      syntax_.fail(node,
                   "there are no random or absorbed effects: write + g for a factor of any "
                   "size, or I(a | b) for a logical or");
    }
    if (node.is_call(":") || node.is_call("*") || node.is_call("/") || node.is_call("%in%")) {
      return cross(node, adding);
    }
    Terms single;
    single.add({index_of(node, syntax_.spelling(node))});
    return single;
  }

  Terms set_intercept(const Node& node, bool adding) {
    if (node.number != 0 && node.number != 1) {
      syntax_.fail(node, "among terms, a number is 0 or 1; put arithmetic inside I()");
    }
    formula_.intercept = (node.number == 1) == adding;
    return {};
  }

  Terms dot(const Node& node) {
    std::set<std::string> response;
    for_each_name(formula_.response.node,
                  [&](const Node& name, auto) { response.insert(name.text); });
    formula_.dot.clear();
    Terms terms;
    for (const std::string& column : columns_) {
      if (column.empty() || response.contains(column)) continue;
      formula_.dot.push_back(column);
      terms.add(
          {index_of({.text = column, .begin = node.begin, .end = node.end}, formula_name(column))});
    }
    return terms;
  }

  Terms sum(const Node& node, std::span<const Node> parts, bool adding) {
    Terms terms;
    for (const Node& part : parts) {
      if (part.is_call("-")) {
        terms.remove(expand(part.arguments[0], !adding));
      } else {
        terms.add(expand(part, adding));
      }
      check_size(node, terms.list().size(), kMaxTerms);
    }
    return terms;
  }

  Terms cross(const Node& node, bool adding) {
    const Terms left = expand(node.arguments[0], adding);
    const Terms right = expand(node.arguments[1], adding);
    if (left.list().empty() || right.list().empty()) {
      syntax_.fail(node,
                   compose("{} needs terms on both sides; put arithmetic inside I()", node.text));
    }
    Terms terms;
    if (node.is_call("*") || node.is_call("/")) terms.add(left);
    if (node.is_call("*")) terms.add(right);
    terms.add(products(node, node.is_call("/") ? joined(left) : left,
                       node.is_call("%in%") ? joined(right) : right));
    return terms;
  }

  Terms power(const Node& node, bool adding) {
    const Node& exponent = node.arguments[1];
    if (exponent.kind != Kind::kNumber || exponent.number < 1 ||
        exponent.number != std::floor(exponent.number)) {
      syntax_.fail(exponent,
                   "among terms, ^ crosses them a whole number of times; put a power inside I()");
    }
    const Terms base = expand(node.arguments[0], adding);
    if (base.list().size() == 1 && exponent.number > 1) {
      const std::string text = printable(syntax_.spelling(node));
      formula_.warnings.push_back(
          {"formula", compose("{0} crosses a term with itself, which adds nothing; the power "
                              "is I({0})",
                              text)});
    }
    Terms terms = base;
    for (std::size_t degree = 1; degree < base.list().size() && double(degree) < exponent.number;
         ++degree) {
      terms = products(node, base, terms);
    }
    return terms;
  }

  [[nodiscard]] Terms products(const Node& node, const Terms& left, const Terms& right) const {
    check_size(node, left.list().size() * right.list().size(), 100 * kMaxTerms);
    Terms terms;
    for (const Term& a : left.list()) {
      for (const Term& b : right.list()) terms.add(product(a, b));
      check_size(node, terms.list().size(), kMaxTerms);
    }
    return terms;
  }

  void check_size(const Node& node, std::size_t size, std::size_t limit) const {
    if (size > limit) {
      syntax_.fail(node, compose("this expands past the limit of {} terms", kMaxTerms));
    }
  }

  std::size_t index_of(const Node& node, std::string label) {
    const auto [found, added] = indices_.try_emplace(canonical(node), all_.size());
    if (added) all_.push_back({node, std::move(label)});
    return found->second;
  }

  /// Takes the offsets and the response out of the terms, and numbers the variables that are left.
  void keep_used(std::vector<Term>& terms) {
    const std::string response = canonical(formula_.response.node);
    std::vector<std::size_t> used;
    for (Term& term : terms) {
      const Variable& first = all_[term[0]];
      if (term.size() == 1 && first.node.is_call("offset")) {
        add_offset(first);
      } else if (term.size() == 1 && canonical(first.node) == response) {
        formula_.warnings.push_back(
            {"formula",
             compose("the response {} is left out of the predictors", quote(first.label))});
      } else {
        used.insert(used.end(), term.begin(), term.end());
        formula_.terms.push_back(std::move(term));
      }
    }
    std::ranges::sort(used);
    std::vector<std::size_t> new_index(all_.size());
    for (std::size_t k = 0; k < all_.size(); ++k) {
      const bool is_used = std::ranges::binary_search(used, k);
      if (is_used && all_[k].node.is_call("offset")) {
        syntax_.fail(all_[k].node, "an offset cannot be part of an interaction");
      }
      new_index[k] = formula_.variables.size();
      (is_used ? formula_.variables : formula_.removed).push_back(std::move(all_[k]));
    }
    for (Term& term : formula_.terms) {
      for (std::size_t& index : term) index = new_index[index];
    }
  }

  void add_offset(const Variable& variable) {
    if (variable.node.arguments.size() != 1) {
      syntax_.fail(variable.node, "offset() takes one argument");
    }
    formula_.offsets.push_back({variable.node.arguments[0], variable.label});
  }

  Formula& formula_;
  const Syntax& syntax_;
  std::span<const std::string> columns_;
  std::vector<Variable> all_;
  std::map<std::string, std::size_t> indices_;
};

}  // namespace

Formula parse_formula(std::string text, std::span<const std::string> columns) {
  Formula formula{Syntax(std::move(text))};
  const Node& root = formula.syntax.root();
  if (!root.is_call("~") || root.arguments.size() != 2 || root.arguments[0].is_call("~")) {
    formula.syntax.fail(root, "a formula is response ~ terms, such as y ~ x + g");
  }
  formula.response = {root.arguments[0], formula.syntax.spelling(root.arguments[0])};
  Expander(formula, columns).run(root.arguments[1]);
  return formula;
}

}  // namespace expfam
