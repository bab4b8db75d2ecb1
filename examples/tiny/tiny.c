/* A little language of 64-bit integers, compiled in one pass as it is parsed, optimised, and run.
 *
 *   cc tiny.c $(pkg-config --cflags --libs tessera) -o tiny && ./tiny primes.tiny
 *
 *   program    = { "fn" name "(" [ name { "," name } ] ")" block | "array" name "[" number "]" ";" }
 *   block      = "{" { statement } "}"
 *   statement  = "let" name "=" expression ";" | name [ "[" expression "]" ] "=" expression ";" | call ";"
 *              | "if" expression block [ "else" ( block | if ) ] | "while" expression block | "break" ";"
 *              | "return" expression ";" | "print" expression ";"
 *   expression = C's, with || && == != < <= > >= + - * / % ! and calls. A comment starts with #.
 */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tessera_builder.h>

enum { MAX_WORD = 64, MAX_NAMES = 1024, MAX_PARAMETERS = 8 };

typedef struct {
  char text[MAX_WORD];
} Word;

/* A variable, or an array if it has a length. */
typedef struct {
  Word word;
  tessera_variable variable;
  tessera_value array;
  int64_t length;
} Name;

static FILE* input;
static int line = 1;
static Word token;

static tessera_builder* b;
static Name names[MAX_NAMES];
static int name_count;
static tessera_block after_loop;

static _Noreturn void stop(int place, const char* what) {
  fprintf(stderr, "line %d: %s\n", place, what);
  exit(1);
}

/* Tokens */

static void advance(void) {
  int c = getc(input), size = 0;
  for (int in_comment = 0; c != EOF && (isspace(c) || c == '#' || in_comment); c = getc(input)) {
    in_comment = c == '#' || (in_comment && c != '\n');
    line += c == '\n';
  }
  if (isalnum(c) || c == '_') {
    for (; isalnum(c) || c == '_'; c = getc(input)) {
      if (size == MAX_WORD - 1) stop(line, "a word is too long");
      token.text[size++] = (char)c;
    }
    ungetc(c, input);
  } else if (c != EOF) {
    const int next = getc(input);
    token.text[size++] = (char)c;
    if ((next == '=' && strchr("=!<>", c)) || (next == c && strchr("&|", c)))
      token.text[size++] = (char)next;
    else
      ungetc(next, input);
  }
  token.text[size] = 0;
}

static int at(const char* text) { return strcmp(token.text, text) == 0; }

static int accept(const char* text) {
  if (!at(text)) return 0;
  advance();
  return 1;
}

/* It also reports what the builder has found wrong, such as a function called with two numbers of arguments. */
static void expect(const char* text) {
  char message[MAX_WORD];
  if (tessera_builder_error(b)) stop(line, tessera_builder_error(b));
  if (accept(text)) return;
  snprintf(message, sizeof message, "expected '%s'", text);
  stop(line, message);
}

static Word take_word(void) {
  const Word word = token;
  if (!isalpha((unsigned char)word.text[0])) stop(line, "expected a name");
  advance();
  return word;
}

static int64_t take_number(void) {
  char* end;
  const int64_t value = strtoll(token.text, &end, 10);
  if (end == token.text || *end != 0) stop(line, "expected a number");
  advance();
  return value;
}

/* Names */

static void declare(Name name) {
  if (name_count == MAX_NAMES) stop(line, "there are too many names");
  names[name_count++] = name;
}

static void declare_variable(Word word, tessera_value value) {
  const tessera_variable variable = tessera_new_variable(b, TESSERA_I64);
  tessera_set(b, variable, value);
  declare((Name){.word = word, .variable = variable});
}

static const Name* find(Word word) {
  for (int i = name_count - 1; i >= 0; --i)
    if (strcmp(names[i].word.text, word.text) == 0) return &names[i];
  stop(line, "a name is not declared");
}

/* A function may be declared many times, so a call can come before the definition. Only main is seen from outside. */
static tessera_value function(Word word, size_t count) {
  tessera_type types[MAX_PARAMETERS];
  for (size_t i = 0; i < count; ++i) types[i] = TESSERA_I64;
  char name[MAX_WORD + 8];
  snprintf(name, sizeof name, "tiny.%s", word.text);
  const unsigned flags = strcmp(word.text, "main") == 0 ? 0 : TESSERA_INTERNAL;
  return tessera_function(b, name, tessera_signature(b, TESSERA_I64, types, count, 0), flags);
}

/* Expressions */

static tessera_value expression(int least_rank);
static tessera_value number(int64_t value) { return tessera_integer(b, TESSERA_I64, value); }
static tessera_value truth(tessera_value value) { return tessera_convert(b, value, TESSERA_BOOL); }

