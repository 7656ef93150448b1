// What comes before every ready-made operation.
namespace penstock_ops
{

using u32 = unsigned;
using u64 = unsigned long long;

// As the operation's `prepare` left them.
struct Sizes {
    u64 of[4];
};

// Elements that move in one access, or in several of 16 bytes.
template <typename Element, int how_many>
struct alignas(sizeof(Element) * how_many < 16 ? sizeof(Element) * how_many : 16) Pack {
    Element at[how_many];
};

// The elements that count, of an input that may have a length.
__device__ inline u64 limited(u64 count, const u64 *limit)
{
    return limit && *limit < count ? *limit : count;
}

} // namespace penstock_ops

// The last parameters of every operation, which the library supplies: see lib/client/operation.h.
#define PENSTOCK_SUPPLIED                                                                          \
    penstock_ops::Sizes sizes, const penstock_ops::u64 *limit, penstock_ops::u64 *produced,        \
        void *workspace
