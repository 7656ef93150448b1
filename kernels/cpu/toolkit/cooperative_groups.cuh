// Replaces the toolkit's <cooperative_groups.h> on the cpu device: blocks, groups within a warp,
// and the ranks of a grid.
#pragma once

namespace cooperative_groups
{
#define PENSTOCK_GETTER(Result, name, ...)                                                         \
    Result name() const                                                                            \
    {                                                                                              \
        return __VA_ARGS__;                                                                        \
    }
#define PENSTOCK_STATIC_GETTER(Result, name, ...)                                                  \
    static Result name()                                                                           \
    {                                                                                              \
        return __VA_ARGS__;                                                                        \
    }

template <class Count = unsigned> inline Count penstock_volume(uint3 size)
{
    return Count(size.x) * size.y * size.z;
}

// A block, or some lanes of a warp.
struct thread_group {
    unsigned penstock_mask; // 0 for a block

    PENSTOCK_GETTER(unsigned long long, num_threads,
                    penstock_mask ? __popc(penstock_mask) : penstock_volume(blockDim))
    PENSTOCK_GETTER(unsigned long long, size, num_threads())
    PENSTOCK_GETTER(unsigned long long, thread_rank,
                    penstock_mask ? __popc(penstock_mask &((1u << penstock_lane()) - 1))
                                  : penstock_thread_rank())
    void sync(unsigned line = __builtin_LINE()) const
    {
        if (penstock_mask)
            __syncwarp(penstock_mask);
        else
            penstock_barrier(line, false);
    }
};

struct thread_block : thread_group {
    PENSTOCK_STATIC_GETTER(unsigned, num_threads, penstock_volume(blockDim))
    PENSTOCK_STATIC_GETTER(unsigned, size, num_threads())
    PENSTOCK_STATIC_GETTER(unsigned, thread_rank, penstock_thread_rank())
    PENSTOCK_STATIC_GETTER(dim3, group_index, blockIdx)
    PENSTOCK_STATIC_GETTER(dim3, thread_index, threadIdx)
    PENSTOCK_STATIC_GETTER(dim3, group_dim, blockDim)
    PENSTOCK_STATIC_GETTER(dim3, dim_threads, blockDim)
    static void sync(unsigned line = __builtin_LINE())
    {
        penstock_barrier(line, false);
    }
};

inline thread_block this_thread_block()
{
    return {};
}

// Only tiles of several warps need this memory.
template <unsigned BlockSize = 1024> struct block_tile_memory {
};

template <unsigned BlockSize> inline thread_block this_thread_block(block_tile_memory<BlockSize> &)
{
    return {};
}

struct grid_group {
    using penstock_count = unsigned long long;
    PENSTOCK_STATIC_GETTER(penstock_count, num_blocks, penstock_volume<penstock_count>(gridDim))
    PENSTOCK_STATIC_GETTER(penstock_count, num_threads, num_blocks() * penstock_volume(blockDim))
    PENSTOCK_STATIC_GETTER(penstock_count, size, num_threads())
    PENSTOCK_STATIC_GETTER(penstock_count, block_rank,
                           blockIdx.x +
                               gridDim.x * (blockIdx.y + penstock_count(gridDim.y) * blockIdx.z))
    PENSTOCK_STATIC_GETTER(penstock_count, thread_rank,
                           block_rank() * penstock_volume(blockDim) + penstock_thread_rank())
    PENSTOCK_STATIC_GETTER(dim3, block_index, blockIdx)
    PENSTOCK_STATIC_GETTER(dim3, group_dim, gridDim)
    PENSTOCK_STATIC_GETTER(dim3, dim_blocks, gridDim)
    PENSTOCK_STATIC_GETTER(dim3, dim_threads,
                           {gridDim.x * blockDim.x, gridDim.y *blockDim.y, gridDim.z *blockDim.z})
    PENSTOCK_STATIC_GETTER(dim3, thread_index,
                           {blockIdx.x * blockDim.x + threadIdx.x,
                            blockIdx.y *blockDim.y + threadIdx.y,
                            blockIdx.z *blockDim.z + threadIdx.z})
    // This tells whether sync() would work.
    PENSTOCK_STATIC_GETTER(bool, is_valid, false)
    template <bool Exists = false> void sync(unsigned = 0) const
    {
        static_assert(Exists, "the cpu device has no grid-wide sync(): split the kernel there");
    }
};

inline grid_group this_grid()
{
    return {};
}

struct coalesced_group : thread_group {
    unsigned penstock_meta_rank = 0, penstock_meta_size = 1;

    PENSTOCK_GETTER(unsigned, num_threads, __popc(penstock_mask))
    PENSTOCK_GETTER(unsigned, size, num_threads())
    PENSTOCK_GETTER(unsigned, thread_rank, thread_group::thread_rank())
    PENSTOCK_GETTER(unsigned, meta_group_rank, penstock_meta_rank)
    PENSTOCK_GETTER(unsigned, meta_group_size, penstock_meta_size)

    // The lanes whose rank is at least `rank`.
    unsigned penstock_from(unsigned rank) const
    {
        unsigned lanes = penstock_mask;
        while (rank-- && lanes)
            lanes &= lanes - 1;
        return lanes;
    }

