/* Tests that the caches of compiled programs hit, never go stale, and never fail a compile. */
#include "support/answers.h"
#include "support/processes.h"

#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    COMPILED = PENSTOCK_FROM_COMPILER,
    MEMORY = PENSTOCK_FROM_MEMORY,
    DISK = PENSTOCK_FROM_DISK
};

static struct rig rig;
static char folder[PATH_MAX];

static void open_with(penstock_options options)
{
    (void)snprintf(folder, sizeof folder, "%s/deep/cache", scratch_folder());
    options.cache_dir = options.cache_dir ? options.cache_dir : folder;
    options.flags |= PENSTOCK_NO_STANDBY;
    rig_open(&rig, options, NULL);
}

static void reopen(penstock_options options)
{
    rig_close(&rig);
    open_with(options);
}

static const penstock_program_info *about(void)
{
    return penstock_program_about(rig.program);
}

#define assert_built(expected_origin, answer, ...)                                                 \
    do {                                                                                           \
        assert_ok(BUILD(&rig, __VA_ARGS__));                                                       \
        assert_int_equal(about()->origin, expected_origin);                                        \
        assert_answer(&rig, NULL, answer);                                                         \
    } while (0)

struct listing {
    size_t count;
    uint64_t bytes;
    char first[PATH_MAX];
};

