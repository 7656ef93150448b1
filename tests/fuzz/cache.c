/* Fuzzes the formats of the caches and of the compile helper. Each input goes to every decoder. */
#include "fuzz.h"

#include "base/io.h"
#include "jit/cache/entry.h"
#include "wire/compile_request.h"

#include <errno.h>
#include <sys/stat.h>

const char ps_build_id[] = "fuzz";

/* In this fake file system, every absolute path exists and contains its own name. */
static int pretend_to_stat(const char *path, struct stat *facts)
{
    *facts = (struct stat){.st_size = (off_t)strlen(path)};
    return path[0] == '/' ? 0 : -1;
}

static int pretend_to_read(const char *path, size_t limit, struct ps_bytes *out)
{
    ps_bytes_put(out, path, ps_min(strlen(path), limit));
    return path[0] == '/' ? 0 : -ENOENT;
}

/* Fuzzed paths must not reach real files. The linker's --wrap would catch libFuzzer's calls too. */
#define stat(path, facts) pretend_to_stat(path, facts)
#define ps_read_file pretend_to_read
#include "jit/cache/deps.c" // NOLINT(bugprone-suspicious-include)

static const struct ps_hash key = {1, 2};

/* The decoders ignore what follows their last field. Frees `encoded`. */
static void check_is_start_of(struct ps_bytes *encoded, struct ps_reader input)
{
    CHECK(encoded->size <= input.left && memcmp(encoded->data, input.next, encoded->size) == 0);
    ps_bytes_free(encoded);
}

static void check_kernel(const struct ps_kernel *kernel, uint64_t image_size)
{
    for (size_t i = 0; i < kernel->public.global_count; i++) {
        const struct ps_kernel_global *global = &kernel->globals[i];
        CHECK(kernel->public.globals[i]->elements->element_size > 0);
        CHECK(global->initial_offset == 0 ||
              global->initial_offset + global->public.size <= image_size);
    }
    for (size_t i = 0; i < kernel->public.param_count; i++) {
        const struct ps_param *param = &kernel->params[i];
        CHECK(kernel->public.params[i] == &param->public);
        CHECK(param->alignment > 0 && param->public.type <= PENSTOCK_TYPE_FLOAT);
        CHECK(param->public.element_size > 0);
        CHECK(param->public.type == PENSTOCK_TYPE_OPAQUE || param->public.element_size <= 8);
    }
}

/* Encodes the result again, if it can be decoded. */
static bool recode_result(struct ps_reader input, struct ps_bytes *out)
{
    struct ps_bytes head = {0};
    struct ps_compile_result result;
    int status = ps_compile_result_decode(input, &head, &result);
    CHECK(status == 0 || status == -EINVAL);
    if (status == 0) {
        CHECK(result.status <= 0 && result.reuse <= PS_REUSE_FREELY);
        CHECK(lies_within(result.image.next, result.image.left, input.next, input.left));
        CHECK(result.sites_start == 0 || result.sites_start < result.image.left);
        for (size_t i = 0; i < result.kernel_count; i++)
            check_kernel(&result.kernels[i], result.image.left);
        ps_compile_result_encode(&result, out);
    }
    ps_compile_result_free(&result);
    ps_bytes_free(&head);
    return status == 0;
}

static bool recode_inputs(struct ps_reader input, struct ps_bytes *out)
{
    struct ps_compile_inputs inputs;
    int status = ps_compile_inputs_decode(input, &inputs);
    CHECK(status == 0 || status == -EINVAL);
    if (status == 0) {
        CHECK(inputs.source[inputs.source_size] == '\0');
        ps_compile_inputs_encode(&inputs, out);
    }
    ps_compile_inputs_free(&inputs);
    return status == 0;
}

/* An embedded NUL shortens a string, so only the second round trip must change nothing. */
static void check_round_trip(bool (*recode)(struct ps_reader, struct ps_bytes *),
                             struct ps_reader input)
{
    struct ps_bytes once = {0};
    struct ps_bytes twice = {0};
    if (!recode(input, &once))
        return;
    CHECK(once.size <= input.left);
    CHECK(recode(ps_reader_of(&once), &twice) && twice.size == once.size);
    check_is_start_of(&twice, ps_reader_of(&once));
    ps_bytes_free(&once);
}

static bool recode_reply(struct ps_reader input, struct ps_bytes *out)
{
    struct ps_compile_reply reply;
    if (!ps_compile_reply_decode(input, &reply))
        return false;
    CHECK(reply.origin <= PENSTOCK_FROM_DISK);
    ps_compile_reply_encode(&reply, out);
    return true;
}

