#include "table/shards.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "base/buffer.h"
#include "table/column.h"
#include "table/spelling.h"
#include "table/stack.h"
#include "table/verdict.h"

namespace expfam {
namespace {

using Opened = std::invoke_result_t<decltype(Shard::open)>;
/// A batch; and the rules of its text, if its cells are still to be typed.
using RawVisit = std::function<void(Columns, const CellRules*)>;

/// A column's batch does not show its type by itself.
struct Doubt {
  ColumnRequest request;
};

std::vector<std::string> names_of(const Opened& opened) {
  return std::visit([](const auto& one) { return one->names(); }, opened);
}

/// Whether its levels are numbers, each in the one spelling that any other batch would give it.
bool holds_numerals(const Column& column) {
  return column.ordered && std::ranges::all_of(column.levels, [](const std::string& level) {
           const std::optional<double> value = parse_number(level, '.');
           if (value && std::abs(*value) < 1e15) return level == number_label(*value);
           return value && level.find_first_not_of("-0123456789") == std::string::npos &&
                  level[0] != '0';
         });
}

/// What is known of a column, as it is read in one way.
struct Known {
  /// Without its rows, from the first batch in which it has a value; and where that was.
  std::optional<Column> type;
  std::string where;
  /// Whether that type is text only because the numbers are too long, or are in a dictionary.
  bool numerals = false;
  /// The kinds that it had in batches without any.
  std::set<ColumnKind> guesses;
  std::optional<ColumnVerdict> verdict;
};

class Shards final : public Data {
 public:
  Shards(std::vector<Shard> shards, std::size_t batch_rows)
      : shards_(std::move(shards)), batch_rows_(batch_rows) {
    for (const Shard& shard : shards_) stamps_.push_back(shard.stamp ? shard.stamp() : "");
    first_ = shards_[0].open();
    names_ = names_of(*first_);
  }

  [[nodiscard]] std::vector<std::string> names() const override { return names_; }
  [[nodiscard]] std::size_t batch_rows() const override { return batch_rows_; }

  [[nodiscard]] Columns read(std::span<const ColumnRequest> requests,
                             const Control& control) const override {
    return until_typed([&] {
      Stack stack;
      read_batches(requests, control, [&](const Columns& batch) { stack.add(batch); });
      return std::move(stack).columns();
    });
  }

  void read_batches(std::span<const ColumnRequest> requests, const Control& control,
                    const std::function<void(Columns)>& visit) const override {
    // A fault in a batch whose types were guessed is held, until the guesses are known to be right.
    std::exception_ptr held;
    for (std::size_t given = 0;;) try {
        std::size_t seen = 0;
        std::vector<ColumnRequest> now(requests.begin(), requests.end());
        const auto settle = [&] {
          for (std::size_t k = 0; k < now.size(); ++k) now[k].reading = reading_of(requests[k]);
        };
        settle();
        sweep(now, control, [&](Columns batch, const CellRules* rules) {
          if (seen++ < given) return;
          bool guessed = false;
          for (std::size_t k = 0; k < now.size(); ++k)
            guessed = !type(requests[k], batch.columns[k], rules) || guessed;
          settle();
          ++given;
          try {
            if (!held) deliver(std::move(batch), visit);
          } catch (const InputError& error) {
            held = shards_.size() == 1 ? std::current_exception()
                                       : std::make_exception_ptr(InputError(
                                             compose("in {}: {}", *label_, error.what())));
            if (!guessed) throw Halt();
          }
        });
        break;
      } catch (const Doubt& doubt) {
        survey(doubt.request, control);
      } catch (const Halt&) {
        break;
      }
    if (held) std::rethrow_exception(held);
  }

 private:
  struct Halt {};

  [[nodiscard]] Known& known(const ColumnRequest& request) const {
    return known_[{request.index, request.reading}];
  }

  /// Text that is known to be text is not parsed as numbers.
  [[nodiscard]] Reading reading_of(const ColumnRequest& request) const {
    const Known& own = known(request);
    if (own.verdict && !own.verdict->misleading.empty()) return Reading::kText;
    const bool text = own.verdict
                          ? own.verdict->reading == Reading::kText
                          : !repeatable() && own.type && own.type->kind == ColumnKind::kText;
    return text && request.reading <= Reading::kLabels ? Reading::kText : request.reading;
  }

  [[nodiscard]] bool repeatable() const { return bool(shards_[0].stamp); }

