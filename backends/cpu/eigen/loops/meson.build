levels = [['baseline', []]]
if host_machine.cpu_family() == 'x86_64'
  levels += [
    ['v3', ['-march=x86-64-v3']],
    ['v4', ['-march=x86-64-v4', '-mprefer-vector-width=512']],
  ]
endif

loop_args = [
  '-fvisibility=hidden',
  # Nothing reads the floating-point flags, and selections vectorize only if they may change.
  '-fno-trapping-math',
  '-DEIGEN_FAST_MATH=0',
  '-DEIGEN_DONT_PARALLELIZE',
  '-DEIGEN_NO_DEBUG',
  '-DEIGEN_NO_IO',
]
# GCC 12 warns about the deliberately undefined vectors in its own AVX-512 header.
loop_args += cpp.get_supported_arguments('-Wno-maybe-uninitialized', '-Wno-uninitialized')

# GCC's partial redundancy pass turns nested selections into branches, which then do not vectorize.
loop_args += cpp.get_supported_arguments('-fno-tree-pre')

# The linker keeps one copy of an inline function, which could be one that this processor cannot
# run. So each level has its own namespaces, and is always optimized, to inline what is shared.
foreach level : levels
  parts += static_library(
    'loops_' + level[0],
    files('elementary.cpp', 'elementwise.cpp', 'product.cpp', 'reduce.cpp'),
    include_directories: private_includes,
    cpp_args: loop_args + level[1] + ['-DREEL_LEVEL=' + level[0], '-DEigen=Eigen_' + level[0]],
    dependencies: [eigen, sleef],
    override_options: ['optimization=3'],
  )
endforeach
