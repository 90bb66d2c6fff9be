#include "design/encoding.h"

#include <algorithm>
#include <array>
#include <set>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "design/limits.h"

namespace expfam {
namespace {

/// One variable's part in one term.
struct Part {
  std::size_t variable;
  bool is_factor;
  /// 1 if the factor's first level has no column.
  std::size_t skipped;
  std::size_t width;
};

/// R's rule: a factor loses its first level if the rest of its term is within an earlier term, or
/// is empty. Without an intercept, the first factor that would lose its level keeps it.
std::vector<std::vector<Part>> parts_of(const Encoding& encoding) {
  const std::vector<Term>& terms = encoding.formula.terms;
  std::vector<std::vector<Part>> result;
  std::set<Term> earlier;
  bool spans_constant = encoding.formula.intercept;
  for (const Term& term : terms) {
    std::vector<Part>& parts = result.emplace_back();
    for (const std::size_t variable : term) {
      const Shape& shape = encoding.shapes[variable];
      if (shape.levels.empty()) {
        parts.push_back({variable, false, 0, shape.width});
        continue;
      }
      Term rest = term;
      std::erase(rest, variable);
      const auto holds_rest = [&](const Term& other) { return std::ranges::includes(other, rest); };
      const bool covered =
          rest.empty() || earlier.contains(rest) || std::ranges::any_of(earlier, holds_rest);
      const std::size_t skipped = covered && std::exchange(spans_constant, true) ? 1 : 0;
      parts.push_back({variable, true, skipped, shape.levels.size() - skipped});
    }
    earlier.insert(term);
  }
  return result;
}

std::string label_of(const Encoding& encoding, std::span<const Part> parts) {
  std::string label;
  for (const Part& part : parts) {
    label += (label.empty() ? "" : ":") + encoding.formula.variables[part.variable].label;
  }
  return label;
}

/// Extends every block of a term so far by one more variable, whose columns lie `stride` apart.
std::vector<CodedTerm> extend(const std::vector<CodedTerm>& blocks, const Part& part,
                              const Encoded& variable, std::size_t stride) {
  const auto append_shifted = [&](const CodedTerm& from, std::int64_t position, CodedTerm& to) {
    for (const std::int32_t column : from.columns) {
      const bool absent = column == kNoColumn || position < 0;
      to.columns.push_back(absent ? kNoColumn
                                  : column + std::int32_t(position * std::int64_t(stride)));
    }
  };
  std::vector<CodedTerm> result;
  for (std::size_t k = 0; k < (part.is_factor ? 1 : part.width); ++k) {
    for (const CodedTerm& block : blocks) {
      CodedTerm& next = result.emplace_back(CodedTerm{block.factors, block.product});
      if (part.is_factor) {
        next.factors.push_back({variable.value.values, variable.level_of.size()});
        for (const std::int32_t level : variable.level_of) {
          append_shifted(block, level - std::int64_t(part.skipped), next);
        }
      } else {
        next.product.push_back(variable.value.column(k));
        append_shifted(block, std::int64_t(k), next);
      }
    }
  }
  return result;
}

constexpr std::array kKindNames{"number", "boolean", "text", "date"};

}  // namespace

void check_size(const Encoding& encoding) {
  double columns = 1;
  double run = 0;
  double most_cells = 0;
  std::string largest;
  for (const std::vector<Part>& parts : parts_of(encoding)) {
    double width = 1;
    double cells = 1;
    bool orthogonal = std::ranges::any_of(parts, &Part::is_factor);
    for (const Part& part : parts) {
      width *= double(part.width);
      cells *= double(part.width + part.skipped);
      orthogonal = orthogonal && (part.is_factor || part.width == 1);
    }
    columns += width;
    if (orthogonal) run = std::max(run, width);
    if (cells > most_cells) largest = label_of(encoding, parts);
    most_cells = std::max(most_cells, cells);
  }
  const double others = columns - run;
  if (std::max(columns, most_cells) > kMaxColumns || others > kMaxDenseColumns ||
      others * run > kMaxCrossElements) {
    refuse(
        "the model would have {:.0f} columns, {:.0f} of them outside its largest factor; the "
        "limits are {}, {}, and {} for those times that factor's. The largest term is {}",
        std::max(columns, most_cells), others, kMaxColumns, kMaxDenseColumns, kMaxCrossElements,
        quote(largest));
  }
}

std::vector<std::string> column_names(const Encoding& encoding) {
  std::vector<std::string> names;
  if (encoding.formula.intercept) names.emplace_back("(Intercept)");
  for (const std::vector<Part>& parts : parts_of(encoding)) {
    std::vector<std::string> prefixes{""};
    for (const Part& part : parts) {
      std::vector<std::string> longer;
      for (std::size_t k = 0; k < part.width; ++k) {
        std::string name = encoding.formula.variables[part.variable].label;
        if (part.is_factor) {
          name += "[" + encoding.shapes[part.variable].levels[k + part.skipped] + "]";
        } else if (part.width > 1) {
          name += compose("[{}]", k + 1);
        }
        for (const std::string& prefix : prefixes) {
          longer.push_back(prefix + (prefix.empty() ? "" : ":") += name);
        }
      }
      prefixes = std::move(longer);
    }
    std::ranges::move(prefixes, std::back_inserter(names));
  }
  return names;
}

std::vector<std::string> term_labels(const Encoding& encoding) {
  std::vector<std::string> labels;
  for (const std::vector<Part>& parts : parts_of(encoding))
    labels.push_back(label_of(encoding, parts));
  return labels;
}

std::vector<std::pair<std::string, std::string>> reference_levels(const Encoding& encoding) {
  std::set<std::size_t> contrasted;
  for (const std::vector<Part>& parts : parts_of(encoding)) {
    for (const Part& part : parts) {
      if (part.skipped == 1) contrasted.insert(part.variable);
    }
  }
  std::vector<std::pair<std::string, std::string>> references;
  for (const std::size_t k : contrasted) {
    references.emplace_back(encoding.formula.variables[k].label, encoding.shapes[k].levels[0]);
  }
  return references;
}

DesignMatrix assemble(const Encoding& encoding, std::span<const Encoded> variables,
                      std::size_t rows) {
  DesignMatrix design{.rows = rows, .intercept = encoding.formula.intercept};
  if (design.intercept) design.dense.push_back({{}, design.columns++});
  for (const std::vector<Part>& parts : parts_of(encoding)) {
    std::vector blocks{CodedTerm{.columns = {std::int32_t(design.columns)}}};
    std::size_t width = 1;
    for (const Part& part : parts) {
      blocks = extend(blocks, part, variables[part.variable], width);
      width *= part.width;
    }
    for (CodedTerm& block : blocks) {
      if (block.factors.empty()) {
        design.dense.push_back({std::move(block.product), std::size_t(block.columns[0])});
      } else {
        design.coded.push_back(std::move(block));
      }
    }
    design.columns += width;
  }
  return design;
}

Json save_encoding(const Encoding& encoding) {
  Json saved{{"formula", encoding.formula.syntax.source()},
             {"dot", encoding.formula.dot},
             {"inputs", Json::array()},
             {"variables", Json::array()},
             {"constants", Json::object()}};
  for (const auto& [name, kind] : encoding.inputs) {
    saved["inputs"].push_back({{"name", name}, {"type", kKindNames[std::size_t(kind)]}});
  }
  for (std::size_t k = 0; k < encoding.shapes.size(); ++k) {
    saved["variables"].push_back({{"label", encoding.formula.variables[k].label},
                                  {"levels", encoding.shapes[k].levels},
                                  {"width", encoding.shapes[k].width}});
  }
  for (const auto& [call, values] : encoding.constants) saved["constants"][call] = describe(values);
  return saved;
}

Encoding load_encoding(const Json& saved) {
  Encoding encoding{
      parse_formula(saved.at("formula"), saved.at("dot").get<std::vector<std::string>>())};
  for (const Json& input : saved.at("inputs")) {
    const auto* kind = std::ranges::find(kKindNames, input.at("type").get<std::string>());
    if (kind == kKindNames.end()) refuse("it has an input of an unknown type");
    encoding.inputs[input.at("name")] = static_cast<InputType>(kind - kKindNames.begin());
  }
  for (const Json& variable : saved.at("variables")) {
    encoding.shapes.push_back({variable.at("levels"), variable.at("width")});
  }
  if (encoding.shapes.size() != encoding.formula.variables.size()) {
    refuse("its variables do not match its formula");
  }
  for (const auto& [call, values] : saved.at("constants").items()) {
    encoding.constants[call] = read_numbers(values);
  }
  check_size(encoding);
  return encoding;
}

}  // namespace expfam
