#include "tests/support/testing.h"

#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "lib/core/fail.h"

namespace reel {
namespace {

using Complaint = std::optional<std::string>;

void report(const Complaint& complaint, Caller caller) {
  if (complaint) FAIL(caller.file << ':' << caller.line << ": " << *complaint);
  SUCCEED();
}

template <class T, class Agree>
Complaint compare_elements(const Tensor& actual, const Tensor& expected, const Agree& agree) {
  const std::vector<T> got = actual.to_vector<T>();
  const std::vector<T> wanted = expected.to_vector<T>();
  for (size_t i = 0; i < got.size(); ++i) {
    if (agree(got[i], wanted[i])) continue;
    return text("element {} is {}, not {}\nactual:\n{}\nexpected:\n{}", i, got[i], wanted[i],
                to_string(actual), to_string(expected));
  }
  return std::nullopt;
}

Complaint compare(const Tensor& actual, const Tensor& expected, double tolerance) {
  if (actual.shape() != expected.shape() || actual.dtype() != expected.dtype()) {
    return text("got {}, not {}", actual.spec(), expected.spec());
  }
  if (actual.dtype() == uint64)
    return compare_elements<uint64_t>(actual, expected, std::equal_to());
  if (!is_floating(actual.dtype()))
    return compare_elements<int64_t>(actual, expected, std::equal_to());
  return compare_elements<double>(actual, expected, [&](double got, double wanted) {
    if (std::isnan(wanted)) return std::isnan(got);
    if (std::isinf(wanted)) return got == wanted;
    return std::abs(got - wanted) <= tolerance * (1 + std::abs(wanted));
  });
}

Complaint examine_error(const std::function<void()>& action,
                        std::initializer_list<std::string_view> fragments) {
  try {
    action();
  } catch (const Error& error) {
    const std::string_view message = error.what();
    for (const std::string_view fragment : fragments) {
      if (message.find(fragment) != std::string_view::npos) continue;
      return text("the error does not mention '{}':\n{}", fragment, message);
    }
    return std::nullopt;
  }
  return "nothing was thrown";
}

}  // namespace

void require_equal(const Tensor& actual, const Tensor& expected, Caller caller) {
  report(compare(actual, expected, 0), caller);
}

void require_close(const Tensor& actual, const Tensor& expected, double tolerance, Caller caller) {
  report(compare(actual, expected, tolerance), caller);
}

void require_error(const std::function<void()>& action,
                   std::initializer_list<std::string_view> fragments, Caller caller) {
  report(examine_error(action, fragments), caller);
}

}  // namespace reel
