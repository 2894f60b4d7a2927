# How MLIR reports a crash. images/patterns.yaml explains the keys.

generic_frames:
  # Accessors and interface look-ups, which fail on whatever their caller has handed them.
  - '^((Op|Type|Attribute|Dialect)?Interface(Map)?|Op|OpState|OpTrait::\w+|OperationName|RegisteredOperationName|TypeID|ValueRange|OperandRange|ResultRange)::'
  - '^(OpOperand|OpResult|BlockArgument|Block|Region|ShapedType|Location)::(get|is|has)[A-Z]\w*$'
