#pragma once

#include <stdexcept>
#include <string>

namespace expfam {

/// The input is wrong. The message names the cause, and the row, column or argument.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The input is fine, but no trustworthy answer exists or was reached.
class NoAnswerError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The caller asked a long call to stop, through `Control::stop`.
class Stopped : public std::runtime_error {
 public:
  Stopped() : std::runtime_error("stopped") {}
};

/// Something that the reader of an answer should know. `code` is stable; `message` is for people.
struct Warning {
  std::string code;
  std::string message;
};

}  // namespace expfam
