/* An example merger: a stored document that holds the merger's argument, such as "locked":true,
 * is kept as it is, conflicts and all. Any other is replaced, and its conflicts are deleted. */
#define _GNU_SOURCE
#include <string.h>

#include "couchdb_agent_merger.h"

const char* couchdb_agent_merge_v1(struct couchdb_agent_merge* merge) {
  if (merge->argument.size == 0)
    return "set mergerArgument to the text that marks a locked document";
  if (memmem(merge->current.data, merge->current.size, merge->argument.data,
             merge->argument.size)) {
    merge->set_winner(merge, merge->current);
    return NULL;
  }
  for (size_t i = 0; i < merge->conflict_count; ++i) merge->delete_conflict(merge, i);
  return NULL;
}
