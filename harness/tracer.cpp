#include "tracer.h"

#include <aba.h>

#if __has_include(<cupti.h>)
#include <cupti.h>
#include <dlfcn.h>

#include <algorithm>

#include "bindings.h"

namespace aba_harness {
namespace {

void* get_cupti_function(const char* name) {
  static void* library = dlopen(("libcupti.so." + std::to_string(CUDA_VERSION / 1000)).c_str(), RTLD_NOW);
  void* entry = library ? dlsym(library, name) : nullptr;
  if (!entry) throw aba::Unavailable("CUPTI's library was not found");
  return entry;
}
#define CUPTI(name) reinterpret_cast<decltype(&name)>(get_cupti_function(#name))

void check_cupti_status(CUptiResult status) {
  if (status == CUPTI_SUCCESS) return;
  const char* text = "an unknown error";
  CUPTI(cuptiGetResultString)(status, &text);
  throw aba::Unavailable(std::string("CUPTI failed with ") + text);
}

CUpti_SubscriberHandle subscriber;
constexpr CUpti_ActivityKind activity_kinds[] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                                                 CUPTI_ACTIVITY_KIND_MEMSET};

void record_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  std::lock_guard lock(tracer_state.mutex);
  std::vector<Cubin>& cubins = tracer_state.cubins;
  if (domain == CUPTI_CB_DOMAIN_DRIVER_API) {
    auto call = static_cast<const CUpti_CallbackData*>(data);
    if (call->callbackSite == CUPTI_API_ENTER) {
      tracer_state.cubin_count_before_load = cubins.size();
    } else if (cubins.size() > tracer_state.cubin_count_before_load) {
      // The first parameter of every cuModuleLoad* function points to the module's handle.
      cubins.back().module = **static_cast<CUmodule* const*>(call->functionParams);
    }
    return;
  }
  const void* resource = static_cast<const CUpti_ResourceData*>(data)->resourceDescriptor;
  if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED) {
    auto module = static_cast<const CUpti_ModuleResourceData*>(resource);
    cubins.push_back({std::string(module->pCubin, module->cubinSize), get_running_subject_path()});
  } else {
    auto graph = static_cast<const CUpti_GraphData*>(resource);
    tracer_state.original_node_ids[get_node_id(graph->node)] = get_node_id(graph->originalNode);
  }
}

// No exception may unwind through CUPTI, here or in on_buffer_completed.
void CUPTIAPI on_callback(void*, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  try {
    record_callback(domain, id, data);
  } catch (const std::exception&) {
    tracer_state.has_missed_callback = true;
  }
}

void CUPTIAPI on_buffer_requested(uint8_t** buffer, size_t* buffer_bytes, size_t* max_record_count) {
  *buffer_bytes = 1 << 18;
  *buffer = static_cast<uint8_t*>(std::aligned_alloc(8, *buffer_bytes));
  *max_record_count = 0;
}

// Returns whether the buffer was read to its end.
bool read_records(uint8_t* buffer, size_t used_bytes) {
  std::lock_guard lock(tracer_state.mutex);
  CUpti_Activity* record = nullptr;
  CUptiResult status;
  while ((status = CUPTI(cuptiActivityGetNextRecord)(buffer, used_bytes, &record)) == CUPTI_SUCCESS) {
    // Later versions of these records only add fields at the end.
    auto add_memory_activity = [](auto* record) {
      tracer_state.activities.push_back({"", record->start, record->end, 0, record->graphId != 0, record->streamId});
    };
    if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY)
      add_memory_activity(reinterpret_cast<CUpti_ActivityMemcpy5*>(record));
    if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET)
      add_memory_activity(reinterpret_cast<CUpti_ActivityMemset4*>(record));
    if (record->kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) continue;
    auto kernel = reinterpret_cast<CUpti_ActivityKernel9*>(record);
    tracer_state.activities.push_back({kernel->name ? kernel->name : "unknown", kernel->start, kernel->end,
                                       kernel->graphNodeId, kernel->graphId != 0, kernel->streamId});
  }
  return status == CUPTI_ERROR_MAX_LIMIT_REACHED;
}

