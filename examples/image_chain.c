/*
 * Frames of varying size through one pipeline of three launches:
 *
 *     RGB in padded rows -> grey -> 5x5 blur -> BLURRED
 *                                       `-> 256 bins -> HISTOGRAMS
 *
 * A frame is a batch, and a pixel an item. The blur and the histogram are ready-made. Each frame
 * takes buffers of its own size from the pool, and a full pool holds the reading back.
 */
#include "chain_files.h"

#include <ctype.h>
#include <stdio.h>

static const char usage[] =
    "usage: image_chain [OPTION...] FRAMES BLURRED HISTOGRAMS\n"
    "FRAMES is binary PPM images, one after another, as from ffmpeg -f image2pipe -c:v ppm.\n"
    "BLURRED gets a binary PGM image for each, and HISTOGRAMS a line of 256 counts.\n"
    "  --pool MIB        memory for open frames, at about 4 bytes a pixel; default: 256\n"
    "  --device DEVICE   auto (the default), cpu, cuda or cuda:N";

/* The weights of BT.601, in 256ths. */
static const char source[] =
    "__global__ void to_grey(const unsigned char *rgb, unsigned char *grey, int count)\n"
    "{\n"
    "    int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
    "    if (i < count)\n"
    "        grey[i] = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2] + 128) >> 8;\n"
    "}\n";

enum {
    BINS = 256,
    BLUR_SIDE = 5,
    MAX_SIDE = 1 << 20,
    MAX_OPEN_FRAMES = 8,
    /* No frame that fits in this overflows the kernel's int. */
    MAX_POOL_MIB = 2048,
    /* Cameras and decoders hand over rows that are padded like this. */
    ROW_ALIGNMENT = 64
};

/* The slots that a batch binds come first, so that it can leave out the others. */
enum { RGB, BLURRED, COUNTS, BUFFERS, WIDTH = BUFFERS, BOUND_SLOTS };

struct frame {
    uint64_t width;
    uint64_t height;
    uint64_t pitch;
    penstock_buffer *buffers[BUFFERS];
};

static struct {
    const char *device;
    uint64_t pool_mib;
    struct chain_files files;
    penstock_runtime *runtime;
    penstock_pipeline *pipeline;
    struct frame frames[MAX_OPEN_FRAMES];
    uint64_t submitted;
    uint64_t ended;
    int status; /* the first failure */
} chain = {.pool_mib = 256};

static int make_pipeline(penstock_program *const *programs)
{
    /* The operations size what they write, and zero the counts. */
    penstock_slot slots[] = {
        [RGB] = {"rgb", PENSTOCK_SLOT_INPUT, .per_item = 3},
        [BLURRED] = {"blurred", PENSTOCK_SLOT_OUTPUT},
        [COUNTS] = {"counts", PENSTOCK_SLOT_OUTPUT},
        [WIDTH] = {"width", PENSTOCK_SLOT_SCALAR},
        {"pixels", PENSTOCK_SLOT_COUNT},
        {"grey", PENSTOCK_SLOT_SCRATCH},
    };
    penstock_launch launches[] = {
        {programs[0], .args = (const char *[]){"rgb", "grey", "pixels"}, .arg_count = 3},
        {programs[1], .args = (const char *[]){"grey", "blurred", "width"}, .arg_count = 3},
        {programs[2], .args = (const char *[]){"blurred", "counts"}, .arg_count = 2},
    };
    penstock_pipeline_options plan = {PENSTOCK_PIPELINE_INIT, .slots = slots,
                                      .slot_count = sizeof slots / sizeof *slots,
                                      .launches = launches, .launch_count = 3};
    return penstock_pipeline_create(chain.runtime, &plan, &chain.pipeline);
}

