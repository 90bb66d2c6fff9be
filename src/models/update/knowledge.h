#pragma once

#include <map>
#include <set>

#include "base/json.h"
#include "models/update/conjugacy.h"

namespace expfam {

using Groups = std::map<std::string, Seen>;

struct Knowledge::State {
  /// As they were typed.
  std::string likelihood;
  std::string prior;
  std::size_t width = 1;
  /// "trials" or "exposure", if a column gives them.
  std::string sizes = {};
  bool grouped = false;
  /// What 0, 1, ... stand for, if the rows were text.
  std::vector<std::string> levels = {};
  /// The rows of the state that served as the prior, and those that came after it.
  Groups earlier = {};
  Groups latest = {};
  /// So that no row is merged twice, each update has a random name. These are the updates that gave
  /// `latest`, those that gave the prior state's, and the very first of all.
  std::set<std::string> updates = {};
  std::set<std::string> parents = {};
  std::set<std::string> roots = {};
  std::shared_ptr<const Conjugacy> pair = {};

  /// Makes `pair` from the rest.
  void connect(const Family* own_family);
  void add(Groups& groups, const Groups& more) const;
  [[nodiscard]] Groups all() const;
};

/// Whether they have the same likelihood, or the same prior, however those were spelled.
bool same_likelihood(const Conjugacy& a, const Conjugacy& b);
bool same_prior(const Knowledge::State& a, const Knowledge::State& b);

/// `n` and the evidence are those of the latest rows.
Update conclude(std::shared_ptr<const Knowledge::State> after, const ComparisonOptions& options);

void check(const ComparisonOptions& options);

}  // namespace expfam
