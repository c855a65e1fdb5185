fuzz_targets = static_library(
  'targets',
  files('files.cpp', 'http.cpp', 'targets.cpp', 'texts.cpp'),
  kwargs: test_library,
)
suite_sources = files('seeds_test.cpp')
suite_libraries += fuzz_targets
suite_dependencies += [server_dep, dependency('zlib', include_type: 'system')]

# Only a build with -Dfuzz can link it.
executable(
  'fuzzer',
  'fuzzer.cpp',
  include_directories: private_includes,
  dependencies: suite_dependencies,
  link_with: fuzz_targets,
  link_args: '-fsanitize=fuzzer',
  build_by_default: false,
)
