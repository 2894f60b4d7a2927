# How compilers and machines report trouble on standard error. These apply to every toolchain,
# since many compilers are built on LLVM and all on a C library. Each is a regular expression
# in which ^ and $ are the ends of a line. They are anchored so that quoted source does not match.

# A compiler's own formats are in images/NAME/crashes.yaml, which has the same keys. They apply to
# every toolchain too, since a private one may be that compiler under another name. Real logs of
# each format are in tests/fixtures/crashes/NAME. These keys are used only there:
#
#   overflows         the compiler says that its stack has overflowed
#   program_failures  the compiler ran the user's program, which failed with the group `status`
#   refusals          an ordinary error whose `text` the word "error" does not announce
#   passes            the `name` of the pass that was running; the last match counts
#   generic_passes    the passes that are left out of a signature
#   report_entry      the frame that starts to report a crash; those above it are left out
#   frames_end        the frames after this line do not continue those before it
#
# A rule of `crashes` may have `names`, which replace the user's names in its `text`. With
# `stdout: true`, a rule of `crashes` or `refusals` also reads the standard output of a compiler
# that has failed.

# Signatures are stored, and XFAIL lines quote them. So a rule that changes a signature starts with
# `since: N`, the next edition of the rules, and the one that it replaces stays with `until: N - 1`.
# A failure is judged by every edition, and still answers to its earlier signatures.

# The machine failed. Nothing can be said of the compiler.
machine:
  - '^.*: (No space left on device|Disk quota exceeded|Input/output error|Too many open files in system)$'
  - '^.*: fork: (retry: )?(Resource temporarily unavailable|Cannot allocate memory)$'
  - '^qemu(-\w+)*: (QEMU internal|fatal|unhandled|Could not open|Unsupported syscall|Unable to|.*Assertion).*'
  - '^ERROR:\S*(accel|tcg|linux-user)/.*'

# The commands could not run as written, so there is no verdict either.
unjudged:
  - '^.*: line \d+: .*: command not found$'
  - '^.*: (cannot execute binary file|Exec format error|cannot execute: required file not found|bad interpreter).*'
  - '^\S+: error while loading shared libraries: .*'
  - "^\\S+: .*: version `GLIBC\\S+' not found.*"
  - '^.*: cannot enable executable stack as shared object requires.*'
  - '^\S+: error: unable to execute command: Executable "\S+" doesn.t exist!'
  - '^\S+: (fatal )?error.*(cannot execute|trying to exec) .*: execvp: No such file or directory'
  - '^LLVM ERROR: IO failure on output stream: Broken pipe'
  - '^error: no check strings found with prefix.*'
  - '^FileCheck: Unknown command line argument .*'

  # A part of the toolchain is missing. Only headers that every version has are listed.
  - '^.*fatal error: ''?(?:(?:assert|ctype|errno|math|stddef|stdint|stdio|stdlib|string|time)\.h|c(?:assert|math|stddef|stdint|stdio|stdlib|string)|algorithm|iostream|map|memory|string|utility|vector|bits/\S+\.h)(?:'' file not found|: No such file or directory)$'
  - '^\S*ld(?:\.\w+)?: (?:error: )?cannot (?:find|open) (?:\S*crt\w+\.o|-l(?:c|m|gcc\w*|stdc\+\+|[atu]\w?san)\b|\S*libclang_rt\.).*'
  - '^error: linker `\S+` not found'
  - '^Error: unrecognized file extension.*'

# A driver did nothing with the file that it names, because it does not know the file's ending.
unused_input:
  - '^\S+: warning: (?<file>.+): (?:linker input file unused because linking not done|''linker'' input unused)'

# The compiler does not know one of its flags. A case with `REQUIRES: known-flags` is then skipped.
unknown_flag:
  - '^(?:[^\s:]+: )?error: (?<text>(?:unknown (?:argument|target)|unsupported (?:option|argument)|invalid (?:\w+ )?value .* in ''-|invalid (?:arch name|argument ''-)|unable to create target|language not recognized|the clang compiler does not support).*)'
  - '^[^\s:]+: error: (?<text>(?:unrecognized (?:command.line option|argument|debug output)|bad value|unknown value|invalid .?--param|.*-W.*no option|language \S+ not recognized).*)'
  - '^[^:\n]+: (?<text>(?:Unknown command line argument|unknown (?:\w+ )?pass |for the -\S+ option: ).*)'
  - '^(?i:error): (?<text>(?i:unknown (?:\w+ )?option|unrecognized (?:option|switch)|the option `Z` is only accepted|argument for `--edition`).*)'

# The compiler did not find a header.
missing_header:
  - '^.*fatal error: ''(?<file>[^'']+)'' file not found'
  - '^.*:\d+: fatal error: (?<file>[^\s:]+): No such file or directory'

# The network failed during a build. Builds print such words in many forms, so they are not anchored.
build_faults:
  - '(?i)^.*(?:no space left on device|disk quota exceeded|read-only file system|cannot allocate memory|input/output error).*'
  - '(?i)^.*(?:(?:could ?n.?t|unable to|failed to) (?:resolve (?:host|proxy|address)|connect to)|temporary failure (?:in name resolution|resolving)|name or service not known).*'
  - '(?i)^.*(?:network is unreachable|no route to host|connection (?:timed out|refused|reset)|operation timed out|remote end hung up|transfer closed with).*'
  - '(?i)^.*(?:returned error:|HTTP error|ERROR|HTTP/[\d.]+) (?:429|50[0234])\b.*'

