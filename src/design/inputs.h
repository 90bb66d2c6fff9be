#pragma once

#include <map>

#include "design/encoding.h"
#include "design/points.h"
#include "design/requests.h"
#include "design/sheet.h"

namespace expfam {

/// Reads a model's inputs, with the types that they had in the fit, and any further requests.
class Inputs {
 public:
  Inputs(const Data& data, const std::map<std::string, InputType>& types);

  Sheet read(const Constants& constants, const Control& control);

  Requests requests;

 private:
  const Data& data_;
  const std::map<std::string, InputType>& types_;
  std::map<std::string, std::string> input_of_;
};

std::map<std::string, InputType> input_types(const std::vector<Coordinate>& columns);

}  // namespace expfam
