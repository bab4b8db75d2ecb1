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
/* Runs when a declared function is called and has no body, on the calling thread; other callers of it wait. It adds a
 * module that defines `name`, or returns a function to take this one call. If it does neither, the process aborts. */
typedef void* (*tessera_definer)(void* context, const char* name);
typedef struct tessera_source {
  const void* ir;
  size_t ir_size;
  const char* const* options;
} tessera_source;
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
/* The same for several that use each other's symbols. They become one module. */
tessera_module* tessera_jit_add_group(tessera_jit* jit, const tessera_source* sources, size_t count, char** message);
/* Makes a module of one function with no body, whose address never changes. Each later module that defines `name`
 * gives it a new body, even while other threads run it; removing that module brings back the body before.
 * `definer` may be null. Returns null on an error. */
tessera_module* tessera_jit_declare(tessera_jit* jit, const char* name, tessera_definer definer, void* context,
                                    char** message);
/* The address of a module's function or variable, or null if no module has one of that name. */
void* tessera_jit_lookup(tessera_jit* jit, const char* name);
/* Its size in bytes, or zero. That of a declared function is its body's. */
size_t tessera_jit_size(tessera_jit* jit, const char* name);
/* Forgets the module's names. Its destructors run, and its memory goes, once no other module uses it. */
void tessera_jit_remove(tessera_jit* jit, tessera_module* module);
/* Removes the modules, the last one first. */
void tessera_jit_free(tessera_jit* jit);

/* Shows the modules that are added from now on to these tools. So does TESSERA_JIT_TOOLS=gdb,perf in the environment.
 */
enum { TESSERA_GDB = 1, TESSERA_PERF = 2 };
void tessera_jit_show_to(tessera_jit* jit, unsigned tools);

/* These take a module that has not been removed, and what they return lasts as long. `code` and `size` may be null. */

/* The name of a function whose code is in the module, internal ones too; or null if `index` is past the last. */
const char* tessera_module_function(const tessera_module* module, size_t index, void** code, size_t* size);
/* The relocated .llvm_stackmaps section, or null. `source` is an index in the module's group, and otherwise zero. */
const void* tessera_module_stack_maps(const tessera_module* module, size_t source, size_t* size);
/* Overwrites some of the module's code in one step, as at a patchpoint. Returns `code`, or null on an error.
 * Other modules share its pages, so do not use mprotect for that. */
void* tessera_module_patch(tessera_module* module, void* code, const void* bytes, size_t size, char** message);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
