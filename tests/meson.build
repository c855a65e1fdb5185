# Tests spend their time compiling, and the library that they call is optimized.
test_options = ['optimization=0']
test_dependencies = [reel_dep, catch2, fmt]

# For what several suites share.
test_library = {
  'include_directories': private_includes,
  'dependencies': test_dependencies,
  'override_options': test_options,
  'build_by_default': false,
}

test_support = static_library(
  'support',
  files('support/main.cpp', 'support/programs.cpp', 'support/testing.cpp'),
  kwargs: test_library,
)

suites = ['core', 'ops', 'autograd', 'jit', 'control', 'graphs', 'threads', 'backends', 'io']
suites += ['train', 'deploy', 'command', 'fuzz', 'samples', 'api']
if has_cuda
  suites += ['stand_ins', 'cuda']
endif
if has_mpi
  suites += ['distribute']
endif

# Each folder's meson.build sets `suite_sources`, and may add to `suite_dependencies`, to the
# `suite_libraries` that hold more of its tests, and to the `suite_programs` that its tests run.
foreach suite : suites
  suite_dependencies = test_dependencies
  suite_programs = []
  suite_libraries = []
  subdir(suite)
  program = executable(
    'test_' + suite,
    suite_sources,
    include_directories: private_includes,
    dependencies: suite_dependencies,
    link_with: test_support,
    link_whole: suite_libraries,
    link_depends: suite_programs,
    cpp_args: sanitizer_args,
    link_args: sanitizer_args,
    override_options: test_options,
    build_by_default: false,
  )
  test(suite, program, timeout: 1200)
endforeach
