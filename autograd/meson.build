sources += files(
  'backward.cpp',
  'batching.cpp',
  'check_gradients.cpp',
  'forward.cpp',
  'gradient_tape.cpp',
  'stand_ins.cpp',
  'tape.cpp',
  'transforms.cpp',
)
