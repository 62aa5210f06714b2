/* The interface of a merger that couchdb-agent loads from a shared library. */
#ifndef COUCHDB_AGENT_MERGER_H
#define COUCHDB_AGENT_MERGER_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* UTF-8 that does not end in a NUL. */
struct couchdb_agent_text {
  const char* data;
  size_t size;
};

/* A live revision. The body is a JSON object without `_id` and `_rev`. */
struct couchdb_agent_revision {
  struct couchdb_agent_text rev;
  struct couchdb_agent_text body;
};

/* One merge. It and all that it points to are valid only during the call. */
struct couchdb_agent_merge {
  /* The entity's mergerArgument. */
  struct couchdb_agent_text argument;
  struct couchdb_agent_text id;
  /* The document that the change would write. */
  struct couchdb_agent_text incoming;
  /* The document that the change finds. */
  struct couchdb_agent_text current;
  const struct couchdb_agent_revision* conflicts;
  size_t conflict_count;

  /* Names the JSON object to store, which is copied. Without this call, `incoming` wins. */
  void (*set_winner)(struct couchdb_agent_merge* merge, struct couchdb_agent_text body);
  /* Has conflicts[index] deleted. The others stay. */
  void (*delete_conflict)(struct couchdb_agent_merge* merge, size_t index);
};

/* What the library exports. It returns NULL, or a reason in static storage that refuses the row.
 * It is called from many threads at once, and again when a change is retried or replayed. */
const char* couchdb_agent_merge_v1(struct couchdb_agent_merge* merge);

#ifdef __cplusplus
}
#endif

#endif
