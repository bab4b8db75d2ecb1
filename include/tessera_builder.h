/* Builds a module by calls, with no LLVM and no text. docs/builder.md is the guide.
 *
 * - No call needs a check. The first that is wrong leaves an error in the builder, later ones do nothing and give
 *   zeros, and compiling gives that error.
 * - Types, values, blocks and variables belong to their builder, and need no freeing. Names and arrays are copied.
 * - One thread at a time may change a builder. Any number may compile it, as often as they like.
 */
#ifndef TESSERA_BUILDER_H
#define TESSERA_BUILDER_H

#include <stdint.h>

#include "tessera.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* NOLINTBEGIN(modernize-use-using): this is C */
typedef struct tessera_builder tessera_builder;
typedef uint64_t tessera_type;
/* An id of zero is none. */
typedef struct {
  uint64_t id;
} tessera_value;
typedef struct {
  uint64_t id;
} tessera_block;
typedef struct {
  uint64_t id;
} tessera_variable;
typedef struct {
  int64_t value;
  tessera_block block;
} tessera_case;
/* NOLINTEND(modernize-use-using) */

/* `triple` is null for this machine. Returns null only if there is no memory, which the other calls allow for. */
tessera_builder* tessera_builder_new(const char* triple);
void tessera_builder_free(tessera_builder* b);
/* The first error, or null. It lasts as long as the builder. */
const char* tessera_builder_error(const tessera_builder* b);
/* As tessera_compile and tessera_jit_add. */
void* tessera_compile_built(const tessera_builder* b, const char* const* options, size_t* size, char** message);
tessera_module* tessera_jit_add_built(tessera_jit* jit, const tessera_builder* b, const char* const* options,
                                      char** message);

/* Types. An integer has no sign: U8 is I8, but for how a signature passes it to C, and so are U16 and U32. */
enum {
  TESSERA_VOID = 1,
  TESSERA_BOOL,
  TESSERA_I8,
  TESSERA_I16,
  TESSERA_I32,
  TESSERA_I64,
  TESSERA_I128,
  TESSERA_F32,
  TESSERA_F64,
  TESSERA_POINTER,
  TESSERA_U8,
  TESSERA_U16,
  TESSERA_U32
};
tessera_type tessera_vector_type(tessera_builder* b, tessera_type element, size_t lanes);
tessera_type tessera_array_type(tessera_builder* b, tessera_type element, uint64_t count);
tessera_type tessera_struct_type(tessera_builder* b, const tessera_type* members, size_t count); /* laid out as in C */
tessera_type tessera_signature(tessera_builder* b, tessera_type result, const tessera_type* parameters, size_t count,
                               int is_variadic);
tessera_type tessera_type_of(tessera_builder* b, tessera_value value);
uint64_t tessera_size_of(tessera_builder* b, tessera_type type);
uint64_t tessera_offset_of(tessera_builder* b, tessera_type aggregate, uint64_t member);

/* Constants, which any function may use. For a vector type, each lane has the number. */
tessera_value tessera_integer(tessera_builder* b, tessera_type type, int64_t number); /* also a pointer */
tessera_value tessera_float(tessera_builder* b, tessera_type type, double number);
tessera_value tessera_zero(tessera_builder* b, tessera_type type);
tessera_value tessera_string(tessera_builder* b, const char* text);

/* Functions and global variables. Each is a constant: its address. */
enum {
  TESSERA_INTERNAL = 1 << 0, /* other modules do not see it, and its name may be null */
  /* Of a function */
  TESSERA_ALWAYS_INLINE = 1 << 1,
  TESSERA_NO_INLINE = 1 << 2,
  TESSERA_NO_RETURN = 1 << 3,
  TESSERA_COLD = 1 << 4,
  TESSERA_RETURNS_TWICE = 1 << 5, /* as setjmp does */
  /* Of a global variable */
  TESSERA_IMPORTED = 1 << 6,
  TESSERA_READ_ONLY = 1 << 7,
  TESSERA_THREAD_LOCAL = 1 << 8,
  /* Of a load or a store */
  TESSERA_VOLATILE = 1 << 9,
  TESSERA_UNALIGNED = 1 << 10,
  TESSERA_ATOMIC = 1 << 11
};
/* It is imported unless it gets a body, and may be an intrinsic of LLVM's. It may be declared again in the same way. */
tessera_value tessera_function(tessera_builder* b, const char* name, tessera_type signature, unsigned flags);
/* It starts as zeros, but for what the next two put in it, from its start towards its end. */
tessera_value tessera_global(tessera_builder* b, const char* name, tessera_type type, unsigned flags);
void tessera_put_bytes(tessera_builder* b, tessera_value global, uint64_t offset, const void* bytes, size_t size);
void tessera_put_constant(tessera_builder* b, tessera_value global, uint64_t offset, tessera_value constant);

