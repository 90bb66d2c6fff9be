// From batches of rows to what each group has seen.

#include "expfam/update.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "base/buffer.h"
#include "base/parallel.h"
#include "base/text.h"
#include "design/row_filter.h"
#include "linalg/products.h"
#include "linalg/vectors.h"
#include "models/estimate/sums.h"
#include "models/update/question.h"

namespace expfam {
namespace {

/// Rows of one group, gathered from a chunk.
struct GroupRows {
  Buffer<double> points;
  Buffer<double> weights;
  Buffer<double> sizes;

  [[nodiscard]] Sample sample(std::size_t width) const {
    return {points.data(), points.size() / width, width,
            weights.empty() ? nullptr : weights.data()};
  }
};

class Updater {
 public:
  Updater(const std::vector<std::string>& columns, const UpdateOptions& options)
      : columns_(columns),
        options_(options),
        control_(options.comparison.control),
        sizes_(options.trials.empty() ? options.exposure : options.trials) {
    check(options.comparison);
    if (columns.empty()) refuse("name at least one column");
    if (!options.trials.empty() && !options.exposure.empty())
      refuse("give trials or an exposure, not both");
    if (std::ranges::count(columns, options.by) > 0)
      refuse("column {} cannot give both the observations and their groups", quote(options.by));
    start();
  }

  Update run(const Data& data) {
    UpdateQuestion question{{}, data.names(), columns_, options_};
    question.options.likelihood = state_->likelihood;
    question.options.prior = state_->prior;
    question.options.levels = state_->levels;
    Requests requests(data.names());
    RowFilter filter = prepare(requests);
    question.wanted = requests.list();
    Losses losses;
    if (dynamic_cast<const RemoteData*>(&data) != nullptr) {
      Gleaned all = ask(data, question, control_);
      std::tie(losses, state_->latest, by_level_, state_->levels) =
          std::tie(all.losses, all.groups, all.by_level, all.levels);
    } else {
      requests.read_batches(data, control_, [&](Columns batch) { take(std::move(batch), filter); });
      losses = filter.losses();
    }
    const std::vector<Warning> warnings = losses.finish();
    take_levels();

    Update result = conclude(state_, options_.comparison);
    result.n_dropped = losses.dropped;
    result.warnings.insert(result.warnings.begin(), warnings.begin(), warnings.end());
    return result;
  }

  Gleaned glean(const std::vector<std::string>& names, const Columns& batch) {
    Requests requests(names);
    RowFilter filter = prepare(requests);
    take(batch, filter);
    return {filter.losses(), state_->latest, by_level_, state_->levels};
  }

  [[nodiscard]] const Knowledge::State& state() const { return *state_; }

 private:
  RowFilter prepare(Requests& requests) {
    for (const std::string& name : columns_) {
      if (std::ranges::count(columns_, name) > 1) refuse("column {} is named twice", quote(name));
      variables_.push_back({{.text = name}, name});
    }
    for (const std::string& name : {sizes_, options_.by}) {
      if (!name.empty()) variables_.push_back({{.text = name}, name});
    }
    for (const Variable& variable : variables_) {
      const bool text = variable.label == options_.by ||
                        (variable.label == columns_[0] && !state_->levels.empty());
      requests.add(variable.label, text ? Reading::kText : Reading::kAutomatic);
    }
    return {{.where = options_.where, .frequency = options_.frequency}, requests, /*batched=*/true};
  }

  void take(Columns batch, RowFilter& filter) {
    Sheet sheet(std::move(batch), true, control_);
    const std::vector<Evaluated> values = filter.usable_columns(sheet, variables_);
    if (sheet.rows().size() > 0) take_batch(values, sheet.rows());
  }

