# The plain name comes first, since an active conda environment has only that. Debian adds the
# version, which Meson's own search for LLVM does not know, and packs the headers apart.
llvm_headers = ''
foreach suffix : ['', '-22', '-21', '-20', '-19']
  llvm_config = find_program('llvm-config' + suffix, version: '>=19', required: false)
  if llvm_config.found()
    folder = run_command(llvm_config, '--includedir', check: true).stdout().strip()
    if import('fs').is_file(folder / 'llvm/ExecutionEngine/Orc/LLJIT.h')
      llvm_headers = folder
      break
    endif
  endif
endforeach
if llvm_headers == ''
  error('reel needs the headers of LLVM 19 or later: Debian\'s llvm-19-dev, or conda-forge\'s llvmdev')
endif
llvm_libraries = run_command(
  [llvm_config, '--link-static', '--libfiles', 'orcjit', 'native', 'x86', 'aarch64', 'webassembly'],
  check: true,
).stdout().split()

# LLVM is linked statically, and lib/exports.map hides its symbols.
dependencies += [
  declare_dependency(compile_args: ['-isystem', llvm_headers], link_args: llvm_libraries),
  dependency('zlib'),
  dependency('libzstd'),
]

sources += files(
  'accumulator.cpp',
  'build_id.cpp',
  'builder.cpp',
  'code_cache.cpp',
  'compiler.cpp',
  'contraction.cpp',
  'elementary.cpp',
  'expr_emitter.cpp',
  'loops.cpp',
  'machine.cpp',
  'module.cpp',
  'native_code.cpp',
  'object_code.cpp',
  'object_file.cpp',
  'operations.cpp',
  'panels.cpp',
  'passes_over_row.cpp',
  'prepared_call.cpp',
  'procedures.cpp',
  'profiler.cpp',
  'real_time.cpp',
  'rows.cpp',
  'runtime.cpp',
  'tiling.cpp',
)
subdir('standalone')
