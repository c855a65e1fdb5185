// The text of an `einsum`, parsed.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lib/ir/primitive.h"

namespace reel {

/// One label for each axis. A letter is its own code, and the axes of an ellipsis count from -1 at
/// the last, so that they line up as in broadcasting.
using Labels = Ints;

struct Equation {
  std::vector<Labels> inputs;
  Labels output;
};

/// Throws unless `equation` is well formed and fits the ranks of `operands`.
Equation parse_equation(std::string_view equation, Inputs operands);

/// How a message names a label.
std::string describe_label(int64_t label);

}  // namespace reel