  void start() {
    const auto* earlier = std::get_if<Knowledge>(&options_.prior);
    const std::string own = options_.own_family != nullptr ? options_.own_family->name() : "";
    const std::string likelihood = !options_.likelihood.empty() ? options_.likelihood
                                   : earlier != nullptr         ? earlier->state().likelihood
                                                                : own;
    if (likelihood.empty()) refuse("a likelihood is needed, such as 'bernoulli' or 'normal(sd=2)'");
    *state_ = {likelihood,
               earlier != nullptr ? earlier->state().prior : std::get<std::string>(options_.prior),
               columns_.size(),
               sizes_.empty()            ? ""
               : options_.trials.empty() ? "exposure"
                                         : "trials",
               !options_.by.empty(),
               options_.levels};
    if (state_->prior.empty()) refuse("a prior is needed, such as 'beta(1, 1)'");
    if (earlier != nullptr) check_against(earlier->state());
    state_->connect(options_.own_family);
    if (!options_.levels.empty() && outcomes() == 0)
      refuse("levels are for bernoulli and categorical, not {}",
             state_->pair->likelihood.family().name());
    std::random_device device;
    state_->updates = {compose("{:08x}{:08x}", device(), device())};
    state_->roots = earlier != nullptr ? earlier->state().roots : state_->updates;
    if (earlier == nullptr) return;
    if (!same_likelihood(*state_->pair, *earlier->state().pair))
      refuse("the state has the likelihood {}, not {}", quote(earlier->state().likelihood),
             quote(likelihood));
    state_->earlier = earlier->state().all();
    state_->parents = earlier->state().updates;
    if (state_->levels.empty()) state_->levels = earlier->state().levels;
  }

  void check_against(const Knowledge::State& earlier) const {
    if (earlier.grouped != state_->grouped)
      refuse("the state has {}groups, so the rows must {}", earlier.grouped ? "" : "no ",
             earlier.grouped ? "name theirs (--by)" : "have none");
    if (earlier.sizes != state_->sizes)
      refuse("the state took {} from a column, so these rows must too",
             earlier.sizes.empty() ? "no trials or exposure" : "its " + earlier.sizes);
    if (earlier.width != state_->width)
      refuse("the state has {}, not {}", count_of(earlier.width, "column"), state_->width);
    if (!earlier.levels.empty() && !state_->levels.empty() && earlier.levels != state_->levels)
      refuse("the state has the levels {}", list_of(earlier.levels));
  }

  /// `values` has the columns, then the sizes, the groups and the frequencies that are given.
  void take_batch(const std::vector<Evaluated>& values, const KeptRows& kept) {
    const std::size_t width = columns_.size();
    const Column* sizes = sizes_.empty() ? nullptr : &values[width].value;
    const Column* groups =
        options_.by.empty() ? nullptr : &values[width + (sizes != nullptr ? 1 : 0)].value;
    const Numbers frequency = options_.frequency.empty() ? Numbers() : values.back().value.values;
    for (std::size_t j = 0; j < width + (sizes != nullptr ? 1 : 0); ++j) {
      if (values[j].value.kind != ColumnKind::kText) continue;
      if (j == 0 && outcomes() > 0) return count_levels(values[0].value, groups, frequency);
      refuse("column {} is text, but {} takes numbers", quote(values[j].variable->label),
             state_->pair->likelihood.family().name());
    }
    // With many groups, a chunk needs more rows for each to have enough.
    const std::size_t size =
        std::max(kChunkRows / width, groups != nullptr ? 256 * groups->levels.size() : 256);
    std::vector<std::vector<Seen>> found(worker_count(control_, divide_up(kept.size(), size)));
    const auto work = [&](std::size_t chunk, std::size_t worker) {
      const std::size_t first = chunk * size;
      const std::size_t count = std::min(size, kept.size() - first);
      GroupRows rows = copy_rows(values, sizes, frequency, first, count);
      check_rows(rows, [&](std::size_t i) { return kept.source(first + i) + 1; });
      found[worker].clear();
      for (const GroupRows& part :
           groups != nullptr ? split(rows, *groups, first) : std::vector<GroupRows>())
        found[worker].push_back(see(part));
      if (groups == nullptr) found[worker].push_back(see(rows));
    };
    for_each_chunk(control_, "updating", divide_up(kept.size(), size), work,
                   [&](std::size_t, std::size_t worker) {
                     for (std::size_t code = 0; code < found[worker].size(); ++code) {
                       const Seen& seen = found[worker][code];
                       if (seen.summary.weight > 0)
                         state_->pair->merge(
                             state_->latest[groups != nullptr ? groups->levels[code] : ""], seen);
                     }
                   });
  }

