# How Zig reports a crash. images/patterns.yaml explains the keys.

# `zig test` ends so when its program fails.
program_failures:
  - {match: '^error: the following test command (?:failed with exit code (?<status>\d+)|crashed|terminated)', since: 2}

crashes:
  # The compiler that was written in C++, up to 0.10.
  - match: '^(?<kind>Assertion failed|Unreachable) at (?<file>\S+):\d+ in (?<function>\w+)\. This is a bug in the Zig compiler'
    says: $kind
    vague: true
    since: 2
  - match: '^broken LLVM module found: (?<text>.*)'
    says: 'verifier: $text'
    since: 2
  - match: '^(?:error: )?(?:thread \d+ panic: )?LLVM module verification failed'
    says: 'verifier: $complaint'
    since: 2
  - match: '^(?:.*\.\.\. )?thread \d+ panic: (?<text>.*)'
    says: 'panic: $text'
    names:
      - {match: '\b(?<word>index|len) \d+', says: '$word _'}
    vague: true
    since: 2

deaths:
  - {match: '^(?<signal>Segmentation fault|Illegal instruction|Bus error) at address 0x', since: 2}

frames:
  - {match: '^\S+:[\d?]+:[\d?]+: 0x[0-9a-f]+ in _?(?<name>[A-Za-z][\w.]*?)(?:__anon_\d+)? \(', says: $name, since: 2}

generic_frames:
  - {match: '^((std\.)?debug\.\w+|assert|panic\w*|defaultPanic)$', since: 2}
