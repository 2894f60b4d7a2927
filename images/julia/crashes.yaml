# How Julia reports a crash. images/patterns.yaml explains the keys.

memory:
  - '^ERROR: (LoadError: )*OutOfMemoryError'

crashes:
  - match: '^Internal error: (?:during type inference of\n(?:.*\n)+?)?(?i:encountered unexpected error)[^\n]*\n(?:.*?\.)??(?<text>\w+)\('
    says: 'internal error: $text'
    vague: true
  - match: '^Unreachable reached at'
    says: unreachable reached
    vague: true
  - match: '^(?<text>fatal: error thrown and no exception handler available|GC error \(probable corruption\))'
    says: $text
    vague: true
  - match: '^Internal error: (?:stack overflow in type inference|during type inference of\n(?:.*\n)+?Encountered stack overflow)'
    says: stack overflow in type inference
    since: 2

deaths:
  - '^(?:\[\d+\] )?signal (?:\d+ \(-?\d+\)|\([\d.-]+\)): (?<signal>Segmentation fault|Abort|Illegal instruction|Bus error|Floating|Trace)'
  - {match: '^\[\d+\] signal (?<signal>4|5|6|7|8|11): ', since: 2}

frames:
  - '^(?<symbol>[^\s:]+) at .+(?::\d+| \(unknown line\))(?: \[inlined\])?$'

generic_frames:
  - '^(jl_(throw|rethrow|error|errorf|bounds_error\w*|type_error\w*|undefined_var_error|apply\w*|invoke|fptr\w*)|throw_internal|jfptr_\w+|getindex|setindex!|getproperty|iterate|error|macro)$'