  [[nodiscard]] GroupRows copy_rows(const std::vector<Evaluated>& values, const Column* sizes,
                                    const Numbers& frequency, std::size_t first,
                                    std::size_t count) const {
    const std::size_t width = columns_.size();
    GroupRows rows{Buffer<double>(count * width), Buffer<double>(frequency.empty() ? 0 : count),
                   Buffer<double>(sizes == nullptr ? 0 : count)};
    Buffer<double> columns(width > 1 ? count * width : 0);
    for (std::size_t j = 0; j < width; ++j)
      values[j].value.values.copy(first, count,
                                  width > 1 ? &columns[j * count] : rows.points.data());
    if (width > 1) transpose(columns.data(), width, rows.points);
    if (sizes != nullptr) sizes->values.copy(first, count, rows.sizes.data());
    if (!frequency.empty()) frequency.copy(first, count, rows.weights.data());
    return rows;
  }

  template <class Number>
  void check_rows(const GroupRows& rows, const Number& number) const {
    const Candidate& candidate = state_->pair->likelihood.candidate;
    const bool trials = state_->sizes == "trials";
    if (const auto i = candidate.outsider(Observed(rows.sample(columns_.size())))) {
      refuse("{} {} in row {}, but {} takes {}", list_of(columns_),
             columns_.size() == 1 ? compose("is {}", rows.points[*i]) : "are outside the support",
             number(*i), candidate.family.name(),
             trials ? "whole numbers from 0 on" : candidate.support_text());
    }
    for (std::size_t i = 0; i < rows.sizes.size(); ++i) {
      const double size = rows.sizes[i];
      if (size < 0 || (trials && (size > 0x1p53 || size != double(std::int64_t(size)))))
        refuse("{} is {} in row {}, which cannot be its {}", quote(sizes_), size, number(i),
               state_->sizes);
      if (trials ? rows.points[i] > size : size == 0 && rows.points[i] > 0) {
        refuse("{} is {} in row {}, where {} is only {}", quote(columns_[0]), rows.points[i],
               number(i), quote(sizes_), size);
      }
    }
  }

  [[nodiscard]] std::vector<GroupRows> split(const GroupRows& rows, const Column& groups,
                                             std::size_t first) const {
    const std::size_t width = columns_.size();
    Buffer<std::int32_t> codes(rows.points.size() / width);
    groups.values.copy(first, codes.size(), codes.data());
    std::vector<std::size_t> next(groups.levels.size());
    for (const std::int32_t code : codes) ++next[code];
    std::vector<GroupRows> parts;
    for (std::size_t& count : next) {
      parts.push_back({Buffer<double>(count * width),
                       Buffer<double>(rows.weights.empty() ? 0 : count),
                       Buffer<double>(rows.sizes.empty() ? 0 : count)});
      count = 0;
    }
    for (std::size_t i = 0; i < codes.size(); ++i) {
      GroupRows& part = parts[codes[i]];
      const std::size_t k = next[codes[i]]++;
      for (std::size_t j = 0; j < width; ++j)
        part.points[(k * width) + j] = rows.points[(i * width) + j];
      if (!rows.weights.empty()) part.weights[k] = rows.weights[i];
      if (!rows.sizes.empty()) part.sizes[k] = rows.sizes[i];
    }
    return parts;
  }

  /// The evidence is the likelihood times the prior over the posterior, at any member.
  [[nodiscard]] Seen see(const GroupRows& rows) const {
    if (rows.points.empty()) return {};
    const Conjugacy& pair = *state_->pair;
    const Family& family = pair.likelihood.family();
    Sample sample = rows.sample(columns_.size());
    std::optional<Tally> tally;
    if (family.facts().discrete() && sample.width == 1 && rows.sizes.empty())
      sample = tally.emplace(sample).sample();
    Seen seen{family.summarise(pair.likelihood.reference, sample)};
    seen.size = rows.weights.empty() || rows.sizes.empty() ? sum_of(rows.sizes)
                                                           : dot(rows.sizes, rows.weights.data());
    const Values member = pair.centre(pair.posterior(seen));
    Parameters p(member);
    const Vector rates =
        scaled(member[0][0],
               state_->sizes == "exposure" ? std::span(rows.sizes) : std::span<const double>());
    if (!rows.sizes.empty())
      p = rates.empty() ? Parameters{View::each(rows.sizes.data()), member[1]}
                        : Parameters{View::each(rates.data())};
    seen.log_mass = log_likelihood(family, p, sample, {.threads = 1}) - pair.log_gain(seen, member);
    if (!std::isfinite(seen.log_mass))
      throw NoAnswerError(
          compose("the evidence of {} is beyond the range of doubles", list_of(columns_)));
    return seen;
  }

