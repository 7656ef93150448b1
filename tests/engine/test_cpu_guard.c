/* What is particular to the cpu device's guard: its two compilers, their sanitizers' gaps, fibers,
 * and the C library. tests/guard has what both devices do. */
#include "cpu/hooks.h"
#include "support/answers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct rig rig;

/* One line of source: the body of a kernel(int *y), whose slot has 4 bytes and starts as 0. */
struct row {
    const char *body;
    const char *words; /* of its message, after the line; or NULL if it gives 7 */
};

/* The compiler cannot know ZERO, so it keeps the accesses as they are written. */
static const char helpers[] =
    "#include <stdlib.h>\n"
    "#define ZERO int(gridDim.z - 1)\n"
    "#define APART __attribute__((noinline)) __device__\n"
    "struct Big { int v[12]; };\n"
    "APART int last_of(Big big) { return big.v[11 - ZERO] + big.v[ZERO]; }\n"
    "APART Big make_big() { Big big; for (int &v : big.v) v = ZERO; return big; }\n"
    "APART void put(int *to, int value) { *to = value; }\n"
    "template <class T> APART T *opaque(T *p) { T *volatile kept = p; return kept; }\n"
    "__device__ int before[4] = {1}, table[4] = {1, 2, 3, 7}, after[4] = {1};\n"
    "__device__ const int fixed[5] = {1, 2, 3, 4, 7};\n"
    "struct Base { __device__ virtual int get() { return 1; } };\n"
    "struct Derived : Base { __device__ int get() override { return 7; } };\n"
    "#line 1\n";

static void build_rows(const struct row *rows, size_t count)
{
    static char source[16384];
    size_t size = (size_t)snprintf(source, sizeof source, "%s", helpers);
    for (size_t i = 0; i < count; i++) {
        size += (size_t)snprintf(source + size, sizeof source - size,
                                 "__global__ void k%zu(int *y) { %s }\n", i + 1, rows[i].body);
        assert_true(size < sizeof source);
    }
    assert_ok(BUILD(&rig, .source = source));
}

static void check_rows(const struct row *rows, size_t count, penstock_shape shape)
{
    build_rows(rows, count);
    for (size_t i = 0; i < count; i++) {
        char name[32];
        char message[256];
        (void)snprintf(name, sizeof name, "k%zu", i + 1);
        (void)snprintf(message, sizeof message, "the kernel %s faulted at kernel.cu:%zu: %s", name,
                       i + 1, rows[i].words ? rows[i].words : "");
        const penstock_kernel *kernel;
        assert_ok(penstock_program_find(rig.program, name, &kernel));
        assert_true(kernel->flags & PENSTOCK_KERNEL_GUARDED);
        int answer;
        int status = rig_ask(&rig, name, shape, &answer);
        if (rows[i].words) {
            assert_refused(status, PENSTOCK_EFAULT, message);
        } else {
            assert_ok(status);
            assert_int_equal(answer, 7);
        }
    }
}

static void with_each_compiler(void (*check)(void))
{
    rig_open(&rig, (penstock_options){0}, NULL);
    check();
    rig_close(&rig);
    if (access("/usr/bin/clang++", X_OK) != 0)
        skip_because("the rest takes clang++");
    set_variable("PENSTOCK_CXX", "/usr/bin/clang++");
    rig_open(&rig, (penstock_options){0}, NULL);
    check();
    rig_close(&rig);
}

#define IN_Y(access, offset) access " at offset " #offset " of slot \"y\", which "
#define PAST_Y(access, offset) IN_Y(access, offset) "has 4 bytes"

