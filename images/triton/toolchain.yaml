# Triton carries an MLIR and an LLVM that are built with assertions. A case is MLIR, and names this
# toolchain in TOOLCHAIN. No GPU is needed.
comment: '//'
smoke: triton-translate --version
install_test: |
  echo 'llvm.func @main() { llvm.return }' > hello.mlir
  triton-translate -O2 hello.mlir | grep 'ret void'
compile: triton-translate %O %s > %t
execute: |
  triton-translate %O --object %s > %t.o
  cc -no-pie %t.o -o %t
  %run %t
version_command: triton-translate --version
assertions_as_built: true

borrow:
  - {suite: bookworm, package: llvm-19-tools, program: usr/lib/llvm-19/bin/FileCheck}

sources:
  - pypi: triton=={version}
    releases: [3.0.0, 3.1.0, 3.2.0, 3.3.0, 3.3.1, 3.4.0, 3.5.0, 3.5.1, 3.6.0, 3.7.0, 3.7.1, 3.8.0,
      3.9.0]
    arch: x86_64
    assertions: on
    system_packages: [gcc, libc6-dev]
    wrappers:
      # Translates a file in the LLVM dialect to LLVM IR, or to an object file for this machine.
      triton-translate: |
        exec "$PREFIX/bin/python3" -c '
        import argparse, importlib.metadata, os, platform, sys, sysconfig

        parser = argparse.ArgumentParser(prog="triton-translate")
        parser.add_argument("--version", action="version", version=importlib.metadata.version("triton"))
        parser.add_argument("--object", action="store_true")
        parser.add_argument("-O", choices="0123sz", default="0")
        parser.add_argument("file")
        arguments = parser.parse_args()

        # The package itself would need PyTorch and a GPU, but its native library does not.
        sys.path.insert(0, sysconfig.get_path("platlib") + "/triton/_C")
        from libtriton import ir, llvm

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
            # Later releases have one more flag, which has no default.
            flags = [False, True] + [False] * ("canonicalize_gep" in llvm.translate_to_asm.__doc__)
            emit = lambda text: llvm.translate_to_asm(text, platform.machine() + "-linux-gnu", "", "", [], *flags)
            # A release that lacks the back end for this machine crashes even on an empty module.
            if os.fork() == 0:
                os._exit(emit("") is None)
            if os.wait()[1]:
                sys.exit("triton-translate: this release cannot make a program for this machine")
            output = emit(str(module))
        sys.stdout.buffer.write(output)
        sys.stdout.flush()
        # Python would free the contexts before the module that lives in them.
        os._exit(0)
        ' "$@"
    cost: about 900 MB unpacked