void CUPTIAPI on_buffer_completed(CUcontext, uint32_t, uint8_t* buffer, size_t, size_t used_bytes) {
  try {
    if (used_bytes && !read_records(buffer, used_bytes)) tracer_state.has_unread_records = true;
  } catch (const std::exception&) {
    tracer_state.has_unread_records = true;
  }
  std::free(buffer);
}

}  // namespace

uint32_t get_stream_id() {
  uint32_t id = 0;
  check_cupti_status(CUPTI(cuptiGetStreamIdEx)(nullptr, get_stream(), 0, &id));
  return id;
}

uint64_t get_node_id(CUgraphNode node) {
  uint64_t id = 0;
  CUPTI(cuptiGetGraphNodeId)(node, &id);
  return id;
}

ActivityWindow drain_activities() {
  synchronize_device();
  check_cupti_status(CUPTI(cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
  ActivityWindow window;
  if (tracer_state.has_unread_records.exchange(false)) window.loss_reason = "some of CUPTI's records could not be read";
  // All buffers belong to the global queue. The query resets its count.
  size_t dropped_count = 0;
  if (CUPTI(cuptiActivityGetNumDroppedRecords)(nullptr, 0, &dropped_count) != CUPTI_SUCCESS)
    window.loss_reason = "CUPTI did not report whether it dropped records";
  else if (dropped_count)
    window.loss_reason = "CUPTI dropped " + std::to_string(dropped_count) + " of its records";
  std::lock_guard lock(tracer_state.mutex);
  window.activities.swap(tracer_state.activities);
  std::stable_sort(window.activities.begin(), window.activities.end(),
                   [](auto& a, auto& b) { return a.start_ns < b.start_ns; });
  return window;
}

uint32_t attach_tracer() {
  check_cupti_status(CUPTI(cuptiSubscribe)(&subscriber, on_callback, nullptr));
  tracer_state.is_attached = true;
  for (CUpti_CallbackId id : {CUPTI_CBID_RESOURCE_MODULE_LOADED, CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED})
    check_cupti_status(CUPTI(cuptiEnableCallback)(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, id));
  for (CUpti_CallbackId id : {CUPTI_DRIVER_TRACE_CBID_cuModuleLoad, CUPTI_DRIVER_TRACE_CBID_cuModuleLoadData,
                              CUPTI_DRIVER_TRACE_CBID_cuModuleLoadDataEx})
    check_cupti_status(CUPTI(cuptiEnableCallback)(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id));
  check_cupti_status(CUPTI(cuptiActivityRegisterCallbacks)(on_buffer_requested, on_buffer_completed));
  for (CUpti_ActivityKind kind : activity_kinds) check_cupti_status(CUPTI(cuptiActivityEnable)(kind));
  uint32_t version = 0;
  check_cupti_status(CUPTI(cuptiGetVersion)(&version));
  return version;
}

void set_recording(bool enabled) {
  drain_activities();
  for (CUpti_ActivityKind kind : activity_kinds)
    check_cupti_status(enabled ? CUPTI(cuptiActivityEnable)(kind) : CUPTI(cuptiActivityDisable)(kind));
}

void detach_tracer() {
  tracer_state.is_attached = false;
  drain_activities();
  for (CUpti_ActivityKind kind : activity_kinds) CUPTI(cuptiActivityDisable)(kind);
  CUPTI(cuptiUnsubscribe)(subscriber);
  check_cupti_status(CUPTI(cuptiFinalize)());
  tracer_state.cubins.clear();
  tracer_state.has_missed_callback = false;
}

}  // namespace aba_harness

#else

namespace aba_harness {

[[noreturn]] static void throw_unavailable() {
  throw aba::Unavailable("the CUDA toolkit that built the harness has no CUPTI headers");
}

uint32_t attach_tracer() { throw_unavailable(); }
void set_recording(bool) { throw_unavailable(); }
void detach_tracer() { throw_unavailable(); }
ActivityWindow drain_activities() { throw_unavailable(); }
uint32_t get_stream_id() { throw_unavailable(); }
uint64_t get_node_id(CUgraphNode) { throw_unavailable(); }

}  // namespace aba_harness

#endif
