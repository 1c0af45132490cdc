// Records, through CUPTI, what runs on the device and which cubins load. Each function throws aba::Unavailable if
// CUPTI is missing or fails.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <vector>

#include "driver.h"

namespace aba_harness {

struct Cubin {
  std::string image, subject_path;
  CUmodule module = nullptr;  // known for those that were loaded through cuModuleLoad*
  bool is_written = false;
};

// A kernel, memcpy or memset that ran.
struct Activity {
  std::string kernel_name;  // empty for a memcpy or a memset
  uint64_t start_ns, end_ns, node_id;
  bool in_graph;
  uint32_t stream_id;

  // CUPTI leaves 0 where it could not collect a timestamp.
  bool has_timestamps() const { return start_ns && end_ns >= start_ns; }
};

// What ran between two drains. Recorded activity did run, but only a window with no loss shows that nothing else did.
struct ActivityWindow {
  std::vector<Activity> activities;  // by start time
  std::string loss_reason;           // empty, or why records may be missing
};

// CUPTI calls back on threads of its own.
struct TracerState {
  bool is_attached = false;  // as CUPTI's one subscriber
  std::mutex mutex;
  std::vector<Cubin> cubins;
  size_t cubin_count_before_load = 0;
  std::vector<Activity> activities;
  // By the id of a clone. Instantiation clones the nodes, and activity records name the clones.
  std::map<uint64_t, uint64_t> original_node_ids;
  std::atomic<bool> has_unread_records = false;   // in this window
  std::atomic<bool> has_missed_callback = false;  // since attaching, as any later trace may need that cubin
};
inline TracerState& tracer_state = *new TracerState;

// Returns CUPTI's version.
uint32_t attach_tracer();
// Whether activity is recorded. Modules that load are seen either way.
void set_recording(bool enabled);
void detach_tracer();
// Ends a window and begins the next. A loss is returned and forgotten, so it counts against no other window.
ActivityWindow drain_activities();
// CUPTI's id of the harness's stream.
uint32_t get_stream_id();
uint64_t get_node_id(CUgraphNode node);

}  // namespace aba_harness
