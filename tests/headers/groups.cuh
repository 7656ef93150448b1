// Known results of cooperative groups, for one block of 64 threads.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

namespace cg = cooperative_groups;

__device__ int sum_in(cg::thread_group group, int *shared, int value)
{
    for (int half = group.size() / 2; half > 0; half /= 2) {
        shared[group.thread_rank()] = value;
        group.sync();
        value += shared[group.thread_rank() ^ half];
        cg::sync(group);
    }
    return value;
}

__device__ void use_tile(const cg::thread_block_tile<8> &tile, int rank)
{
    int place = rank % 8, first = rank - place;
    assert(tile.thread_rank() == place && tile.meta_group_rank() == rank / 8);
    assert(tile.meta_group_size() == 8 && tile.size() == 8);
    assert(tile.shfl(rank, 11) == first + 3 && tile.shfl_xor(rank, 5) == (rank ^ 5));
    assert(tile.shfl_up(rank, 3) == (place < 3 ? rank : rank - 3));
    assert(tile.shfl_down(make_int3(0, 0, rank), 3).z == (place < 5 ? rank + 3 : rank));
    assert(tile.ballot(place % 3 == 0) == 0x49 && tile.match_any(place / 4) == 15 << (place & 4));
    assert(tile.any(rank == 9) == (first == 8) && tile.all(rank != 9) == (first != 8));
    assert(cg::reduce(tile, rank, cg::greater<int>()) == first + 7);
    assert(cg::inclusive_scan(tile, place) == place * (place + 1) / 2);
    assert(cg::exclusive_scan(tile, 2, cg::plus<int>()) == 2 * place);
    // Only a GPU's order of addition cancels the large terms first.
    float term = place == 0 ? 1e9f : place == 4 ? -1e9f : 1;
    assert(cg::reduce(tile, term, cg::plus<float>()) == 6);
    assert(cg::tiled_partition<2>(tile).meta_group_rank() == place / 2);

    cg::coalesced_group thirds = cg::labeled_partition(tile, place % 3);
    assert(thirds.thread_rank() == place / 3 && thirds.shfl(place, 1) == place % 3 + 3);
    assert(cg::reduce(cg::binary_partition(tile, place < 3), 1, cg::plus<int>()) ==
           (place < 3 ? 3 : 5));
}

__global__ void k(int *y)
{
    __shared__ int shared[64];
    cg::thread_block block = cg::this_thread_block();
    int rank = block.thread_rank();
    assert(cg::this_grid().thread_rank() == rank && cg::this_grid().size() == 64);
    assert(sum_in(block, shared, rank) == 2016);
    assert(sum_in(cg::tiled_partition(block, 4), shared + (rank & -4), rank) ==
           (rank & -4) * 4 + 6);
    use_tile(cg::tiled_partition<8>(block), rank);
    block.sync();

    if (rank % 2) {
        cg::coalesced_group active = cg::coalesced_threads();
        int count = cg::reduce(active, 1, cg::plus<int>());
        if (active.thread_rank() == 0)
            atomicAdd(y, count);
    }
    block.sync();
    cg::memcpy_async(block, shared, y, sizeof *y);
    cg::wait(block);
    assert(*shared == 32);
}

__global__ void rows(int *y)
{
    y[cg::this_thread_block().group_index().y] = 1;
}
