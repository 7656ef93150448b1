/* Reads a 64-bit ELF file that may be damaged. Anything past the end of the file reads as zeros. */
#ifndef PS_BASE_ELF_H
#define PS_BASE_ELF_H

#include "base/bytes.h"

#include <elf.h>

struct ps_elf {
    const char *data;
    size_t size;
    Elf64_Ehdr header;
    Elf64_Shdr symbols;
    size_t symbol_count;
};

/* A NUL must follow the data. Returns false unless every section lies inside the data. */
bool ps_elf_open(struct ps_elf *elf, const char *data, size_t size);

Elf64_Shdr ps_elf_section(const struct ps_elf *elf, size_t index);
const char *ps_elf_section_name(const struct ps_elf *elf, Elf64_Shdr section);
struct ps_reader ps_elf_contents(const struct ps_elf *elf, Elf64_Shdr section);

Elf64_Sym ps_elf_symbol(const struct ps_elf *elf, size_t index);
const char *ps_elf_symbol_name(const struct ps_elf *elf, Elf64_Sym symbol);

/* Whether the section cannot be written once its file is loaded. */
bool ps_elf_is_read_only(const struct ps_elf *elf, Elf64_Shdr section);

/* Whether the loader writes an address into the variable. The file has zeros in its place. */
bool ps_elf_has_relocation(const struct ps_elf *elf, Elf64_Sym variable);

bool ps_elf_starts_as_zero(const struct ps_elf *elf, Elf64_Sym variable);

static inline bool ps_elf_defines_function(Elf64_Sym symbol)
{
    return ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF;
}

#endif
