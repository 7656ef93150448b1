// The map over many batches in one launch, with a row of blocks for each.
struct Entry {
    const uint4 *in;
    uint4 *out;
    unsigned long long count;
};

extern "C" __global__ void map_table(const Entry *table, unsigned multiplier, unsigned increment)
{
    Entry batch = table[blockIdx.y];
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= batch.count)
        return;
    uint4 x = batch.in[i];
    batch.out[i] =
        make_uint4((x.x * multiplier + increment) | 1, (x.y * multiplier + increment) | 1,
                   (x.z * multiplier + increment) | 1, (x.w * multiplier + increment) | 1);
}
