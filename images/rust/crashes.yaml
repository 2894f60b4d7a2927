# How rustc reports a crash. images/patterns.yaml explains the keys.

memory:
  - '^memory allocation of \d+ bytes failed'

overflows:
  - {match: '^(?:note: rustc unexpectedly overflowed its stack|### recursed \d+ times)', since: 2}
  - {match: '^thread ''.*''.* has overflowed its stack\nfatal runtime error: stack overflow', since: 2}

crashes:
  - match: "^thread '.*'.* panicked at .*:\\n(?<text>.*)"
    says: 'panic: $text'
    until: 1
  # A panic is placed by its file. The line is left out, since it moves. Before 1.73, the message
  # came first. A panic in the standard library could come from any caller.
  - match: '^thread ''.*''.* panicked at \S*?\b(?<file>library/\S+?):\d+(?::\d+)?:\n(?<text>.*)'
    says: 'panic: $text'
    names: &panic_values
      - {match: ' \w+ \{.*', says: ''}
      - {match: '\b(?<word>is|index|length) \d+', says: '$word _'}
      - {match: '(?<start>an `Err` value: \w+).*', says: $start}
    vague: true
    since: 2
  - match: '^thread ''.*'' panicked at ''(?<text>.*)(?:\n.*)*?'', \S*?\b(?<file>library/[^\s:]+):\d+'
    says: 'panic: $text'
    names: *panic_values
    vague: true
    since: 2
  # The folder of a crate that rustc depends on has that crate's version in its name.
  - match: '^thread ''.*''.* panicked at \S*/(?<crate>[\w-]+?)-\d+\.\d+\.\d+/(?<file>[^\s:]+):\d+(?::\d+)?:\n(?<text>.*)'
    says: 'panic: $text in $crate/$file'
    names: *panic_values
    since: 2
  - match: '^thread ''.*'' panicked at ''(?<text>.*)'', \S*/(?<crate>[\w-]+?)-\d+\.\d+\.\d+/(?<file>[^\s:]+):\d+'
    says: 'panic: $text in $crate/$file'
    names: *panic_values
    since: 2
  - match: '^thread ''.*''.* panicked at (?:\S*?/)??(?<file>(?:compiler|src)/[^\s:]+|[^\s:/]+):\d+(?::\d+)?:\n(?<text>.*)'
    says: 'panic: $text in $file'
    names: *panic_values
    since: 2
  - match: '^thread ''.*'' panicked at ''(?<text>.*)(?:\n.*)*?'', (?:\S*?/)??(?<file>(?:compiler|src)/[^\s:]+|[^\s:/]+):\d+'
    says: 'panic: $text in $file'
    names: *panic_values
    since: 2
  # The message of `bug!` quotes the user's names, and ends with a dump of the compiler's values.
  - match: '^error: internal compiler error(?:\[\w+\])?: (?:\S*?/)??(?<file>(?:compiler|src)/[^\s:]+):\d+(?::\d+)?: (?<text>.*)'
    says: 'internal error: $text in $file'
    names: &bug_values
      - {match: '`[^`]*`', says: '`_`'}
      - {match: '^(?<words>\S+ .*?)(?::? [\w:]*(?:[(\[{<]| \{)|: [A-Z&*]).*', says: $words}
    since: 2
  - match: '^error: internal compiler error(?:\[\w+\])?: (?<text>.*)\n(?:(?:.*\n)*?\s*(?:= )?note: delayed at (?:\S*?/)??(?<file>(?:compiler|src)/[^\s:]+))'
    says: 'internal error: $text in $file'
    names: *bug_values
    since: 2

user_names:
  - {match: '\bDefId\([^()]*(?:\([^()]*\)[^()]*)*\)', says: 'DefId(_)'}

deaths:
  - {match: '^error: rustc interrupted by (?<signal>SIG[A-Z]+)', since: 2}
  - {match: '^error: the compiler unexpectedly panicked', since: 2}

frames:
  - '^ +\d+: (?: +0x[0-9a-f]+ - )?(?<symbol>[<\w].*)'

generic_frames:
  - '^((core|alloc|rustc_errors|rustc_driver\w*|rustc_middle::util::bug|rustc_middle::ty::context::tls)::|rust_(begin_unwind|panic)$)'
