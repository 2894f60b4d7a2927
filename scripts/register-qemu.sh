#!/usr/bin/env bash
# Registers a static QEMU with the kernel, so that containers can run the other architecture.
# firstbad needs this only where `firstbad doctor` says so. It lasts until the next boot.
#
# Usage, as root: scripts/register-qemu.sh [QEMU]
#                 scripts/register-qemu.sh --remove
set -euo pipefail

case $(uname -m) in
x86_64) arch=aarch64 machine=b7 ;;
aarch64) arch=x86_64 machine=3e ;;
*) echo "firstbad runs on x86_64 and aarch64 only" >&2 && exit 2 ;;
esac
table=/proc/sys/fs/binfmt_misc
entry=firstbad-$arch

((EUID == 0)) || { echo "this changes the kernel's binfmt table; run it as root" >&2 && exit 2; }
[[ -e $table/register ]] || mount -t binfmt_misc binfmt_misc $table

if [[ ${1-} != --remove ]]; then
    qemu=$(command -v "${1:-qemu-$arch-static}") || {
        echo "no static QEMU for $arch: install qemu-user-static, or give its path" >&2
        exit 2
    }
fi
[[ ! -e $table/$entry ]] || echo -1 >"$table/$entry"
[[ ${1-} != --remove ]] || exit 0

# The start of a 64-bit ELF header. F has the kernel open the emulator now, for every container.
magic="\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\x$machine\x00"
mask='\xff\xff\xff\xff\xff\xff\xff\x00\xff\xff\xff\xff\xff\xff\xff\xff\xfe\xff\xff\xff'
echo ":$entry:M::$magic:$mask:$(realpath "$qemu"):F" >$table/register
echo "registered $qemu for $arch"