static bool recode_request(struct ps_reader input, struct ps_bytes *out)
{
    struct ps_compile_request request;
    if (!ps_compile_request_decode(input, &request))
        return false;
    ps_compile_request_encode(&request, out);
    return true;
}

static void check_entry(struct ps_reader input)
{
    struct ps_bytes file = {0};
    struct ps_reader result = ps_cache_entry_decode(key, input);
    if (!result.failed) {
        ps_cache_entry_encode(key, result, &file);
        CHECK(file.size == input.left);
        check_is_start_of(&file, input);
    }

    /* A fuzzer cannot guess a checksum, so the input is also wrapped in a valid entry. */
    ps_cache_entry_encode(key, input, &file);
    result = ps_cache_entry_decode(key, ps_reader_of(&file));
    CHECK(!result.failed && result.left == input.left);
    CHECK(memcmp(result.next, input.next, input.left) == 0);
    (void)ps_result_is_current(result);
    CHECK(ps_cache_entry_decode((struct ps_hash){key.low, 0}, ps_reader_of(&file)).failed);

    uint64_t choice = ps_hash_of(input.next, input.left).low;
    ((unsigned char *)file.data)[choice / 8 % file.size] ^= (unsigned char)(1U << choice % 8);
    CHECK(ps_cache_entry_decode(key, ps_reader_of(&file)).failed);
    ps_bytes_free(&file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct ps_reader input = reader_of_input(data, size);
    check_entry(input);
    check_round_trip(recode_result, input);
    check_round_trip(recode_reply, input);
    check_round_trip(recode_request, input);
    check_round_trip(recode_inputs, input);
    (void)ps_deps_are_unchanged(input);
    return 0;
}

static struct ps_bytes sample_deps(void)
{
    struct ps_deps deps;
    ps_deps_begin(&deps);
    ps_deps_add_file(&deps, "/present.h");
    ps_deps_add_file(&deps, "absent.h");
    char path[] = "/read.h";
    ps_deps_add_contents(&deps, path, &(struct ps_bytes){path, strlen(path)});
    tdestroy(deps.paths, free);
    CHECK(ps_deps_are_unchanged(ps_reader_of(&deps.list)));
    return deps.list;
}

void make_seeds(void)
{
    enum { DEPS, RESULT, ENTRY, REPLY, INPUTS, REQUEST, SEED_COUNT };
    struct ps_bytes seeds[SEED_COUNT] = {[DEPS] = sample_deps()};
    struct ps_param params[] = {{{"float*", PENSTOCK_TYPE_FLOAT, PENSTOCK_PARAM_POINTER, 4}, 8},
                                {{"int", PENSTOCK_TYPE_INT, 0, 4}, 4},
                                {{"bool", PENSTOCK_TYPE_BOOL, 0, 1}, 1}};
    struct ps_kernel_global global = {{"taps", .size = 16}, params[0], "taps", "", 240};
    struct ps_kernel kernel = {{.name = "k", .param_count = PS_LENGTH(params), .global_count = 1},
                               "_Z1k",
                               params,
                               &global,
                               .features = PS_HAS_CHECKS};
    kernel.public.flags = PENSTOCK_KERNEL_COALESCES;
    struct ps_compile_result result = {0, PS_REUSE_FREELY, "", "log", "c++", &kernel, 1};
    static const char image[256 + 1];
    result.image = (struct ps_reader){image, sizeof image};
    result.sites_start = 256;
    result.deps = ps_reader_of(&seeds[DEPS]);
    ps_compile_result_encode(&result, &seeds[RESULT]);
    struct ps_reader encoded = ps_reader_of(&seeds[RESULT]);
    CHECK(ps_result_is_current(encoded));
    ps_cache_entry_encode(key, encoded, &seeds[ENTRY]);
    ps_compile_reply_encode(&(struct ps_compile_reply){PENSTOCK_FROM_DISK, "full", result.image},
                            &seeds[REPLY]);

    struct ps_strings words = {(const char *const[]){"a", "b=1"}, 2};
    struct ps_compile_inputs inputs = {
        .name = "ab.cu", .source = "//", .source_size = 2, .defines = words};
    inputs.headers = &(penstock_header){"a.h", ";", 1};
    inputs.header_count = 1;
    inputs.operation = "k";
    ps_compile_inputs_encode(&inputs, &seeds[INPUTS]);
    ps_compile_request_encode(&(struct ps_compile_request){result.image, result.image, "cache", 9},
                              &seeds[REQUEST]);
    for (size_t i = 0; i < SEED_COUNT; i++)
        save_seed(&seeds[i]);
}
