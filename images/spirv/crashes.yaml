# How the SPIR-V translator reports a crash. images/patterns.yaml explains the keys.

# Only some of its releases say which of its own passes is running.
generic_passes:
  - '^(SPIRV::|(LLVM|OCL)ToSPIRV|SPIRVTo(LLVM|OCL))'