    // Moves each lane's bit to its rank.
    unsigned penstock_by_rank(unsigned lanes) const
    {
        unsigned ranks = 0;
        for (; lanes; lanes &= lanes - 1)
            ranks |= 1u << __popc(penstock_mask & ((lanes & -lanes) - 1));
        return ranks;
    }

    template <class Value> Value shfl(Value value, unsigned rank) const
    {
        return penstock_shuffle(penstock_mask, value, __builtin_ctz(penstock_from(rank % size())));
    }
    template <class Value> Value shfl_up(Value value, unsigned by) const
    {
        return shfl(value, thread_rank() - (by <= thread_rank() ? by : 0));
    }
    template <class Value> Value shfl_down(Value value, unsigned by) const
    {
        return shfl(value, thread_rank() + (by < size() - thread_rank() ? by : 0));
    }
    int any(int predicate) const
    {
        return __any_sync(penstock_mask, predicate);
    }
    int all(int predicate) const
    {
        return __all_sync(penstock_mask, predicate);
    }
    unsigned ballot(int predicate) const
    {
        return penstock_by_rank(__ballot_sync(penstock_mask, predicate));
    }
    template <class Value> unsigned match_any(Value value) const
    {
        return penstock_by_rank(__match_any_sync(penstock_mask, value));
    }
    template <class Value> unsigned match_all(Value value, int &all_equal) const
    {
        return penstock_by_rank(__match_all_sync(penstock_mask, value, &all_equal));
    }
};

inline coalesced_group coalesced_threads(unsigned line = __builtin_LINE())
{
    return {{unsigned(penstock_warp_call(PENSTOCK_CPU_CONVERGE, ~0u, line))}};
}

// A tile has all of its lanes, even where the block ends within it.
template <unsigned Size, class Parent = void> struct thread_block_tile : coalesced_group {
    static_assert(Size <= 32, "the cpu device has no tiles of more than 32 threads");
    static_assert(Size > 0 && (Size & (Size - 1)) == 0, "a tile's size is a power of two");

    explicit thread_block_tile(unsigned parent_rank, unsigned parent_size)
        : coalesced_group{{~0u >> (32 - Size) % 32 << (penstock_lane() & -Size)},
                          parent_rank / Size,
                          (parent_size + Size - 1) / Size}
    {
    }
    template <class Other>
    thread_block_tile(const thread_block_tile<Size, Other> &tile) : coalesced_group(tile)
    {
    }

    constexpr PENSTOCK_STATIC_GETTER(unsigned, num_threads,
                                     Size) constexpr PENSTOCK_STATIC_GETTER(unsigned, size, Size)
        PENSTOCK_STATIC_GETTER(unsigned, thread_rank, penstock_lane() % Size) template <class Value>
        Value shfl_xor(Value value, unsigned bits) const
    {
        unsigned lane = penstock_lane(), source = lane ^ bits % 32;
        return penstock_shuffle(penstock_mask, value,
                                source <= (lane | (Size - 1)) ? source : lane);
    }
};
#undef PENSTOCK_STATIC_GETTER
#undef PENSTOCK_GETTER

template <unsigned Size, class Parent>
inline thread_block_tile<Size, Parent> tiled_partition(const Parent &parent)
{
    return thread_block_tile<Size, Parent>(parent.thread_rank(), parent.size());
}

inline thread_block_tile<1> this_thread()
{
    return thread_block_tile<1>(0, 1);
}

// As on a GPU, a size that no tile can have is a trap.
PENSTOCK_INLINE coalesced_group penstock_split(const thread_group &parent, unsigned size)
{
    if (size > 32 || __popc(size) != 1)
        __trap();
    unsigned rank = parent.thread_rank(), count = parent.size(), first = rank % 32 & -size;
    unsigned in_warp = umin(count - (rank & -32), 32);
    coalesced_group lanes{{parent.penstock_mask ? parent.penstock_mask : ~0u >> (32 - in_warp)}};
    return {{lanes.penstock_from(first) & ~lanes.penstock_from(first + size)},
            rank / size,
            (count + size - 1) / size};
}

PENSTOCK_INLINE thread_group tiled_partition(const thread_group &parent, unsigned size)
{
    return penstock_split(parent, size);
}

PENSTOCK_INLINE coalesced_group tiled_partition(const coalesced_group &parent, unsigned size)
{
    return penstock_split(parent, size);
}

template <class Label>
inline coalesced_group labeled_partition(const coalesced_group &parent, Label label)
{
    unsigned long long bits = (unsigned long long)label;
    unsigned lanes = __match_any_sync(parent.penstock_mask, bits);
    unsigned before = (lanes & -lanes) - 1;
    unsigned leaders = __ballot_sync(parent.penstock_mask, before + 1 == 1u << penstock_lane());
    return {{lanes}, unsigned(__popc(leaders & before)), unsigned(__popc(leaders))};
}

inline coalesced_group binary_partition(const coalesced_group &parent, bool label)
{
    unsigned lanes = __match_any_sync(parent.penstock_mask, label);
    return {{lanes}, label, lanes == parent.penstock_mask ? 1u : 2u};
}

template <class Group> inline void sync(const Group &group, unsigned line = __builtin_LINE())
{
    group.sync(line);
}

template <class Group> inline auto thread_rank(const Group &group)
{
    return group.thread_rank();
}

template <class Group> inline auto group_size(const Group &group)
{
    return group.size();
}
} // namespace cooperative_groups