/* The compiled code calls back into this program unless the condition holds. */
static void require(tessera_value condition, const char* complaint) {
  const tessera_block good = tessera_new_block(b), bad = tessera_new_block(b);
  tessera_branch(b, condition, good, bad);
  tessera_move_to(b, bad);
  const tessera_type types[] = {TESSERA_I32, TESSERA_POINTER};
  const tessera_value arguments[] = {tessera_integer(b, TESSERA_I32, line), tessera_string(b, complaint)};
  const tessera_type signature = tessera_signature(b, TESSERA_VOID, types, 2, 0);
  tessera_call(b, tessera_function(b, "stop", signature, TESSERA_NO_RETURN | TESSERA_COLD), arguments, 2);
  tessera_unreachable(b);
  tessera_move_to(b, good);
}

static tessera_value element(const Name* name) {
  expect("[");
  const tessera_value index = expression(0);
  require(tessera_binary(b, TESSERA_ULT, index, number(name->length)), "an index is out of range");
  expect("]");
  return tessera_element(b, TESSERA_I64, name->array, index);
}

static tessera_value call(Word callee) {
  tessera_value arguments[MAX_PARAMETERS];
  size_t count = 0;
  for (; !accept(")"); ++count) {
    if (count == MAX_PARAMETERS) stop(line, "there are too many arguments");
    if (count != 0) expect(",");
    arguments[count] = expression(0);
  }
  return tessera_call(b, function(callee, count), arguments, count);
}

static tessera_value operand(void) {
  if (isdigit((unsigned char)token.text[0])) return number(take_number());
  if (accept("-")) return tessera_negate(b, operand());
  if (accept("!")) return tessera_convert(b, tessera_binary(b, TESSERA_EQ, operand(), number(0)), TESSERA_I64);
  if (accept("(")) {
    const tessera_value inner = expression(0);
    expect(")");
    return inner;
  }
  const Word word = take_word();
  if (accept("(")) return call(word);
  const Name* name = find(word);
  return name->length != 0 ? tessera_load(b, TESSERA_I64, element(name), 0) : tessera_get(b, name->variable);
}

/* For && and ||. The result is a variable that both paths set, so there is no phi to make. */
static tessera_value short_circuit(int op, tessera_value left, int rank) {
  const tessera_variable result = tessera_new_variable(b, TESSERA_BOOL);
  const tessera_block right = tessera_new_block(b), done = tessera_new_block(b);
  tessera_set(b, result, truth(left));
  tessera_branch(b, tessera_get(b, result), op == TESSERA_AND ? right : done, op == TESSERA_AND ? done : right);
  tessera_move_to(b, right);
  tessera_set(b, result, truth(expression(rank + 1)));
  tessera_jump(b, done);
  tessera_move_to(b, done);
  return tessera_get(b, result);
}

static tessera_value arithmetic(int op, tessera_value left, tessera_value right) {
  if (op == TESSERA_DIV || op == TESSERA_REM) {
    require(truth(right), "division by zero");
    const tessera_value is_not_least = tessera_binary(b, TESSERA_NE, left, number(INT64_MIN));
    require(tessera_binary(b, TESSERA_OR, is_not_least, tessera_binary(b, TESSERA_NE, right, number(-1))), "overflow");
  }
  return tessera_binary(b, op, left, right);
}

static tessera_value expression(int least_rank) {
  static const struct Operator {
    const char* text;
    int rank, op;
  } operators[] = {{"||", 0, TESSERA_OR}, {"&&", 1, TESSERA_AND}, {"==", 2, TESSERA_EQ}, {"!=", 2, TESSERA_NE},
                   {"<", 3, TESSERA_LT},  {"<=", 3, TESSERA_LE},  {">", 3, TESSERA_GT},  {">=", 3, TESSERA_GE},
                   {"+", 4, TESSERA_ADD}, {"-", 4, TESSERA_SUB},  {"*", 5, TESSERA_MUL}, {"/", 5, TESSERA_DIV},
                   {"%", 5, TESSERA_REM}, {NULL, -1, 0}};
  for (tessera_value left = operand();;) {
    const struct Operator* found = operators;
    while (found->text != NULL && !at(found->text)) ++found;
    if (found->rank < least_rank) return left;
    advance();
    left = found->rank <= 1 ? short_circuit(found->op, left, found->rank)
                            : arithmetic(found->op, left, expression(found->rank + 1));
    left = tessera_convert(b, left, TESSERA_I64);
  }
}

/* Statements */

static void statement(void);