/* Bodies. Instructions go to the end of the current block, whose function is the current one. */
tessera_block tessera_begin(tessera_builder* b, tessera_value function); /* gives its first block, now current */
tessera_block tessera_new_block(tessera_builder* b);
void tessera_move_to(tessera_builder* b, tessera_block block); /* of any function */
tessera_block tessera_current_block(tessera_builder* b);
tessera_value tessera_parameter(tessera_builder* b, size_t index);

/* A variable of the current function. It is zero on entry, and any block may get and set it. */
tessera_variable tessera_new_variable(tessera_builder* b, tessera_type type);
tessera_value tessera_get(tessera_builder* b, tessera_variable variable);
void tessera_set(tessera_builder* b, tessera_variable variable, tessera_value value);

/* Those with a U take integers as unsigned. The others take them as signed, or take floats as C does. */
enum {
  TESSERA_ADD = 1,
  TESSERA_SUB,
  TESSERA_MUL,
  TESSERA_DIV,
  TESSERA_REM,
  TESSERA_UDIV,
  TESSERA_UREM,
  TESSERA_AND,
  TESSERA_OR,
  TESSERA_XOR,
  TESSERA_SHL,
  TESSERA_SHR,
  TESSERA_USHR,
  TESSERA_EQ,
  TESSERA_NE,
  TESSERA_LT,
  TESSERA_LE,
  TESSERA_GT,
  TESSERA_GE,
  TESSERA_ULT,
  TESSERA_ULE,
  TESSERA_UGT,
  TESSERA_UGE,
  TESSERA_EXCHANGE /* only for tessera_atomic */
};
tessera_value tessera_binary(tessera_builder* b, int op, tessera_value left, tessera_value right);
tessera_value tessera_negate(tessera_builder* b, tessera_value value);
tessera_value tessera_select(tessera_builder* b, tessera_value condition, tessera_value yes, tessera_value no);
/* As C's casts between integers, floats and pointers. The second takes the integers as unsigned. */
tessera_value tessera_convert(tessera_builder* b, tessera_value value, tessera_type type);
tessera_value tessera_convert_unsigned(tessera_builder* b, tessera_value value, tessera_type type);
tessera_value tessera_bitcast(tessera_builder* b, tessera_value value, tessera_type type);
/* A member of a struct, an array or a vector; and a copy of one with a member replaced. */
tessera_value tessera_extract(tessera_builder* b, tessera_value whole, uint64_t index);
tessera_value tessera_insert(tessera_builder* b, tessera_value whole, uint64_t index, tessera_value member);

/* Memory. These give addresses: of room that lasts as long as the call, of base[index], and of a member of *base. */
tessera_value tessera_slot(tessera_builder* b, tessera_type type);
tessera_value tessera_element(tessera_builder* b, tessera_type element, tessera_value base, tessera_value index);
tessera_value tessera_member(tessera_builder* b, tessera_type aggregate, tessera_value base, uint64_t index);
tessera_value tessera_load(tessera_builder* b, tessera_type type, tessera_value address, unsigned flags);
void tessera_store(tessera_builder* b, tessera_value address, tessera_value value, unsigned flags);
/* Both give the old value. `op` is ADD, SUB, AND, OR, XOR or EXCHANGE. All atomics are sequentially consistent. */
tessera_value tessera_atomic(tessera_builder* b, int op, tessera_value address, tessera_value value);
tessera_value tessera_compare_exchange(tessera_builder* b, tessera_value address, tessera_value expected,
                                       tessera_value desired);

tessera_value tessera_call(tessera_builder* b, tessera_value function, const tessera_value* arguments, size_t count);
tessera_value tessera_call_pointer(tessera_builder* b, tessera_type signature, tessera_value pointer,
                                   const tessera_value* arguments, size_t count);

/* Each block that can be reached must end with one of these. */
void tessera_jump(tessera_builder* b, tessera_block block);
void tessera_branch(tessera_builder* b, tessera_value condition, tessera_block yes, tessera_block no);
void tessera_switch(tessera_builder* b, tessera_value value, const tessera_case* cases, size_t count,
                    tessera_block otherwise);
void tessera_return(tessera_builder* b, tessera_value value);
void tessera_return_void(tessera_builder* b);
void tessera_unreachable(tessera_builder* b);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
