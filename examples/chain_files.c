#include "chain_files.h"

int chain_files_spare(const struct chain_files *files, struct file_id file, const char *what)
{
    for (size_t i = 0; i < 2; i++)
        if (is_same_file(file, files->outputs[i].file))
            return FAIL(CLI_BAD_USAGE, "the output %s is %s", files->outputs[i].name, what);
    return CLI_DONE;
}

int chain_files_open(struct chain_files *files, char *const *paths)
{
    int status = input_open(&files->input, paths[0]);
    for (size_t i = 0; status == CLI_DONE && i < 2; i++)
        status = output_open(&files->outputs[i], paths[i + 1]);
    if (status == CLI_DONE && files->input.is_file)
        status = chain_files_spare(files, files->input.file, "the input");
    if (status == CLI_DONE && outputs_collide(&files->outputs[0], &files->outputs[1]))
        return FAIL(CLI_BAD_USAGE, "both outputs would be written to %s", files->outputs[0].name);
    return status;
}

int chain_files_finish(struct chain_files *files, int status)
{
    if (status == CLI_DONE)
        status = outputs_publish((struct output *[]){&files->outputs[0], &files->outputs[1]}, 2);
    input_close(&files->input);
    output_close(&files->outputs[0]);
    output_close(&files->outputs[1]);
    return status;
}
