sources += files(
  'data/rows.cpp',
  'data/stages.cpp',
  'nn/linear.cpp',
  'nn/losses.cpp',
  'optim/adam.cpp',
  'optim/optimizer.cpp',
  'optim/sgd.cpp',
)
