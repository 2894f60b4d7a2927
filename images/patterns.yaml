# How compilers and machines report trouble on standard error. These apply to every toolchain,
# since many compilers are built on LLVM and all on a C library. Each is a regular expression
# in which ^ and $ are the ends of a line. They are anchored so that quoted source does not match.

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
  - '^\S+: error: unable to execute command: (Killed|Terminated)'
  - '^\S+: (fatal|internal compiler) error: (Killed|Terminated)'
  - '^(.*: line \d+: +\d+ )?Killed( {2,}.*)?$'

# An allocation was refused.
memory:
  - '^(LLVM ERROR|fatal error: error in backend): (out of memory|Allocation failed|Buffer allocation failed)'
  - "^terminate called after throwing an instance of 'std::bad_alloc'"
  - '^libc\+\+abi: terminating .* std::bad_alloc'
  - '^([^\s;#]+: )*(?i:(fatal )?error: )?(std::bad_alloc|(?i:out of memory)( allocating .*)?|(virtual )?memory exhausted.*)$'
  - '^([^\s;#]+: )+(xm|xre)alloc: cannot allocate'
  - '^ERROR: (LoadError: )*OutOfMemoryError'
  - '^memory allocation of \d+ bytes failed'
  - '^core\.exception\.OutOfMemoryError'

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
  - match: '^(?:(?<text>.+)\n)?UNREACHABLE executed(?: at (?<file>[^:]+).*)?!$'
    says: unreachable $text
    vague: true
  - match: '^\*\*\* Bad machine code: (?<text>.*) \*\*\*'
    says: 'bad machine code: $text'
  - match: '^(?:LLVM ERROR|(?:fatal )?error: (?:error in backend)?):? *(?i:broken (?:function|module) found).*'
    says: 'verifier: $complaint'
  - match: '^(?:LLVM ERROR|fatal error: error in backend): Cannot select: (?:\w+: )?(?<node>\S+ = [\w:]+(?:''[^'']*'')?)(?:<.*?,(?<width> \w+ (?:from|to) \w+))?'
    says: 'Cannot select: $node$width'
  - match: '^(?:LLVM ERROR|fatal error: error in backend): (?<text>.*)'
    says: $text
  # GCC names the function whose check failed. One in a header is a helper, and has many callers.
  - match: '^[^;#|\n]*: internal compiler error: in (?<function>\w+), at (?<file>\S+\.cc?):\d+$'
    says: internal error
    vague: true
    since: 2
  - match: '^Internal error: (?:during type inference of\n(?:.*\n)+?)?(?i:encountered unexpected error)[^\n]*\n(?:.*?\.)??(?<text>\w+)\('
    says: 'internal error: $text'
    vague: true
  - match: '^(?:[^\s;#|]+: )*(?:error: )?(?i:internal (?:compiler )?error):? *(?<text>.*?)(?:, at \S+| of .*\(.*)?$'
    says: 'internal error: $text'
    vague: true
  - match: '^[^;#|\n]*:\d+: internal compiler error: (?<text>.*?)(?:, at \S+)?$'
    says: 'internal error: $text'
    vague: true
  - match: '^Unreachable reached at'
    says: unreachable reached
    vague: true
  - match: '^(?<text>fatal: error thrown and no exception handler available|GC error \(probable corruption\))'
    says: $text
    vague: true
  - match: '^core\.exception\.(?<kind>\w+Error)@(?<file>[^\s(]+)\S*: (?<text>.*)'
    says: '$kind: $text'
    vague: true
  - match: "^terminate called after throwing an instance of '(?<kind>.*)'(?:\\n  what\\(\\): +(?<text>.*))?"
    says: uncaught $kind $text
    vague: true
  - match: '^==\d+== ?ERROR: (?<tool>\w+Sanitizer): (?<text>[\w-]+)'
    says: '$tool: $text'
    vague: true
  - match: "^thread '.*'.* panicked at .*:\\n(?<text>.*)"
    says: 'panic: $text'
    until: 1
  # Rust's panics. One in the standard library could come from any caller. The line is left out,
  # since it moves. Before 1.73, the message came first.
  - match: '^thread ''.*''.* panicked at \S*?\b(?<file>library/\S+?):\d+(?::\d+)?:\n(?<text>.*)'
    says: 'panic: $text'
    vague: true
    since: 2
  - match: '^thread ''.*''.* panicked at (?:\S*?/)??(?<file>(?:compiler|src)/[^\s:]+|[^\s:/]+):\d+(?::\d+)?:\n(?<text>.*)'
    says: 'panic: $text in $file'
    since: 2
  - match: '^thread ''.*'' panicked at ''(?<text>.*)(?:\n.*)*?'', (?:\S*?/)??(?<file>(?:compiler|library|src)/[^\s:]+|[^\s:/]+):\d+'
    says: 'panic: $text in $file'
    since: 2

# Where a signature has names from the user's source, and what is left of it without them.
user_names:
  - {match: '(?:<unknown>(?::\d+)*:? )?\b[Ii]n function:? \S+ \S.*?\): ', says: ''}
  - {match: '\b(?<kind>[Ii]n function|in block|[Ff]unction:|for function|on function) [''"`]?[\w.$@]+[''"`]?', says: '$kind _'}
  - {match: '\b(?<kind>[Ff]unction|global|[Gg]lobal variable) (?:''[\w.$@]+''|"[\w.$@]+")', says: '$kind _'}
  - {match: '\b_Z[A-Z\d]\w+', says: '_'}
  - {match: '\bDefId\([^()]*(?:\([^()]*\)[^()]*)*\)', says: 'DefId(_)'}

