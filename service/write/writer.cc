#include "service/write/writer.h"

#include <algorithm>
#include <future>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/time/clock.h"
#include "service/write/bulk_write.h"
#include "service/write/burst.h"
#include "service/write/change_queue.h"
#include "service/write/truncate.h"

namespace couchdb_agent::write {
namespace {

// Each holds a thread and a page of ids.
constexpr int kMaxTruncatesAtOnce = 2;

// How often a database may vanish under a write, with none succeeding in between.
constexpr int kMaxVanishings = 3;

}  // namespace

// One database's share of the writer, guarded by its mutex.
struct Writer::Lane {
  // Writes, and the truncate that waits for them. Only the first phase is worked on.
  struct Phase {
    ChangeQueue queue;
    OnTruncated truncate;
    std::function<bool()> abandoned;
  };

  Lane(const std::string& name, metrics::PipelineMetrics& metrics, Memory& memory)
      : database{name, metrics.Database(name), memory} {}

  bool idle() const { return phases.size() == 1 && phases.front().queue.empty(); }

  Database database;
  std::deque<Phase> phases = std::deque<Phase>(1);
  // The database's layout is known and current.
  bool open = false;
  bool truncating = false;
  bool has_turn = false;
  Burst burst;
  bool ticking = false;
  int running = 0;
  int vanishings = 0;
};

// A bulk write in progress.
struct Writer::Run {
  Run(Lane& lane, std::shared_ptr<const Target> target, std::vector<Claim> claims)
      : lane(lane),
        target(std::move(target)),
        write(std::move(claims), lane.database, this->target->settings) {}

