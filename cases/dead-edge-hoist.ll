; Constant hoisting loses count of a use that lies in unreachable code.
; https://github.com/llvm/llvm-project/issues/52689
; TOOLCHAIN: llvm
; REQUIRES: version >= 8, x86-registered-target
; RUN[version < 16]: opt -consthoist -consthoist-gep %s -disable-output
; RUN[version >= 16]: opt -passes=consthoist -consthoist-gep %s -disable-output
; XFAIL[version == 8]: crash findConstantInsertionPoint
; XFAIL[version == 9 && asserts]: crash Not all uses are rebased

target triple = "x86_64-unknown-linux-gnu"
@ports = external global [4 x i32]

define i32* @pick(i1 %idle, i1 %fault) {
start:
  br i1 %idle, label %rest, label %busy
busy:
  br i1 %fault, label %trap, label %reset
trap:
  unreachable
reset:
  store i32 0, i32* getelementptr inbounds ([4 x i32], [4 x i32]* @ports, i64 0, i64 1)
  unreachable
orphan:
  br label %done
rest:
  store i32 1, i32* getelementptr inbounds ([4 x i32], [4 x i32]* @ports, i64 0, i64 1)
  br label %done
done:
  %port = phi i32* [ null, %rest ], [ getelementptr inbounds ([4 x i32], [4 x i32]* @ports, i64 0, i64 3), %orphan ]
  ret i32* %port
}
