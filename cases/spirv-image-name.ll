; The SPIR-V translator takes an image's type from the builtin's mangled name. Here that name
; cannot be demangled: it gives 11 as the length of "ocl_image2d_ro". With 14 it translates.
; TOOLCHAIN: spirv
; RUN: llvm-as %s -o %t.bc
; RUN: llvm-spirv %t.bc -o %t.spv
; XFAIL[version == 15]: crash isa<> used on a null pointer
; XFAIL[version >= 17]: crash DidDemangle

target triple = "spir64-unknown-unknown"

%opencl.image2d_ro_t = type opaque
%opencl.sampler_t = type opaque

declare spir_func <4 x float> @_Z11read_imagef11ocl_image2d_ro11ocl_samplerDv2_i(%opencl.image2d_ro_t addrspace(1)*, %opencl.sampler_t addrspace(2)*, <2 x i32>)

define spir_kernel void @corner(%opencl.image2d_ro_t addrspace(1)* %picture, %opencl.sampler_t addrspace(2)* %filter, <4 x float> addrspace(1)* %out) {
  %texel = call spir_func <4 x float> @_Z11read_imagef11ocl_image2d_ro11ocl_samplerDv2_i(%opencl.image2d_ro_t addrspace(1)* %picture, %opencl.sampler_t addrspace(2)* %filter, <2 x i32> zeroinitializer)
  store <4 x float> %texel, <4 x float> addrspace(1)* %out
  ret void
}

; OpenCL C 2.0. Without this the call is not treated as a builtin.
!spirv.Source = !{!0}
!0 = !{i32 3, i32 200000}
