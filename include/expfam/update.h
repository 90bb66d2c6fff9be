#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "expfam/data.h"
#include "expfam/distribution.h"
#include "expfam/error.h"

namespace expfam {

/// All that some rows have taught: a likelihood, a prior, and for each group the sufficient
/// statistics and the evidence. It never changes, and copies share it.
class Knowledge {
 public:
  static Knowledge load(const std::filesystem::path& path, const Family* own_family = nullptr);
  static Knowledge from_bytes(std::string_view bytes, const Family* own_family = nullptr);
  [[nodiscard]] std::string to_bytes() const;
  /// Whatever happens, the file holds its old bytes or all the new ones.
  void save(const std::filesystem::path& path) const;

  struct State;
  explicit Knowledge(std::shared_ptr<const State> state) : state_(std::move(state)) {}
  [[nodiscard]] const State& state() const { return *state_; }

 private:
  std::shared_ptr<const State> state_;
};

/// How posteriors are summed up, and groups compared.
struct ComparisonOptions {
  /// Of the central credible intervals.
  double level = 0.95;
  /// Whether the "largest" or the "smallest" mean is best.
  std::string best = "largest";
  /// The group against which the others' lift is measured.
  std::optional<std::string> control_group = {};
  Control control = {};
};

struct UpdateOptions {
  /// A family with its known parameters, such as "normal(sd=2)". Knowledge brings its own.
  std::string likelihood = {};
  /// A family of your own, whose name the likelihood then has. It must outlive the result.
  const Family* own_family = nullptr;
  /// A distribution's spec, or "canonical(count=..., ...)"; or what earlier rows have taught.
  std::variant<std::string, Knowledge> prior = {};
  /// Each is a column's name, if it is given.
  std::string frequency = {};
  std::string trials = {};
  std::string exposure = {};
  std::string by = {};
  std::string where = {};
  /// What 0, 1, ... stand for in a text column; by default its levels in order.
  std::vector<std::string> levels = {};
  ComparisonOptions comparison = {};
};

/// An unknown number after the data.
struct Credible {
  std::string name;
  double mean;
  double sd;
  double median;
  double low;
  double high;
};

/// A group's mean beside the control's.
struct Lift {
  Credible difference;
  /// The ratio less 1. Absent where a mean may be 0 or negative.
  std::optional<Credible> relative;
  double prob_better;
};

struct GroupPosterior {
  std::string group;
  /// Of this call's rows: their number, times their frequencies, and their probability.
  double n = 0;
  double log_evidence = 0;
  /// The posterior's family and parameters; also as a distribution, unless it is canonical.
  std::string family;
  std::vector<Argument> parameters;
  std::optional<Distribution> posterior;
  /// Of one more observation, where a family gives it.
  std::optional<Distribution> predictive;
  std::vector<Credible> intervals;
  /// NaN without groups, or where an observation's mean is not one unknown number.
  double prob_best;
  double expected_loss;
  std::optional<Lift> lift;
};

struct Update {
  Knowledge knowledge;
  /// Sorted. Without `by` there is one, whose name is empty.
  std::vector<GroupPosterior> groups;
  ComparisonOptions comparison;
  std::size_t n_dropped = 0;
  std::vector<Warning> warnings;
};

/// Reads the data a batch at a time, so that a stream may have any length.
Update update(const Data& data, const std::vector<std::string>& columns,
              const UpdateOptions& options);

/// What one update over all their rows would give. They must have one prior and no row in common.
Update merge(std::span<const Knowledge> shards, const ComparisonOptions& options = {});

std::string to_text(const Update& update);
std::string to_json(const Update& update);

}  // namespace expfam
