#include "expfam/parameters.h"

#include <algorithm>

namespace expfam {

bool Parameters::vary() const {
  return std::any_of(begin(), end(), [](const View& view) { return view.step != 0; });
}

Parameters Parameters::from(std::size_t point) const {
  Parameters later;
  for (const View& view : *this)
    later.add({view.values + (point * view.step), view.size, view.step});
  return later;
}

Parameters Parameters::at(std::size_t point) const {
  Parameters one;
  for (const View& view : *this) one.add({view.values + (point * view.step), view.size, 0});
  return one;
}

Values Parameters::values(std::size_t count) const {
  Values copy;
  copy.reserve(size_);
  for (std::size_t k = 0; k < std::min(count, size_); ++k)
    copy.emplace_back(views_[k].begin(), views_[k].end());
  return copy;
}

}  // namespace expfam