static struct listing list_cache(const char *pattern)
{
    struct listing listing = {0};
    char path[2 * PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%s", folder, pattern);
    glob_t found = {0};
    (void)glob(path, 0, NULL, &found);
    for (struct stat facts; listing.count < found.gl_pathc; listing.count++) {
        assert_int_equal(stat(found.gl_pathv[listing.count], &facts), 0);
        assert_int_equal(facts.st_mode & 077, 0);
        listing.bytes += (uint64_t)facts.st_size;
    }
    (void)snprintf(listing.first, PATH_MAX, "%s", listing.count ? found.gl_pathv[0] : "");
    globfree(&found);
    return listing;
}

/* Waits, because a result that depends on a file which has only just changed is not cached. */
static void let_files_settle(void)
{
    sleep_milliseconds(100);
}

TEST(a_program_comes_back_whole_from_memory_and_from_disk)
{
    static const char source[] = "__global__ void k(int *y) { *y = 7; if (!y) *y = 1 / 0; }";
    open_with((penstock_options){0});
    assert_built(COMPILED, 7, .source = source);
    char *log = strdup(penstock_program_log(rig.program));
    assert_contains(log, "warning");
    uint32_t registers = penstock_program_kernel(rig.program, 0)->registers;
    assert_built(MEMORY, 7, .source = source);
    assert_built(COMPILED, 7, .source = source, .flags = PENSTOCK_COMPILE_NO_CACHE);

    reopen((penstock_options){0});
    assert_built(DISK, 7, .source = source);
    assert_string_equal(penstock_program_log(rig.program), log);
    assert_int_equal(penstock_program_kernel(rig.program, 0)->registers, registers);
    assert_string_equal(penstock_program_kernel(rig.program, 0)->params[0]->spelling, "int*");
    assert_string_equal(about()->cache_folder, folder);
    assert_built(MEMORY, 7, .source = source);
    free(log);

    reopen((penstock_options){.flags = PENSTOCK_NO_MEMORY_CACHE});
    assert_built(DISK, 7, .source = source);
    assert_built(DISK, 7, .source = source);
    reopen((penstock_options){.flags = PENSTOCK_NO_DISK_CACHE});
    assert_built(COMPILED, 7, .source = source);
    assert_built(MEMORY, 7, .source = source);
    assert_string_equal(about()->cache_folder, "");
    rig_close(&rig);
}

TEST(all_that_the_caller_gives_is_in_the_key)
{
    static const char source[] = "#include <a.h>\ntemplate <int I> " GIVES("A + N + I");
    open_with((penstock_options){0});
    assert_built(COMPILED, 111, .source = source, HEADERS({"a.h", "#define A 100"}),
                 DEFINES("N=10"), INSTANCES("k<1>"));
    assert_built(COMPILED, 211, .source = source, HEADERS({"a.h", "#define A 200"}),
                 DEFINES("N=10"), INSTANCES("k<1>"));
    assert_built(COMPILED, 121, .source = source, HEADERS({"a.h", "#define A 100"}),
                 DEFINES("N=20"), INSTANCES("k<1>"));
    assert_built(COMPILED, 112, .source = source, HEADERS({"a.h", "#define A 100"}),
                 DEFINES("N=10"), INSTANCES("k<2>"));
    assert_built(COMPILED, 131, .source = source, HEADERS({"a.h", "#define A 100"}),
                 DEFINES("N=10"), INSTANCES("k<1>"), OPTIONS("-DN=30"));
    assert_built(MEMORY, 111, .source = source, HEADERS({"a.h", "#define A 100"}), DEFINES("N=10"),
                 INSTANCES("k<1>"));
    if (!device_is("cpu")) {
        assert_built(COMPILED, 1, .source = GIVES("1"));
        assert_ok(BUILD(&rig, .source = GIVES("1"), .arch = "sm_75"));
        assert_int_equal(about()->origin, COMPILED);
        assert_string_equal(about()->arch, "sm_75");
        assert_refused(rig_plan(&rig, (penstock_pipeline_options){0}), PENSTOCK_EINVAL,
                       "k is compiled for sm_75");
    }
    rig_close(&rig);
}

/* Changes the contents but keeps the times, as `cp -p` would. */
static void rewrite_keeping_times(const char *name, const char *contents)
{
    char path[2 * PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%s", scratch_folder(), name);
    struct stat before;
    assert_int_equal(stat(path, &before), 0);
    scratch_file(name, contents);
    assert_int_equal(
        utimensat(AT_FDCWD, path, (struct timespec[]){before.st_atim, before.st_mtim}, 0), 0);
}

TEST(a_header_that_is_edited_hidden_or_removed_is_noticed)
{
    char near[PATH_MAX];
    char far[PATH_MAX];
    (void)snprintf(near, sizeof near, "%s/near", scratch_folder());
    (void)snprintf(far, sizeof far, "%s/far", scratch_folder());
    scratch_file("far/outer.h", "#include <inner.h>");
    scratch_file("far/inner.h", "#define A 1");
#define INPUTS .source = "#include <outer.h>\n" GIVES("A"), FOLDERS(near, far)
    open_with((penstock_options){0});
    assert_built(COMPILED, 1, INPUTS);
    assert_built(MEMORY, 1, INPUTS);
    rewrite_keeping_times("far/inner.h", "#define A 2");
    assert_built(COMPILED, 2, INPUTS);

    reopen((penstock_options){0});
    assert_built(DISK, 2, INPUTS);
    const char *hider = scratch_file("near/inner.h", "#define A 3");
    assert_built(COMPILED, 3, INPUTS);
    assert_int_equal(unlink(hider), 0);
    assert_built(COMPILED, 2, INPUTS);
#undef INPUTS

    for (int round = 0; round < 2; round++)
        assert_built(COMPILED, 2, .source = "#include NAME\n" GIVES("A"), FOLDERS(far),
                     DEFINES("NAME=<outer.h>"));
    assert_contains(about()->cache_problem, "takes its name from a macro");
    assert_built(COMPILED, 9, .source = "#if 0\n#include_next <a.h>\n#endif\n" GIVES("9"));
    assert_contains(about()->cache_problem, "#include_next");
    assert_built(COMPILED, 9, .source = GIVES("sizeof __TIME__"));
    assert_contains(about()->cache_problem, "the time of its compile");
    rig_close(&rig);
}

TEST(a_change_to_a_header_that_the_compiler_finds_by_itself_is_noticed)
{
    char own[PATH_MAX];
    (void)snprintf(own, sizeof own, "%s/own headers", scratch_folder());
    scratch_file("own headers/outer.h", "#include \"inner.h\"");
    scratch_file("own headers/inner.h", "#define A 1");
    /* These two files make the directory count as a toolkit's. */
    scratch_file("own headers/cuda_fp16.h", "");
    scratch_file("own headers/cuda_runtime.h", "");

    let_files_settle();
#define INPUTS .source = "#include <outer.h>\n" GIVES("A"), FOLDERS(own)
    open_with((penstock_options){0});
    assert_built(COMPILED, 1, INPUTS);
    assert_built(MEMORY, 1, INPUTS);
    rewrite_keeping_times("own headers/inner.h", "#define A 2");
    assert_built(COMPILED, 2, INPUTS);
#undef INPUTS
    rig_close(&rig);
}

TEST(a_header_that_appears_on_the_hosts_path_is_noticed)
{
    if (!device_is("cpu"))
        skip_because("NVRTC has no such path");
    char path[3 * PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/near:%s/far", scratch_folder(), scratch_folder());
    set_variable("CPATH", path);
    scratch_file("far/a.h", "#define A 1");
    let_files_settle();
    open_with((penstock_options){0});
    assert_built(COMPILED, 1, .source = "#include <a.h>\n" GIVES("A"));
    assert_built(MEMORY, 1, .source = "#include <a.h>\n" GIVES("A"));
    scratch_file("near/a.h", "#define A 2");
    assert_built(COMPILED, 2, .source = "#include <a.h>\n" GIVES("A"));
    rig_close(&rig);
}

TEST(another_compiler_under_the_same_name_is_noticed)
{
    if (!device_is("cpu"))
        skip_because("only the host's compiler can be a script");
    set_variable("PENSTOCK_CXX", scratch_file("cxx", "#!/bin/sh\nexec g++ -DRELEASE=1 \"$@\"\n"));
    let_files_settle();
    open_with((penstock_options){.flags = PENSTOCK_NO_MEMORY_CACHE});
    assert_built(COMPILED, 1, .source = GIVES("RELEASE"));
    assert_built(DISK, 1, .source = GIVES("RELEASE"));
    rewrite_keeping_times("cxx", "#!/bin/sh\nexec g++ -DRELEASE=2 \"$@\"\n");
    assert_built(COMPILED, 2, .source = GIVES("RELEASE"));
    rig_close(&rig);
}

TEST(a_header_that_changes_during_the_compile_keeps_the_result_out)
{
    if (!device_is("cpu"))
        skip_because("only the host's compiler can be a script");
    scratch_file("outer.h", "#include <late.h>");
    scratch_file("late.h", "#define A 1");
    set_variable("CPATH", scratch_folder());
    set_variable("PENSTOCK_CXX",
                 scratch_file("cxx", "#!/bin/sh\ng++ \"$@\" || exit\ncase $* in -shared*)\n"
                                     "echo '#define A 2' >\"$CPATH/late.h\";; esac\n"));
    let_files_settle();
    open_with((penstock_options){0});
    assert_built(COMPILED, 1, .source = "#include <outer.h>\n" GIVES("A"));
    assert_contains(about()->cache_problem, "only just changed");
    assert_built(COMPILED, 2, .source = "#include <outer.h>\n" GIVES("A"));
    rig_close(&rig);
}

TEST(a_damaged_or_misplaced_file_is_compiled_anew)
{
    open_with((penstock_options){.flags = PENSTOCK_NO_MEMORY_CACHE});
    assert_built(COMPILED, 1, .source = GIVES("1"));
    struct listing one = list_cache("*/*");
    assert_int_equal(truncate(one.first, (off_t)one.bytes / 2), 0);
    assert_built(COMPILED, 1, .source = GIVES("1"));

    /* The image is most of the file. Damage to it must be caught before a device loads it. */
    int fd = open(one.first, O_RDWR | O_CLOEXEC);
    char *file = calloc(2 * one.bytes, 1);
    assert_true(fd >= 0 && file && read(fd, file, 2 * one.bytes) > 0);
    char *image = memmem(file, one.bytes, "\177ELF", 4);
    assert_true(image && pwrite(fd, "\176", 1, image - file) == 1 && close(fd) == 0);
    free(file);
    assert_built(COMPILED, 1, .source = GIVES("1"));
    assert_built(DISK, 1, .source = GIVES("1"));

    char aside[2 * PATH_MAX];
    (void)snprintf(aside, sizeof aside, "%s/aside", scratch_folder());
    assert_int_equal(rename(one.first, aside), 0);
    assert_built(COMPILED, 2, .source = GIVES("2"));
    assert_int_equal(rename(aside, list_cache("*/*").first), 0);
    assert_built(COMPILED, 2, .source = GIVES("2"));
    rig_close(&rig);
}

TEST(a_directory_that_is_not_private_or_cannot_be_made_is_not_used)
{
    open_with((penstock_options){.flags = PENSTOCK_NO_MEMORY_CACHE});
    assert_built(COMPILED, 1, .source = GIVES("1"));
    struct listing own = list_cache("*");
    assert_int_equal(chmod(own.first, 0770), 0);
    assert_built(COMPILED, 1, .source = GIVES("1"));
    assert_contains(about()->cache_problem, "another user owns it or can write to it");
    assert_int_equal(chmod(own.first, 0700), 0);
    if (chown(own.first, geteuid() + 1, (gid_t)-1) == 0)
        assert_built(COMPILED, 1, .source = GIVES("1"));

    reopen((penstock_options){.cache_dir = scratch_file("a file", "")});
    assert_built(COMPILED, 1, .source = GIVES("1"));
    assert_contains(about()->cache_problem, "a file: Not a directory");
    rig_close(&rig);
}

TEST(environment_variables_choose_the_directory_or_none)
{
    static const char *const choices[][3] = {{"off", "/x", ""},
                                             {"/proc/a", "/x", "/proc/a"},
                                             {"", "/proc/b", "/proc/b/penstock"},
                                             {"", "", "/proc/c/.cache/penstock"}};
    set_variable("HOME", "/proc/c");
    for (size_t i = 0; i < LENGTH(choices); i++) {
        set_variable("PENSTOCK_CACHE_DIR", choices[i][0]);
        set_variable("XDG_CACHE_HOME", choices[i][1]);
        rig_open(&rig, (penstock_options){.flags = PENSTOCK_NO_STANDBY}, NULL);
        assert_refused(BUILD(&rig, .source = "", DEFINES("1")), PENSTOCK_EINVAL, "define");
        assert_string_equal(about()->cache_folder, choices[i][2]);
        rig_close(&rig);
    }
}

TEST(racing_writers_leave_one_whole_file)
{
    open_with((penstock_options){.flags = PENSTOCK_NO_MEMORY_CACHE});
    penstock_compile_options options = {PENSTOCK_COMPILE_INIT, .source = GIVES("4")};
    enum { RACERS = 4 };
    penstock_program *programs[RACERS];
    for (size_t i = 0; i < RACERS; i++)
        assert_ok(penstock_compile(rig.runtime, &options, &programs[i]));
    for (size_t i = 0; i < RACERS; i++)
        assert_ok(penstock_program_wait(programs[i], -1));
    assert_int_equal(list_cache("*/*").count, 1);
    assert_built(DISK, 4, .source = GIVES("4"));
    rig_close(&rig);
}

static void check_what_is_used_stays(int origin)
{
    assert_built(COMPILED, 2, .source = GIVES("2"));
    assert_built(origin, 1, .source = GIVES("1"));
    assert_built(COMPILED, 3, .source = GIVES("3"));
    assert_built(origin, 1, .source = GIVES("1"));
    assert_built(COMPILED, 2, .source = GIVES("2"));
}

TEST(each_cache_evicts_the_least_recently_used)
{
    open_with((penstock_options){0});
    assert_built(COMPILED, 1, .source = GIVES("1"));
    uint64_t size = list_cache("*/*").bytes;
    scratch_file("deep/cache/somebody's", "");
    reopen((penstock_options){.flags = PENSTOCK_NO_MEMORY_CACHE,
                              .disk_cache_bytes = 2 * (size + 4096)});
    check_what_is_used_stays(DISK);
    assert_int_equal(list_cache("*/*").count, 2);
    assert_int_equal(list_cache("somebody*").count, 1);

    reopen((penstock_options){.flags = PENSTOCK_NO_DISK_CACHE, .memory_cache_bytes = size * 5 / 2});
    assert_built(COMPILED, 1, .source = GIVES("1"));
    check_what_is_used_stays(MEMORY);

    reopen((penstock_options){.disk_cache_bytes = 100, .memory_cache_bytes = 100});
    assert_built(COMPILED, 5, .source = GIVES("5"));
    assert_contains(about()->cache_problem, "disk_cache_bytes cannot hold");
    assert_int_equal(list_cache("*/*").count, 0);
    rig_close(&rig);
}
