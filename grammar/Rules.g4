// The rule language. docs/reference/rule-language.md gives its meaning.
grammar Rules;

@parser::members {
// Whether the next token touches the one before it, as the parts of a name do.
bool touches() { return _input->LT(-1)->getStopIndex() + 1 == _input->LT(1)->getStartIndex(); }
}

file: ('version' NUMBER)? declaration* EOF;

declaration
  : 'include' STRING                                          # Include
  | 'classes' name '=' classSet                               # Classes
  | 'def' name '(' (name (',' name)*)? ')' '=' expression     # Definition
  | 'guess' name 'is' classPattern 'when' expression          # Guess
  | 'explain' STRING ('|' STRING)* 'cause' prose 'cure' prose # Explanation
  | 'pass' passName ('(' (option (',' option)* ','?)? ')')?
    ('since' product=name NUMBER | 'on' trigger=name)?
    '{' body example* '}'                                     # Pass
  ;

prose: STRING+;
passName: word ({touches()}? (word | NUMBER | '-'))*;
option: name ':' (word | many='[' word ']') ('beside' STRING)? ('=' expression)?;
example: 'example' settings=(STRING | BLOCK)? given=BLOCK '->' (expected=BLOCK | 'refused' refusal=STRING);

classSet: classPattern ('|' classPattern)*;
classPattern: (word | '*') ({touches()}? (word | NUMBER | '*' | '.'))*;

body: statement* matchClause*;
block: '{' body '}';

matchClause
  : optional='optional'? 'match' subject=word variable=name ((':' | like='like') classSet)?
    ('at' STRING)? ('where' expression)? statement*
  ;

statement
  : 'let' name '=' expression                                                  # Let
  | conditional                                                                # If
  | 'for' name 'in' expression block                                           # For
  | way=('up' | 'down') block                                                  # Only
  | 'require' expression 'else' expression                                     # Require
  | verb=('error' | 'warn' | 'note') expression                                # Say
  | 'set' 'class' expression '=' expression                                    # SetClass
  | 'replace' expression 'with' expression                                     # Replace
  | optional='optional'? 'rename' what=('class' | 'package')
    classPattern '->' classPattern                                             # RenameGlobal
  | optional='optional'? keyEdit ('where' expression)?                         # Keys
  | verb=('added' | 'removed' | 'default' | 'add' | 'set') expression '=' expression # Assign
  | verb=('renamed' | 'move') expression '->' expression                       # Move
  | 'drop' expression                                                          # Drop
  ;

conditional: 'if' expression block ('else' (block | conditional))?;

keyEdit
  : verb='rename' 'key' from+=STRING '->' to+=STRING sizes?
  | verb='drop' 'key' from+=STRING
  | verb='default' 'key' to+=STRING '=' expression 'for' 'key' from+=STRING
  | verb='reshape' 'key' from+=STRING axes=STRING sizes?
  | verb='split' 'key' from+=STRING axes=STRING '->' to+=STRING ((',' to+=STRING)+ | over) sizes?
  | verb='concat' 'key' from+=STRING (',' from+=STRING)+ axes=STRING '->' to+=STRING sizes?
  | verb='concat' 'key' from+=STRING axes=STRING '->' to+=STRING over sizes?
  | verb='compute' 'key' from+=STRING ('->' to+=STRING)? '=' expression
  | verb='slice' 'key' from+=STRING axes=STRING 'to' expression
  | verb='cast' 'key' from+=STRING 'to' expression
  | verb='fill' 'key' from+=STRING 'with' expression
  ;

over: 'over' name;
sizes: 'with' name '=' expression (',' name '=' expression)*;

expression
  : constant=('none' | 'true' | 'false' | NUMBER | STRING)                     # Literal
  | (name | 'where') '(' list? ')'                                             # Call
  | name                                                                       # Variable
  | '(' list? ')'                                                              # Parentheses
  | '[' expression loop+ ']'                                                   # Mapping
  | '[' list? ']'                                                              # Brackets
  | '{' (expression ':' expression (',' expression ':' expression)* ','?)? '}' # Braces
  | expression '.' word                                                        # Attribute
  | expression '[' expression ']'                                              # Index
  | expression '[' low=expression? ':' high=expression? ']'                    # Slice
  | op=('has' | 'had' | '-') expression                                        # Unary
  | expression op=('*' | '/' | '%' | '@') expression                           # Binary
  | expression op=('+' | '-') expression                                       # Binary
  | <assoc=right> expression op='??' expression                                # Binary
  | expression op=('==' | '!=' | '<' | '<=' | '>' | '>=') expression           # Binary
  | expression negated='not'? op='in' expression                               # Binary
  | expression (op='is' negated='not'? | op='like') classPattern               # Test
  | op='not' expression                                                        # Unary
  | expression op='and' expression                                             # Binary
  | expression op='or' expression                                              # Binary
  | 'if' expression 'then' expression 'else' expression                        # Choice
  ;

list: expression (',' expression)* trailing=','?;
loop: 'for' name 'in' expression ('if' expression)?;

// Words that can name a variable, though some statements use them.
name
  : ID | 'at' | 'cast' | 'cause' | 'class' | 'concat' | 'example' | 'fill' | 'key' | 'on' | 'package'
  | 'cure' | 'explain' | 'refused' | 'replace' | 'reshape' | 'slice' | 'split' | 'to' | 'version'
  | 'with' | 'beside' | 'compute' | 'error' | 'over'
  ;

// Any word can be an attribute, or part of a name.
word
  : name | 'add' | 'added' | 'and' | 'classes' | 'def' | 'default' | 'down' | 'drop' | 'else'
  | 'false' | 'for' | 'guess' | 'had' | 'has' | 'if' | 'in' | 'include' | 'is' | 'let' | 'like'
  | 'match' | 'move' | 'none' | 'not' | 'note' | 'optional' | 'or' | 'pass' | 'removed' | 'rename'
  | 'renamed' | 'require' | 'set' | 'since' | 'then' | 'true' | 'up' | 'warn' | 'when' | 'where'
  ;

ID: [\p{XID_Start}_] [\p{XID_Continue}]*;
NUMBER: [0-9]+ ('.' [0-9]+)* ([eE] [+-]? [0-9]+)?;
BLOCK: '"""' .*? '"""';
STRING: '"' (~["\\\r\n] | '\\' ~[\r\n])* '"';
DOC: '///' ~[\r\n]* -> channel(HIDDEN);
COMMENT: '//' ~[\r\n]* -> skip;
SPACE: [ \t\r\n]+ -> skip;
