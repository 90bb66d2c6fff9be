#include "design/evaluate.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>

#include "base/constants.h"
#include "base/text.h"
#include "table/column.h"

namespace expfam {
namespace {

const Functions& functions() {
  static const Functions all = [] {
    Functions merged = arithmetic_functions();
    merged.merge(factor_functions());
    merged.merge(basis_functions());
    return merged;
  }();
  return all;
}

Value constant(ColumnKind kind, double value, std::vector<std::string> levels = {}) {
  return {{"", kind, std::vector{value}, std::move(levels)}, {}, true};
}

std::optional<Value> named_constant(const std::string& name) {
  const auto boolean = [](double code) {
    return constant(ColumnKind::kBoolean, code, boolean_levels());
  };
  if (name == "T" || lower_case(name) == "true") return boolean(1);
  if (name == "F" || lower_case(name) == "false") return boolean(0);
  if (name == "NA") return boolean(kMissingCode);
  if (name == "Inf") return constant(ColumnKind::kNumber, kInfinity);
  if (name == "pi") return constant(ColumnKind::kNumber, std::numbers::pi);
  return {};
}

Value evaluate_node(const Node& node, const Syntax& syntax, Scope& scope) {
  if (node.kind == Node::Kind::kNumber) return constant(ColumnKind::kNumber, node.number);
  if (node.kind == Node::Kind::kString) return constant(ColumnKind::kText, 0, {node.text});
  if (node.kind == Node::Kind::kName) {
    if (const auto found = scope.columns.find(node.text); found != scope.columns.end()) {
      return {found->second};
    }
    if (std::optional<Value> value = named_constant(node.text)) return std::move(*value);
    syntax.fail(node, compose("there is no column {}", quote(node.text)));
  }
  const auto found = functions().find(node.text);
  if (found == functions().end()) {
    std::vector<std::string> names{"offset"};
    for (const auto& [name, function] : functions()) {
      if (name[0] >= 'A' && name[0] <= 'z' && name != "^") names.push_back(name);
    }
    syntax.fail(node, node.text == "offset" || node.text == "~"
                          ? compose("{} cannot stand inside a function", quote(node.text))
                          : compose("there is no function {}. {}", quote(node.text),
                                    suggest(node.text, names)));
  }
  Call call(node, syntax, scope);
  return found->second(call);
}

Numbers repeated(const Numbers& one, std::size_t rows) {
  const auto value = std::make_shared<double>(one[0]);
  return {value.get(), rows, 0, value};
}

}  // namespace

Value Value::matrix(std::vector<Numbers> columns) {
  return {{"", ColumnKind::kNumber, columns[0]}, {columns.begin() + 1, columns.end()}};
}

Value evaluate(const Node& node, const Syntax& syntax, Scope& scope) {
  Value value = evaluate_node(node, syntax, scope);
  if (!value.constant) return value;
  if (value.values.size() != 1) syntax.fail(node, "this is a list of constants, not a column");
  value.values = repeated(value.values, scope.rows);
  value.constant = false;
  return value;
}

bool is_constant_name(const std::string& name) { return named_constant(name).has_value(); }

bool takes_labels(const Node& call) {
  return call.is_call("factor") || call.is_call("C") || call.is_call("as.factor") ||
         call.is_call("relevel") || call.is_call("addNA");
}

std::string Call::label() const { return quote(syntax_.spelling(node_)); }

void Call::bind(std::initializer_list<std::string> parameters, std::size_t required) {
  const std::span<const std::string> names(parameters);
  bound_.assign(names.size(), nullptr);
  for (const Node& argument : node_.arguments) {
    if (argument.keyword.empty()) continue;
    const std::size_t k = std::ranges::find(names, argument.keyword) - names.begin();
    if (k == names.size()) {
      syntax_.fail(argument, compose("{}() has no argument {}. {}", node_.text,
                                     quote(argument.keyword), suggest(argument.keyword, names)));
    }
    if (has(k)) syntax_.fail(argument, compose("{} is given twice", quote(names[k])));
    bound_[k] = &argument;
  }
  for (const Node& argument : node_.arguments) {
    if (!argument.keyword.empty()) continue;
    const auto free = std::ranges::find(bound_, nullptr);
    if (free == bound_.end()) {
      syntax_.fail(argument, compose("{}() takes only {}", node_.text, list_of(names)));
    }
    *free = &argument;
  }
  for (std::size_t k = 0; k < required; ++k) {
    if (!has(k)) fail(compose("{}() needs the argument {}", node_.text, quote(names[k])));
  }
}

void Call::bind_all() {
  if (node_.arguments.empty()) fail(compose("{}() needs arguments", node_.text));
  for (const Node& argument : node_.arguments) {
    if (!argument.keyword.empty() && !node_.is_call("cbind")) {
      syntax_.fail(argument, compose("{}() takes no named arguments", node_.text));
    }
    bound_.push_back(&argument);
  }
}

Value Call::value(std::size_t parameter) const {
  return evaluate_node(*bound_[parameter], syntax_, scope_);
}

Value Call::numbers(std::size_t parameter) const {
  const Node& node = *bound_[parameter];
  Value result = value(parameter);
  if (result.kind == ColumnKind::kText) {
    syntax_.fail(node, compose("{} is text, such as {}, where a number is needed",
                               quote(syntax_.spelling(node)),
                               quote(result.levels.empty() ? "" : result.levels[0])));
  }
  if (result.width() > 1 || (result.constant && result.values.size() != 1)) {
    syntax_.fail(node, "this has several values for each row, where one is needed");
  }
  return {conform(result, Reading::kNumber), {}, result.constant};
}

Numbers Call::column(std::size_t parameter) const {
  const Value result = numbers(parameter);
  return result.constant ? repeated(result.values, scope_.rows) : result.values;
}

std::vector<double> Call::constants(std::size_t parameter) const {
  const Value given = value(parameter);
  std::vector<double> result(given.constant && given.kind != ColumnKind::kText ? given.values.size()
                                                                               : 0);
  if (!result.empty()) {
    conform(given, Reading::kNumber).values.copy(0, result.size(), result.data());
  }
  if (result.empty() || std::ranges::any_of(result, [](double x) { return std::isnan(x); })) {
    syntax_.fail(*bound_[parameter], "this must be a number, or a list such as c(1, 2, 5)");
  }
  return result;
}

bool Call::flag(std::size_t parameter, bool otherwise) const {
  return has(parameter) ? whole(parameter, 0, 1) == 1 : otherwise;
}

std::size_t Call::whole(std::size_t parameter, std::size_t least, std::size_t most) const {
  const std::vector<double> given = constants(parameter);
  const double x = given[0];
  if (given.size() != 1 || x != std::floor(x) || x < double(least) || x > double(most)) {
    syntax_.fail(*bound_[parameter],
                 most == 1 ? "this must be TRUE or FALSE"
                           : compose("this must be a whole number from {} to {}", least, most));
  }
  return static_cast<std::size_t>(x);
}

const std::vector<double>& Call::learnt(const std::function<std::vector<double>()>& learn) const {
  const std::string key = canonical(node_);
  if (scope_.training && !scope_.constants.contains(key)) scope_.constants[key] = learn();
  const auto found = scope_.constants.find(key);
  if (found == scope_.constants.end() || found->second.size() < 2) {
    fail("the saved model is damaged: it lacks the constants of this term");
  }
  return found->second;
}

}  // namespace expfam
