#include "backends/cpu/llvm/native_code.h"

#include <llvm/ExecutionEngine/Orc/LLJIT.h>

#include <atomic>

#include "backends/cpu/llvm/object_code.h"
#include "lib/core/fail.h"
#include "lib/core/immortal.h"

namespace reel::host {
namespace {

namespace orc = llvm::orc;

void require(llvm::Error error) {
  if (error) fail("compile: cannot load the generated code: {}", llvm::toString(std::move(error)));
}

template <class T>
decltype(auto) require(llvm::Expected<T>&& result) {
  require(result.takeError());
  return *result;
}

/// Defines the runtime's functions as generated code asks for them.
class RuntimeSymbols final : public orc::DefinitionGenerator {
 public:
  llvm::Error tryToGenerate(orc::LookupState& /*state*/, orc::LookupKind /*kind*/,
                            orc::JITDylib& library, orc::JITDylibLookupFlags /*flags*/,
                            const orc::SymbolLookupSet& wanted) override {
    orc::SymbolMap symbols;
    for (const auto& [name, flags] : wanted) {
      if (void* function = runtime_function(*name)) {
        symbols[name] = {orc::ExecutorAddr::fromPtr(function), llvm::JITSymbolFlags::Exported};
      }
    }
    if (symbols.empty()) return llvm::Error::success();
    return library.define(orc::absoluteSymbols(std::move(symbols)));
  }
};

/// The process's one linker.
struct Linker {
  Linker() {
    start_llvm();
    jit = std::move(
        require(orc::LLJITBuilder().setPlatformSetUp(orc::setUpInactivePlatform).create()));
    jit->getMainJITDylib().addGenerator(std::make_unique<RuntimeSymbols>());
  }

  std::unique_ptr<orc::LLJIT> jit;
  std::atomic<uint64_t> libraries{0};
};

}  // namespace

NativeCode::NativeCode() {
  auto& linker = immortal<Linker>();
  library_ = &require(linker.jit->createJITDylib(text("graph{}", linker.libraries++)));
}

NativeCode::NativeCode(const std::vector<std::string>& objects) : NativeCode() {
  orc::LLJIT& jit = *immortal<Linker>().jit;
  library_->addToLinkOrder(jit.getMainJITDylib());
  for (const std::string& object : objects) {
    require(jit.addObjectFile(*library_, llvm::MemoryBuffer::getMemBufferCopy(object)));
  }
  entry_ = require(jit.lookup(*library_, kEntryName)).toPtr<EntryPoint>();
}

NativeCode::~NativeCode() {
  const ForkGuard guard;
  llvm::consumeError(immortal<Linker>().jit->getExecutionSession().removeJITDylib(*library_));
}

}  // namespace reel::host
