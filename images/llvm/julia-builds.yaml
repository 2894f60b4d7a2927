# Julia's builds with assertions, with the checksums of their Artifacts.toml. They carry Julia's
# patches, and have no back end for any CPU but their own.
- url: https://github.com/JuliaBinaryWrappers/LLVM_full_assert_jll.jl/releases/download/LLVM_full_assert-v11.0.0+10/LLVM_full_assert.v11.0.0.x86_64-linux-gnu-cxx11.tar.gz
  sha256: ba3ecbad0ae0a158211ddc20b8b8b59f8b0b043bf6692cb193299b31500aa7eb
  releases: [11.0.0]
  arch: [x86_64]
  assertions: [on]
  bin: [tools, bin]
  lacks: &beside_x86 [aarch64-registered-target,
    arm-registered-target, hexagon-registered-target, lanai-registered-target,
    mips-registered-target, msp430-registered-target, powerpc-registered-target,
    riscv-registered-target, sparc-registered-target, systemz-registered-target,
    xcore-registered-target]
- url: https://github.com/JuliaBinaryWrappers/LLVM_full_assert_jll.jl/releases/download/LLVM_full_assert-v11.0.0+10/LLVM_full_assert.v11.0.0.aarch64-linux-gnu-cxx11.tar.gz
  sha256: 7586d5ab839566cd380e7dfb586b67479464cf3176d79e115bcc08c50b285160
  releases: [11.0.0]
  arch: [aarch64]
  assertions: [on]
  bin: [tools, bin]
  lacks: &beside_aarch64 [x86-registered-target,
    arm-registered-target, hexagon-registered-target, lanai-registered-target,
    mips-registered-target, msp430-registered-target, powerpc-registered-target,
    riscv-registered-target, sparc-registered-target, systemz-registered-target,
    xcore-registered-target]
- url: https://github.com/JuliaBinaryWrappers/LLVM_full_assert_jll.jl/releases/download/LLVM_full_assert-v12.0.1+4/LLVM_full_assert.v12.0.1.x86_64-linux-gnu-cxx11.tar.gz
  sha256: 428f97e675e7c8069724e4b3812f868fb5e48c0e449345759768b897773b8fda
  releases: [12.0.1]
  arch: [x86_64]
  assertions: [on]
  bin: [tools, bin]
  lacks: *beside_x86
- url: https://github.com/JuliaBinaryWrappers/LLVM_full_assert_jll.jl/releases/download/LLVM_full_assert-v12.0.1+4/LLVM_full_assert.v12.0.1.aarch64-linux-gnu-cxx11.tar.gz
  sha256: a96a4cfb4226f9b2c26ac767a8ffb6f93bdeaee601ea483ba8be9e157fdb0902
  releases: [12.0.1]
  arch: [aarch64]
  assertions: [on]
  bin: [tools, bin]
  lacks: *beside_aarch64
- url: https://github.com/JuliaBinaryWrappers/LLVM_full_assert_jll.jl/releases/download/LLVM_full_assert-v13.0.1+0/LLVM_full_assert.v13.0.1.x86_64-linux-gnu-cxx11.tar.gz
  sha256: bcc7551f45b7c3844db6f8e7fa07a841e087a7d5d661fe06c75602498dc020b5
  releases: [13.0.1]
  arch: [x86_64]
  assertions: [on]
  bin: [tools, bin]
  lacks: *beside_x86
- url: https://github.com/JuliaBinaryWrappers/LLVM_full_assert_jll.jl/releases/download/LLVM_full_assert-v13.0.1+0/LLVM_full_assert.v13.0.1.aarch64-linux-gnu-cxx11.tar.gz
  sha256: 8b0fff4a7d4cf0e46192c0db0e7cbc84cc1417105cc72bf96fcbcd11aa2fcb3a
  releases: [13.0.1]
  arch: [aarch64]
  assertions: [on]
  bin: [tools, bin]
  lacks: *beside_aarch64
- url: https://github.com/JuliaBinaryWrappers/LLVM_full_assert_jll.jl/releases/download/LLVM_full_assert-v14.0.6+4/LLVM_full_assert.v14.0.6.x86_64-linux-gnu-cxx11.tar.gz
  sha256: ef70360d3e0da6726032f65fc45bc4bf8eae2f55924f349b99dc38a826f0b8a1
  releases: [14.0.6]
  arch: [x86_64]
  assertions: [on]
  bin: [tools, bin]
  lacks: *beside_x86
- url: https://github.com/JuliaBinaryWrappers/LLVM_full_assert_jll.jl/releases/download/LLVM_full_assert-v14.0.6+4/LLVM_full_assert.v14.0.6.aarch64-linux-gnu-cxx11.tar.gz
  sha256: 839b66878a1e04d317ca819bae6c3cfd1e2a95557e81fc07d10ff620bd64cd3d
  releases: [14.0.6]
  arch: [aarch64]
  assertions: [on]
  bin: [tools, bin]
  lacks: *beside_aarch64
- url: https://github.com/JuliaBinaryWrappers/LLVM_full_assert_jll.jl/releases/download/LLVM_full_assert-v16.0.6+2/LLVM_full_assert.v16.0.6.x86_64-linux-gnu-cxx11.tar.gz
  sha256: debcdd47807239bc0fd13e7df697543664b7e520fad6f6f6664af1bdb340f8c5
  releases: [16.0.6]
  arch: [x86_64]
  assertions: [on]
  bin: [tools, bin]
  lacks: *beside_x86