static int start(void)
{
    static const double binomial[BLUR_SIDE] = {1, 4, 6, 4, 1};
    double weights[BLUR_SIDE * BLUR_SIDE];
    for (int i = 0; i < BLUR_SIDE * BLUR_SIDE; i++)
        weights[i] = binomial[i / BLUR_SIDE] * binomial[i % BLUR_SIDE] / 256;

    penstock_options options = {PENSTOCK_OPTIONS_INIT, .device = choose_device(chain.device),
                                .pool_bytes = chain.pool_mib << 20};
    penstock_compile_options grey = {PENSTOCK_COMPILE_INIT, .source = source};
    penstock_stencil blur = {PENSTOCK_STENCIL_INIT, .type = PENSTOCK_U8,
                             .weights = weights,    .columns = BLUR_SIDE,
                             .rows = BLUR_SIDE,     .edges = PENSTOCK_EDGES_MIRROR};
    penstock_histogram histogram = {PENSTOCK_HISTOGRAM_INIT, .type = PENSTOCK_U8,
                                    .count_type = PENSTOCK_U32, .bins = BINS};
    penstock_program *programs[3];
    bool failed = penstock_open(&options, &chain.runtime) ||
                  penstock_compile(chain.runtime, &grey, &programs[0]) ||
                  penstock_compile_stencil(chain.runtime, &blur, NULL, &programs[1]) ||
                  penstock_compile_histogram(chain.runtime, &histogram, NULL, &programs[2]);
    for (size_t i = 0; !failed && i < 3; i++)
        failed = penstock_program_wait(programs[i], -1);
    return failed || make_pipeline(programs) ? FAIL_FROM_LIBRARY() : CLI_DONE;
}

/* The first cause is the one to tell: a failed read has told its own. */
static bool refuse_frame(const char *cause)
{
    if (chain.status == CLI_DONE)
        chain.status = FAIL(CLI_BAD_INPUT, "frame %ju of %s: %s", (uintmax_t)chain.submitted,
                            chain.files.input.name, cause);
    return false;
}

static bool read_bytes(void *data, uint64_t size)
{
    uint64_t count = 0;
    if (chain.status == CLI_DONE)
        chain.status = input_read(&chain.files.input, data, size, &count);
    return count == size;
}

/* A comment reads as the end of its line. */
static int next_character(void)
{
    unsigned char byte;
    for (bool in_comment = false; read_bytes(&byte, 1);) {
        in_comment = byte == '#' || (in_comment && byte != '\n' && byte != '\r');
        if (!in_comment)
            return byte;
    }
    return EOF;
}

static int next_after_spaces(void)
{
    int character = next_character();
    while (isspace(character))
        character = next_character();
    return character;
}

/* It takes the one space after the number, too. */
static bool read_number(uint64_t *number)
{
    int character = next_after_spaces();
    for (*number = 0; isdigit(character) && *number <= MAX_SIDE; character = next_character())
        *number = *number * 10 + (uint64_t)(character - '0');
    return isspace(character) && *number >= 1 && *number <= MAX_SIDE;
}

/* Like read_pixels() and submit(), it returns false when there is nothing more to do. */
static bool read_header(struct frame *frame)
{
    int first = next_after_spaces();
    if (first == EOF)
        return false;
    uint64_t brightest;
    if (first != 'P' || next_character() != '6')
        return refuse_frame("it does not start with P6, as a binary PPM image does");
    if (!read_number(&frame->width) || !read_number(&frame->height) || !read_number(&brightest))
        return refuse_frame("its header needs a width, a height and a maximum, from 1 to 1048576");
    if (brightest != 255)
        return refuse_frame("its maximum is not 255: only 8 bits for each colour are read");
    frame->pitch = (3 * frame->width + ROW_ALIGNMENT - 1) / ROW_ALIGNMENT * ROW_ALIGNMENT;
    return true;
}

static bool read_pixels(struct frame *frame)
{
    uint64_t sizes[] = {[RGB] = frame->pitch * frame->height,
                        [BLURRED] = frame->width * frame->height,
                        [COUNTS] = BINS * sizeof(uint32_t)};
    int status;
    while ((status = penstock_buffer_acquire_all(chain.runtime, sizes, BUFFERS, frame->buffers)) ==
           PENSTOCK_EAGAIN)
        penstock_dispatch(chain.runtime, -1);
    if (status != 0)
        return refuse_frame(status == PENSTOCK_E2BIG ? "it is larger than the whole --pool"
                                                     : penstock_last_error());
    char *rows = penstock_buffer_data(frame->buffers[RGB]);
    for (uint64_t row = 0; row < frame->height; row++)
        if (!read_bytes(rows + row * frame->pitch, 3 * frame->width))
            return refuse_frame("the input ends before its last pixel");
    return true;
}

