# Triton reports crashes as LLVM and MLIR do. images/patterns.yaml explains the keys.

unjudged:
  - '^triton-translate: this release cannot make a program.*'
