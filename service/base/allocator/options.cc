// jemalloc reads this at startup. By default it gives each core four heaps, each of which keeps
// what the others free, and holds on to freed pages for ten seconds. Returning them at once would
// halve the agent's speed, and keeping them for a second would break its bound on memory.
extern "C" {
const char* malloc_conf = "narenas:1,dirty_decay_ms:30,oversize_threshold:2097152";
}