static const struct row accesses[] = {
    {"*y = ((char *)y)[4];", PAST_Y("a read of 1 byte", 4)},
    {"((char *)y)[-1] = 1;", PAST_Y("a write of 1 byte", -1)},
    {"*y = ((short *)y)[2];", PAST_Y("a read of 2 bytes", 4)},
    {"((short *)y)[2] = 1;", PAST_Y("a write of 2 bytes", 4)},
    {"*y = y[1];", PAST_Y("a read of 4 bytes", 4)},
    {"y[1] = 1;", PAST_Y("a write of 4 bytes", 4)},
    {"*y = *(double *)y;", PAST_Y("a read of 8 bytes", 0)},
    {"*(double *)y = 1;", PAST_Y("a write of 8 bytes", 0)},
    {"*y = *(__int128 *)y / (3 + ZERO);", PAST_Y("a read of 16 bytes", 0)},
    {"*(__int128 *)y = ZERO;", PAST_Y("a write of 16 bytes", 0)},
    /* The site has found its window once before it strays. */
    {"for (int i = 0; i < 5 + ZERO; i++) ((char *)y)[i] = i;", PAST_Y("a write of 1 byte", 4)},
    {"*y = last_of(*(Big *)y);", PAST_Y("a read of 48 bytes", 0)},
    {"*(Big *)y = make_big();", PAST_Y("a write of 48 bytes", 0)},
    {"*y = __ldg(y + 1);", PAST_Y("a read of 4 bytes", 4)},
    {"__stcg(y + 1, 1);", PAST_Y("a write of 4 bytes", 4)},
    {"atomicAdd(y + 1, 1);", PAST_Y("an atomic operation of 4 bytes", 4)},
    {"atomicCAS(y - 1, 0, 1);", PAST_Y("an atomic operation of 4 bytes", -4)},
    {"memset(y, 1, 5 + ZERO);", PAST_Y("a write of 5 bytes", 0)},
    {"memcpy(y, fixed, 5 + ZERO);", PAST_Y("a write of 5 bytes", 0)},
    {"int to[2]; memcpy(opaque(to), y, 5 + ZERO);", PAST_Y("a read of 5 bytes", 0)},
    {"memmove((char *)y + 1, y, 4 + ZERO);", PAST_Y("a write of 4 bytes", 1)},
    {"sincosf(ZERO, (float *)y, (float *)y + 1);", PAST_Y("a write of 4 bytes", 4)},
    {"*y = frexp(1.0 + ZERO, y + 1);", PAST_Y("a write of 4 bytes", 4)},
    {"*y = modf(1.0 + ZERO, (double *)y);", PAST_Y("a write of 8 bytes", 0)},
    {"*y = remquof(ZERO, 2, y + 1);", PAST_Y("a write of 4 bytes", 4)},
    {"*(short *)((char *)y + 1 + ZERO) = 1;",
     IN_Y("a write of 2 bytes", 1) "is not aligned to 2 bytes"},
    {"atomicCAS((unsigned short *)((char *)y + 1 + ZERO), 0, 1);",
     IN_Y("an atomic operation of 2 bytes", 1) "is not aligned to 2 bytes"},
    {"*y = *opaque((int *)0);", "a read of 4 bytes at address 0x0, which is outside"},
    {"int local[2]; opaque(local)[1 << 20] = 1;", "a write of 4 bytes at address 0x"},
    {"opaque((int *)&blockDim)[0] = 1;", "a write of 4 bytes at address 0x"},
    {"*opaque((char *)\"text\") = 1;", "a write of 1 byte at address 0x"},
    {"opaque((int *)fixed)[1] = 1;", "a write of 4 bytes at address 0x"},
    {"*y = fixed[5 + ZERO];", "a read of 4 bytes at offset 20 of the variable fixed, which has 20"},
    {"__shared__ int s[8], t[8]; opaque(t); opaque(s)[8] = 1;", "a write of 4 bytes at offset 32"},
    {"extern __shared__ char d[]; *y = d[10];",
     "a read of 1 byte at offset 10 of the variable extern __shared__, which has 10 bytes"},
    {"if (ZERO) __trap(); *y = 7;", NULL},
    {"if (ZERO == 0) __trap();", "a trap"},
    {"if (ZERO == 0) __builtin_trap();", "a trap"},
    {"assert(ZERO == 1);", "the assertion `ZERO == 1` failed"},

    {"int local[4] = {}; put(local + 3 + ZERO, 7); *y = local[3];", NULL},
    {"*y = fixed[4 + ZERO] + \"abc\"[ZERO] - 'a' + last_of(make_big());", NULL},
    {"Derived object; *y = opaque<Base>(&object)->get();", NULL},
    {"extern __shared__ char d[]; __shared__ int s[8]; opaque(s)[7] = 3; opaque(d)[9] = 4;"
     " __syncthreads(); *y = s[7] + d[9];",
     NULL},
    {"float s, c; sincosf(ZERO, &s, &c); memset(y + 9, 0, ZERO); *y = 7 * c;", NULL},
};

