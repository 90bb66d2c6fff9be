// Runs a struct of formulas over spans. What the struct does not state stays `Family`'s default.

#if defined(EXPFAM_FAMILIES_SCALAR_ADAPTER_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef EXPFAM_FAMILIES_SCALAR_ADAPTER_INL_H
#undef EXPFAM_FAMILIES_SCALAR_ADAPTER_INL_H
#else
#define EXPFAM_FAMILIES_SCALAR_ADAPTER_INL_H
#endif

#include <algorithm>
#include <tuple>

#include "families/open_points.h"
#include "families/scalar/formulas-inl.h"

HWY_BEFORE_NAMESPACE();
namespace expfam::HWY_NAMESPACE {

template <class Formulas>
class VectorDevianceForm final : public DevianceForm {
 public:
  VectorDevianceForm() : DevianceForm(Formulas::deviance_facts()) {}

  void unit_deviance(const double* y, Means means, std::span<double> out) const override {
    fill(out, [=](Lanes at) HWY_ATTR { return Formulas::unit_deviance(at(y), mean(at, means)); });
  }
  void variance(Means means, std::span<double> out) const override {
    fill(out, [=](Lanes at) HWY_ATTR { return Formulas::unit_variance(mean(at, means)); });
  }
  void variance_slope(Means means, std::span<double> out) const override {
    fill(out, [=](Lanes at) HWY_ATTR { return Formulas::variance_slope(mean(at, means)); });
  }
  void saturated_log_density(const double* y, const double* precision,
                             std::span<double> out) const override {
    fill(out,
         [=](Lanes at) HWY_ATTR { return Formulas::saturated_log_density(at(y), at(precision)); });
  }

 private:
  static Mean<Vec> mean(Lanes at, Means means) { return {at(means.value), at(means.complement)}; }
};

/// Sets `slots` to the parameters of these lanes, with NaN for an entry that is absent.
HWY_NOINLINE inline void load_parameters(const Parameters& p, Lanes at, std::span<Vec> slots) {
  for (std::size_t k = 0; k < slots.size(); ++k) {
    slots[k] = k >= p.size() ? kNaN : p[k].step == 0 ? p[k][0] : at.repeating(p[k].values);
  }
}

HWY_NOINLINE inline Vector first_lanes(std::span<const Vec> lanes) {
  Vector numbers(lanes.size());
  for (std::size_t k = 0; k < lanes.size(); ++k) numbers[k] = first_lane(lanes[k]);
  return numbers;
}
inline Vector first_lanes(Vector numbers) { return numbers; }

HWY_NOINLINE inline void store_parameters(std::span<const Vec> slots, Values& values) {
  values.resize(slots.size());
  for (std::size_t k = 0; k < slots.size(); ++k) values[k].assign(1, first_lane(slots[k]));
}

/// What every family of this kind has.
template <class Formulas>
class VectorFamily : public Family {
 public:
  VectorFamily() : Family(Formulas::facts()) {}

  void support(const Parameters& p, std::span<double> lower, double* upper) const override {
    run(p, lower.size(), [=](const Formulas& f, Lanes at) HWY_ATTR {
      const Ends ends = f.support();
      at.put(lower.data(), ends.lower);
      at.put(upper, ends.upper);
    });
  }

  void log_density(const Parameters& p, const double* x, std::span<double> out) const override {
    const bool vary = p.vary();
    Vec constant = 0.0;
    run(p, out.size(), [&](const Formulas& f, Lanes at) HWY_ATTR {
      if constexpr (requires { f.log_constant(); }) {
        if (vary || at.index == 0) constant = f.log_constant();
        at.put(out.data(), f.log_density(at.repeating(x), constant));
      } else {
        at.put(out.data(), f.log_density(at.repeating(x)));
      }
    });
  }

  void tail(const Parameters& p, const double* x, Tails out) const override {
    if constexpr (requires(Formulas f) { f.tail(Vec()); }) {
      run(p, out.log_part.size(), [=](const Formulas& f, Lanes at) HWY_ATTR {
        const Tail tail = f.tail(at.repeating(x));
        at.put(out.log_part.data(), tail.log_part);
        at.put(out.factor, tail.factor);
        at.put(out.upper, only(tail.upper, 1.0));
      });
    } else {
      Family::tail(p, x, out);
    }
  }

