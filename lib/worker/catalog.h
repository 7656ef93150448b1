/*
 * The programs, pipelines and lineups that a worker has loaded. One that cannot be loaded is kept
 * with its error, which its batches then get.
 */
#ifndef PS_WORKER_CATALOG_H
#define PS_WORKER_CATALOG_H

#include "base/bytes.h"
#include "base/id_table.h"
#include "worker/arenas.h"

struct ps_loaded_launch {
    struct ps_wire_launch layout;
    struct ps_function function;
    char name[PENSTOCK_MAX_NAME_BYTES + 1];
};

struct ps_loaded_pipeline {
    struct ps_error error;
    uint32_t slot_count;
    bool checked;
    struct ps_wire_slot slots[PENSTOCK_MAX_SLOTS];
    uint64_t constants[PENSTOCK_MAX_SLOTS]; /* addresses on the device, or 0 */
};

struct ps_loaded_lineup {
    struct ps_error error;
    uint32_t pipeline;
    uint32_t launch_count;
    struct ps_loaded_launch launches[];
};

struct ps_catalog {
    struct ps_device *device;
    struct ps_stream *stream; /* for constants, so that they wait for no batch */
    struct ps_arenas *arenas;
    int store_fd;
    char *shadows; /* pinned once a pipeline needs them */
    uint64_t shadow_bytes;
    struct ps_id_table programs;
    struct ps_id_table pipelines;
    struct ps_id_table lineups;
};

/* EAGAIN asks for the request again once a batch has ended. Any other failure ends the worker, with
 * the cause in the device's error. */
int ps_catalog_open(struct ps_catalog *catalog, struct ps_device *device, struct ps_arenas *arenas,
                    int store_fd);

/* `outcome` gets the code that the loaded object is kept with. */
int ps_catalog_apply(struct ps_catalog *catalog, const struct ps_wire_header *header,
                     struct ps_reader *body, int *outcome);

#endif
