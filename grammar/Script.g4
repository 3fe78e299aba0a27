// The Python that TorchScript prints into an archive, and that the files of rules/script use too.
// It is parsed one logical line at a time, and Syntax/Parse.cpp nests the lines by their indentation.
grammar Script;

line: statement EOF;

statement
  : 'class' NAME ('(' expressions? ')')? ':'                       # Class
  | 'def' name parameters ('->' expression)? ':'                   # Def
  | word=('if' | 'while') expression ':'                           # Test
  | 'else' ':'                                                     # Else
  | 'for' NAME 'in' expression ':'                                 # For
  | 'with' expression ('as' NAME)? ':'                             # With
  | 'return' expressions                                           # Return
  | 'assert' expression                                            # Assert
  | ('pass' | 'import' name ('.' name)*)                           # Nothing
  | name ':' expression ('=' expression)?                          # Declare
  | expressions ('=' expressions)?                                 # Assign
  // These two stand only in rules/script/operators.script.
  | NAME '::' name parameters ('if' guard=expression)? '->' result=expression # Translate
  | '::' expression '->' expression                                # Simplify
  ;

parameters: '(' (parameter (',' parameter)* ','?)? ')';
parameter: star='*'? NAME (':' annotation=expression)? ('=' fallback=expression)?;

expressions: expression (',' expression)* trailing=','?;

expression
  : NAME                                                           # Variable
  | word=('None' | 'True' | 'False')                               # Word
  | NUMBER                                                         # Number
  | STRING                                                         # Text
  | '(' expressions? ')'                                           # Group
  | '[' expressions? ']'                                           # List
  | '{' (expression ':' expression (',' expression ':' expression)* ','?)? '}' # Dict
  | expression '.' name                                            # Attribute
  | expression '(' (argument (',' argument)* ','?)? ')'            # Call
  | expression '[' index (',' index)* ']'                          # Subscript
  | <assoc=right> expression op='**' expression                    # Binary
  | op=('-' | '~') expression                                      # Unary
  | expression op=('*' | '/' | '//' | '%' | '@') expression        # Binary
  | expression op=('+' | '-') expression                           # Binary
  | expression op=('<<' | '>>') expression                         # Binary
  | expression op='&' expression                                   # Binary
  | expression op='^' expression                                   # Binary
  | expression op='|' expression                                   # Binary
  | expression (op=('==' | '!=' | '<' | '<=' | '>' | '>=') | negation='not'? op='in'
    | op='is' negation='not') expression                           # Binary
  | expression op='is' expression                                  # Binary
  | op='not' expression                                            # Unary
  | expression op='and' expression                                 # Binary
  | expression op='or' expression                                  # Binary
  | <assoc=right> expression 'if' expression 'else' expression     # Conditional
  ;

argument: (name '=' | star='*')? expression;
index: lower=expression | lower=expression? colon=':' upper=expression? (':' step=expression)?;

// A module may call its children anything.
name
  : NAME | 'class' | 'def' | 'if' | 'else' | 'for' | 'in' | 'while' | 'with' | 'as'
  | 'return' | 'assert' | 'pass' | 'import' | 'and' | 'or' | 'not' | 'is' | 'None' | 'True'
  | 'False'
  ;

NAME: [a-zA-Z_] [a-zA-Z0-9_]*;
NUMBER: [0-9]+ ('.' [0-9]*)? ([eE] [+-]? [0-9]+)? 'j'?;
STRING: '"' (~["\\\n] | '\\' ~[\n])* '"';
NEWLINE: '\n';
BLANK: ([ \r]+ | '#' ~[\n]*) -> skip;
OTHER: .;
