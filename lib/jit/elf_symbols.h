/* The functions that a 64-bit ELF file defines. */
#ifndef PS_JIT_ELF_SYMBOLS_H
#define PS_JIT_ELF_SYMBOLS_H

#include "base/bytes.h"
#include "jit/names.h"

/* Adds those in the section of that name, or all if it is NULL. Returns false for a bad file. */
bool ps_elf_list_functions(const struct ps_bytes *file, const char *section,
                           struct ps_names *symbols);

#endif
