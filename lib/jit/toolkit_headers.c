#include "jit/toolkit_headers.h"

#include "base/io.h"
#include "jit/stand_ins.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

struct walk {
    struct ps_jit *jit;
    struct ps_names to_read; /* paths, and the names of stand-ins after a space */
};

static bool try_path(struct walk *walk, const char *folder, size_t length, const char *name)
{
    char path[PATH_MAX];
    char plain[PATH_MAX];
    ps_format(path, sizeof path, "%.*s/%s", (int)length, folder, name);
    walk->jit->includes_files = true;
    bool exists = access(path, F_OK) == 0;
    /* By way of "..", one header has ever more paths. */
    bool is_simplified = exists && strstr(name, "..") && realpath(path, plain);
    if (ps_ingredients_note_file(&walk->jit->ingredients, is_simplified ? plain : path) && exists)
        ps_names_add(&walk->to_read, "%s", is_simplified ? plain : path);
    return exists;
}

/* `beside` is the path of the header that has it in quotes, or NULL. */
static bool follow(struct walk *walk, const char *name, const char *beside)
{
    const char *slash = beside ? strrchr(beside, '/') : NULL;
    if (slash && try_path(walk, beside, (size_t)(slash - beside), name))
        return true;
    if (ps_find_stand_in(name)) {
        ps_names_add(&walk->to_read, " %s", name);
        return true;
    }
    const struct ps_names *folders = &walk->jit->settings.toolkit_folders;
    for (size_t i = 0; i < folders->count; i++)
        if (try_path(walk, folders->items[i], strlen(folders->items[i]), name))
            return true;
    return false;
}

static void read_header(struct walk *walk, const char *path)
{
    struct ps_bytes text = {0};
    struct ps_tokens tokens = {0};
    bool is_stand_in = path[0] == ' ';
    if (is_stand_in)
        ps_bytes_printf(&text, "%s", ps_find_stand_in(path + 1)->text);
    else
        (void)ps_read_file(path, PENSTOCK_MAX_SOURCE_BYTES, &text);
    if (text.failed || (text.data && !ps_tokens_read(&tokens, text.data)))
        ps_ingredients_doubt(&walk->jit->ingredients, true);
    for (const struct ps_token *token = tokens.first; token != tokens.end; token++) {
        if (token->kind != PS_TOKEN_HEADER)
            continue;
        char name[PATH_MAX];
        ps_header_name(token, name);
        follow(walk, name, token->text[0] == '"' && !is_stand_in ? path : NULL);
    }
    ps_tokens_free(&tokens);
    ps_bytes_free(&text);
}

bool ps_note_toolkit_header(struct ps_jit *jit, const char *name)
{
    struct walk walk = {.jit = jit};
    bool found = follow(&walk, name, NULL);
    for (size_t i = 0; jit->will_be_kept && i < walk.to_read.count; i++)
        read_header(&walk, walk.to_read.items[i]);
    ps_ingredients_doubt(&jit->ingredients, walk.to_read.failed);
    ps_names_free(&walk.to_read);
    return found;
}