  bool quantile(const Parameters& p, const double* levels, bool above,
                std::span<double> out) const override {
    constexpr bool kExact = requires(Formulas f) { f.quantile(Level()); };
    run(p, out.size(), [=](const Formulas& f, Lanes at) HWY_ATTR {
      if constexpr (kExact) {
        at.put(out.data(), f.quantile(Level::of(at.repeating(levels), above)));
      } else {
        at.put(out.data(), f.guess(Level::of(at.repeating(levels), above)));
      }
    });
    return kExact;
  }

  void draw(const Parameters& p, Stream stream, std::span<double> out) const override {
    if constexpr (requires { &Formulas::draw_latent; }) {
      Block latent;
      until_accepted(p, stream, 0, std::span(latent).first(out.size()),
                     [](const Formulas& f, Random& random, Lanes, const OpenPoints&)
                         HWY_ATTR { return f.draw_latent(random); });
      until_accepted(p, stream, kMostAttempts, out,
                     [&](const Formulas& f, Random& random, Lanes at, const OpenPoints& open)
                         HWY_ATTR {
                           std::array<double, kLanes> given;
                           for (std::size_t i = 0; i < at.count; ++i)
                             given[i] = latent[open.place(at.index + i)];
                           return f.draw(random, Lanes{0, at.count}.repeating(given.data()));
                         });
    } else if constexpr (requires { &Formulas::draw; }) {
      until_accepted(p, stream, 0, out,
                     [](const Formulas& f, Random& random, Lanes, const OpenPoints&)
                         HWY_ATTR { return f.draw(random); });
    } else {
      Family::draw(p, stream, out);
    }
  }

  void moment(Moment which, const Parameters& p, std::span<double> out) const override {
    constexpr bool kHasEntropy = requires(Formulas f) { f.entropy(); };
    if (which == Moment::kEntropy && !kHasEntropy) return Family::moment(which, p, out);
    run(p, out.size(), [=](const Formulas& f, Lanes at) HWY_ATTR {
      if constexpr (kHasEntropy) {
        if (which == Moment::kEntropy) return at.put(out.data(), f.entropy());
      }
      at.put(out.data(), which == Moment::kMean ? f.mean() : f.variance());
    });
  }

  [[nodiscard]] std::vector<Values> starts(const Sample& sample,
                                           const Values& some) const override {
    if constexpr (requires { &Formulas::starts; }) return Formulas::starts(sample);
    Values values = some;
    if constexpr (requires { &Formulas::start; }) store(member(some).start(sample), values);
    return {values};
  }

  [[nodiscard]] const DevianceForm* deviance_form() const override {
    if constexpr (requires { Formulas::deviance_facts(); }) {
      static const auto* const form = new VectorDevianceForm<Formulas>;
      return form;
    }
    return nullptr;
  }

 protected:
  using Slots = std::array<Vec, sizeof(Formulas) / sizeof(Vec)>;

  HWY_INLINE static Formulas member(const Parameters& p) {
    Slots slots;
    load_parameters(p, {0, 1}, slots);
    return std::bit_cast<Formulas>(slots);
  }

  static void store(const Formulas& f, Values& values) {
    store_parameters(std::bit_cast<Slots>(f), values);
  }

  template <class Body>
  HWY_INLINE static void run(const Parameters& p, std::size_t size, const Body& body) {
    const bool vary = p.vary();
    Slots slots;
    for_long_lanes(size, [&](Lanes at) HWY_ATTR {
      if (vary || at.index == 0) load_parameters(p, at, slots);
      body(std::bit_cast<Formulas>(slots), at);
    });
  }

 private:
  /// No sampler rejects over half of its attempts.
  static constexpr std::uint32_t kMostAttempts = 256;

