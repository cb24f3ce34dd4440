/* What keeps a value from the queries that causality hides it from. A tile's product multiplies
 * such a value by a weight of zero, which gives NaN unless the value is finite. So the attention
 * kernels drop values that are not finite from their tiles. A work group that has dropped any reads
 * the values again at the end, and adds those to the sums of the queries that see them. */

/* All work items must call this, and pass a barrier before they use the flag's memory again. */
INLINE bool is_any_in_group(local int *flag, bool own)
{
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) {
        *flag = 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (own) {
        atomic_or(flag, 1);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return *flag;
}

/* Returns what a key's value still has to add to a query's sum. In a tile, magnitudes from
 * `overflow` on are infinite. */
INLINE float dropped_term(float value, float overflow, int key, int2 seen)
{
    const bool is_dropped = !(fabs(value) < overflow);
    return is_dropped & key >= seen.x & key < seen.y ? value * INFINITY : 0;
}
