"""Translates a file in MLIR's LLVM dialect to LLVM IR, or to an object file for this machine."""

import argparse
import importlib.metadata
import os
import platform
import sys
import sysconfig

parser = argparse.ArgumentParser(prog="triton-translate")
parser.add_argument("--version", action="version", version=importlib.metadata.version("triton"))
parser.add_argument("--object", action="store_true")
parser.add_argument("-O", choices="0123sz", default="0")
parser.add_argument("file")
arguments = parser.parse_args()

# The package itself would need PyTorch and a GPU, but its native library does not.
sys.path.insert(0, sysconfig.get_path("platlib") + "/triton/_C")
from libtriton import ir, llvm  # type: ignore[import-not-found]


def compiled(text: str) -> bytes:
    # Later releases have one more flag, which has no default.
    flags = [False, True] + [False] * ("canonicalize_gep" in llvm.translate_to_asm.__doc__)
    return bytes(llvm.translate_to_asm(text, platform.machine() + "-linux-gnu", "", "", [], *flags))


contexts = ir.context(), llvm.context()
ir.load_dialects(contexts[0])
llvm.init_targets()
module = llvm.to_module(ir.parse_mlir_module(arguments.file, contexts[0]), contexts[1])
if module is None:
    sys.exit("error: the module cannot be translated")
if arguments.O != "0":
    llvm.optimize_module(module, getattr(llvm, "OPTIMIZE_O" + arguments.O))
output = str(module).encode()
if arguments.object:
    # A release that lacks the back end for this machine crashes even on an empty module.
    if os.fork() == 0:
        compiled("")
        os._exit(0)
    if os.wait()[1]:
        sys.exit("triton-translate: this release cannot make a program for this machine")
    output = compiled(str(module))
sys.stdout.buffer.write(output)
sys.stdout.flush()
# Python would free the contexts before the module that lives in them.
os._exit(0)
