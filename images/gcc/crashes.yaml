# How GCC reports a crash. images/patterns.yaml explains the keys.

drivers:
  - '^(?:\S+-)?(?:gcc|g\+\+|gfortran)$'

killed:
  - '^\S+: (fatal|internal compiler) error: (Killed|Terminated)'

crashes:
  # GCC names the function whose check failed. One in a header is a helper, and has many callers.
  - match: '^(?:[^;#|\n]*: )?internal compiler error: in (?<function>\w+), at (?<file>\S+\.cc?):\d+$'
    says: internal error
    vague: true
  - match: '^(?:[^;#|\n]*: )?internal compiler error: in (?<check>\w+), at (?<file>\S+\.h):\d+$'
    says: 'internal error: $check failed'
    vague: true
  - match: '^(?:[^;#|\n]*: )?internal compiler error: (?<text>.*) in (?<function>\w+), at (?<file>\S+):\d+$'
    says: 'internal error: $text'
    vague: true

deaths:
  - '^\S+: fatal error: \S+ terminated with signal (?<signal>4|5|6|7|8|11) '
  - '^\S+: confused by earlier errors, bailing out'

passes:
  - '^during \w+ pass: (?<name>\S+)'

phases:
  - {match: '^(?:c_parse_file|c_common_parse_file|gfc_parse_file)$', says: the front end}
  - {match: '^execute_(?:one_pass|pass_list|ipa_pass_list)$', says: the optimiser}

frames:
  - '^0x[0-9a-f]+ (?<symbol>.+)'

report_entry:
  - '^0x[0-9a-f]+ (?:gfc_)?internal_error\('

generic_frames:
  - '^(gfc_internal_error|gfc_report_diagnostic|walk_tree\w*|cp_walk_subtrees)$'

banners:
  - {match: '(\bGCC: \(.*?\) )\d[^"\n]*', says: '${1}VERSION'}
