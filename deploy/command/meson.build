configure_file(
  output: 'version.h',
  configuration: {'REEL_VERSION': '"@0@"'.format(meson.project_version())},
)

bin_to_prefix = '.'
foreach part : get_option('bindir').split('/')
  bin_to_prefix = bin_to_prefix / '..'
endforeach

reel_command = executable(
  'reel',
  files('main.cpp'),
  include_directories: private_includes,
  link_with: static_library(
    'commands',
    files('compile.cpp', 'fitting.cpp', 'inspect.cpp', 'run.cpp'),
    include_directories: private_includes,
    cpp_args: sanitizer_args,
    dependencies: server_dep,
  ),
  cpp_args: sanitizer_args,  # Its copies of inline functions serve the server too.
  link_args: sanitizer_args,
  dependencies: [server_dep, dependency('CLI11', include_type: 'system')],
  override_options: ['optimization=0'],  # CLI11 is slow to optimize, and runs once.
  install: true,
  install_rpath: '$ORIGIN' / bin_to_prefix / get_option('libdir'),
)

# Meson builds a program in the folder that defines it, and deploy/ comes before libreel.
run_command('ln', '-sfn', 'command/reel', meson.current_build_dir() / '..' / 'reel', check: true)
