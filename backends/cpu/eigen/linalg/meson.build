sources += files('stacks.cpp')
parts += static_library(
  'linalg_routines',
  files('routines.cpp'),
  include_directories: private_includes,
  cpp_args: loop_args,
  dependencies: eigen,
)