  /// How many a text column may have.
  [[nodiscard]] std::size_t outcomes() const {
    const Sampling& likelihood = state_->pair->likelihood;
    return likelihood.is("categorical") ? likelihood.reference[0].size()
           : likelihood.is("bernoulli") ? 2
                                        : 0;
  }

  /// Their codes are known only once all the levels are.
  void count_levels(const Column& text, const Column* groups, const Numbers& frequency) {
    const std::size_t size = text.levels.size();
    std::vector<Vector> counts(groups != nullptr ? groups->levels.size() : 1);
    Buffer<std::int32_t> codes(groups != nullptr ? text.values.size() : 0);
    Buffer<double> weights(frequency.size());
    if (groups != nullptr) groups->values.copy(0, codes.size(), codes.data());
    if (!weights.empty()) frequency.copy(0, weights.size(), weights.data());
    for_each_value<std::int32_t>(text.values, [&](std::size_t row, std::int32_t level) {
      Vector& group = counts[codes.empty() ? 0 : codes[row]];
      if (group.empty()) group.resize(size);
      group[level] += weights.empty() ? 1 : weights[row];
    });
    for (std::size_t code = 0; code < counts.size(); ++code) {
      for (std::size_t level = 0; level < counts[code].size(); ++level) {
        if (counts[code][level] > 0)
          by_level_[text.levels[level]][groups != nullptr ? groups->levels[code] : ""] +=
              counts[code][level];
      }
    }
    if (text.ordered && state_->levels.empty() && size == outcomes()) state_->levels = text.levels;
    if (by_level_.size() > outcomes()) take_levels();  // refuses them
  }

  void take_levels() {
    if (by_level_.empty()) return;
    std::vector<std::string>& levels = state_->levels;
    if (levels.empty()) {
      if (!state_->earlier.empty())
        refuse(
            "{} is text, but the state's rows were numbers. Say what those stand for with --levels",
            quote(columns_[0]));
      for (const auto& [level, groups] : by_level_) levels.push_back(level);
    }
    if (levels.size() != outcomes()) {
      refuse(
          "{} has the levels {}, but the prior is for {} outcomes. List them all, in order, with "
          "--levels",
          quote(columns_[0]), list_of(levels), outcomes());
    }
    for (const auto& [level, groups] : by_level_) {
      const auto code = std::ranges::find(levels, level) - levels.begin();
      if (code == std::ssize(levels))
        refuse("{} has {}, which is not among the levels {}", quote(columns_[0]), quote(level),
               list_of(levels));
      for (const auto& [group, count] : groups)
        state_->pair->merge(state_->latest[group], see({{double(code)}, {count}, {}}));
    }
  }

  const std::vector<std::string>& columns_;
  const UpdateOptions& options_;
  const Control& control_;
  std::string sizes_;  // the column
  std::vector<Variable> variables_;
  std::shared_ptr<Knowledge::State> state_ = std::make_shared<Knowledge::State>();
  /// For text: how often each group had each level.
  std::map<std::string, std::map<std::string, double>> by_level_;
};

}  // namespace

Update update(const Data& data, const std::vector<std::string>& columns,
              const UpdateOptions& options) {
  return until_typed([&] { return Updater(columns, options).run(data); });
}

Gleaned UpdateQuestion::answer(const Part& part) const {
  UpdateOptions own = options;
  own.comparison.control = part.control;
  return Updater(columns, own).glean(names, part.columns);
}

void UpdateQuestion::merge(Gleaned& total, const Gleaned& more) const {
  total.losses.add(more.losses);
  Updater(columns, options).state().add(total.groups, more.groups);
  for (const auto& [level, groups] : more.by_level) {
    for (const auto& [group, count] : groups) total.by_level[level][group] += count;
  }
  if (total.levels.empty()) total.levels = more.levels;
}

}  // namespace expfam
