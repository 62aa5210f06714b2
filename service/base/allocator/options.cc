// jemalloc reads this at startup. By default it gives each core four heaps, each of which keeps
// what the others free, and holds on to freed pages for ten seconds.
extern "C" {
const char* malloc_conf = "narenas:1,dirty_decay_ms:1000,background_thread:true";
}