  Lane& lane;
  const std::shared_ptr<const Target> target;
  BulkWrite write;
};

std::shared_ptr<Writer> Writer::Create(Resources resources,
                                       std::shared_ptr<metrics::PipelineMetrics> metrics,
                                       Target target) {
  return std::shared_ptr<Writer>(new Writer(resources, std::move(metrics), std::move(target)));
}

Writer::Writer(Resources resources, std::shared_ptr<metrics::PipelineMetrics> metrics,
               Target target)
    : resources_(resources),
      metrics_(std::move(metrics)),
      account_(resources.budget),
      target_(std::make_shared<Target>(std::move(target))) {
  metrics_->WatchBacklog([this] {
    return metrics::Backlog{static_cast<int64_t>(account_.used()),
                            std::max(absl::Now() - roster_.OldestBatch(), absl::ZeroDuration())};
  });
}

Writer::~Writer() { metrics_->WatchBacklog(nullptr); }

void Writer::Retarget(Target target) {
  base::MutexLock lock(mutex_);
  target_ = std::make_shared<Target>(std::move(target));
  // A database may have been created again in another shape; one that is in use has not.
  for (const auto& [name, lane] : lanes_) lane->open = lane->open && !lane->idle();
}

std::shared_ptr<Stream> Writer::OpenStream(uint64_t number, std::string writer_id,
                                           Ledger::OnResult on_result) {
  return std::make_shared<Stream>(shared_from_this(), number, std::move(writer_id),
                                  std::move(on_result));
}

void Writer::Truncate(const std::string& database, std::function<bool()> abandoned,
                      OnTruncated done) {
  base::MutexLock lock(mutex_);
  Lane& lane = LaneOf(database);
  lane.phases.back().truncate = std::move(done);
  lane.phases.back().abandoned = std::move(abandoned);
  lane.phases.emplace_back();
  Schedule(lane);
}

bool Writer::Idle() const {
  base::MutexLock lock(mutex_);
  return running_ == 0 && std::ranges::all_of(turns_, &Lane::idle);
}

void Writer::Admit(Ledger& ledger, Batch batch, Position position) {
  v1::WriteBatchResponse result = BlankResult(batch);
  KeyedRows keyed = ToRows(std::move(batch.rows.changes));
  size_t bytes = 0;
  for (const Row& row : keyed.rows) bytes += row.bytes;
  {
    base::MutexLock lock(mutex_);
    Lane& lane = LaneOf(batch.database);
    const bool own = position == Position::kFirst;
    const auto open = ledger.Open(std::move(result), batch.options, keyed.rows.size(),
                                  own ? nullptr : &lane.database.metrics);
    if (!open->stopped()) {
      account_.Charge(bytes);
      if (lane.idle()) lane.burst = {};
      lane.burst.OnBatch();
      for (Row& row : keyed.rows) row.batch = open;
      (own ? lane.phases.front() : lane.phases.back()).queue.Add(std::move(keyed));
      Schedule(lane);
    }
  }
  Report(ledger);
}

Writer::Lane& Writer::LaneOf(const std::string& database) {
  std::unique_ptr<Lane>& lane = lanes_[database];
  if (!lane) lane = std::make_unique<Lane>(database, *metrics_, resources_.memory);
  return *lane;
}

void Writer::Schedule(Lane& lane) {
  if (!std::exchange(lane.has_turn, true)) turns_.push_back(&lane);
  size_t passed = 0;
  while (passed < turns_.size() && running_ < target_->settings.write_concurrency()) {
    Lane& next = *turns_.front();
    turns_.pop_front();
    next.has_turn = !next.idle();
    if (!next.has_turn) continue;
    turns_.push_back(&next);
    passed = StartNext(next) ? 0 : passed + 1;
  }
}

bool Writer::StartNext(Lane& lane) {
  ChangeQueue& queue = lane.phases.front().queue;
  if (queue.empty()) {
    if (lane.truncating || truncating_ == kMaxTruncatesAtOnce) return false;
    lane.truncating = true;
    ++truncating_;
    resources_.blocking.Post([self = shared_from_this(), &lane, target = target_,
                              abandoned = std::move(lane.phases.front().abandoned)] {
      self->RunTruncate(lane, *target, abandoned);
    });
    return true;
  }
  if (!lane.open) {
    if (lane.running > 0) return false;
    resources_.blocking.Post(
        [self = shared_from_this(), &lane, target = target_] { self->Open(lane, *target); });
  } else {
    if (Gathers(lane)) return false;
    std::vector<Claim> claims =
        queue.TakeGroup(lane.database.layout, target_->settings.write_batch_size(),
                        RequestBytes(lane.database, target_->settings));
    if (claims.empty()) return false;
    resources_.cpu.Post([self = shared_from_this(), &lane, target = target_,
                         claims = std::make_shared<std::vector<Claim>>(std::move(claims))] {
      self->Step(std::make_shared<Run>(lane, target, std::move(*claims)));
    });
  }
  ++lane.running;
  ++running_;
  return true;
}

bool Writer::Gathers(Lane& lane) {
  const size_t scattered = lane.phases.front().queue.scattered();
  if (!lane.burst.Waits(scattered)) return false;
  if (!std::exchange(lane.ticking, true)) {
    target_->client->After(Burst::kTick, [self = shared_from_this(), &lane, scattered] {
      self->OnGatherTick(lane, scattered);
    });
  }
  return true;
}

void Writer::OnGatherTick(Lane& lane, size_t scattered_before) {
  base::MutexLock lock(mutex_);
  lane.ticking = false;
  lane.burst.OnTick(/*grew=*/lane.phases.front().queue.scattered() > scattered_before);
  Schedule(lane);
}

void Writer::Open(Lane& lane, const Target& target) {
  absl::StatusOr<Layout> layout = OpenDatabase(target, lane.database.name);
  Rows failed;
  {
    base::MutexLock lock(mutex_);
    if (layout.ok()) {
      lane.database.Adopt(*std::move(layout));
      lane.open = true;
    } else {
      failed = lane.phases.front().queue.Remove([](const Row&) { return true; });
      for (const Row& row : failed) row.batch->ledger->Drop(row, layout.status());
    }
    --lane.running;
    --running_;
    Schedule(lane);
  }
  Retire(std::move(failed));
}

void Writer::Step(const std::shared_ptr<Run>& run) {
  std::optional<couch::Request> request = run->write.NextRequest();
  std::vector<Claim> ended = run->write.TakeEnded();
  const bool run_ended = !request;
  if (request) {
    auto on_outcome = [self = shared_from_this(), run](const couch::Outcome& outcome) {
      run->write.OnOutcome(outcome);
      const absl::Duration pause = run->write.Pause();
      if (pause == absl::ZeroDuration()) return self->Step(run);
      run->target->client->After(pause, [self, run] { self->Step(run); });
    };
    run->target->client->Send(*std::move(request), std::move(on_outcome));
  }
  if (run_ended || !ended.empty()) GiveBack(run->lane, std::move(ended), run_ended);
}

void Writer::GiveBack(Lane& lane, std::vector<Claim> claims, bool run_ended) {
  Rows finished;
  {
    base::MutexLock lock(mutex_);
    for (Claim& claim : claims) {
      // A failure stops the batch here, before the id's later rows can be claimed.
      for (const Row& row : claim.rows) row.batch->ledger->Record(row);
      const bool vanished = HasCode(claim.failure, v1::ERROR_CODE_DATABASE_NOT_FOUND);
      if (vanished && std::exchange(lane.open, false)) ++lane.vanishings;
      if (claim.unfinished.empty()) {
        lane.vanishings = 0;
      } else if (!vanished || lane.vanishings > kMaxVanishings) {
        for (const Row& row : claim.unfinished) row.batch->ledger->Drop(row, claim.failure);
        claim.rows.splice(claim.rows.end(), claim.unfinished);
      }
    }
    lane.phases.front().queue.GiveBack(claims);
    for (Claim& claim : claims) finished.splice(finished.end(), claim.rows);
    if (run_ended) {
      --lane.running;
      --running_;
    }
    Schedule(lane);
  }
  Retire(std::move(finished));
}

void Writer::RunTruncate(Lane& lane, const Target& target, const std::function<bool()>& abandoned) {
  const std::string& name = lane.database.name;
  absl::StatusOr<v1::TruncateResponse> result = TruncateDatabase(
      target, name, {abandoned, [&](auto ids) { return DeleteForTruncate(name, std::move(ids)); }});
  if (result.ok() && !result->skipped()) lane.database.metrics.Truncated(result->deleted());
  OnTruncated done;
  {
    base::MutexLock lock(mutex_);
    done = std::move(lane.phases.front().truncate);
    lane.phases.pop_front();
    lane.open = false;
    lane.truncating = false;
    --truncating_;
    Schedule(lane);
  }
  done(std::move(result));
}

std::future<v1::WriteBatchResponse> Writer::DeleteForTruncate(const std::string& database,
                                                              std::vector<std::string> ids) {
  Batch batch{.database = database, .options = {.continue_on_refusal = true}};
  for (std::string& id : ids) {
    batch.rows.changes.push_back({.action = mapping::Action::kDelete, .id = std::move(id)});
  }
  const auto result = std::make_shared<std::promise<v1::WriteBatchResponse>>();
  const auto ledger = std::make_shared<Ledger>(
      [result](v1::WriteBatchResponse response) { result->set_value(std::move(response)); });
  std::future<v1::WriteBatchResponse> ended = result->get_future();
  Admit(*ledger, std::move(batch), Position::kFirst);
  return ended;
}

void Writer::Retire(Rows rows) {
  if (rows.empty()) return;
  size_t bytes = 0;
  absl::flat_hash_set<std::shared_ptr<Ledger>> ledgers;
  for (const Row& row : rows) {
    bytes += row.bytes;
    ledgers.insert(row.batch->ledger);
  }
  rows.clear();
  for (const std::shared_ptr<Ledger>& ledger : ledgers) Report(*ledger);
  account_.Release(bytes);
}

void Writer::Report(Ledger& ledger) {
  if (ledger.TakeNewlyStopped()) {
    Rows dropped;
    {
      base::MutexLock lock(mutex_);
      for (Lane* lane : turns_) {
        for (Lane::Phase& phase : lane->phases) {
          dropped.splice(dropped.end(),
                         phase.queue.Remove([](const Row& row) { return row.batch->stopped(); }));
        }
      }
      for (const Row& row : dropped) row.batch->ledger->Drop(row, absl::OkStatus());
      if (!turns_.empty()) Schedule(*turns_.front());
    }
    Retire(std::move(dropped));
  }
  ledger.Deliver();
  if (ledger.stopping()) account_.Forget(&ledger);
}

}  // namespace couchdb_agent::write
