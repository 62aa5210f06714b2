#include "client/kafka/lag_watcher.h"

#include <algorithm>
#include <chrono>

#include "client/lib/retry.h"

namespace couchsync::kafka {
namespace {

constexpr std::chrono::seconds kLagInterval{2};
constexpr int kLagQueryMilliseconds = 1500;

// The offset at one end of each partition; null if the brokers did not say.
Partitions AskEnds(rd_kafka_t* handle, const Partitions& partitions, int64_t end) {
  Partitions ends(rd_kafka_topic_partition_list_copy(partitions.get()));
  for (rd_kafka_topic_partition_t& each : Elements(*ends)) each.offset = end;
  if (rd_kafka_offsets_for_times(handle, ends.get(), kLagQueryMilliseconds) != 0) return nullptr;
  return ends;
}

int64_t OffsetIn(const Partitions& list, const rd_kafka_topic_partition_t& partition) {
  const auto* found =
      rd_kafka_topic_partition_list_find(list.get(), partition.topic, partition.partition);
  return found != nullptr && found->err == 0 ? found->offset : RD_KAFKA_OFFSET_INVALID;
}

}  // namespace

LagWatcher::LagWatcher(const Connection& consumer, Monitor& monitor)
    : consumer_(consumer),
      family_(prometheus::BuildGauge()
                  .Name("couchsync_kafka_sink_lag_records")
                  .Help("Records of a partition after the group's committed offset.")
                  .Register(monitor.registry)),
      thread_([this](const std::stop_token& stop) {
        while (SleepFor(kLagInterval, stop)) Measure();
      }) {}

void LagWatcher::Measure() {
  rd_kafka_t* const handle = consumer_.get();
  rd_kafka_topic_partition_list_t* assigned = nullptr;
  if (rd_kafka_assignment(handle, &assigned) != 0) return;
  const Partitions committed(assigned);
  std::map<prometheus::Labels, prometheus::Gauge*> gauges;
  if (committed->cnt > 0) {
    if (rd_kafka_committed(handle, committed.get(), kLagQueryMilliseconds) != 0) return;
    const Partitions firsts = AskEnds(handle, committed, RD_KAFKA_OFFSET_BEGINNING);
    const Partitions ends = firsts ? AskEnds(handle, committed, RD_KAFKA_OFFSET_END) : nullptr;
    if (!ends) return;
    for (const rd_kafka_topic_partition_t& each : Elements(*committed)) {
      const int64_t next = std::max(each.offset, OffsetIn(firsts, each));
      const int64_t end = OffsetIn(ends, each);
      if (next < 0 || end < 0) continue;
      const prometheus::Labels labels{{"topic", each.topic},
                                      {"partition", std::to_string(each.partition)}};
      gauges[labels] = &family_.Add(labels);
      gauges[labels]->Set(static_cast<double>(std::max<int64_t>(end - next, 0)));
    }
  }
  for (const auto& [labels, gauge] : gauges_) {
    if (!gauges.contains(labels)) family_.Remove(gauge);
  }
  gauges_ = std::move(gauges);
}

}  // namespace couchsync::kafka
