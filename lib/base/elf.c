#include "base/elf.h"

#include "base/numbers.h"
#include "base/text.h"

#include <string.h>

static void read_at(const struct ps_elf *elf, uint64_t offset, void *out, size_t size)
{
    if (ps_range_fits(offset, size, elf->size))
        memcpy(out, elf->data + offset, size);
    else
        memset(out, 0, size);
}

Elf64_Shdr ps_elf_section(const struct ps_elf *elf, size_t index)
{
    Elf64_Shdr section = {0};
    if (index < elf->header.e_shnum)
        read_at(elf, elf->header.e_shoff + index * sizeof section, &section, sizeof section);
    return section;
}

static const char *string_at(const struct ps_elf *elf, size_t table, uint32_t offset)
{
    uint64_t start = ps_elf_section(elf, table).sh_offset;
    return ps_range_fits(start, offset, elf->size) ? elf->data + start + offset : "";
}

const char *ps_elf_section_name(const struct ps_elf *elf, Elf64_Shdr section)
{
    return string_at(elf, elf->header.e_shstrndx, section.sh_name);
}

struct ps_reader ps_elf_contents(const struct ps_elf *elf, Elf64_Shdr section)
{
    if (!ps_range_fits(section.sh_offset, section.sh_size, elf->size))
        return (struct ps_reader){.failed = true};
    return (struct ps_reader){.next = elf->data + section.sh_offset, .left = section.sh_size};
}

Elf64_Sym ps_elf_symbol(const struct ps_elf *elf, size_t index)
{
    Elf64_Sym symbol = {0};
    if (index < elf->symbol_count)
        read_at(elf, elf->symbols.sh_offset + index * sizeof symbol, &symbol, sizeof symbol);
    return symbol;
}

const char *ps_elf_symbol_name(const struct ps_elf *elf, Elf64_Sym symbol)
{
    return string_at(elf, elf->symbols.sh_link, symbol.st_name);
}

bool ps_elf_open(struct ps_elf *elf, const char *data, size_t size)
{
    *elf = (struct ps_elf){.data = data, .size = size};
    const Elf64_Ehdr *header = &elf->header;
    read_at(elf, 0, &elf->header, sizeof elf->header);
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64 ||
        !ps_range_fits(header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr), size) ||
        !ps_range_fits(header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr), size))
        return false;
    for (size_t index = 0; index < header->e_shnum; index++) {
        Elf64_Shdr section = ps_elf_section(elf, index);
        /* Like SHT_NOBITS, a vendor-specific section need not take space in the file. */
        bool has_contents = section.sh_type != SHT_NOBITS && section.sh_type < SHT_LOOS;
        if (has_contents && ps_elf_contents(elf, section).failed)
            return false;
        if (section.sh_type == SHT_SYMTAB)
            elf->symbols = section;
    }
    elf->symbol_count = elf->symbols.sh_size / sizeof(Elf64_Sym);
    return true;
}

bool ps_elf_is_read_only(const struct ps_elf *elf, Elf64_Shdr section)
{
    return !(section.sh_flags & SHF_WRITE) ||
           ps_starts_with(ps_elf_section_name(elf, section), ".data.rel.ro");
}

bool ps_elf_has_relocation(const struct ps_elf *elf, Elf64_Sym variable)
{
    for (size_t index = 0; index < elf->header.e_shnum; index++) {
        Elf64_Shdr section = ps_elf_section(elf, index);
        /* A library's relocations name no section, since they count from the library's start. */
        bool applies = section.sh_info == variable.st_shndx || section.sh_info == 0;
        if ((section.sh_type != SHT_RELA && section.sh_type != SHT_REL) || !applies)
            continue;
        size_t size = section.sh_type == SHT_RELA ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);
        struct ps_reader entries = ps_elf_contents(elf, section);
        for (Elf64_Rela entry; entries.left >= size;) {
            ps_read(&entries, &entry, size);
            if (entry.r_offset - variable.st_value < variable.st_size)
                return true;
        }
    }
    return false;
}

bool ps_elf_starts_as_zero(const struct ps_elf *elf, Elf64_Sym variable)
{
    Elf64_Shdr section = ps_elf_section(elf, variable.st_shndx);
    if (section.sh_type == SHT_NOBITS)
        return true;
    struct ps_reader contents = ps_elf_contents(elf, section);
    ps_read_in_place(&contents, variable.st_value);
    const char *bytes = ps_read_in_place(&contents, variable.st_size);
    for (size_t i = 0; bytes && i < variable.st_size; i++)
        if (bytes[i] != 0)
            return false;
    return bytes && !ps_elf_has_relocation(elf, variable);
}
