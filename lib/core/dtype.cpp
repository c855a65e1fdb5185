#include "reel/dtype.h"

#include <array>
#include <cstring>
#include <ostream>

#include "lib/core/elements.h"
#include "lib/core/fail.h"

namespace reel {

DType promote_types(DType a, DType b) {
  if (a == b || b == bool_) return a;
  if (a == bool_) return b;
  if (is_floating(a) != is_floating(b)) return is_floating(a) ? a : b;
  if (is_half(a) && is_half(b)) return float32;
  if (is_signed_integer(a) == is_signed_integer(b)) return size_of(a) > size_of(b) ? a : b;

  const DType with_sign = is_signed_integer(a) ? a : b;
  const DType without_sign = is_signed_integer(a) ? b : a;
  if (without_sign == uint64) {
    fail("promote_types: no dtype holds both {} and {}; cast one of them", a, b);
  }
  if (size_of(with_sign) > size_of(without_sign)) return with_sign;
  return without_sign == uint8 ? int16 : int64;
}

void convert_element(void* to, DType to_dtype, const void* from, DType from_dtype) {
  with_element_type(from_dtype, [&]<class From>() {
    From value{};
    std::memcpy(&value, from, sizeof(From));
    with_element_type(to_dtype, [&]<class To>() {
      const To converted = convert<To>(value);
      std::memcpy(to, &converted, sizeof(To));
    });
  });
}

std::string to_string(DType dtype) {
  constexpr std::array kNames = {"bool",   "uint8",  "int8",    "int16",    "int32",   "int64",
                                 "uint32", "uint64", "float16", "bfloat16", "float32", "float64"};
  return kNames.at(static_cast<size_t>(dtype));
}

std::ostream& operator<<(std::ostream& out, DType dtype) { return out << to_string(dtype); }

}  // namespace reel
