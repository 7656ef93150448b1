/* Fuzzes the decoding, parsing and editing of source. In an input, a form feed starts a header. */
#include "fuzz.h"

#include "jit/compat/compat.h"
#include "jit/compat/host_code.h"
#include "jit/compat/launches.h"
#include "jit/compat/lookalikes.h"
#include "jit/compat/platform.h"
#include "jit/compat/typedefs.h"
#include "jit/variables/declared.h"
#include "jit/variables/host_writes.h"

#include <penstock/status.h>

#include <ctype.h>

static size_t count_line_ends(const char *text, const char *end)
{
    size_t count = 0;
    for (; (text = memchr(text, '\n', (size_t)(end - text))); text++)
        count++;
    return count;
}

static void check_tokens(const struct ps_unit *unit)
{
    const char *text = unit->text.data;
    CHECK(strlen(text) == unit->text.size && !strchr(text, '\r'));
    const char *previous = text;
    size_t previous_length = 0;
    size_t line = 1;
    for (const struct ps_token *token = unit->tokens.first; token < unit->tokens.end; token++) {
        CHECK(token->kind != PS_TOKEN_END && token->length > 0);
        CHECK(token->text >= previous + previous_length);
        CHECK(lies_within(token->text, token->length, text, unit->text.size));
        line += count_line_ends(previous, token->text);
        CHECK(token->line == line);
        previous = token->text;
        previous_length = token->length;
    }
    for (int i = 0; i < PS_TOKEN_MARGIN; i++)
        CHECK(unit->tokens.first[-1 - i].kind == PS_TOKEN_END &&
              unit->tokens.end[i].kind == PS_TOKEN_END);
    uint32_t lookalike_line;
    CHECK(!ps_find_lookalike(&unit->tokens, &lookalike_line) || lookalike_line <= line);
}

static void check_decls(const struct ps_unit *unit)
{
    const struct ps_token *free_from = unit->tokens.first;
    for (size_t i = 0; i < unit->decls.count; i++) {
        const struct ps_declaration *function = &unit->decls.items[i];
        CHECK(function->first >= free_from && function->first <= function->body);
        CHECK(function->body <= function->last && function->last < unit->tokens.end);
        CHECK(!function->name ||
              (function->name > function->first && function->name < function->body));
        CHECK(!function->is_function || ps_token_is_among(function->last, "; }"));
        CHECK(strlen(function->scope) < sizeof function->scope);
        free_from = function->last + 1;
    }
}

static void check_label(const struct ps_unit *units, const struct ps_unit *unit)
{
    CHECK(unit->label[0] != '\0' && unit->label[0] != '.');
    for (const char *letter = unit->label; *letter; letter++)
        CHECK(isalnum((unsigned char)*letter) || strchr("._-+", *letter));
    for (; units != unit; units = units->next)
        CHECK(strcmp(units->label, unit->label) != 0);
}

static bool add_unit(struct ps_unit **units, struct ps_reader text)
{
    char *name = copy_with_nul((struct ps_reader){text.next, ps_min(text.left, 8)});
    char *data = copy_exactly(text);
    struct ps_unit *unit;
    struct ps_error error;
    int status = ps_unit_add(units, name, data, text.left, &unit, &error);
    free(data);
    free(name);
    bool is_utf16 = text.left >= 2 && (memcmp(text.next, "\xFF\xFE", 2) == 0 ||
                                       memcmp(text.next, "\xFE\xFF", 2) == 0);
    CHECK(status == 0 ||
          (status == PENSTOCK_ECOMPILE && (is_utf16 || memchr(text.next, '\0', text.left))));
    check_label(*units, unit);
    if (status == 0) {
        check_tokens(unit);
        check_decls(unit);
    }
    return status == 0;
}

static void check_variable(const struct ps_unit *units)
{
    struct ps_variable variable = ps_find_variable(units, "v");
    CHECK(variable.loc.unit ? ps_token_is(variable.loc.token, "v") : !variable.is_writable);
    CHECK(!ps_is_const(variable) || !variable.is_writable);
    struct ps_source_loc bare;
    bool has_initialiser = ps_has_initialiser(units, "v", &bare);
    CHECK(!bare.unit || (!has_initialiser && variable.loc.unit && ps_token_is(bare.token, "v")));
}

static void check_launches(struct ps_unit *units)
{
    struct ps_bytes code = {0};
    struct ps_bytes notes = {0};
    CHECK(ps_instantiate_launches(units, &(struct ps_tokens){0}, (struct ps_strings){0}, &code,
                                  &notes));
    ps_drop_failed_launches(&code, NULL, "error", &notes);
    CHECK(!strstr(ps_bytes_text(&code), "\n#line"));
    ps_bytes_free(&code);
    ps_bytes_free(&notes);
}

