#include "jit/headers/user_headers.h"

#include "base/failure.h"
#include "base/io.h"
#include "jit/headers/header_shims.h"

#include <libgen.h>
#include <limits.h>
#include <sys/stat.h>

enum { MAX_TOTAL_BYTES = 64 << 20 };

struct include {
    struct ps_unit *from;
    struct ps_token *token;
    char name[PATH_MAX];
    struct ps_unit *found;
};

static int add_unit(struct ps_jit *jit, struct include *include, const char *name, const char *text,
                    size_t size)
{
    size_t total = size;
    for (const struct ps_unit *unit = jit->units; unit; unit = unit->next)
        total += unit->text.size;
    if (total > MAX_TOTAL_BYTES)
        return PS_FAIL(&jit->error, PENSTOCK_E2BIG,
                       "with %s, the source and its headers are longer than %d bytes", name,
                       MAX_TOTAL_BYTES);
    return ps_unit_add(&jit->units, name, text, size, &include->found, &jit->error);
}

static int use_text(struct ps_jit *jit, struct include *include, const penstock_header *header)
{
    for (struct ps_unit *unit = jit->units->next; unit; unit = unit->next)
        if (!unit->is_file && strcmp(unit->name, header->name) == 0)
            include->found = unit;
    return include->found ? 0
                          : add_unit(jit, include, header->name, header->text, header->text_size);
}

/* Removes "./" and "dir/../" from a path, in place. */
static void simplify(char *path)
{
    char *end = path;
    for (const char *part = path; *part;) {
        size_t length = strcspn(part, "/");
        length += part[length] == '/';
        if (ps_starts_with(part, "../") && end > path) {
            for (end--; end > path && end[-1] != '/';)
                end--;
        } else if (!ps_starts_with(part, "./")) {
            end = (char *)memmove(end, part, length) + length;
        }
        part += length;
    }
    *end = '\0';
}

static int try_memory(struct ps_jit *jit, struct include *include, int dir_length)
{
    char wanted[PATH_MAX];
    ps_format(wanted, sizeof wanted, "%.*s%s", dir_length, include->from->name, include->name);
    simplify(wanted);
    for (size_t i = 0; i < jit->inputs.header_count; i++) {
        char name[PATH_MAX];
        ps_format(name, sizeof name, "%s", jit->inputs.headers[i].name);
        simplify(name);
        if (strcmp(name, wanted) == 0)
            return use_text(jit, include, &jit->inputs.headers[i]);
    }
    return 0;
}

static int use_file(struct ps_jit *jit, struct include *include, const char *path,
                    const struct stat *info, const struct ps_bytes *contents)
{
    ps_deps_add_contents(&jit->deps, path, contents);
    /* A link to the same file from another directory resolves its own #includes differently, so the
     * directory is part of the identity. */
    char dir_path[PATH_MAX];
    struct stat dir = {0};
    ps_format(dir_path, sizeof dir_path, "%s", path);
    if (!strstr(ps_bytes_text(contents), "pragma once"))
        (void)stat(dirname(dir_path), &dir);
    struct ps_hash identity =
        ps_hash_of((uint64_t[]){info->st_dev, info->st_ino, dir.st_ino}, 3 * sizeof(uint64_t));
    for (struct ps_unit *unit = jit->units; unit; unit = unit->next)
        if (unit->is_file && ps_hashes_match(unit->identity, identity))
            include->found = unit;
    /* The file was read earlier through another path, and may have changed since. */
    if (include->found) {
        ps_deps_mark_incomplete_if(&jit->deps, include->found->changed != info->st_ctim.tv_nsec);
        return 0;
    }
    int status = add_unit(jit, include, path, ps_bytes_text(contents), contents->size);
    if (status == 0) {
        include->found->is_file = true;
        include->found->identity = identity;
        include->found->changed = info->st_ctim.tv_nsec;
    }
    return status;
}

