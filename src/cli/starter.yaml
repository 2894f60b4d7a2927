# yaml-language-server: $schema=matrix.schema.json
toolchains:
  llvm:
    versions: [9, 10, 11, 12]
  # julia:
  #   versions: [1.1, 1.6, 1.10]
  # mycc:                            # a compiler of your own
  #   versions: [1.0, 2.0]
  #   extensions: [mc]
  #   smoke: mycc --version
  #   sources:
  #     - path: builds/{version}     # its bin/ goes on PATH

opt: [O0, O1, O2, O3]
# arch: [x86_64, aarch64]
# assertions: [off, on]
limits: {timeout: 60s, memory: 4GiB}
