/* Links AMDGPU objects into a code object, in memory. Link with -loffld.
 *
 * A call touches no file and no global state, and leaves no thread behind. Any number of threads may call at once,
 * and so may the child of a fork.
 *
 * SPDX-License-Identifier: MIT OR Apache-2.0
 */
#ifndef OFFLD_H
#define OFFLD_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A relocatable AMDGPU object, or an archive of them. It is not used after the call returns. */
typedef struct offld_input {
    const char *name; /* What messages call it. May be NULL. */
    const void *data;
    size_t size;
} offld_input;

/* Which functions stay global. Kernels and variables always do. */
enum {
    OFFLD_INTERNALIZE_NONE = 0,    /* Those that lld would keep. */
    OFFLD_INTERNALIZE_EXPORTS = 1, /* Those that `exports` names. Imports may stay undefined. */
    OFFLD_INTERNALIZE_ALL = 2      /* The same, but an undefined symbol is an error. */
};

/* Zero it, then set `size` and what else you need. Later versions add fields at the end. */
typedef struct offld_options {
    size_t size; /* sizeof(offld_options) */
    int internalize;
    const char *const *exports; /* Globs over the symbols that stay global and alive. */
    size_t export_count;
} offld_options;

typedef struct offld_result offld_result;

/* Links as `offld -shared --no-undefined` does. `options` may be NULL. The result is never NULL. */
offld_result *offld_link(const offld_input *inputs, size_t input_count, const offld_options *options);

/* The code object, for hipModuleLoadData, or NULL if the link failed. `size` may be NULL. */
const void *offld_result_code(const offld_result *result, size_t *size);

/* The errors and warnings as lines of UTF-8. Empty if there are none. */
const char *offld_result_messages(const offld_result *result);

/* Frees the result, with its code and its messages. `result` may be NULL. */
void offld_result_free(offld_result *result);

#ifdef __cplusplus
}
#endif

#endif