static void check_accesses(void)
{
    check_rows(accesses, LENGTH(accesses), (penstock_shape){{1}, {1}, .shared_bytes = 10});
    assert_int_equal(rig_health(&rig).workers_lost, 0);
}

TEST(every_form_of_access_is_checked_to_the_byte_and_costs_no_worker)
{
    with_each_compiler(check_accesses);
}

TEST(a_launch_does_not_inherit_the_memory_of_the_one_before)
{
    rig_open(&rig, (penstock_options){.depth = 1}, "__global__ void k(char *t) { t[63] = 1; }");
    assert_ok(rig_plan(&rig, (penstock_pipeline_options){
                                 SLOTS({"t", PENSTOCK_SLOT_SCRATCH, PENSTOCK_SLOT_ANY_SIZE})}));
    assert_ok(rig_run(&rig, (penstock_batch){.items = 1, BINDINGS(penstock_bind_size(64))}));
    assert_refused(rig_run(&rig, (penstock_batch){.items = 1, BINDINGS(penstock_bind_size(63))}),
                   PENSTOCK_EFAULT, "at offset 63 of slot \"t\", which has 63 bytes");
    rig_close(&rig);
}

static const struct row lasting_effects[] = {
    {"put(before + ZERO, 1); put(after + ZERO, 1); put(y, table[3 + ZERO]);", NULL},
    {"char *p = opaque((char *)malloc(5)); p[4] = 7; *y = *opaque(p + 4); free(p);", NULL},
    {"int *p = opaque(new int[2]()), *q = opaque(new int(7)); *y = p[1] + *q; delete[] p; delete "
     "q;",
     NULL},
    {"table[4 + ZERO] = 1;", "a write of 4 bytes at offset 16 of the variable table, which has 16"},
    {"opaque((char *)malloc(5))[5] = 1;", "a write of 1 byte at address 0x"},
    {"int *p = opaque((int *)malloc(4)); for (int i = 0; i < 2 + ZERO; i++) { *opaque(p) = 1; "
     "if (i == 0) free(p); }",
     "a write of 4 bytes at address 0x"},
};

static void check_lasting_effects(void)
{
    check_rows(lasting_effects, LENGTH(lasting_effects), (penstock_shape){{1}, {1}});
    WAIT_UNTIL(rig_health(&rig).workers_lost == 3);
}

TEST(variables_and_the_heap_are_checked_and_a_violation_there_costs_the_worker)
{
    with_each_compiler(check_lasting_effects);
}

#define LATE "if (threadIdx.x == 40) y[1] = 1; "

/* A thread that goes on after the violation divides by zero, which costs the worker. Each kernel
 * that gives 7 needs the fibers that those before it have left. */
#define CRASH "volatile int quotient = 100 / ZERO; "
static const struct row waits[] = {
    {LATE "__syncthreads(); " CRASH, PAST_Y("a write of 4 bytes", 4)},
    {"for (;;) { __syncthreads(); " LATE "}", PAST_Y("a write of 4 bytes", 4)},
    {"int n = __syncthreads_count(threadIdx.x < 7); atomicExch(y, n);", NULL},
    {LATE "__syncwarp(); if (threadIdx.x >= 32) { " CRASH "}", PAST_Y("a write of 4 bytes", 4)},
    {"if (threadIdx.x >= 32) { " CRASH "} __syncwarp(); y[1] = 1;",
     PAST_Y("a write of 4 bytes", 4)},
    {LATE "while (atomicAdd(y, 0) == 0) __nanosleep(1);", PAST_Y("a write of 4 bytes", 4)},
    {"int own[2]; put(own + ZERO, 7); __syncthreads(); "
     "atomicExch(y, __shfl_xor_sync(~0u, *opaque(own), 1));",
     NULL},
};

static void check_waits(void)
{
    check_rows(waits, LENGTH(waits), (penstock_shape){{50}, {128}});
    assert_int_equal(rig_health(&rig).workers_lost, 0);
}

TEST(a_violation_ends_the_threads_that_wait_and_leaves_their_fibers_fit_for_use)
{
    with_each_compiler(check_waits);
}

