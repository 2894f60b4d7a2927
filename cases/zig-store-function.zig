// Storing a function's body through a pointer should get a diagnostic.
// https://github.com/ziglang/zig/issues/22175
// RUN: zig build-obj %s -femit-bin=%t.o
// REQUIRES: version >= 0.13
// XFAIL[version == 0.13]: crash external or weak linkage
// XFAIL[version >= 0.14]: error comptime-only type
fn idle() void {}
export fn patch() void {
    const slot: *fn () void = @ptrFromInt(0x2000);
    slot.* = idle;
}
