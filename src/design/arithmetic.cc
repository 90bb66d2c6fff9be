// Operators, and the functions that work row by row.

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>

#include "base/buffer.h"
#include "base/text.h"
#include "design/evaluate.h"
#include "table/column.h"
#include "table/spelling.h"

namespace expfam {
namespace {

/// `formula` of each row's operands, which are number columns or single constants.
template <class Out, class Formula, class... Operands>
Value map_rows(const Call& call, Formula formula, const Operands&... operands) {
  const bool constant = (operands.constant && ...);
  Buffer<Out> result(constant ? 1 : call.scope().rows);
  for_each_block(call.scope().control, result.size(), [&](std::size_t first, std::size_t count) {
    const auto read = [&](const Value& operand) {
      std::array<double, kBlockRows> block;
      if (operand.constant) {
        std::fill_n(block.begin(), count, operand.values[0]);
      } else {
        operand.values.copy(first, count, block.data());
      }
      return block;
    };
    [&](const auto&... blocks) {
      for (std::size_t i = 0; i < count; ++i) result[first + i] = formula(blocks[i]...);
    }(read(operands)...);
  });
  return {{"", ColumnKind::kNumber, std::move(result)}, {}, constant};
}

template <class Formula, class... Operands>
Value compute(const Call& call, Formula formula, const Operands&... operands) {
  // Clang would put sqrt's own NaN in place of one that it could see to be a NaN.
  const volatile std::uint64_t bits = kUndefinedBits;
  const auto checked = [formula,
                        undefined = std::bit_cast<double>(std::uint64_t{bits})](auto... x) {
    const double result = formula(x...);
    const bool made_nan = std::isnan(result) && !(std::isnan(x) || ...);
    return made_nan ? undefined : result;
  };
  return map_rows<double>(call, checked, operands...);
}

/// `formula` returns 1, 0 or `kMissingCode`.
template <class Formula, class... Operands>
Value decide(const Call& call, Formula formula, const Operands&... operands) {
  const auto narrow = [=](auto... x) { return static_cast<std::int8_t>(formula(x...)); };
  Value result = map_rows<std::int8_t>(call, narrow, operands...);
  result.kind = ColumnKind::kBoolean;
  result.levels = boolean_levels();
  return result;
}

template <auto kFormula>
Value unary(Call& call) {
  call.bind({"x"}, 1);
  return compute(call, kFormula, call.numbers(0));
}

template <auto kFormula>
Value fold(Call& call) {
  call.bind_all();
  Value result = call.numbers(0);
  for (std::size_t k = 1; k < call.size(); ++k) {
    result = compute(call, kFormula, result, call.numbers(k));
  }
  return result;
}

Value same(Call& call) {
  call.bind({"x"}, 1);
  return call.value(0);
}

Value logarithm(Call& call) {
  call.bind({"x", "base"}, 1);
  if (!call.has(1)) return compute(call, [](double x) { return std::log(x); }, call.numbers(0));
  return compute(
      call,
      [](double x, double base) {
        return base == 10 ? std::log10(x)
                          : std::log2(x) / std::log2(base);  // exact at powers of 10 and of 2
      },
      call.numbers(0), call.numbers(1));
}

Value rounded(Call& call) {
  call.bind({"x", "digits"}, 1);
  const double scale = call.has(1) ? std::pow(10.0, call.constants(1)[0]) : 1;
  return compute(
      call, [=](double x) { return std::nearbyint(x * scale) / scale; }, call.numbers(0));
}

Value as_numeric(Call& call) {
  call.bind({"x"}, 1);
  Value value = call.value(0);
  static_cast<Column&>(value) = conform(value, Reading::kNumber);
  value.dated = false;
  return value;
}

Value sequence(Call& call) {
  constexpr std::size_t kLongest = 100'000;
  call.bind_all();
  const std::size_t first = call.whole(0, 0, kLongest);
  std::vector<double> values(call.whole(1, first, kLongest) - first + 1);
  std::iota(values.begin(), values.end(), first);
  return {{.values = std::move(values)}, {}, true};
}

double power(double x, double exponent) {
  if (std::isnan(x) || std::isnan(exponent)) return x + exponent;
  return exponent == 2 ? x * x : std::pow(x, exponent);
}

/// Values of any kinds as numbers that compare as they do: text by its rank among `levels`.
struct Comparable {
  std::vector<Value> values;
  std::vector<std::string> levels;
};

/// `by_size` is for an order, in which a string that spells a date is that date.
Comparable comparable(const Call& call, std::vector<Value> values, bool by_size = false) {
  const auto any = [&](auto test) { return std::ranges::any_of(values, test); };
  const auto is_number = [=](const Value& v) {
    return v.kind == ColumnKind::kNumber ||
           (by_size && v.constant && parse_date(v.levels[0], DateOrder::kDayFirst));
  };
  // Beside a column, one number makes numbers of all: the text 07 is less than 10.
  const bool as_text = any([](const Value& v) { return v.kind == ColumnKind::kText; }) &&
                       !(any(is_number) && any([](const Value& v) { return !v.constant; }));
  const bool dated = any([](const Value& v) { return v.dated; });
  const bool boolean =
      any([](const Value& v) { return v.kind == ColumnKind::kBoolean && !v.constant; });
  Comparable result;
  for (Value& value : values) {
    if (value.width() > 1) call.fail("this needs one value for each row");
    for (std::string& literal :
         std::span(value.levels)
             .first(value.constant && value.kind == ColumnKind::kText ? value.levels.size() : 0)) {
      if (boolean) literal = lower_case(literal);
      if (!as_text && !parse_date(literal, DateOrder::kDayFirst) &&
          (dated || !parse_number(literal, '.'))) {
        call.fail(compose(
            "{} is not {}", quote(literal),
            dated ? "a date such as 2024-12-31" : "a number, but is compared with numbers"));
      }
    }
    if (value.name.empty()) value.name = call.node().text;
    static_cast<Column&>(value) = conform(value, as_text ? Reading::kText : Reading::kNumber);
    result.levels.insert(result.levels.end(), value.levels.begin(), value.levels.end());
  }
  std::ranges::sort(result.levels);
  result.levels.erase(std::ranges::unique(result.levels).begin(), result.levels.end());
  for (Value& value : values) {
    std::vector<double> ranks;
    for (const std::string& level : value.levels) {
      ranks.push_back(
          double(std::ranges::lower_bound(result.levels, level) - result.levels.begin()));
    }
    if (as_text) value.values = decode(value.values, ranks);
  }
  result.values = std::move(values);
  return result;
}

/// A literal that matches no level is more often a slip than a wish.
void check_literals(const Call& call, const Value& column, const Value& literals) {
  if (!call.scope().training || column.constant || !literals.constant ||
      column.kind == ColumnKind::kNumber || literals.kind != ColumnKind::kText) {
    return;
  }
  for (const std::string& literal : literals.levels) {
    if (std::ranges::count(column.levels, column.kind == ColumnKind::kBoolean ? lower_case(literal)
                                                                              : literal) > 0) {
      continue;
    }
    call.scope().warnings.push_back(
        {"unmatched_level", compose("in {}, no row has {}. {}", call.label(), quote(literal),
                                    suggest(literal, column.levels))});
  }
}

void check_single(const Call& call, std::span<const Value> values) {
  if (std::ranges::any_of(values,
                          [](const Value& v) { return v.constant && v.values.size() != 1; })) {
    call.fail("this needs one value for each row; to match a list, use %in%");
  }
}

template <class Compare>
Value compare(Call& call) {
  call.bind_all();
  std::vector sides{call.value(0), call.value(1)};
  check_single(call, sides);
  const bool by_size = !call.node().is_call("==") && !call.node().is_call("!=");
  for (std::size_t k = 0; k < 2 && !by_size; ++k) check_literals(call, sides[k], sides[1 - k]);
  const bool ordered = sides[0].ordered || sides[1].ordered;
  const Comparable both = comparable(call, std::move(sides), by_size);
  if (by_size && ordered && !both.levels.empty()) {
    call.fail("levels are not compared by their order; list them with %in%");
  }
  const auto test = [](double a, double b) {
    return std::isunordered(a, b) ? kMissingCode : Compare()(a, b);
  };
  return decide(call, test, both.values[0], both.values[1]);
}

Value is_in(Call& call) {
  call.bind_all();
  std::vector sides{call.value(0), call.value(1)};
  check_single(call, std::span(sides).first(1));
  if (!sides[1].constant) call.fail("inside a function, %in% needs a list such as c(\"a\", \"b\")");
  check_literals(call, sides[0], sides[1]);
  const Comparable both = comparable(call, std::move(sides));
  std::vector<double> list(both.values[1].values.size());
  both.values[1].values.copy(0, list.size(), list.data());
  const bool lists_missing = std::ranges::any_of(list, [](double x) { return std::isnan(x); });
  const auto test = [&](double x) {
    if (std::isnan(x)) return lists_missing ? 1 : 0;
    return std::ranges::count(list, x) > 0 ? 1 : 0;
  };
  return decide(call, test, both.values[0]);
}

/// `&` and `|`: one operand equal to `kDecisive` settles it, even if the other is missing.
template <bool kDecisive>
Value connect(Call& call) {
  call.bind_all();
  for (const Node& operand : call.node().arguments) {
    if (operand.kind == Node::Kind::kNumber) {
      call.fail("each side must be a comparison; for a list, write x %in% c(1, 2)");
    }
  }
  const auto test = [](double a, double b) -> int {
    const auto settles = [](double x) { return !std::isnan(x) && (x != 0) == kDecisive; };
    if (settles(a) || settles(b)) return kDecisive;
    return std::isunordered(a, b) ? kMissingCode : !kDecisive;
  };
  return decide(call, test, call.numbers(0), call.numbers(1));
}

Value negate(Call& call) {
  call.bind_all();
  return decide(
      call, [](double x) { return std::isnan(x) ? kMissingCode : int{x == 0}; }, call.numbers(0));
}

Value is_na(Call& call) {
  call.bind({"x"}, 1);
  const Value x = call.value(0);
  const bool coded = x.kind != ColumnKind::kNumber;
  return decide(call, [=](double value) { return coded ? value < 0 : std::isnan(value); }, x);
}

/// Gives `numbers`, which were computed from `parts`, the kind that those have in common.
Value with_common_kind(const Call& call, Value numbers, std::span<const Value> parts,
                       Comparable common) {
  const auto is_boolean = [](const Value& value) { return value.kind == ColumnKind::kBoolean; };
  const bool boolean = std::ranges::all_of(parts, is_boolean);
  if (!boolean && common.levels.empty()) return numbers;
  Buffer<std::int32_t> codes(numbers.values.size());
  for_each_value<double>(numbers.values, [&](std::size_t row, double rank) {
    codes[row] = std::isnan(rank) ? kMissingCode : static_cast<std::int32_t>(rank);
  });
  return {{call.label(), boolean ? ColumnKind::kBoolean : ColumnKind::kText, std::move(codes),
           boolean ? boolean_levels() : std::move(common.levels)},
          {},
          numbers.constant};
}

Value if_else(Call& call) {
  call.bind({"test", "yes", "no"}, 3);
  std::vector branches{call.value(1), call.value(2)};
  check_single(call, branches);
  if (branches[0].kind == ColumnKind::kText || branches[1].kind == ColumnKind::kText) {
    for (Value& branch : branches) static_cast<Column&>(branch) = conform(branch, Reading::kText);
  }
  const Comparable common = comparable(call, branches);
  const auto choose = [](double test, double yes, double no) {
    if (std::isnan(test)) return test;
    return test != 0 ? yes : no;
  };
  return with_common_kind(
      call, map_rows<double>(call, choose, call.numbers(0), common.values[0], common.values[1]),
      branches, common);
}

Value list(Call& call) {
  call.bind_all();
  std::vector<Value> items;
  for (std::size_t k = 0; k < call.size(); ++k) {
    items.push_back(call.value(k));
    if (!items.back().constant) call.fail("c() lists constants, not columns");
  }
  const Comparable common = comparable(call, items);
  Value joined{.constant = true};
  for (const Value& item : common.values) joined.values.append(item.values);
  return with_common_kind(call, joined, items, common);
}

Value bind_columns(Call& call) {
  call.bind_all();
  std::vector<Numbers> columns;
  for (std::size_t k = 0; k < call.size(); ++k) columns.push_back(call.column(k));
  return Value::matrix(std::move(columns));
}

}  // namespace

Functions arithmetic_functions() {
  return {
      {"(", same},
      {"I", same},
      {"+", fold<[](double a, double b) { return a + b; }>},
      {"*", fold<[](double a, double b) { return a * b; }>},
      {"/", fold<[](double a, double b) { return a / b; }>},
      {"^", fold<power>},
      {"%/%", fold<[](double a, double b) { return std::floor(a / b); }>},
      {"%%", fold<[](double a, double b) { return a - (std::floor(a / b) * b); }>},
      {"pmin", fold<[](double a, double b) { return std::isnan(b) ? b : std::min(a, b); }>},
      {"pmax", fold<[](double a, double b) { return std::isnan(b) ? b : std::max(a, b); }>},
      {"-", unary<[](double x) { return -x; }>},
      {"abs", unary<[](double x) { return std::abs(x); }>},
      {"sqrt", unary<[](double x) { return std::sqrt(x); }>},
      {"exp", unary<[](double x) { return std::exp(x); }>},
      {"log", logarithm},
      {"log1p", unary<[](double x) { return std::log1p(x); }>},
      {"log2", unary<[](double x) { return std::log2(x); }>},
      {"log10", unary<[](double x) { return std::log10(x); }>},
      {"sin", unary<[](double x) { return std::sin(x); }>},
      {"cos", unary<[](double x) { return std::cos(x); }>},
      {"floor", unary<[](double x) { return std::floor(x); }>},
      {"ceiling", unary<[](double x) { return std::ceil(x); }>},
      {"round", rounded},
      {":", sequence},
      {"as.numeric", as_numeric},
      {"==", compare<std::equal_to<>>},
      {"!=", compare<std::not_equal_to<>>},
      {"<", compare<std::less<>>},
      {">", compare<std::greater<>>},
      {"<=", compare<std::less_equal<>>},
      {">=", compare<std::greater_equal<>>},
      {"%in%", is_in},
      {"&", connect<false>},
      {"|", connect<true>},
      {"!", negate},
      {"is.na", is_na},
      {"ifelse", if_else},
      {"c", list},
      {"cbind", bind_columns},
  };
}

}  // namespace expfam