- url: https://github.com/JuliaBinaryWrappers/LLVM_full_assert_jll.jl/releases/download/LLVM_full_assert-v16.0.6+2/LLVM_full_assert.v16.0.6.aarch64-linux-gnu-cxx11.tar.gz
  sha256: 9117349fbc01c379c57d04d9a19284f38098312de5c8f8be72665ef21cdf305e
  releases: [16.0.6]
  arch: [aarch64]
  assertions: [on]
  bin: [tools, bin]
  lacks: *beside_aarch64
- url: https://github.com/JuliaBinaryWrappers/LLVM_full_assert_jll.jl/releases/download/LLVM_full_assert-v17.0.6+0/LLVM_full_assert.v17.0.6.x86_64-linux-gnu-cxx11.tar.gz
  sha256: a73383de8b947ecb9c02d1c0365e4ce9efc78a60c26dca192e17056c5fbea621
  releases: [17.0.6]
  arch: [x86_64]
  assertions: [on]
  bin: [tools, bin]
  lacks: *beside_x86
- url: https://github.com/JuliaBinaryWrappers/LLVM_full_assert_jll.jl/releases/download/LLVM_full_assert-v17.0.6+0/LLVM_full_assert.v17.0.6.aarch64-linux-gnu-cxx11.tar.gz
  sha256: 4560685bd8c2f1585ffea55f777e1a668b48efb4d790a237c2668f337cb842b0
  releases: [17.0.6]
  arch: [aarch64]
  assertions: [on]
  bin: [tools, bin]
  lacks: *beside_aarch64
- url: https://github.com/JuliaBinaryWrappers/LLVM_full_assert_jll.jl/releases/download/LLVM_full_assert-v18.1.7+0/LLVM_full_assert.v18.1.7.x86_64-linux-gnu-cxx11.tar.gz
  sha256: da9cf23acaef9eff7fbb2231443d9e9c82cedde5be0953782e4bff2e535df364
  releases: [18.1.7]
  arch: [x86_64]
  assertions: [on]
  bin: [tools, bin]
  lacks: *beside_x86
- url: https://github.com/JuliaBinaryWrappers/LLVM_full_assert_jll.jl/releases/download/LLVM_full_assert-v18.1.7+0/LLVM_full_assert.v18.1.7.aarch64-linux-gnu-cxx11.tar.gz
  sha256: 3af87680aaed8def42f445a7c44b1dd23b2a38d58cdda1927c3c0a5bc3fc7597
  releases: [18.1.7]
  arch: [aarch64]
  assertions: [on]
  bin: [tools, bin]
  lacks: *beside_aarch64
- url: https://github.com/JuliaBinaryWrappers/LLVM_full_assert_jll.jl/releases/download/LLVM_full_assert-v19.1.7+2/LLVM_full_assert.v19.1.7.x86_64-linux-gnu-cxx11.tar.gz
  sha256: 93eb0ddb40799aead819f841f167353fcad67d9acbf95e6dc0eafb7266f15f16
  releases: [19.1.7]
  arch: [x86_64]
  assertions: [on]
  bin: [tools, bin]
  lacks: *beside_x86
- url: https://github.com/JuliaBinaryWrappers/LLVM_full_assert_jll.jl/releases/download/LLVM_full_assert-v19.1.7+2/LLVM_full_assert.v19.1.7.aarch64-linux-gnu-cxx11.tar.gz
  sha256: e6ca11c920837efd54f5118de21fb70f33a4348185d9e724073fd49dcd043df6
  releases: [19.1.7]
  arch: [aarch64]
  assertions: [on]
  bin: [tools, bin]
  lacks: *beside_aarch64
- url: https://github.com/JuliaBinaryWrappers/LLVM_full_assert_jll.jl/releases/download/LLVM_full_assert-v20.1.2+1/LLVM_full_assert.v20.1.2.x86_64-linux-gnu-cxx11.tar.gz
  sha256: e3235c56ed4569caf3d40a9a82acae4353c5ec96a9afb6d261959cb802a3d5bf
  releases: [20.1.2]
  arch: [x86_64]
  assertions: [on]
  bin: [tools, bin]
  lacks: *beside_x86
- url: https://github.com/JuliaBinaryWrappers/LLVM_full_assert_jll.jl/releases/download/LLVM_full_assert-v20.1.2+1/LLVM_full_assert.v20.1.2.aarch64-linux-gnu-cxx11.tar.gz
  sha256: 110f945fc6fdcdb181fcb65465019b160732ee5066f5c44682af9f93d53e0d26
  releases: [20.1.2]
  arch: [aarch64]
  assertions: [on]
  bin: [tools, bin]
  lacks: *beside_aarch64
- url: https://github.com/JuliaBinaryWrappers/LLVM_full_assert_jll.jl/releases/download/LLVM_full_assert-v21.1.2+0/LLVM_full_assert.v21.1.2.x86_64-linux-gnu-cxx11.tar.gz
  sha256: e43f1da5d920e7f8eb34040760742ee66125871084041790ae3fc9978bc062c9
  releases: [21.1.2]
  arch: [x86_64]
  assertions: [on]
  bin: [tools, bin]
  lacks: *beside_x86
- url: https://github.com/JuliaBinaryWrappers/LLVM_full_assert_jll.jl/releases/download/LLVM_full_assert-v21.1.2+0/LLVM_full_assert.v21.1.2.aarch64-linux-gnu-cxx11.tar.gz
  sha256: 63f48b1a00e9535a3d18c7f144902d41650fe56632c25f754f172ac0e660576a
  releases: [21.1.2]
  arch: [aarch64]
  assertions: [on]
  bin: [tools, bin]
  lacks: *beside_aarch64