static const struct row endless_loops[] = {
    {"for (;;) {}"},
    {"while (*y == 0) {}"},
    {"again: goto again;"},
    {"for (;;) __syncthreads();"},
    {"while (clock64() != 0) {}"},
    {"for (float x = 1;; *(volatile float *)y = x) x = powf(sinf(x) + 2, 1.5f);"},
    /* This fills the x87 registers, which the last kernel needs. */
    {"long double a = 1 + ZERO, b = a + 1, c = b + 1, d = c + 1, e = d + 1, f = e + 1, g = f + 1;"
     "while (a > 0) { a += b; b += c; c += d; d += e; e += f; f += g; g += 1; } *y = a;"},
    {"*y = 14 * (long double)(1 + ZERO) / (2 + ZERO);"},
};

static void note_end(const penstock_result *result, void *user)
{
    *(int *)user = result->status;
}

/* Returns the milliseconds from the cancel to the callback. */
static uint64_t time_cancel(const char *kernel)
{
    penstock_launch launch = {rig.program, kernel, .shape = &(penstock_shape){{1000}, {64}}};
    assert_ok(rig_plan(
        &rig, (penstock_pipeline_options){SLOTS({"y", PENSTOCK_SLOT_OUTPUT, PENSTOCK_SLOT_ZEROED}),
                                          .launches = &launch}));
    penstock_buffer *y = rig_buffer(&rig, NULL, sizeof(int));
    int status = PENSTOCK_EPENDING;
    uint64_t id;
    assert_ok(penstock_submit(rig.pipeline,
                              &(penstock_batch){PENSTOCK_BATCH_INIT, .items = 1,
                                                BINDINGS(penstock_bind_buffer(y)),
                                                .on_done = note_end, .user = &status},
                              &id));
    sleep_milliseconds(30);
    uint64_t start = milliseconds_now();
    assert_refused(penstock_cancel(rig.runtime, id), PENSTOCK_EBUSY, "it is being stopped");
    RUN_UNTIL(&rig, status != PENSTOCK_EPENDING);
    uint64_t time = milliseconds_now() - start;
    assert_int_equal(status, PENSTOCK_ECANCELED);
    penstock_buffer_release(y);
    penstock_pipeline_release(rig.pipeline);
    return time;
}

/* A busy machine can delay any one try, so the time is the best of several. */
static void check_endless_loops(void)
{
    enum { LIMIT_MS = 10, TRIES = 20 };
    build_rows(endless_loops, LENGTH(endless_loops));
    char name[32];
    for (size_t i = 1; i < LENGTH(endless_loops); i++) {
        (void)snprintf(name, sizeof name, "k%zu", i);
        uint64_t time = time_cancel(name);
        for (int try = 1; try < TRIES && time > LIMIT_MS; try++)
            time = time_cancel(name);
        assert_in_range(time, 0, LIMIT_MS);
    }
    (void)snprintf(name, sizeof name, "k%zu", LENGTH(endless_loops));
    assert_answer(&rig, name, 7);
    assert_int_equal(rig_health(&rig).workers_lost, 0);
}

TEST(a_cancel_ends_any_endless_loop_within_ten_milliseconds)
{
    with_each_compiler(check_endless_loops);
}

static void check_constants(void)
{
    assert_ok(BUILD(&rig, .source = "__global__ void k(const int *c, int how) {\n"
                                    "    if (how == 0) ((int *)c)[1] = 1;\n"
                                    "    if (how == 1) ((int *)c)[2] += 1;\n"
                                    "    if (how == 2) memset((int *)c, 0, how + 1); }\n"));
    static const int contents[4];
    assert_ok(rig_plan(
        &rig, (penstock_pipeline_options){SLOTS(
                  {"c", PENSTOCK_SLOT_CONSTANT, .data = contents, .data_size = sizeof contents},
                  {"how", PENSTOCK_SLOT_SCALAR})}));
    static const char *const messages[] = {
        "kernel.cu:2: a write of 4 bytes at offset 4 of slot \"c\", which is a constant",
        "kernel.cu:3: a write of 4 bytes at offset 8 of slot \"c\", which is a constant",
        "kernel.cu:4: a write of 3 bytes at offset 0 of slot \"c\", which is a constant"};
    for (int round = 0; round < 6; round++)
        assert_refused(rig_run(&rig, (penstock_batch){.items = 1,
                                                      BINDINGS(penstock_bind_nothing(),
                                                               penstock_bind_int(round % 3))}),
                       PENSTOCK_EFAULT, messages[round % 3]);
    assert_int_equal(rig_health(&rig).workers_lost, 0);
}