static void block(void) {
  const int outer_names = name_count;
  expect("{");
  while (!accept("}")) statement();
  name_count = outer_names;
}

static void if_statement(void) {
  const tessera_block yes = tessera_new_block(b), no = tessera_new_block(b), done = tessera_new_block(b);
  tessera_branch(b, truth(expression(0)), yes, no);
  tessera_move_to(b, yes);
  block();
  tessera_jump(b, done);
  tessera_move_to(b, no);
  if (accept("else")) (accept("if") ? if_statement : block)();
  tessera_jump(b, done);
  tessera_move_to(b, done);
}

static void while_statement(void) {
  const tessera_block test = tessera_new_block(b), body = tessera_new_block(b), after_outer = after_loop;
  after_loop = tessera_new_block(b);
  tessera_jump(b, test);
  tessera_move_to(b, test);
  tessera_branch(b, truth(expression(0)), body, after_loop);
  tessera_move_to(b, body);
  block();
  tessera_jump(b, test);
  tessera_move_to(b, after_loop);
  after_loop = after_outer;
}

static void assignment(const Name* name) {
  const tessera_value address = name->length != 0 ? element(name) : (tessera_value){0};
  expect("=");
  if (name->length != 0)
    tessera_store(b, address, expression(0), 0);
  else
    tessera_set(b, name->variable, expression(0));
}

static void simple_statement(void) {
  if (accept("let")) {
    const Word word = take_word();
    expect("=");
    declare_variable(word, expression(0));
  } else if (accept("print")) {
    const tessera_type format = TESSERA_POINTER, signature = tessera_signature(b, TESSERA_I32, &format, 1, 1);
    const tessera_value arguments[] = {tessera_string(b, "%lld\n"), expression(0)};
    tessera_call(b, tessera_function(b, "printf", signature, 0), arguments, 2);
  } else if (accept("return")) {
    tessera_return(b, expression(0));
    tessera_move_to(b, tessera_new_block(b)); /* for what follows, which nothing reaches */
  } else if (accept("break")) {
    if (after_loop.id == 0) stop(line, "break is outside a loop");
    tessera_jump(b, after_loop);
    tessera_move_to(b, tessera_new_block(b));
  } else {
    const Word word = take_word();
    if (accept("("))
      call(word);
    else
      assignment(find(word));
  }
  expect(";");
}

static void statement(void) { (accept("if") ? if_statement : accept("while") ? while_statement : simple_statement)(); }

/* The program */

static void function_definition(void) {
  const int outer_names = name_count;
  Word name = take_word(), parameters[MAX_PARAMETERS];
  size_t count = 0;
  for (expect("("); !accept(")"); ++count) {
    if (count == MAX_PARAMETERS) stop(line, "there are too many parameters");
    if (count != 0) expect(",");
    parameters[count] = take_word();
  }
  if (count != 0 && strcmp(name.text, "main") == 0) stop(line, "main has no parameters");
  tessera_begin(b, function(name, count));
  for (size_t i = 0; i < count; ++i) declare_variable(parameters[i], tessera_parameter(b, i));
  block();
  tessera_return(b, number(0));
  name_count = outer_names;
}

static void array_definition(void) {
  Name name = {.word = take_word()};
  expect("[");
  name.length = take_number();
  if (name.length == 0) stop(line, "an array is empty");
  name.array = tessera_global(b, NULL, tessera_array_type(b, TESSERA_I64, name.length), TESSERA_INTERNAL);
  declare(name);
  expect("]");
  expect(";");
}

static void* resolve(void* context, const char* name) {
  (void)context;
  return strcmp(name, "stop") == 0 ? (void*)stop : NULL;
}

int main(int count, char** arguments) {
  if (count != 2 || (input = fopen(arguments[1], "r")) == NULL) {
    fprintf(stderr, "usage: tiny FILE\n");
    return 2;
  }
  b = tessera_builder_new(NULL);
  for (advance(); !at("");) {
    if (accept("array")) {
      array_definition();
    } else {
      expect("fn");
      function_definition();
    }
  }

  const char* const options[] = {"-optimize", arguments[1], NULL};
  char* message;
  tessera_jit* jit = tessera_jit_new(resolve, NULL, &message);
  if (jit == NULL || tessera_jit_add_built(jit, b, options, &message) == NULL) {
    fprintf(stderr, "%s\n", message);
    return 1;
  }
  tessera_free(message);
  tessera_builder_free(b);
  int64_t (*program)(void) = (int64_t(*)(void))tessera_jit_lookup(jit, "tiny.main");
  if (program == NULL) stop(line, "there is no main");
  const int status = (int)program();
  tessera_jit_free(jit);
  return status;
}
