/*
 * Fuzzes the PTX parser and the guard's pass. An input is a module. Its last byte also chooses the
 * compile's flags, and which parameters are pointers.
 */
#include "fuzz.h"

#include "guard.h"
#include "jit/guard/optimise.h"
#include "jit/guard/rewrite.h"
#include "jit/ptx/module.h"
#include "wire/sites.h"

#include <penstock/pipeline.h>

enum { MAX_KERNELS = 4, CHECKED_KEYS = 4 };
enum { IS_UNGUARDED = 1 << 7, COALESCES = 1 << 1, LIMITS_REGISTERS = 1 << 2, HAS_TYPES = 1 << 3 };

static void check_word(struct ps_ptx_word word, const char *start, const char *end)
{
    CHECK(word.length == 0 || lies_within(word.text, word.length, start, (size_t)(end - start)));
}

static void check_item(const struct ps_ptx_item *item, const char *text, size_t size)
{
    CHECK(text <= item->start && item->body <= item->end && item->end <= text + size);
    check_word(item->declared.name, item->start, text + size);
    const char *done = item->body;
    PS_PTX_EACH_STATEMENT (statement, item) {
        CHECK(done <= statement->start && statement->start < statement->end);
        done = statement->end;
        CHECK(done <= text + size);
        check_word(statement->opcode, statement->start, done);
        for (size_t i = 0; i < statement->operand_count; i++)
            check_word(statement->operands[i].whole, statement->start, done);
    }
}

/* Describes the kernels as a compile would. */
static void add_kernels(struct ps_jit *jit, const struct ps_ptx *ptx, unsigned choices)
{
    for (const struct ps_ptx_item *item = ptx->items; item && item < ptx->items + ptx->count;
         item++) {
        if (item->kind != PS_PTX_KERNEL || item->param_count > PENSTOCK_MAX_PARAMS ||
            jit->kernel_count == MAX_KERNELS)
            continue;
        struct ps_kernel *kernel = &jit->kernels[jit->kernel_count++];
        kernel->symbol = strndup(item->declared.name.text, item->declared.name.length);
        kernel->params = calloc(item->param_count + 1, sizeof *kernel->params);
        CHECK(kernel->symbol && kernel->params);
        kernel->public.name = kernel->symbol;
        kernel->public.param_count = item->param_count;
        kernel->public.flags = choices & COALESCES ? PENSTOCK_KERNEL_COALESCES : 0;
        for (size_t i = 0; i < item->param_count; i++) {
            penstock_param *param = &kernel->params[i].public;
            param->element_size = item->params[i].size;
            param->flags = !(choices & HAS_TYPES)       ? PENSTOCK_PARAM_UNTYPED
                           : item->params[i].size == 8U ? PENSTOCK_PARAM_POINTER
                                                        : 0;
        }
    }
}

/* A kernel either has checks and says so, or the log says that it has none. */
static void check_kernel(const struct ps_jit *jit, const struct ps_kernel *kernel,
                         const struct ps_bytes *out)
{
    if (kernel->public.flags & PENSTOCK_KERNEL_GUARDED)
        CHECK(kernel->features & PS_HAS_CHECKS && !jit->inputs.is_unguarded);
    else
        CHECK(jit->inputs.is_unguarded || strstr(ps_bytes_text(&jit->notes), "is not guarded"));
    if (kernel->features || kernel->public.flags & PENSTOCK_KERNEL_COALESCES)
        CHECK(strstr(ps_bytes_text(out), "$ps_hidden["));
}

