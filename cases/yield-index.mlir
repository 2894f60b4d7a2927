// Folding an otherwise empty affine loop that yields its own induction variable.
// https://github.com/llvm/llvm-project/issues/74301
// TOOLCHAIN: mlir
// RUN: mlir-opt --canonicalize %s -o %t
// XFAIL[version == 17]: crash SIGSEGV
// XFAIL[version >= 19 && version <= 20]: crash Operation::fold

func.func @final_index(%seed: index) -> index {
  %last = affine.for %i = 0 to 8 iter_args(%prev = %seed) -> index {
    affine.yield %i : index
  }
  return %last : index
}
