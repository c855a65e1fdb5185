project(
  'reel',
  'cpp',
  version: '0.1.0',
  meson_version: '>=1.0',
  default_options: [
    'cpp_std=c++20',
    'buildtype=release',
    'optimization=2',
    'warning_level=2',
    'libdir=lib',  # conda's pkg-config takes the prefix to be two folders above reel.pc.
    'pkgconfig.relocatable=true',
  ],
)

cpp = meson.get_compiler('cpp')

# A subproject would get its parent's optimization, which by default is none.
optimized = meson.is_subproject() ? ['optimization=2'] : []
# Templates and inline functions fix much of the layout, so each minor version has its own ABI.
abi_version = '.'.join([meson.project_version().split('.')[0], meson.project_version().split('.')[1]])

# Contraction would let each compiler round differently; reel fuses where it means to.
add_project_arguments('-ffp-contract=off', '-fno-math-errno', language: 'cpp')

# Clang warns of a deprecated call that libstdc++ 12 makes in its own stable_sort.
stable_sort = '#include <algorithm>\nvoid sort(int* all) { std::stable_sort(all, all + 2); }'
if not cpp.compiles(stable_sort, args: ['-std=c++20', '-Werror'], name: 'stable_sort without warnings')
  add_project_arguments('-Wno-deprecated-declarations', language: 'cpp')
endif

public_includes = include_directories('include')
private_includes = include_directories('.', 'include')
library_args = ['-fno-semantic-interposition', '-fvisibility-inlines-hidden']

# The inner loops are left as they are: they share nothing, and take longest to build.
sanitizer_args = get_option('tsan') ? ['-fsanitize=thread', '-g1'] : []
coverage_args = get_option('fuzz') ? ['-fsanitize=fuzzer-no-link'] : []

fmt = dependency('fmt', include_type: 'system')
threads = dependency('threads')

# Each folder adds to these, and uses only the folders before it.
sources = []
dependencies = [fmt, threads]
parts = []  # Static libraries, for sources that need flags of their own.

subdir('lib')
subdir('autograd')
subdir('jit')
subdir('backends')
subdir('io')
subdir('train')
subdir('deploy')

exports = meson.current_source_dir() / 'lib' / 'exports.map'
libreel = shared_library(
  'reel',
  sources,
  include_directories: private_includes,
  cpp_args: library_args + sanitizer_args + coverage_args,
  dependencies: dependencies,
  link_whole: parts,
  override_options: get_option('tsan') ? ['optimization=1'] : optimized,
  link_args: sanitizer_args + [
    '-Wl,--version-script=' + exports,
    '-Wl,-Bsymbolic-functions',
    '-Wl,--gc-sections',
    '-Wl,-z,now',  # A runner's first call must find its functions bound.
    '-Wl,--build-id',  # The disk cache tells builds apart by it.
  ],
  link_depends: exports,
  soversion: abi_version,
  install: true,
)
alias_target('library', libreel)
reel_dep = declare_dependency(
  link_with: libreel,
  include_directories: public_includes,
  dependencies: threads,
)

# The command and its server are programs that use libreel.
subdir('deploy/serve')
subdir('deploy/command')
subdir('distribute')
subdir('packaging')

if get_option('extras').disable_auto_if(meson.is_subproject()).allowed()
  subdir('samples')
  subdir('bench')
  # Those who only install reel need no test framework.
  catch2 = dependency('catch2', include_type: 'system', required: get_option('extras'))
  if catch2.found()
    subdir('tests')
    subdir('conformance')
  endif
endif
