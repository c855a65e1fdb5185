#include "lib/core/shapes.h"

#include <algorithm>
#include <ostream>

#include "lib/core/fail.h"

namespace reel {

int normalize_axis(std::string_view operation, int64_t axis, const TensorSpec& spec) {
  if (axis < -spec.rank() || axis >= spec.rank()) {
    fail("{}: axis {} is out of range for {}", operation, axis, spec);
  }
  return static_cast<int>(axis < 0 ? axis + spec.rank() : axis);
}

int normalize_axis(std::string_view operation, int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) {
    fail("{}: axis {} is out of range for a result of rank {}", operation, axis, rank);
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Ints normalize_axes(std::string_view operation, const Ints& axes, const TensorSpec& spec) {
  Ints result;
  for (const int64_t given : axes) {
    const int axis = normalize_axis(operation, given, spec);
    if (std::ranges::find(result, axis) != result.end()) {
      fail("{}: axis {} of {} is named twice", operation, axis, spec);
    }
    result.push_back(axis);
  }
  return result;
}

bool is_static(const Shape& shape) { return std::ranges::none_of(shape, &Dim::is_symbolic); }

Dim product(const Shape& shape, size_t first, size_t last) {
  Dim result = 1;
  for (size_t i = first; i < last; ++i) result *= shape[i];
  return result;
}

Shape permuted(const Shape& shape, const Ints& order) {
  Shape result;
  for (const int64_t axis : order) result.push_back(shape[axis]);
  return result;
}

std::string to_string(const Shape& shape) {
  std::string result = "[";
  for (const Dim dim : shape) result += (result.size() > 1 ? ", " : "") + to_string(dim);
  return result + "]";
}

std::string to_string(const TensorSpec& spec) {
  const std::string place = spec.device == cpu() ? "" : text(" on {}", spec.device);
  return text("{}{}{}{}", spec.weak ? "weak " : "", spec.dtype, spec.shape, place);
}

std::ostream& operator<<(std::ostream& out, const Shape& shape) { return out << to_string(shape); }

std::ostream& operator<<(std::ostream& out, const TensorSpec& spec) {
  return out << to_string(spec);
}

}  // namespace reel