/* The second round has an error on every line. */
static void check_host_code(struct ps_unit *units, bool has_errors)
{
    for (const struct ps_unit *unit = units; unit; unit = unit->next) {
        for (struct ps_token *token = unit->tokens.first; token < unit->tokens.end; token++) {
            token->replacement = NULL;
            token->has_error = has_errors;
        }
    }
    bool is_certain;
    struct ps_source_loc loc = ps_find_host_code(units, &is_certain);
    CHECK(loc.unit ? ps_token_is_among(loc.token, "< main") || ps_starts_with(loc.token->text, "cu")
                   : !is_certain);
    struct ps_bytes names = {0};
    CHECK(ps_strip_host_code(units, &(struct ps_tokens){0}, NULL));
    CHECK(ps_strip_host_code(units, &(struct ps_tokens){0}, &names));
    ps_bytes_free(&names);
    CHECK(ps_find_host_write(
        units, (struct ps_host_target){"v", true, true, true, .has_host = true}, &loc));
    CHECK(!loc.unit || loc.token->replacement);
    for (struct ps_unit *unit = units; unit; unit = unit->next) {
        check_decls(unit);
        for (size_t i = 0; i < unit->decls.count; i++) {
            const struct ps_declaration *item = &unit->decls.items[i];
            bool is_kernel =
                ps_declaration_traits(item) & PS_HAS_GLOBAL && !ps_head_has(item, "template");
            CHECK(!is_kernel || !item->last->replacement);
        }
        ps_drop_platform_checks(unit);
    }
}

/* A compiler's messages have to name the user's own lines. */
static void check_edits(struct ps_unit *unit)
{
    struct ps_bytes directives = {0};
    struct ps_strlist texts = {0};
    (void)ps_rename_own_typedefs(unit, true, &directives);
    ps_drop_register(unit);
    ps_respell_shared_alignment(unit);
    ps_drop_c_linkage(unit, unit, &texts);
    ps_mark_kernel_ends(unit, "__global__");
    ps_tokens_write(&unit->tokens, &unit->edited);
    ps_bytes_free(&directives);
    ps_strlist_free(&texts);
    const struct ps_bytes *before = &unit->text;
    const struct ps_bytes *after = &unit->edited;
    CHECK(!after->failed && strlen(after->data) == after->size);
    CHECK(count_line_ends(after->data, after->data + after->size) ==
          count_line_ends(before->data, before->data + before->size) + 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *header = memchr(data, '\f', size);
    size_t source_size = header ? (size_t)(header - data) : size;
    struct ps_unit *units = NULL;
    if (add_unit(&units, reader_of_input(data, source_size)) &&
        (!header || add_unit(&units, reader_of_input(header + 1, size - source_size - 1)))) {
        check_launches(units);
        check_host_code(units, false);
        check_host_code(units, true);
        check_variable(units);
        struct ps_source_loc loc = ps_find_volatile_sharing(units);
        CHECK(!loc.unit || ps_token_is(loc.token, "volatile"));
        for (struct ps_unit *unit = units; unit; unit = unit->next)
            check_edits(unit);
    }
    ps_units_free(units);
    return 0;
}

static void save_wide_seed(size_t width)
{
    const uint32_t units[] = {0xFEFF, 'a', '\r', '\n', 0xE9, 0x2018, 0xD83D, 0xDE00, '\r', 0};
    struct ps_bytes seed = {0};
    for (size_t i = 0; i < PS_LENGTH(units); i++)
        if (width == 2 || units[i] >> 11 != 0xD800 >> 11) /* surrogates are invalid in UTF-32 */
            put_number(&seed, units[i], width);
    save_seed(&seed);
}

/* Nests namespaces more deeply than the declaration reader follows. */
static void save_nested_seed(void)
{
    struct ps_bytes seed = {0};
    for (int i = 0; i < 65; i++)
        ps_bytes_printf(&seed, "namespace abc{");
    save_seed(&seed);
}

void make_seeds(void)
{
    save_text_seed("#define BOTH __host__ __device__\n#define CALL used()\nBOTH int f(int);\n"
                   "int used() { return 1; }\n__global__ void k() { CALL; }\n"
                   "int main() { puts(R\"x(a\nb)x\"); k<<<1, 1>>>(); }\f"
                   "void idle() {}\nvoid g() { cudaFree(0); }");
    save_text_seed("namespace a::b { extern \"C\" { template <class T> MACRO(1) __global__ void\n"
                   "__launch_bounds__(32) k(T) noexcept {} } }\nauto operator+(s a) -> s;");
    save_text_seed("typedef unsigned int uint32_t;\nusing size_t = unsigned long;\nextern \"C\" "
                   "__global__ void k() { volatile __shared__ int s[2]; }");
    save_text_seed("\xEF\xBB\xBF#include <a.h>\r\n#if __has_include(\"b.h\") \\ \xC2\xA0\n"
                   "// c \\\n d\r/* e */ 1'000 '\\'' \xE2\x80\x9Cs\xE2\x80\x83\"t\\\nu\"\x1A");
    save_text_seed("const box<int> a[] = {1}, *v; struct s { mutable int m; } v{};");
    save_text_seed("template <class T, int N = 2> __global__ void k(const T *x);\n"
                   "#define GO(t, ...) k<t##4, __VA_ARGS__><<<1, 1>>>(p)\n"
                   "template <class U> struct s : b { s() : m{1} {} ~s(); void f(U *u) { auto w = "
                   "u; k<<<1, 1>>>(w); } };\n"
                   "#define SET(x) (x) = 1\n#ifndef _A\n#error\n#endif\n"
                   "int main() { const int n = 1, *p; GO(int, n); s<char> a; SET(v); }");
    save_nested_seed();
    save_wide_seed(2);
    save_wide_seed(4);
}
