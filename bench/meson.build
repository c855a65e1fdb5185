executable(
  'reel-bench',
  files('inputs.cpp', 'kernels.cpp', 'main.cpp', 'measure.cpp', 'overheads.cpp', 'training.cpp'),
  dependencies: reel_dep,
)