TEST(a_write_to_a_constant_is_caught_even_where_the_compiler_checks_only_the_read_before_it)
{
    with_each_compiler(check_constants);
}

static void check_files(void)
{
    int answer;
    assert_ok(BUILD(&rig, .name = "my kernels.cu",
                    .source = "#include \"dsp/put.h\"\n"
                              "#include <algorithm>\n"
                              "__global__ void header(int *y) { put(y + 1); }\n"
                              "__global__ void library(int *y) { std::swap(y[0], y[1]); }\n"
                              "#line 70 \"made/up.cu\"\n"
                              "__global__ void renamed(int *y) { y[2] = 1; }\n",
                    HEADERS({"dsp/put.h", "__device__ inline void put(int *y) {\n*y = 1; }\n"})));
    penstock_shape shape = {{1}, {1}};
    assert_refused(rig_ask(&rig, "header", shape, &answer), PENSTOCK_EFAULT, " at dsp/put.h:2: ");
    assert_refused(rig_ask(&rig, "library", shape, &answer), PENSTOCK_EFAULT,
                   " at my kernels.cu:4: ");
    assert_refused(rig_ask(&rig, "renamed", shape, &answer), PENSTOCK_EFAULT,
                   " at made/up.cu:70: ");
}

TEST(a_site_has_the_innermost_line_that_the_user_wrote)
{
    with_each_compiler(check_files);
}

static bool is_guarded(const char *name)
{
    const penstock_kernel *kernel;
    assert_ok(penstock_program_find(rig.program, name, &kernel));
    return kernel->flags & PENSTOCK_KERNEL_GUARDED;
}

TEST(a_kernel_is_unguarded_if_it_opts_out_or_calls_a_library_function_that_has_no_hook)
{
    rig_open(&rig, (penstock_options){0},
             "#include <errno.h>\n"
             "__global__ void k(int *y) { printf(\"%f\", tanf(*y)); *y = __popc(*y); }\n"
             "__global__ void reads(int *y) { *y = !getenv((char *)y); }\n"
             "__global__ void shares(int *y) { errno = 7; __syncwarp(1); *y = errno; }\n"
             "__global__ void traps(int *y) { errno = 7; __trap(); }\n"
             "__global__ void asserts(int *y) { errno = 7; assert(*y); }\n"
             "__global__ void skews(int *y) { *(int *)((char *)y + blockDim.x) = errno; }\n");
    assert_true(is_guarded("k"));
    assert_false(is_guarded("reads"));
    assert_contains(penstock_program_log(rig.program),
                    "the kernel reads is unguarded, because it uses getenv");
    int answer;
    penstock_shape shape = {{1}, {1}};
    assert_ok(rig_ask(&rig, "shares", shape, &answer));
    assert_int_equal(answer, 7);
    assert_refused(rig_ask(&rig, "traps", shape, &answer), PENSTOCK_EFAULT, "a trap (__trap)");
    assert_refused(rig_ask(&rig, "asserts", shape, &answer), PENSTOCK_EFAULT, "(SIGABRT)");
    assert_refused(rig_ask(&rig, "skews", shape, &answer), PENSTOCK_EFAULT, "a misaligned address");

    assert_ok(BUILD(&rig, .source = GIVES("((volatile int *)y)[1] * 0 + 7"),
                    .flags = PENSTOCK_COMPILE_UNGUARDED));
    assert_false(is_guarded("k"));
    assert_answer(&rig, "k", 7);
    rig_close(&rig);
}

