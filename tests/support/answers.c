#include "answers.h"

#include <string.h>

int rig_build(struct rig *rig, penstock_compile_options options)
{
    options.size = sizeof options;
    options.header_stride = sizeof(penstock_header);
    penstock_program_release(rig->program);
    int status = penstock_compile(rig->runtime, &options, &rig->program);
    return status == 0 ? penstock_program_wait(rig->program, -1) : status;
}

int rig_ask(struct rig *rig, const char *kernel, penstock_shape shape, int *answer)
{
    penstock_launch launch = {rig->program, kernel, .shape = &shape};
    assert_ok(rig_plan(
        rig, (penstock_pipeline_options){SLOTS({"y", PENSTOCK_SLOT_OUTPUT, PENSTOCK_SLOT_ZEROED}),
                                         .launches = &launch}));
    penstock_buffer *y = rig_buffer(rig, NULL, sizeof *answer);
    int status = rig_run(rig, (penstock_batch){.items = 1, BINDINGS(penstock_bind_buffer(y))});
    memcpy(answer, penstock_buffer_data(y), sizeof *answer);
    penstock_buffer_release(y);
    penstock_pipeline_release(rig->pipeline);
    return status;
}

void check_answer(struct rig *rig, const char *kernel, int expected, const char *file, int line)
{
    const penstock_kernel *found;
    check_status(penstock_program_find(rig->program, kernel, &found), 0, NULL, file, line);
    if (device_is("nvrtc"))
        return;
    int answer;
    check_status(rig_ask(rig, kernel, (penstock_shape){.block = {64}}, &answer), 0, NULL, file,
                 line);
    if (answer != expected) {
        print_error("%s gave %d and not %d\n", found->name, answer, expected);
        _fail(file, line);
    }
}