  /// One pass. `requests` may change between batches.
  void sweep(std::span<const ColumnRequest> requests, const Control& control,
             const RawVisit& visit) const {
    const Control inner{control.threads, control.stop};
    std::size_t rows = 0;
    ++passes_;
    for (std::size_t s = 0; s < shards_.size(); ++s) {
      label_ = &shards_[s].label;
      check_unchanged(s);
      if (!repeatable() && passes_ > 1)
        refuse("{} is a stream that has already been read", *label_);
      const std::optional<Opened> kept = std::exchange(first_, {});
      const Opened opened = kept ? *kept : shards_[s].open();
      const std::vector<std::size_t> places = places_in(names_of(opened));
      std::vector<ColumnRequest> own(requests.size());
      const auto renew = [&] {
        for (std::size_t k = 0; k < own.size(); ++k)
          own[k] = {places[requests[k].index], requests[k].reading};
      };
      const auto take = [&](Columns batch, const CellRules* rules) {
        rows += batch.rows;
        if (batch.rows > 0) visit(std::move(batch), rules);
        renew();
        const std::string stage = compose("pass {}, {} rows", passes_, rows);
        check_in(control,
                 rows_ > 0 ? Progress{stage, rows, rows_} : Progress{stage, s, shards_.size()});
      };
      renew();
      try {
        if (const auto* text = std::get_if<1>(&opened)) {
          (*text)->read_cells(own, inner, [&](Columns batch, const CellRules& rules) {
            take(std::move(batch), &rules);
          });
        } else {
          std::get<0>(opened)->read_batches(
              own, inner, [&](Columns batch) { take(std::move(batch), nullptr); });
        }
      } catch (const InputError& error) {
        check_unchanged(s);
        if (shards_.size() == 1 ||
            std::string_view(error.what()).find(*label_) != std::string_view::npos)
          throw;
        refuse("in {}: {}", *label_, error.what());
      }
      check_unchanged(s);
    }
    if (rows == 0)
      refuse("{} has a header but no rows{}", shards_[0].label,
             shards_.size() > 1 ? ", and neither has any other file" : "");
    rows_ = rows;
  }

  void check_unchanged(std::size_t s) const {
    if (repeatable() && passes_ > 1 && shards_[s].stamp() != stamps_[s])
      refuse("{} has changed since it was first read", shards_[s].label);
  }

  /// Where a shard has the first one's columns.
  [[nodiscard]] std::vector<std::size_t> places_in(const std::vector<std::string>& own) const {
    std::vector<std::size_t> places(names_.size());
    std::iota(places.begin(), places.end(), 0);
    if (own == names_) return places;
    for (const std::string& name : own) {
      if (std::ranges::count(names_, name) == 0)
        refuse("{} has the column {}, which {} lacks", *label_, quote(name), shards_[0].label);
    }
    for (std::size_t k = 0; k < names_.size(); ++k) {
      places[k] = std::ranges::find(own, names_[k]) - own.begin();
      if (std::ranges::count(own, names_[k]) != 1)
        refuse("{} does not have the one column {}, as {} has", *label_, quote(names_[k]),
               shards_[0].label);
    }
    return places;
  }

  /// Gives the column its type. False if that is only a guess, for want of any value so far.
  bool type(const ColumnRequest& request, Column& column, const CellRules* rules) const {
    Known& own = known(request);
    if (rules != nullptr) column = type_text(request, own, std::move(column), *rules);
    if (request.reading == Reading::kVerbatim) return true;
    if (is_blank(column)) {
      if (own.type) column = blank_like(*own.type, column.values.size());
      if (!own.type) own.guesses.insert(column.kind);
      return own.type.has_value();
    }
    if (!own.type) {
      own.type = blank_like(column, 0);
      own.where = *label_;
      own.numerals = holds_numerals(column);
      own.guesses.erase(column.kind);
      if (!own.guesses.empty() && repeatable() && request.reading <= Reading::kLabels)
        throw Retyped();
    }
    if (own.type->kind == column.kind && own.type->dated == column.dated) return true;
    if (rules != nullptr && !own.verdict && repeatable()) throw Doubt{request};
    if (request.reading == Reading::kLabels && own.numerals && column.kind == ColumnKind::kNumber) {
      if (Column labels = label_numbers(column); holds_numerals(labels)) {
        column = std::move(labels);
        return true;
      }
    }
    if (request.reading == Reading::kLabels && own.type->kind == ColumnKind::kNumber &&
        holds_numerals(column) && repeatable()) {
      own = {blank_like(column, 0), *label_, true};
      throw Retyped();
    }
    refuse("column {} holds {} in {}, but {} in {}", quote(column.name), kind_name(column), *label_,
           kind_name(*own.type), own.where);
  }