static int write_results(const struct frame *frame)
{
    char text[BINS * sizeof "4294967295" + 1];
    int length =
        sprintf(text, "P5\n%ju %ju\n255\n", (uintmax_t)frame->width, (uintmax_t)frame->height);
    struct output *images = &chain.files.outputs[0];
    if (output_write(images, text, (uint64_t)length) != CLI_DONE ||
        output_write(images, penstock_buffer_data(frame->buffers[BLURRED]),
                     frame->width * frame->height) != CLI_DONE)
        return CLI_BAD_INPUT;
    const uint32_t *counts = penstock_buffer_data(frame->buffers[COUNTS]);
    length = 0;
    for (int bin = 0; bin < BINS; bin++)
        length += sprintf(text + length, "%u%c", counts[bin], bin + 1 < BINS ? ' ' : '\n');
    return output_write(&chain.files.outputs[1], text, (uint64_t)length);
}

/* Callbacks come in the order of submission, so this writes the files in order. */
static void on_done(const penstock_result *result, void *user)
{
    struct frame *frame = user;
    if (chain.status == CLI_DONE)
        chain.status = result->status == 0 ? write_results(frame)
                                           : FAIL(CLI_BATCH_FAILED, "frame %ju: %s",
                                                  (uintmax_t)chain.ended, result->message);
    for (size_t i = 0; i < BUFFERS; i++)
        penstock_buffer_release(frame->buffers[i]);
    chain.ended++;
}

static bool submit(struct frame *frame)
{
    /* Through the view, the kernel sees rows with no padding. */
    penstock_binding bindings[] = {
        [RGB] = penstock_bind_view(frame->buffers[RGB], 0, 3 * frame->width, frame->pitch),
        [BLURRED] = penstock_bind_buffer(frame->buffers[BLURRED]),
        [COUNTS] = penstock_bind_buffer(frame->buffers[COUNTS]),
        [WIDTH] = penstock_bind_uint(frame->width)};
    penstock_batch batch = {PENSTOCK_BATCH_INIT,  .items = frame->width * frame->height,
                            .bindings = bindings, .binding_count = BOUND_SLOTS,
                            .on_done = on_done,   .user = frame};
    if (penstock_submit(chain.pipeline, &batch, NULL) != 0)
        return refuse_frame(penstock_last_error());
    chain.submitted++;
    return true;
}

static void feed(void)
{
    say("running on %s", penstock_device(chain.runtime, 0)->id);
    for (bool goes_on = true; goes_on;) {
        while (chain.submitted - chain.ended == MAX_OPEN_FRAMES)
            penstock_dispatch(chain.runtime, -1);
        struct frame *frame = &chain.frames[chain.submitted % MAX_OPEN_FRAMES];
        goes_on = read_header(frame) && read_pixels(frame) && submit(frame);
    }
}

static int take_arguments(int argc, char **argv)
{
    const char *value;
    int status = CLI_DONE;
    int i = 1;
    for (; status == CLI_DONE && i < argc && starts_with(argv[i], "--"); i++) {
        if (take_option(argv, &i, "--pool", &value))
            status = parse_count("--pool", value, 1, MAX_POOL_MIB, &chain.pool_mib);
        else if (take_option(argv, &i, "--device", &chain.device))
            status = check_device_option(chain.device);
        else
            status = refuse_option(argv[i], usage);
    }
    if (status == CLI_DONE && argc - i != 3)
        return FAIL(CLI_BAD_USAGE, "it takes three files\n%s", usage);
    return status == CLI_DONE ? chain_files_open(&chain.files, argv + i) : status;
}

/* Results should not wait for a pipe that is idle. */
static int finish_open(void *unused)
{
    (void)unused;
    penstock_drain_wait(chain.runtime, NULL, -1);
    return chain.status;
}

int main(int argc, char **argv)
{
    chain.status = take_arguments(argc, argv);
    chain.files.input.before_waiting = finish_open;
    if (chain.status == CLI_DONE)
        chain.status = start();
    if (chain.status == CLI_DONE)
        feed();
    /* Closing runs the callbacks that are left, and frees all that was made from the runtime. */
    penstock_close_wait(chain.runtime, chain.status ? PENSTOCK_CLOSE_ABORT : PENSTOCK_CLOSE_DRAIN);
    return chain_files_finish(&chain.files, chain.status);
}
