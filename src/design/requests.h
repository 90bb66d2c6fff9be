#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/text.h"
#include "design/evaluate.h"
#include "design/formula.h"
#include "table/column.h"

namespace expfam {

/// Whether "." stands for this column. pandas' row labels have no name in CSV, and this in Parquet.
inline bool dot_takes(const std::string& name) {
  return !name.empty() && !name.starts_with("__index_level_");
}

/// The columns to read, and how.
class Requests {
 public:
  explicit Requests(std::vector<std::string> names) : names_(std::move(names)) {
    for (std::size_t k = 0; k < names_.size(); ++k) indices_.emplace(names_[k], k);
  }

  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

  void add(const std::string& name, Reading reading) {
    const std::size_t index =
        indices_.count(name) == 1 ? indices_.find(name)->second : find_column(names_, name);
    const auto [found, added] = readings_.try_emplace(index, reading);
    if (!added && !settled_ && found->second != reading) found->second = Reading::kAutomatic;
  }

  void add(const Node& node, const Syntax& syntax) {
    check(node, syntax);
    for_each_name(node, [&](const Node& name, const Node* parent) {
      if (!indices_.contains(name.text)) return;
      add(name.text,
          parent != nullptr && takes_labels(*parent) ? Reading::kLabels : Reading::kAutomatic);
    });
  }

  /// From now on, no request changes how an earlier one is read.
  void settle() { settled_ = true; }

  void check(const Node& node, const Syntax& syntax) const {
    for_each_name(node, [&](const Node& name, const Node* parent) {
      // R's short T and F are too easily a level or a missing column, except as in raw=T.
      const bool constant = parent != nullptr && is_constant_name(name.text) &&
                            (name.text.size() > 1 || !name.keyword.empty());
      if (indices_.contains(name.text) || constant) return;
      syntax.fail(
          name, compose("there is no column {}. {}{}", quote(name.text), suggest(name.text, names_),
                        parent != nullptr && (parent->is_call("==") || parent->is_call("!="))
                            ? " A level needs quotes."
                            : ""));
    });
  }

  [[nodiscard]] Columns read(const Data& data, const Control& control) const {
    return data.read(list(), control);
  }
  void read_batches(const Data& data, const Control& control,
                    const std::function<void(Columns)>& visit) const {
    data.read_batches(list(), control, visit);
  }

  [[nodiscard]] std::vector<ColumnRequest> list() const {
    std::vector<ColumnRequest> requests;
    for (const auto& [index, reading] : readings_) requests.push_back({index, reading});
    return requests;
  }

 private:
  std::vector<std::string> names_;
  std::multimap<std::string, std::size_t> indices_;
  std::map<std::size_t, Reading> readings_;
  bool settled_ = false;
};

}  // namespace expfam
