#pragma once

#include <string>
#include <vector>

#include "backends/cpu/llvm/runtime.h"

namespace llvm::orc {
class JITDylib;
}

namespace reel::host {

/// Object files linked into this process, until this is destroyed.
class NativeCode {
 public:
  explicit NativeCode(const std::vector<std::string>& objects);
  NativeCode(const NativeCode&) = delete;
  NativeCode& operator=(const NativeCode&) = delete;
  ~NativeCode();

  EntryPoint entry() const { return entry_; }

 private:
  /// An empty library. Once this has run, a failure to link reaches the destructor.
  NativeCode();

  llvm::orc::JITDylib* library_ = nullptr;
  EntryPoint entry_ = nullptr;
};

}  // namespace reel::host
