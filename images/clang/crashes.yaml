# How clang's driver reports a crash. images/patterns.yaml explains the keys.

drivers:
  - '^(?:clang(?:\+\+|-cl|-cpp)?|cc|c\+\+)$'

killed:
  - '^\S+: error: unable to execute command: (Killed|Terminated)'

deaths:
  - '^\S+: error: unable to execute command: (?<signal>Segmentation fault|Abort|Illegal instruction|Bus error|Floating|Trace)'
  - '^\S+: error: .* command failed (?:due to signal|with exit code (?<signal>13[2-69]|159) )'

phases:
  - {match: '^(?:Expr::(?:EvaluateAs|isCXX11Constant)|VarDecl::evaluateValue)', says: constant evaluation}
  - {match: '^(?:Parser::|Sema::|Preprocessor::|ParseAST$)', says: the front end}
  - {match: '^CodeGen::CodeGen(?:Function|Module)::', says: code generation}
  - {match: '^[Ee]mitBackendOutput$', says: LLVM}