static void check_sites(const struct ps_bytes *sites)
{
    for (uint32_t key = 1; key <= CHECKED_KEYS; key++) {
        struct ps_reader table = {.next = ps_bytes_text(sites), .left = sites->size};
        for (struct ps_site site; ps_site_find_next(&table, key, &site);)
            CHECK(site.kind <= PENSTOCK_SITE_ASSERTION && site.param <= PENSTOCK_MAX_PARAMS);
        CHECK(!table.failed);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const uint32_t max_registers[MAX_KERNELS] = {32, 0, 64};
    unsigned choices = size > 0 ? data[size - 1] : 0;
    char *text = copy_with_nul(reader_of_input(data, size - (size > 0)));
    struct ps_ptx ptx;
    CHECK(ps_ptx_read(&ptx, text));
    for (size_t i = 0; i < ptx.count; i++)
        check_item(&ptx.items[i], text, strlen(text));

    struct ps_kernel kernels[MAX_KERNELS] = {0};
    struct ps_jit jit = {
        .inputs = {.name = "k.ptx", .operation = "", .is_unguarded = choices & IS_UNGUARDED},
        .kernels = kernels};
    add_kernels(&jit, &ptx, choices);
    struct ps_bytes out = {0};
    struct ps_bytes optimised = {0};
    CHECK(ps_optimise_ptx(text, choices & HAS_TYPES ? PS_ALIGN_SHARED | PS_INLINE_CALLS : 0,
                          &optimised));
    CHECK(ps_rewrite_ptx(&jit, ps_bytes_text(&optimised),
                         choices & LIMITS_REGISTERS ? max_registers : NULL, &out));
    check_sites(&jit.sites);
    for (size_t i = 0; i < jit.kernel_count; i++) {
        check_kernel(&jit, &kernels[i], &out);
        free((char *)kernels[i].symbol);
        free(kernels[i].params);
    }
    ps_bytes_free(&out);
    ps_bytes_free(&optimised);
    ps_bytes_free(&jit.sites);
    ps_bytes_free(&jit.notes);
    ps_ptx_free(&ptx);
    free(text);
    return 0;
}

/* Each seed has a size of its own, since libFuzzer leaves the order of equal-sized seeds to the
 * file system. */
static void save_module(const char *items, const char *statements)
{
    for (int is_typed = 0; is_typed < 2; is_typed++) {
        struct ps_bytes seed = {0};
        ps_bytes_printf(&seed,
                        ".version 7.0\n.target sm_75\n.address_size 64\n%s\n"
                        ".entry k(.param .u64 x, .param .align 8 .b8 s[16]) .maxntid 64 {\n"
                        ".reg .b64 a, b; .reg .b32 %%r<4>; .reg .pred p;\n"
                        "ld.param.u64 a, [x]; ld.param.u32 %%r1, [s+4];\n%s\nret; }\n%s%c",
                        items, statements, is_typed ? ".file 1 \"a.cu\"\n" : "",
                        is_typed ? HAS_TYPES | COALESCES : LIMITS_REGISTERS);
        save_seed(&seed);
    }
}

void make_seeds(void)
{
    save_module("",
                ".loc 1 2 3\ncvta.to.global.u64 a, a; mov.u32 %r2, %ctaid.x;\n"
                "mul.wide.u32 b, %r2, 4; add.s64 b, a, b; ld.global.v2.u32 {%r2, %r3}, [b+-8];\n"
                "add.s64 a, b, 4; st.u32 [a], %r2; @!p atom.add.u32 %r3, [b], 1; @p trap;");
    save_module("", "again: mad.wide.s32 b, %r2, 4, a; ld.u32 %r3, [b]; st.u8 [a], 0;\n"
                    "add.s64 a, a, 1; add.s32 %r2, %r2, 3; setp.lt.s32 p, %r2, %r1; @p bra again;\n"
                    "t: .branchtargets again; brx.idx %r1, t;");
    save_module(".global .align 4 .b8 g[8] = {1}; .const .u64 c = generic(g); .func f();\n"
                ".func (.reg .b32 r) h(.reg .b64 q) { ld.u32 r, [q]; ret; } .func f() { exit; }",
                "mov.u64 b, g; selp.b64 b, a, b, p; call (%r1), h, (b); ld.u64 b, [b];\n"
                "t: .callprototype _ (); call b, (), t; red.global.max.u32 [g+4], 1;");
    save_module(".extern .func (.param .b64 r) malloc(.param .b64 n);\n"
                ".extern .func __assertfail(.param .b64 m);",
                "{ .param .b64 n; .param .b64 r; call.uni (r), malloc, (n); ld.param.b64 b, [r];\n"
                "call __assertfail, (n); } st.u16 [b], 0; mov.u64 b, s; ld.param.u8 %r1, [b];");
    save_module(".func (.param .b32 r) h(.param .b64 q) { .reg .b64 %d<2>; .reg .b32 v;\n"
                "ld.param.u64 %d1, [q]; l: ld.u32 v, [%d1]; st.param.b32 [r], v; ret; }",
                "{ .param .b64 n; st.param.b64 [n], a; .param .b32 r; call (r), h, (n);\n"
                "ld.param.b32 %r2, [r]; }");
    save_module(".shared .align 4 .b8 c[16];",
                "cp.async.ca.shared.global [c], [a], 16, %r1; cvta.shared.u64 b, c;\n"
                "wmma.load.a.sync.aligned.row.m16n16k16.f16 {%r2, %r3}, [b], %r1; /* } */\n"
                "wmma.store.d.sync.aligned.col.m8n32k16.global.f32 [a], {%r2}; // }");
}
