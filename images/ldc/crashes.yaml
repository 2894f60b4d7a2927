# How LDC reports a crash. images/patterns.yaml explains the keys.

memory:
  - '^core\.exception\.OutOfMemoryError'

crashes:
  - match: '^core\.exception\.(?<kind>\w+Error)@(?<file>[^\s(]+)\S*: (?<text>.*)'
    says: '$kind: $text'
    vague: true
