/* Finds whether a stencil's weights are a column times a row. */
#ifndef PS_OPS_TILED_SEPARATION_H
#define PS_OPS_TILED_SEPARATION_H

#include <penstock/tiled_operations.h>

#include <stdbool.h>

/* The weights are finite. If they separate, `factors` gets the row and then the column. What that
 * changes in the weights adds up to at most `tolerance` times their own magnitudes. */
bool ps_separate_weights(const penstock_stencil *stencil, double tolerance, double *factors);

#endif
