/* Tessera as a library: LLVM IR in memory to an object, to assembly, or to functions that can be called.
 *
 * Any number of threads may call these at once, on one JIT too.
 * - `ir` is text or bitcode, and is not needed after the call.
 * - `options` is null, or those of the command line with a null at the end. A word that is no option names the input.
 *   With "-optimize" the IR is optimised first, so it may come straight from a front end.
 * - `message` may be null. Otherwise it gets the error, or any warnings, or null. Free it with tessera_free.
 */
#ifndef TESSERA_H
#define TESSERA_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* NOLINTBEGIN(modernize-use-using): this is C */
typedef struct tessera_jit tessera_jit;
typedef struct tessera_module tessera_module;
/* Gives the address of a symbol that no module defines, or null to have the process searched. It may add modules. */
typedef void* (*tessera_resolver)(void* context, const char* name);
/* NOLINTEND(modernize-use-using) */

/* Returns `*size` bytes and a zero, to be freed with tessera_free; or null on an error. */
void* tessera_compile(const void* ir, size_t ir_size, const char* const* options, size_t* size, char** message);
void tessera_free(void* memory);
/* Whether a message, itself and not a copy, is of input that may be sound but asks for what Tessera cannot do. */
int tessera_is_refusal(const char* message);

/* `resolver` may be null. Returns null on an error. */
tessera_jit* tessera_jit_new(tessera_resolver resolver, void* context, char** message);
/* Compiles a module, loads it and runs its constructors. Returns null on an error. */
tessera_module* tessera_jit_add(tessera_jit* jit, const void* ir, size_t ir_size, const char* const* options,
                                char** message);
/* The address of a module's function or variable, or null if no module has one of that name. */
void* tessera_jit_lookup(tessera_jit* jit, const char* name);
/* Forgets the module's names. Its destructors run, and its memory goes, once no other module uses it. */
void tessera_jit_remove(tessera_jit* jit, tessera_module* module);
/* Removes the modules, the last one first. */
void tessera_jit_free(tessera_jit* jit);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
