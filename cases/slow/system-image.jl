# Compiling permutedims of a byte array into a system image fails LLVM's verifier.
# lsr-pointer.ll is the same failure in LLVM alone. A cell here takes minutes.
# https://reviews.llvm.org/D75072
# TOOLCHAIN: julia
# AXIS: T = Bool, Int64
# RUN: image=$(julia --startup-file=no -e 'print(unsafe_string(Base.JLOptions().image_file))')
# RUN: echo 'const Element = %{T}' | cat - %s > %t.jl
# RUN: julia --output-o=%t.a -g1 --startup-file=no --cpu-target=native --sysimage-native-code=yes \
# RUN:   --sysimage="$image" %O %t.jl
# TIMEOUT: 30m
# XFAIL[version < 1.4 && opt >= O2 && T == Bool]: crash non-integral pointers

Base.precompile(Tuple{typeof(Base.permutedims), Array{Element, 3}, Array{Int64, 1}})