/* A kernel refers to its hooks weakly, so nothing else would notice one that is missing. */
TEST(the_worker_exports_every_hook)
{
    char names[] = PENSTOCK_CPU_CHECKING_HOOKS
        " " PENSTOCK_CPU_ALIGNING_HOOKS " " PENSTOCK_CPU_HEAP_HOOKS " " PENSTOCK_CPU_OTHER_HOOKS;
    rig_open(&rig, (penstock_options){0},
             "#include <dlfcn.h>\n"
             "__global__ void k(const char *name) { assert(dlsym(RTLD_DEFAULT, name)); }\n");
    assert_ok(rig_plan(&rig, (penstock_pipeline_options){SLOTS({"name", PENSTOCK_SLOT_INPUT})}));
    for (char *rest = names, *name; (name = strsep(&rest, " "));) {
        char symbol[128];
        size_t size =
            (size_t)snprintf(symbol, sizeof symbol, PENSTOCK_CPU_HOOK_PREFIX "%s", name) + 1;
        if (rig_run(&rig, (penstock_batch){.items = size,
                                           BINDINGS(penstock_bind_const_memory(symbol, size))}) !=
            0)
            fail_msg("the worker lacks %s", symbol);
    }
    rig_close(&rig);
}

TEST(an_operation_has_checks_only_if_its_expression_can_index_trap_or_loop)
{
    static const struct {
        const char *expression;
        bool has_checks;
        const char *define;
    } maps[] = {
        {"y = 2 * x * (x & 3) * -x; y *= N; y &= x && i;", false, "N=(4 * 2)"},
        {"int t[2] = {}; y = t[x]", true},
        {"y = *(&x + 1)", true},
        {"int *p = 0; y = (int)*p", true},
        {"y = __ldg((int *)i)", true},
        {"while (y < x) y++", true},
        {"assert(x)", true},
        {"y = N", true, "N=*(int *)i"},
    };
    static const penstock_variable variables[] = {{"x", PENSTOCK_VARIABLE_INPUT, PENSTOCK_I32},
                                                  {"y", PENSTOCK_VARIABLE_OUTPUT, PENSTOCK_I32}};
    /* This compiler says what it was asked for, and saves the time of compiling. It looks for
     * whole flags, since a folder's random name can contain one. */
    set_variable("PENSTOCK_CXX",
                 scratch_file("cxx", "#!/bin/sh\ncase $* in\n"
                                     "*/dev/null) exit 0;;\n"
                                     "*=kernel-address*) echo 'error: has checks'; exit 1;;\n"
                                     "*' -O2 '*) echo 'error: has none'; exit 1;;\n"
                                     "esac\nexec g++ \"$@\"\n"));
    rig_open(&rig, (penstock_options){0}, NULL);
    for (size_t i = 0; i < LENGTH(maps); i++) {
        penstock_map map = {PENSTOCK_MAP_INIT, .expression = maps[i].expression,
                            .variables = variables, .variable_count = LENGTH(variables)};
        penstock_compile_options options = {PENSTOCK_COMPILE_INIT, .defines = &maps[i].define,
                                            .define_count = maps[i].define != NULL};
        penstock_program_release(rig.program);
        assert_ok(penstock_compile_map(rig.runtime, &map, &options, &rig.program));
        assert_refused(penstock_program_wait(rig.program, -1), PENSTOCK_ECOMPILE,
                       maps[i].has_checks ? "has checks" : "has none");
    }
    rig_close(&rig);
}

TEST(without_addr2line_a_message_lacks_only_its_line)
{
    scratch_file("addr2line", "#!/bin/sh\nexit 1\n");
    char path[8192];
    (void)snprintf(path, sizeof path, "%s:%s", scratch_folder(), getenv("PATH"));
    set_variable("PATH", path);
    rig_open(&rig, (penstock_options){0}, GIVES("y[1]"));
    assert_contains(penstock_program_log(rig.program), "install binutils");
    int answer;
    assert_refused(rig_ask(&rig, "k", (penstock_shape){{1}, {1}}, &answer), PENSTOCK_EFAULT,
                   "k faulted: " PAST_Y("a read of 4 bytes", 4));
    rig_close(&rig);
}

TEST(a_constructor_may_use_memory_when_its_program_is_loaded)
{
    rig_open(&rig, (penstock_options){0},
             "struct Table { int *at = new int[3]; Table() { memset(at, 7, 9); } } table;\n" GIVES(
                 "((char *)table.at)[8]"));
    assert_answer(&rig, "k", 7);
    rig_close(&rig);
}