  [[nodiscard]] Column type_text(const ColumnRequest& request, const Known& own, Column cells,
                                 const CellRules& rules) const {
    constexpr std::array kOfKind{Reading::kNumber, Reading::kBoolean, Reading::kText};
    if (cells.kind == ColumnKind::kNumber) return cells;
    if (own.verdict) return own.verdict->apply(std::move(cells), rules);
    if (!repeatable() || request.reading > Reading::kNumber) {
      const bool settled = own.type && request.reading == Reading::kAutomatic;
      return type_cells(std::move(cells),
                        settled ? kOfKind[std::size_t(own.type->kind)] : request.reading, rules);
    }
    // Words are words whatever the other batches hold. Any other spelling may depend on those.
    if (std::ranges::any_of(cells.levels, is_decorated_number)) throw Doubt{request};
    const bool blank = is_blank(cells);
    try {
      Column typed = type_cells(std::move(cells), request.reading, rules);
      if (blank || (typed.kind != ColumnKind::kNumber && !typed.ordered)) return typed;
    } catch (const InputError&) {
      throw Doubt{request};
    }
    throw Doubt{request};
  }

  /// A pass over one column's cells.
  void survey(const ColumnRequest& request, const Control& control) const {
    Jury jury(request.reading);
    const ColumnRequest as_text{request.index, Reading::kText};
    const auto each_batch = [&](const std::function<void(const Column&, const CellRules&)>& visit) {
      sweep({&as_text, 1}, control, [&](const Columns& batch, const CellRules* rules) {
        if (rules != nullptr) visit(batch.columns[0], *rules);
      });
    };
    const auto blame = [&](const std::string& cell, const std::string& problem) {
      each_batch([&](const Column& cells, const CellRules& rules) {
        if (std::ranges::count(cells.levels, cell) > 0)
          throw CellError(cells, cell, problem, rules);
      });
    };
    each_batch([&](const Column& cells, const CellRules& rules) { jury.hear(cells, rules); });
    Known& own = known(request);
    ColumnVerdict verdict{};
    try {
      verdict = jury.decide();
    } catch (const CellError& error) {
      blame(error.cell, error.problem);
      throw;
    }
    if (own.type && !verdict.misleading.empty())
      blame(verdict.misleading, "but later rows have the other decimal mark; use one throughout");
    own.verdict = verdict;
    if (!own.type || (own.type->kind == ColumnKind::kText) == (verdict.reading == Reading::kText))
      return;
    own.type.reset();
    own.guesses.clear();
    throw Retyped();
  }

  void deliver(Columns batch, const std::function<void(Columns)>& visit) const {
    if (batch_rows_ == 0 || batch.rows <= batch_rows_) return visit(std::move(batch));
    const std::size_t size = divide_up(batch.rows, divide_up(batch.rows, batch_rows_));
    for (std::size_t first = 0; first < batch.rows; first += size) {
      Columns part{std::min(size, batch.rows - first), batch.columns, batch.first + first};
      std::vector<std::size_t> rows(part.rows);
      std::iota(rows.begin(), rows.end(), first);
      for (Column& column : part.columns) column.values = column.values.take(rows);
      visit(std::move(part));
    }
  }

  std::vector<Shard> shards_;
  std::size_t batch_rows_;
  std::vector<std::string> stamps_;
  std::vector<std::string> names_;
  /// The first shard, until the first pass takes it.
  mutable std::optional<Opened> first_;
  mutable std::map<std::pair<std::size_t, Reading>, Known> known_;
  /// Of the shard that is being read.
  mutable const std::string* label_ = nullptr;
  mutable std::size_t passes_ = 0;
  /// Of a whole pass, once there has been one.
  mutable std::size_t rows_ = 0;
};

}  // namespace

std::unique_ptr<Data> join_shards(std::vector<Shard> shards, std::size_t batch_rows) {
  return std::make_unique<Shards>(std::move(shards), batch_rows);
}

}  // namespace expfam
