; Aggressive dead code elimination follows a debug location whose scope is an empty tuple.
; The verifier would refuse this module; the report's compiler ran with it off too.
; From 11, LLVM drops the broken debug information as it reads the module, unless that is turned off.
; AXIS: UPGRADE = on, off
; REQUIRES: version >= 9 && (UPGRADE == on || version >= 11)
; RUN[UPGRADE == on]: opt -disable-verify -passes=adce %s -disable-output
; RUN[UPGRADE == off]: opt -disable-verify -disable-upgrade-debug-info -passes=adce %s -disable-output
; XFAIL[version <= 10 || UPGRADE == off]: crash collectLiveScopes

define void @tally(i32* %slot) {
  store i32 1, i32* %slot, !dbg !1
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = !DILocation(line: 1, scope: !2)
!2 = !{}
