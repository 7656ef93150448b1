#include "device/cpu/image.h"

#include "base/elf.h"
#include "cpu/hooks.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

static void add_section(struct ps_image *image, const struct ps_elf *elf, Elf64_Shdr section)
{
    struct ps_window window = {image->base + section.sh_addr, section.sh_size};
    const char *name = ps_elf_section_name(elf, section);
    if (strcmp(name, ".text") == 0)
        image->code = window;
    else if (strcmp(name, ".rodata") == 0)
        image->literals[0] = window;
    else if (strcmp(name, ".data.rel.ro") == 0)
        image->literals[1] = window;
}

static void add_variable(struct ps_image *image, const struct ps_elf *elf, Elf64_Sym symbol)
{
    bool is_shared = ELF64_ST_TYPE(symbol.st_info) == STT_TLS;
    if (symbol.st_size == 0 || symbol.st_shndx == SHN_UNDEF ||
        (!is_shared && ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT))
        return;
    Elf64_Shdr section = ps_elf_section(elf, symbol.st_shndx);
    struct ps_image_variable variable = {
        .window = {symbol.st_value + (is_shared ? 0 : image->base), symbol.st_size},
        .symbol = symbol.st_name < image->symbols.size ? image->symbols.data + symbol.st_name : "",
        .is_shared = is_shared,
        .is_read_only = !is_shared && ps_elf_is_read_only(elf, section)};
    ps_bytes_put(&image->variables, &variable, sizeof variable);
}

bool ps_image_read(struct ps_image *image, void *library, const char *file, size_t size)
{
    *image = (struct ps_image){0};
    struct link_map *map;
    struct ps_elf elf;
    if (dlinfo(library, RTLD_DI_LINKMAP, &map) != 0 ||
        dlinfo(library, RTLD_DI_TLS_MODID, &image->tls_module) != 0 ||
        !ps_elf_open(&elf, file, size))
        return false;
    image->base = map->l_addr;
    for (size_t i = 0; i < elf.header.e_shnum; i++)
        add_section(image, &elf, ps_elf_section(&elf, i));
    struct ps_reader names = ps_elf_contents(&elf, ps_elf_section(&elf, elf.symbols.sh_link));
    ps_bytes_put(&image->symbols, names.next, names.left);
    for (size_t i = 0; i < elf.symbol_count; i++)
        add_variable(image, &elf, ps_elf_symbol(&elf, i));
    return !image->symbols.failed && !image->variables.failed;
}

void ps_image_free(struct ps_image *image)
{
    ps_bytes_free(&image->symbols);
    ps_bytes_free(&image->variables);
}

struct ps_window ps_image_find_writable(const struct ps_image *image, const char *symbol)
{
    const struct ps_image_variable *variables = (const void *)image->variables.data;
    for (size_t i = 0; i < image->variables.size / sizeof *variables; i++)
        if (!variables[i].is_shared && !variables[i].is_read_only &&
            strcmp(variables[i].symbol, symbol) == 0)
            return variables[i].window;
    return (struct ps_window){0};
}

/* The ELF ABI's way to a module's thread-local storage, which no header declares. */
void *ps_tls_address(const size_t module_and_offset[2]) __asm__("__tls_get_addr");

static char *find_shared(const struct ps_image *image)
{
    return image->tls_module ? ps_tls_address((size_t[]){image->tls_module, 0}) : NULL;
}

void ps_image_zero_shared(const struct ps_image *image, struct ps_window dynamic)
{
    char *shared = find_shared(image);
    const struct ps_image_variable *variables = (const void *)image->variables.data;
    for (size_t i = 0; shared && i < image->variables.size / sizeof *variables; i++) {
        if (!variables[i].is_shared)
            continue;
        char *start = shared + variables[i].window.start;
        memset(start, 0,
               (uintptr_t)start == dynamic.start ? dynamic.size : variables[i].window.size);
    }
}

static uint64_t distance_to(struct ps_window window, uintptr_t address)
{
    if (address < window.start)
        return window.start - address;
    uint64_t offset = address - window.start;
    return offset < window.size ? 0 : offset - window.size + 1;
}

bool ps_image_find_variable(const struct ps_image *image, uintptr_t address,
                            struct ps_image_variable *found)
{
    uintptr_t shared = (uintptr_t)find_shared(image);
    const struct ps_image_variable *variables = (const void *)image->variables.data;
    uint64_t nearest = UINT64_MAX;
    for (size_t i = 0; nearest > 0 && i < image->variables.size / sizeof *variables; i++) {
        struct ps_image_variable variable = variables[i];
        variable.window.start += variable.is_shared ? shared : 0;
        uint64_t distance = distance_to(variable.window, address);
        /* A gap follows each variable, but a literal can end just before one. */
        bool may_be_literal = variable.is_read_only && address < variable.window.start;
        if (distance < nearest && !may_be_literal) {
            nearest = distance;
            *found = variable;
        }
    }
    return nearest <= PENSTOCK_CPU_VARIABLE_GAP_BYTES;
}
