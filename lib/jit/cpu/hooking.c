#include "jit/cpu/hooking.h"

#include "base/failure.h"
#include "cpu/hooks.h"
#include "jit/cpu/object_globals.h"
#include "jit/headers/c_library.h"

/* The host's std::complex calls these, which also have forms that end in f and l. */
#define COMPLEX_FUNCTIONS                                                                          \
    "cabs cacos cacosh carg casin casinh catan catanh ccos ccosh cexp clog cpow cproj csin csinh " \
    "csqrt ctan ctanh"
#define MATH_FUNCTIONS PS_MATH_FUNCTIONS " " COMPLEX_FUNCTIONS

static bool is_hooked(const char *name)
{
    return ps_is_listed(PENSTOCK_CPU_CHECKING_HOOKS " " PENSTOCK_CPU_ALIGNING_HOOKS
                                                    " " PENSTOCK_CPU_HEAP_HOOKS
                                                    " " PENSTOCK_CPU_OTHER_HOOKS,
                        name, strlen(name));
}

static void overwrite(struct ps_bytes *file, uint64_t offset, const void *data, size_t size)
{
    if (!file->failed)
        memcpy(file->data + offset, data, size);
}

static void set_section(struct ps_bytes *file, const struct ps_elf *object, size_t index,
                        Elf64_Shdr section)
{
    overwrite(file, object->header.e_shoff + index * sizeof section, &section, sizeof section);
}

/* The section grows over whatever follows it in the file, since no kernel can read the gap. */
static void add_gap(struct ps_bytes *file, const struct ps_elf *object, Elf64_Sym *variable)
{
    Elf64_Shdr section = ps_elf_section(object, variable->st_shndx);
    if (section.sh_flags & SHF_MERGE) {
        /* The linker packs this among literals. With no size it counts as one of them. */
        variable->st_size = 0;
    } else if (section.sh_flags & SHF_ALLOC &&
               (section.sh_type == SHT_PROGBITS || section.sh_type == SHT_NOBITS)) {
        section.sh_size += PENSTOCK_CPU_VARIABLE_GAP_BYTES;
        set_section(file, object, variable->st_shndx, section);
    }
}

struct ps_bytes ps_hook_object(const struct ps_elf *object)
{
    struct ps_bytes file = {0};
    ps_bytes_put(&file, object->data, object->size);
    static const char gap[PENSTOCK_CPU_VARIABLE_GAP_BYTES];
    ps_bytes_put(&file, gap, sizeof gap);

    /* The table of names moves to the end of the file, where it can grow. */
    Elf64_Shdr names = ps_elf_section(object, object->symbols.sh_link);
    struct ps_reader old_names = ps_elf_contents(object, names);
    names.sh_offset = file.size;
    ps_bytes_put(&file, old_names.next, old_names.left);

    for (size_t i = 0; i < object->symbol_count; i++) {
        Elf64_Sym symbol = ps_elf_symbol(object, i);
        const char *name = ps_elf_symbol_name(object, symbol);
        unsigned type = ELF64_ST_TYPE(symbol.st_info);
        if (symbol.st_shndx == SHN_UNDEF && is_hooked(name)) {
            /* Weak, so that the link succeeds without the worker. */
            symbol.st_info = ELF64_ST_INFO(STB_WEAK, STT_NOTYPE);
            symbol.st_name = (Elf64_Word)(file.size - names.sh_offset);
            ps_bytes_printf(&file, PENSTOCK_CPU_HOOK_PREFIX "%s", name);
            ps_bytes_put(&file, "", 1);
        } else if (type == STT_OBJECT || type == STT_TLS) {
            add_gap(&file, object, &symbol);
        }
        overwrite(&file, object->symbols.sh_offset + i * sizeof symbol, &symbol, sizeof symbol);
    }
    names.sh_size = file.size - names.sh_offset;
    set_section(&file, object, object->symbols.sh_link, names);
    return file;
}

static bool is_math_function(const char *name)
{
    size_t length = strlen(name);
    return ps_is_listed(MATH_FUNCTIONS, name, length) ||
           ((ps_ends_with(name, "f") || ps_ends_with(name, "l")) &&
            ps_is_listed(MATH_FUNCTIONS, name, length - 1));
}

/* The compiler calls these by itself. Most of its arithmetic helpers end in their number of
 * operands, as __popcountdi2 does. */
static bool is_compilers_own(const char *name)
{
    return ps_starts_with_listed(name,
                                 "_GLOBAL_OFFSET_TABLE_ _ZSt7nothrow _ZTH _ZTV __aarch64_ __cxa_ "
                                 "__dso_handle __fix __float __stack_chk_ __tls_get_addr") ||
           (ps_starts_with(name, "__") && strchr("234", name[strlen(name) - 1]));
}

static bool is_harmless(const char *name)
{
    return is_hooked(name) || is_math_function(name) || is_compilers_own(name) ||
           ps_starts_with(name, "penstock_");
}

/* Other names that start with an underscore are the C++ library's or the compiler's own, and a
 * compiler can make these calls out of loops and printf(). The prelude traps with raise(). */
static bool is_lacking_on_gpu(const char *name)
{
    if (is_harmless(name) ||
        ps_is_listed("abort bcmp memchr memcmp putc raise stdout strlen", name, strlen(name)))
        return false;
    return name[0] != '_' || ps_starts_with_listed(name, "__ctype __errno __isoc _Exit _exit") ||
           (strstr(name, "printf_chk") && strcmp(name, "__printf_chk") != 0);
}

int ps_refuse_host_calls(struct ps_jit *jit, const struct ps_elf *object,
                         const struct ps_kernel *kernel)
{
    struct ps_strlist imports = {0};
    ps_find_object_imports(object, kernel->symbol, &imports);
    int status = imports.failed ? ps_fail_no_memory(&jit->error) : 0;
    for (size_t i = 0; status == 0 && i < imports.count; i++)
        if (is_lacking_on_gpu(imports.items[i]))
            status =
                PS_FAIL(&jit->error, PENSTOCK_ECOMPILE,
                        "%s: error: the kernel %s uses %s of the host's libraries, which a GPU "
                        "does not have: remove that, or put #ifdef PENSTOCK_CPU around it",
                        jit->inputs.name, kernel->public.name, imports.items[i]);
    ps_strlist_free(&imports);
    return status;
}

int ps_describe_hooked_kernel(struct ps_jit *jit, const struct ps_elf *object,
                              struct ps_kernel *kernel)
{
    struct ps_strlist imports = {0};
    ps_find_object_imports(object, kernel->symbol, &imports);
    const char *unchecked = NULL;
    for (size_t i = 0; i < imports.count; i++) {
        const char *name = imports.items[i];
        if (ps_is_listed(PENSTOCK_CPU_HEAP_HOOKS, name, strlen(name)))
            kernel->features |= PS_USES_HEAP;
        if (!unchecked && !is_harmless(name))
            unchecked = name;
    }
    if (unchecked) {
        ps_bytes_printf(&jit->notes,
                        "%s: note: the kernel %s is unguarded, because it uses %s of the host's "
                        "libraries, which cannot be checked\n",
                        jit->inputs.name, kernel->public.name, unchecked);
    } else {
        kernel->features |= PS_HAS_CHECKS | PS_NEEDS_RANGES;
        kernel->public.flags |= PENSTOCK_KERNEL_GUARDED;
    }
    int status = imports.failed ? ps_fail_no_memory(&jit->error) : 0;
    ps_strlist_free(&imports);
    return status;
}
