#include "jit/elf_symbols.h"

#include "base/numbers.h"

#include <elf.h>
#include <string.h>

/* Past the file's end it gives zeros, which read as an empty section or an undefined symbol. */
static void read_at(const struct ps_bytes *file, uint64_t offset, void *out, size_t size)
{
    if (ps_range_fits(offset, size, file->size))
        memcpy(out, file->data + offset, size);
    else
        memset(out, 0, size);
}

static Elf64_Shdr section_at(const struct ps_bytes *file, const Elf64_Ehdr *header, uint64_t index)
{
    Elf64_Shdr section;
    read_at(file, header->e_shoff + index * sizeof section, &section, sizeof section);
    return section;
}

/* A NUL follows the file's contents, so every string ends. */
static const char *string_at(const struct ps_bytes *file, Elf64_Shdr table, uint32_t offset)
{
    return ps_range_fits(table.sh_offset, offset, file->size)
               ? file->data + table.sh_offset + offset
               : "";
}

bool ps_elf_list_functions(const struct ps_bytes *file, const char *section,
                           struct ps_names *symbols)
{
    Elf64_Ehdr header;
    read_at(file, 0, &header, sizeof header);
    if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
        return false;
    Elf64_Shdr section_names = section_at(file, &header, header.e_shstrndx);
    for (unsigned index = 0; index < header.e_shnum; index++) {
        Elf64_Shdr table = section_at(file, &header, index);
        if (table.sh_type != SHT_SYMTAB)
            continue;
        if (!ps_range_fits(table.sh_offset, table.sh_size, file->size))
            return false;
        Elf64_Shdr names = section_at(file, &header, table.sh_link);
        for (uint64_t offset = 0; offset < table.sh_size; offset += sizeof(Elf64_Sym)) {
            Elf64_Sym symbol;
            read_at(file, table.sh_offset + offset, &symbol, sizeof symbol);
            if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF)
                continue;
            uint32_t home = section_at(file, &header, symbol.st_shndx).sh_name;
            if (!section || strcmp(string_at(file, section_names, home), section) == 0)
                ps_names_add(symbols, "%s", string_at(file, names, symbol.st_name));
        }
    }
    return true;
}