static int try_file(struct ps_jit *jit, struct include *include, const char *dir, int length)
{
    char path[PATH_MAX];
    ps_format(path, sizeof path, "%.*s%s%s", length, dir,
              length > 0 && dir[length - 1] != '/' ? "/" : "", include->name);
    jit->includes_files = true;
    for (struct ps_unit *unit = jit->units; unit; unit = unit->next)
        if (unit->is_file && strcmp(unit->name, path) == 0)
            include->found = unit;
    struct stat info;
    if (include->found)
        return 0;
    if (stat(path, &info) != 0 || S_ISDIR(info.st_mode)) {
        ps_deps_add_file(&jit->deps, path);
        return 0;
    }
    if (!S_ISREG(info.st_mode))
        return PS_FAIL(&jit->error, PENSTOCK_ECOMPILE, "%s:%u: error: %s is not a regular file",
                       include->from->name, include->token->line, path);
    struct ps_bytes contents = {0};
    int status = ps_read_file(path, PENSTOCK_MAX_SOURCE_BYTES, &contents);
    if (status == 0)
        status = use_file(jit, include, path, &info, &contents);
    else if (status == -EFBIG)
        status = PS_FAIL(&jit->error, PENSTOCK_E2BIG, "the header %s is longer than %u bytes", path,
                         PENSTOCK_MAX_SOURCE_BYTES);
    else
        status = PS_FAIL(&jit->error, PENSTOCK_ECOMPILE, "%s:%u: error: cannot read %s: %s",
                         include->from->name, include->token->line, path, strerror(-status));
    ps_bytes_free(&contents);
    return status;
}

static int resolve(struct ps_jit *jit, struct include *include)
{
    const struct ps_unit *from = include->from;
    bool is_quoted = include->token->text[0] == '"';
    bool is_absolute = include->name[0] == '/';
    /* Shims take priority, or -I/usr/include would give a GPU the host's standard headers. */
    if (!is_quoted && ps_find_header_shim(include->name))
        return 0;
    int status = 0;
    if (is_quoted && from != jit->units && !is_absolute) {
        const char *slash = strrchr(from->name, '/');
        int length = slash ? (int)(slash + 1 - from->name) : 0;
        status = from->is_file ? try_file(jit, include, from->name, length)
                               : try_memory(jit, include, length);
    }
    if (status == 0 && !include->found)
        status = try_memory(jit, include, 0);
    if (status == 0 && !include->found && is_absolute)
        return try_file(jit, include, "", 0);
    const struct ps_strlist *dirs = &jit->settings.include_dirs;
    for (size_t i = 0; status == 0 && !include->found && i < dirs->count; i++)
        status = try_file(jit, include, dirs->items[i], (int)strlen(dirs->items[i]));
    return status;
}

static bool is_unfollowable(const struct ps_token *token)
{
    if (ps_token_is(token, "__has_include") && ps_token_is(token + 1, "("))
        return token[2].kind != PS_TOKEN_HEADER && !ps_token_is(token - 1, "define");
    if (ps_token_starts(token, "include"))
        return token[2].kind != PS_TOKEN_HEADER;
    return token->starts_directive && ps_token_is_among(token + 1, "include_next import embed");
}

int ps_resolve_user_headers(struct ps_jit *jit)
{
    for (struct ps_unit *unit = jit->units; unit; unit = unit->next) {
        for (struct ps_token *token = unit->tokens.first; token < unit->tokens.end; token++) {
            if (is_unfollowable(token)) {
                jit->has_computed_include = true;
                jit->deps.gap =
                    "it has an #include_next, or an #include takes its name from a macro";
            }
            if (token->kind != PS_TOKEN_HEADER)
                continue;
            struct include include = {.from = unit, .token = token};
            ps_header_name(token, include.name);
            int status = resolve(jit, &include);
            if (status != 0)
                return status;
            if (!include.found)
                continue;
            /* With either spelling, the compiler's messages show a slash and then the label. */
            ps_format(include.found->quoted_label, sizeof include.found->quoted_label, "\"%s%s\"",
                      jit->inputs.target.kind == PS_DEVICE_CPU ? "" : "./", include.found->label);
            token->replacement = include.found->quoted_label;
        }
    }
    return 0;
}
