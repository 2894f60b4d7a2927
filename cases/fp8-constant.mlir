// The verifier lets 8-bit floats stand as a vector of halves, and translation then asks
// LLVM for a float type that it lacks. A diagnostic is the right outcome.
// TOOLCHAIN: triton
// RUN: triton-translate %s
// XFAIL[version < 3.5]: crash Unknown FP format
// XFAIL[version >= 3.5]: error different float semantics

llvm.func @weights() -> vector<4xf16> {
  %all = llvm.mlir.constant(dense<1.5> : vector<4xf8E5M2>) : vector<4xf16>
  llvm.return %all : vector<4xf16>
}
