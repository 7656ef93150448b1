/* Lists for each kernel the variables that a pipeline's slots can name. */
#ifndef PS_JIT_VARIABLES_LISTING_H
#define PS_JIT_VARIABLES_LISTING_H

#include "jit/core/compiler.h"

/* Call it after ps_check_globals(), once the image is final. It also flags the kernels that keep
 * variables. `compiler` is NULL for PTX or a cubin. Returns ECOMPILE if kernels read a variable
 * that nothing fills and that no slot can name. */
int ps_list_globals(struct ps_jit *jit, const struct ps_compiler *compiler);

#endif
