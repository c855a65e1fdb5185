#pragma once

#include <cstdint>
#include <string_view>

namespace reel::host {

/// The x86-64 levels that kernels are built for: the baseline, AVX2 with FMA, and AVX-512.
enum class Level : uint8_t { baseline, v3, v4 };

/// The processor's level, lowered to `REEL_CPU` if that is set.
Level level();

/// Whether `REEL_CPU` is set, so that generated code must keep to `level()` and no more.
bool level_is_forced();

/// As compilers and `REEL_CPU` spell it, such as `x86-64-v3`.
std::string_view name_of(Level level);

}  // namespace reel::host