# A build lacked a tool or a file from elsewhere. It may succeed another day, or on another machine.
build_lacks:
  - '(?i)^.*(?:: (?:command )?not found$|CMake \S+ or higher is required|could not find |(?:returned error:|HTTP error|ERROR) 4\d\d\b|download(?:ing .*)? failed|failed to (?:download|fetch)|certificate verif).*'

# A driver or a shell says that its child was killed, which no compiler does to itself.
killed:
  - '^(.*: line \d+: +\d+ )?Killed( {2,}.*)?$'

# An allocation was refused.
memory:
  - "^terminate called after throwing an instance of 'std::bad_alloc'"
  - '^libc\+\+abi: terminating .* std::bad_alloc'
  - '^([^\s;#]+: )*(?i:(fatal )?error: )?(std::bad_alloc|(?i:out of memory)( allocating .*)?|(virtual )?memory exhausted.*)$'
  - '^([^\s;#]+: )+(xm|xre)alloc: cannot allocate'

# A crash with a message. The earliest in the output gives the signature, as `says` spells it.
# `vague` ones could come from many bugs, so the place in the compiler is added: the group
# `function` if that is no generic helper, else the first meaningful frame, else the group `file`.
crashes:
  - match: '^(?:(?<file>[^\s;#|][^|\n]*?):\d+: (?:(?<function>.+?): )?|(?:[^\s;#|]+: )*)Assertion [`''‘](?<text>.+)[''’] failed'
    says: assertion `$text`
    vague: true
  - match: '^(?:[^\s;#]+: )*Assertion failed: (?<text>.+?)(?:, function (?<function>[^,]+))?(?:, file .*| \(\S+: \w+: \d+\))?$'
    says: assertion `$text`
    vague: true
  - match: '^(?:[^\s;#|]+: )*(?:error: )?(?i:internal (?:compiler )?error):? *(?<text>.*?)(?:, at \S+| of .*\(.*)?$'
    says: 'internal error: $text'
    vague: true
  - match: '^[^;#|\n]*:\d+: internal compiler error: (?<text>.*?)(?:, at \S+)?$'
    says: 'internal error: $text'
    vague: true
  - match: "^terminate called after throwing an instance of '(?<kind>.*)'(?:\\n  what\\(\\): +(?<text>.*))?"
    says: uncaught $kind $text
    vague: true
  - match: '^==\d+== ?ERROR: (?<tool>\w+Sanitizer): (?<text>[\w-]+)'
    says: '$tool: $text'
    vague: true

# Where a signature has names from the user's source, and what is left of it without them.
user_names:
  - {match: '(?:<unknown>(?::\d+)*:? )?\b[Ii]n function:? \S+ \S.*?\): ', says: ''}
  - {match: '\b(?<kind>[Ii]n function|in block|[Ff]unction:|for function|on function) [''"`]?[\w.$@]+[''"`]?', says: '$kind _'}
  - {match: '\b(?<kind>[Ff]unction|global|[Gg]lobal variable) (?:''[\w.$@]+''|"[\w.$@]+")', says: '$kind _'}
  - {match: '\b_Z[A-Z\d]\w+', says: '_'}

# A backtrace of LLVM's whose frames have no names, because no symbolizer was found.
unsymbolized:
  - '^Stack dump without symbol names'
  - '^\S+\(\w*\+0x[0-9a-f]+\) ?\[0x[0-9a-f]+\]$'

# Such a crash is run again with this symbolizer.
symbolizer: {suite: bookworm, package: llvm-19, program: usr/lib/llvm-19/bin/llvm-symbolizer}

# A crash with no message. `signal` is a number, a name, or a description as strsignal gives it.
deaths:
  - '^(?:.*: line \d+: +\d+ )?(?<signal>Segmentation fault|Aborted|Illegal instruction|Bus error|Floating point exception|Trace/breakpoint trap)(?: *\(core dumped\).*| {2,}.*)?$'
  - '^qemu: uncaught target signal (?<signal>4|5|6|7|8|11) '

# One frame of a backtrace. The group `symbol` is a C++ or Rust symbol, unless `says` spells the name.
frames:
  - '^[^\s(]*\((?<symbol>\w+)\+0x[0-9a-f]+\) ?\[0x[0-9a-f]+\]$'
  - {match: '^[^\s(]*\((?<symbol>\+0x[0-9a-f]+)\) ?\[0x[0-9a-f]+\]$', since: 2}

# Functions that say nothing about which bug it is, without namespace, templates or parameters.
generic_frames:
  # The C library, and what reports the crash.
  - '^(_|std::|main$|abort$|raise$|gsignal$|kill$|pthread_|start_thread$|clone3?$|call_init$|\?\?)'
  - '^(mem(cpy|move|set|cmp)|str(len|cmp|ncmp|cpy)|(c|m|re)alloc|c?free|malloc_\w+|unlink_chunk|operator (new|delete))$'
  - '(?i)signal_?handler|stack_?trace|backtrace|^sys::|CrashRecovery|_critical_error$|^(sigdie|segv|fpe)_handler$'
  - '^(report_\w+_error|report\w*Error|llvm_unreachable_internal|crash_signal|fancy_abort|internal_error\w*|diagnostic_\w+|\w+_check_failed)$'
  - '(^|::)(operator\W*|callback_fn|.lambda.*|\{lambda.*)$'