  template <class Attempt>
  static void until_accepted(const Parameters& p, Stream stream, std::uint32_t first,
                             std::span<double> out, const Attempt& attempt) {
    OpenPoints open(p, out.size());
    for (std::uint32_t round = 0; round < kMostAttempts && open.size() > 0; ++round) {
      Random random(stream, first + round, open.size());
      Block later;
      double* drawn = round == 0 ? out.data() : later.data();
      bool rejected = false;
      run(open.parameters(), open.size(), [&](const Formulas& f, Lanes at) HWY_ATTR {
        random.move_to(at);
        const Vec x = attempt(f, random, at, open);
        rejected |= any(is_nan(x));
        at.put(drawn, x);
      });
      if (round == 0 && !rejected) return;
      open.keep(
          [&](std::size_t i, std::size_t) { return std::isnan(out[open.place(i)] = drawn[i]); });
    }
  }
};

template <class Formulas>
class VectorExponentialFamily final : public VectorFamily<Formulas> {
 public:
  void statistics(const Parameters& p, const double* x, std::size_t count,
                  Vector& out) const override {
    tabulate<&Formulas::statistics>(p, x, count, out);
  }
  void carriers(const Parameters& p, const double* x, std::size_t count,
                Vector& out) const override {
    if constexpr (requires { &Formulas::carriers; }) {
      tabulate<&Formulas::carriers>(p, x, count, out);
    } else {
      statistics(p, x, count, out);
    }
  }
  void log_base(const Parameters& p, const double* x, std::span<double> out) const override {
    if constexpr (requires { &Formulas::log_base; }) {
      run(p, out.size(), [=](const Formulas& f, Lanes at) HWY_ATTR {
        at.put(out.data(), f.log_base(at.repeating(x)));
      });
    } else {
      Family::log_base(p, x, out);
    }
  }
  [[nodiscard]] Vector natural(const Parameters& p) const override {
    return first_lanes(member(p).natural());
  }
  [[nodiscard]] double log_partition(const Parameters& p) const override {
    return first_lane(member(p).log_partition());
  }
  [[nodiscard]] Vector expectation(const Parameters& p) const override {
    return first_lanes(member(p).expectation());
  }
  [[nodiscard]] Vector fisher(const Parameters& p) const override {
    return first_lanes(member(p).fisher());
  }
  [[nodiscard]] double divergence(const Parameters& p, const Parameters& q) const override {
    return first_lane(member(p).divergence(member(q)));
  }
  void from_natural(const Vector& natural, Values& values) const override {
    store(member(values).from_natural(spread(natural)), values);
  }

  [[nodiscard]] Summary centre(const Parameters& p, const Vector& expectation) const override {
    if constexpr (requires(Formulas f) { f.centre(expectation); }) {
      return member(p).centre(expectation);
    } else if constexpr (requires { &Formulas::centre; }) {
      const Centred centred = member(p).centre(spread(expectation));
      return {{first_lane(centred.mean)},
              Vector(this->facts().gap == Gap::kNone ? 0 : 1, first_lane(centred.gap))};
    }
    return Family::centre(p, expectation);
  }
  bool match(const Summary& summary, const std::vector<bool>& /*held*/,
             Values& values) const override {
    if constexpr (requires(Formulas f) { f.match(summary); }) {
      store(member(values).match(summary), values);
    } else {
      store(member(values).match({summary.mean[0], summary.gap.empty() ? 0 : summary.gap[0]}),
            values);
    }
    return true;
  }
  /// It is stated only where the estimates are uncorrelated, so what is held does not matter.
  [[nodiscard]] Values sampling_variance(const Parameters& p,
                                         const std::vector<bool>& /*held*/) const override {
    Values variances;
    if constexpr (requires { &Formulas::sampling_variance; })
      store_parameters(member(p).sampling_variance(), variances);
    return variances;
  }

 private:
  using VectorFamily<Formulas>::member;
  using VectorFamily<Formulas>::run;
  using VectorFamily<Formulas>::store;

  static auto spread(const Vector& numbers) {
    decltype(std::declval<Formulas>().natural()) lanes;
    for (std::size_t k = 0; k < lanes.size(); ++k) lanes[k] = numbers[k];
    return lanes;
  }

  template <auto kFunction>
  static void tabulate(const Parameters& p, const double* x, std::size_t count, Vector& out) {
    out.resize(count * std::tuple_size_v<decltype((std::declval<Formulas>().*kFunction)(Vec()))>);
    run(p, count, [&](const Formulas& f, Lanes at) HWY_ATTR {
      const auto columns = (f.*kFunction)(at.repeating(x));
      for (std::size_t k = 0; k < columns.size(); ++k) at.put(&out[k * count], columns[k]);
    });
  }
};

template <class Formulas>
const Family* make() {
  if constexpr (requires { &Formulas::natural; }) {
    return new VectorExponentialFamily<Formulas>;
  } else {
    return new VectorFamily<Formulas>;
  }
}

}  // namespace expfam::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
