# How Zig reports a crash. images/patterns.yaml explains the keys.

unjudged:
  - match: '(?i)^error: unable to find (?:\w+ )?system library ''(?<library>\S+)'''
    says: the cell has no library for -l$library; put it beside the case and add -L%S

# `zig test` ends so when its program fails.
program_failures:
  - '^error: the following test command (?:failed with exit code (?<status>\d+)|crashed|terminated)'

crashes:
  # The compiler that was written in C++, up to 0.10.
  - match: '^(?<kind>Assertion failed|Unreachable) at (?<file>\S+):\d+ in (?<function>\w+)\. This is a bug in the Zig compiler'
    says: $kind
    vague: true
  - match: '^broken LLVM module found: (?<text>.*)'
    says: 'verifier: $text'
  - match: '^(?:error: )?(?:thread \d+ panic: )?LLVM module verification failed'
    says: 'verifier: $complaint'
  # LLVM cannot read the bitcode that Zig has written.
  - match: '^error: (?<text>.*?) \(Producer: ''zig .*'
    says: $text
  - match: '^(?:.*\.\.\. )?thread \d+ panic: (?<text>.*)'
    says: 'panic: $text'
    names:
      - {match: '\b(?<word>index|len) \d+', says: '$word _'}
    vague: true

failed_tests:
  - {match: '^(?:Test \[\d+/\d+\]|\d+/\d+) (?:\S+\.)??(?:test[. ])?(?<name>.+?)\.\.\. ?(?:.*\n)??.*(?:FAIL|panic)', says: test $name failed}

deaths:
  - '^(?<signal>Segmentation fault|Illegal instruction|Bus error) at address 0x'

frames:
  - {match: '^\S+:[\d?]+:[\d?]+: 0x[0-9a-f]+ in _?(?<name>[A-Za-z][\w.]*?)(?:__anon_\d+)? \(', says: $name}

generic_frames:
  - '^((std\.)?debug\.\w+|assert|panic\w*|defaultPanic)$'