# A backtrace of LLVM's whose frames have no names, because no symbolizer was found.
unsymbolized:
  - '^Stack dump without symbol names'
  - '^\S+\(\w*\+0x[0-9a-f]+\) ?\[0x[0-9a-f]+\]$'

# Such a crash is run again with this symbolizer.
symbolizer: {suite: bookworm, package: llvm-19, program: usr/lib/llvm-19/bin/llvm-symbolizer}

# A crash with no message. `signal` is a number, or a name as strsignal gives it.
deaths:
  - '^(?:\[\d+\] )?signal (?:\d+ \(-?\d+\)|\([\d.-]+\)): (?<signal>Segmentation fault|Abort|Illegal instruction|Bus error|Floating|Trace)'
  - '^(?:.*: line \d+: +\d+ )?(?<signal>Segmentation fault|Aborted|Illegal instruction|Bus error|Floating point exception|Trace/breakpoint trap)(?: *\(core dumped\).*| {2,}.*)?$'
  - '^\S+: error: unable to execute command: (?<signal>Segmentation fault|Abort|Illegal instruction|Bus error|Floating|Trace)'
  - '^\S+: error: .* command failed (?:due to signal|with exit code (?<signal>13[2-69]|159) )'
  - '^\S+: fatal error: \S+ terminated with signal (?<signal>4|5|6|7|8|11) '
  - '^qemu: uncaught target signal (?<signal>4|5|6|7|8|11) '
  - '^(?:PLEASE submit a bug report|Stack dump:$)'
  - '^\S+: confused by earlier errors, bailing out'

# The pass that was running. The last match counts.
passes:
  - '^\d+\.\s+Running pass [''"](?<name>[^''"<(]+)[''"<]'
  - '^during \w+ pass: (?<name>\S+)'

# One frame of a backtrace: LLVM's three kinds, a sanitizer's, Julia's, GCC's and Rust's.
frames:
  - '^\s*#\d+ 0x[0-9a-f]+ (?:in )?(?<symbol>.*)'
  - '^\d+\s+\S+\s+0x[0-9a-f]+ (?<symbol>.+) \+ \d+$'
  - '^[^\s(]*\((?<symbol>\w+)\+0x[0-9a-f]+\) ?\[0x[0-9a-f]+\]$'
  - '^(?<symbol>[^\s:]+) at .+(?::\d+| \(unknown line\))(?: \[inlined\])?$'
  - '^0x[0-9a-f]+ (?<symbol>.+)'
  - '^ +\d+: (?: +0x[0-9a-f]+ - )?(?<symbol>[<\w].*)'

# The frame that starts to report a crash. Since edition 2, the frames above it are left out.
report_entry:
  - '^0x[0-9a-f]+ internal_error\('

# Functions that say nothing about which bug it is, without namespace, templates or parameters.
generic_frames:
  # The C library, and what reports the crash.
  - '^(_|std::|main$|abort$|raise$|gsignal$|kill$|pthread_|start_thread$|clone3?$|call_init$|\?\?)'
  - '^(mem(cpy|move|set|cmp)|str(len|cmp|ncmp|cpy)|(c|m|re)alloc|c?free|malloc_\w+|unlink_chunk|operator (new|delete))$'
  - '(?i)signal_?handler|stack_?trace|backtrace|^sys::|CrashRecovery|_critical_error$|^(sigdie|segv|fpe)_handler$'
  - '^(report_\w+_error|report\w*Error|llvm_unreachable_internal|crash_signal|fancy_abort|internal_error\w*|diagnostic_\w+|\w+_check_failed)$'
  - '^((core|alloc|rustc_errors|rustc_driver\w*|rustc_middle::util::bug|rustc_middle::ty::context::tls)::|rust_(begin_unwind|panic)$)'
  # Helpers that fail on behalf of their caller, and that come and go with inlining.
  - '^(isa|cast|dyn_cast|simplify_type|CastInfo|CastIsPossible|ValueIsPresent|function_ref|unique_function|detail::|PatternMatch::)'
  - '(^|::)(operator\W*|callback_fn|.lambda.*|\{lambda.*)$'
  - '^(Small(Vector|PtrSet|Set|DenseMap|BitVector)\w*|Dense(Map|Set)\w*|(Set|Map|Bit)Vector|\w*ArrayRef|String(Ref|Map\w*)|Twine|Optional|Expected|Pointer(IntPair|Union)|AP(Int|SInt|Float)|raw_\w*ostream)::'
  - '^((simple_)?i?p?list\w*|SymbolTableList\w*|TinyPtrVector|(\w+_)?iterator(_\w+)?|PointerLikeTypeTraits|PointerIntPairInfo|PunnedPointer|IntrusiveRefCntPtr)::'
  - '^(Value|User?|Type|Instruction|BasicBlock|Function|Constant\w{0,3}|SDValue|SDNode|EVT|MVT|MachineInstr|MachineOperand|Attribute|Operation|Decl|QualType)::((get|is|has)[A-Z]\w*|~\w+|classof|begin|end)$'
  - '^(jl_(throw|rethrow|error|errorf|bounds_error\w*|type_error\w*|undefined_var_error|apply\w*|invoke|fptr\w*)|throw_internal|jfptr_\w+|getindex|setindex!|getproperty|iterate|error|macro)$'
  # What only calls the passes.
  - 'Pass(Manager\w*|Model|Adaptor|Concept)::|^MachineFunctionPass::|^(runPassPipeline|compileModule|optMain)$'
