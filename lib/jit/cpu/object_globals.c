#include "jit/cpu/object_globals.h"

#include <stdlib.h>
#include <string.h>

struct section {
    size_t relocations; /* the index of its relocation section, or 0 */
    bool is_reached;
    bool has_stored_address; /* a variable's initialiser points into this section */
    size_t next_to_visit;
};

static void add_import(const struct ps_elf *object, Elf64_Sym symbol, struct ps_strlist *imports)
{
    const char *name = ps_elf_symbol_name(object, symbol);
    if (ELF64_ST_TYPE(symbol.st_info) == STT_TLS || name[0] == '\0')
        return;
    for (size_t i = 0; i < imports->count; i++)
        if (strcmp(imports->items[i], name) == 0)
            return;
    ps_strlist_add(imports, "%s", name);
}

/* `imports` may be NULL. */
static void reach_from(const struct ps_elf *object, struct section *sections, size_t first,
                       struct ps_strlist *imports)
{
    for (size_t i = 0; i < object->header.e_shnum; i++)
        sections[i].is_reached = i == first;
    sections[first].next_to_visit = 0;
    for (size_t to_visit = first; to_visit != 0;) {
        bool is_data = !(ps_elf_section(object, to_visit).sh_flags & SHF_EXECINSTR);
        struct ps_reader entries =
            ps_elf_contents(object, ps_elf_section(object, sections[to_visit].relocations));
        to_visit = sections[to_visit].next_to_visit;
        for (Elf64_Rela entry; entries.left >= sizeof entry;) {
            ps_read(&entries, &entry, sizeof entry);
            Elf64_Sym symbol = ps_elf_symbol(object, ELF64_R_SYM(entry.r_info));
            size_t target = symbol.st_shndx;
            if (target == SHN_UNDEF && imports)
                add_import(object, symbol, imports);
            if (target == SHN_UNDEF || target >= object->header.e_shnum)
                continue;
            sections[target].has_stored_address |= is_data;
            if (!sections[target].is_reached) {
                sections[target].is_reached = true;
                sections[target].next_to_visit = to_visit;
                to_visit = target;
            }
        }
    }
}

/* Returns 0 if there is no such symbol. */
static size_t section_of(const struct ps_elf *object, const char *name)
{
    for (size_t i = 0; i < object->symbol_count; i++) {
        Elf64_Sym symbol = ps_elf_symbol(object, i);
        if (symbol.st_shndx < object->header.e_shnum &&
            strcmp(ps_elf_symbol_name(object, symbol), name) == 0)
            return symbol.st_shndx;
    }
    return 0;
}

static bool is_writable_variable(const struct ps_elf *object, Elf64_Sym symbol)
{
    return ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT &&
           !ps_elf_is_read_only(object, ps_elf_section(object, symbol.st_shndx));
}

static void list_reached(const struct ps_elf *object, const struct section *sections, size_t kernel,
                         size_t kernel_count, struct ps_global_list *globals)
{
    for (size_t i = 0; i < object->symbol_count; i++) {
        Elf64_Sym symbol = ps_elf_symbol(object, i);
        if (!is_writable_variable(object, symbol) || !sections[symbol.st_shndx].is_reached)
            continue;
        /* When the optimiser splits a variable, it names the parts "name.0", "name.1" and so on. */
        const char *name = ps_elf_symbol_name(object, symbol);
        struct ps_global *global =
            ps_global_list_add(globals, name, strcspn(name, "."), kernel, kernel_count);
        if (!global)
            continue;
        global->starts_as_zero = !strchr(name, '.') && ps_elf_starts_as_zero(object, symbol);
        if (sections[symbol.st_shndx].has_stored_address)
            global->is_read = global->is_written = true;
    }
}

/* Returns NULL if memory runs out. */
static struct section *read_sections(const struct ps_elf *object)
{
    size_t count = object->header.e_shnum;
    struct section *sections = calloc(count + 1, sizeof *sections);
    for (size_t i = 0; sections && i < count; i++) {
        Elf64_Shdr section = ps_elf_section(object, i);
        if (section.sh_type == SHT_RELA && section.sh_info < count)
            sections[section.sh_info].relocations = i;
    }
    return sections;
}

static void mark_constructed(const struct ps_elf *object, struct section *sections,
                             size_t constructors, struct ps_global_list *globals)
{
    reach_from(object, sections, constructors, NULL);
    for (size_t i = 0; i < object->symbol_count; i++) {
        Elf64_Sym symbol = ps_elf_symbol(object, i);
        if (!is_writable_variable(object, symbol) || !sections[symbol.st_shndx].is_reached)
            continue;
        const char *name = ps_elf_symbol_name(object, symbol);
        struct ps_global *global = ps_global_list_find(globals, name, strcspn(name, "."));
        if (global)
            global->is_constructed = true;
    }
}

void ps_find_object_globals(const struct ps_elf *object, const struct ps_strlist *entries,
                            struct ps_global_list *globals)
{
    struct section *sections = read_sections(object);
    globals->failed |= !sections;
    for (size_t i = 0; sections && i < entries->count; i++) {
        reach_from(object, sections, section_of(object, entries->items[i]), NULL);
        list_reached(object, sections, i, entries->count, globals);
    }
    for (size_t i = 0; sections && i < object->header.e_shnum; i++)
        if (ps_elf_section(object, i).sh_type == SHT_INIT_ARRAY)
            mark_constructed(object, sections, i, globals);
    free(sections);
}

void ps_find_object_imports(const struct ps_elf *object, const char *entry,
                            struct ps_strlist *imports)
{
    struct section *sections = read_sections(object);
    imports->failed |= !sections;
    if (sections)
        reach_from(object, sections, section_of(object, entry), imports);
    free(sections);
}
