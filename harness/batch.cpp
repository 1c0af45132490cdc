#include "batch.h"

#include <cuda_profiler_api.h>

#include <algorithm>
#include <deque>
#include <unordered_map>
#include <utility>

#include "arena.h"
#include "driver.h"
#include "graph_description.h"
#include "relocation.h"

namespace aba_harness {

static std::deque<Batch> live_batches;
static size_t selected_index = 0;
// Of the live direct batch that ran last. Its calls freed the outputs that the other bindings had returned.
static const ArmBinding* last_direct_binding = nullptr;

// A capture that later ones of the same binding reuse, after moving it to their layout.
struct RetainedGraph {
  Batch batch;
  std::shared_ptr<GraphArguments> arguments;
  decltype(ArmBinding::returned_outputs) returned_outputs;
  Json description;
};
static std::map<const ArmBinding*, RetainedGraph> retained_graphs;

Batch& get_batch(int64_t batch_index) {
  if (size_t(batch_index) < live_batches.size()) return live_batches[batch_index];
  throw std::runtime_error("batch_index is " + std::to_string(batch_index) + ", and there are " +
                           std::to_string(live_batches.size()) + " live batches");
}

Batch& get_live_batch() { return get_batch(selected_index); }
const Batch* find_live_batch() { return live_batches.empty() ? nullptr : &get_live_batch(); }

static void destroy_executables() {
  for (Batch& batch : live_batches) {
    if (batch.executable) cudaGraphExecDestroy(batch.executable);
    if (batch.graph && batch.owns_graph) cudaGraphDestroy(batch.graph);
    batch.binding->returned_outputs.clear();
  }
  // A framework's own graph keeps the memory and the generator state that a retained graph uses.
  if (!live_batches.empty() && retained_graphs.empty()) release_framework_graphs();
  live_batches.clear();
  selected_index = 0;
  last_direct_binding = nullptr;
}

void destroy_live_batches() {
  destroy_executables();
  for (auto& [binding, retained] : retained_graphs) cudaGraphDestroy(retained.batch.graph);
  if (!retained_graphs.empty()) release_framework_graphs();
  retained_graphs.clear();
}

static Batch& add_live_batch(Batch batch) {
  selected_index = live_batches.size();
  return live_batches.emplace_back(std::move(batch));
}

void Batch::instantiate_graph() {
  if (graph && !executable) ABA_CHECK(cudaGraphInstantiateWithFlags(&executable, graph, 0));
}

static cudaEvent_t get_separator_event() {
  static cudaEvent_t event = nullptr;
  if (!event) ABA_CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  return event;
}

void Batch::enqueue_calls() {
  instantiate_graph();
  if (graph) return ABA_CHECK(cudaGraphLaunch(executable, get_stream()));
  last_direct_binding = binding;
  for (int64_t call_index = 0; call_index < call_count; call_index++) {
    // Programmatic launch relaxes only the order of two adjacent kernels, so an event between them restores it.
    if (call_index && binding->overlaps_previous_call) ABA_CHECK(cudaEventRecord(get_separator_event(), get_stream()));
    binding->enqueue_call(call_index);
  }
}

static size_t count_nodes(cudaGraph_t graph) {
  size_t count = 0;
  ABA_CHECK(cudaGraphGetNodes(graph, nullptr, &count));
  return count;
}

static std::vector<Edge> read_edges(cudaGraph_t graph, const std::vector<cudaGraphNode_t>& nodes,
                                    std::vector<CUgraphEdgeData>& edge_data) {
  std::unordered_map<CUgraphNode, size_t> node_indices;
  for (size_t index = 0; index < nodes.size(); index++) node_indices[nodes[index]] = index;
  size_t count = 0;
  check_driver_status(DRIVER(cuGraphGetEdges, 12030)(graph, nullptr, nullptr, nullptr, &count), "counting edges");
  std::vector<CUgraphNode> from(count), to(count);
  std::vector<CUgraphEdgeData> data(count);
  if (count)
    check_driver_status(DRIVER(cuGraphGetEdges, 12030)(graph, from.data(), to.data(), data.data(), &count),
                        "reading edges");
  std::vector<Edge> edges;
  for (size_t i = 0; i < count; i++)
    edges.push_back({node_indices.at(from[i]), node_indices.at(to[i]), !data[i].type && !data[i].from_port});
  edge_data = data;
  return edges;
}

// Libraries such as CUB launch a call's first kernel programmatically, so it could start before the previous call has
// ended, and hide time. Those edges become full ones. Programmatic edges within a call stay.
static void serialize_calls(Batch& batch, const std::vector<CUgraphEdgeData>& edge_data) {
  auto get_call_index = [&](size_t node_index) {
    return std::upper_bound(batch.call_end_indices.begin(), batch.call_end_indices.end(), node_index);
  };
  for (size_t i = 0; i < batch.edges.size(); i++) {
    Edge& edge = batch.edges[i];
    if (edge.is_full || get_call_index(edge.from) == get_call_index(edge.to)) continue;
    const CUgraphNode *from = &batch.nodes[edge.from], *to = &batch.nodes[edge.to];
    check_driver_status(DRIVER(cuGraphRemoveDependencies, 12030)(batch.graph, from, to, &edge_data[i], 1),
                        "removing a programmatic edge");
    check_driver_status(DRIVER(cuGraphAddDependencies, 12030)(batch.graph, from, to, nullptr, 1), "adding a full edge");
    edge.is_full = batch.binding->overlaps_previous_call = true;
  }
}

// CUDA lists nodes in no guaranteed order. The client accepts a batch only if each call waits for all of the one
// before, and then every topological order holds the calls one after another, as they were captured.
void Batch::read_graph() {
  size_t count = count_nodes(graph);
  std::vector<cudaGraphNode_t> unsorted_nodes(count);
  if (count) ABA_CHECK(cudaGraphGetNodes(graph, unsorted_nodes.data(), &count));
  std::vector<CUgraphEdgeData> edge_data;
  edges = read_edges(graph, unsorted_nodes, edge_data);
  std::vector<size_t> sorted_indices(count);
  nodes.clear();
  for (size_t index : sort_topologically(count, edges)) {
    sorted_indices[index] = nodes.size();
    nodes.push_back(unsorted_nodes[index]);
  }
  for (Edge& edge : edges) edge = {sorted_indices[edge.from], sorted_indices[edge.to], edge.is_full};
  serialize_calls(*this, edge_data);
}

Batch& capture_batch(ArmBinding& binding, int64_t call_count, const std::function<void(int64_t)>& enqueue_step) {
  Batch batch{&binding, call_count};
  binding.returned_outputs.clear();
  cudaGetLastError();
  const bool is_framework_capture = begin_framework_capture(binding, call_count);
  if (!is_framework_capture) ABA_CHECK(cudaStreamBeginCapture(get_stream(), binding.capture_mode));
  std::string error_message;
  try {
    cudaGraph_t partial_graph = nullptr;
    cudaStreamCaptureStatus status;
    ABA_CHECK(cudaStreamGetCaptureInfo(get_stream(), &status, nullptr, &partial_graph));
    for (int64_t call_index = 0; call_index < call_count; call_index++) {
      enqueue_step(call_index);
      ABA_CHECK(cudaStreamIsCapturing(get_stream(), &status));
      if (status != cudaStreamCaptureStatusActive)
        throw std::runtime_error("call " + std::to_string(call_index) + " invalidated the stream capture");
      batch.call_end_indices.push_back(count_nodes(partial_graph));
    }
  } catch (const std::exception& error) {
    error_message = error.what();
  }
  try {
    if (is_framework_capture)
      batch.graph = end_framework_capture();
    else
      aba::check(cudaStreamEndCapture(get_stream(), &batch.graph), "ending the capture");
  } catch (const std::exception& error) {
    if (error_message.empty()) error_message = error.what();
  }
  if (error_message.empty()) return add_live_batch(std::move(batch));
  if (batch.graph) cudaGraphDestroy(batch.graph);
  throw CommandError("capture", error_message);
}

static bool is_true(const JsonValue* flag) { return flag && flag->get_boolean(); }

// The description of the new live batch, or null if the binding has no retained graph that fits.
static const Json* reuse_retained_graph(ArmBinding& binding, int64_t call_count) {
  const auto entry = retained_graphs.find(&binding);
  if (entry == retained_graphs.end()) return nullptr;
  RetainedGraph& retained = entry->second;
  if (retained.batch.call_count != call_count || !relocate_graph(*retained.arguments, *binding.benchmark_case)) {
    cudaGraphDestroy(retained.batch.graph);
    retained_graphs.erase(entry);
    return nullptr;
  }
  binding.returned_outputs = retained.returned_outputs;
  add_live_batch(retained.batch);
  return &retained.description;
}

static void retain_graph(Batch& batch, const Json& description, const GraphArguments& earlier) {
  const auto arguments = read_graph_arguments(batch, batch.call_count);
  if (!arguments) return;
  remove_false_pointers(*arguments, earlier, *batch.binding->last_arguments);
  batch.owns_graph = false;
  retained_graphs[batch.binding] = {batch, arguments, batch.binding->returned_outputs,
                                    Json(description).set("is_relocated", true)};
}

COMMAND(capture_batch) {
  const bool may_relocate = is_true(request.find_member("may_relocate"));
  if (!is_true(request.find_member("keep_previous"))) may_relocate ? destroy_executables() : destroy_live_batches();
  ArmBinding& binding = find_binding(request["binding"].get_string());
  const int64_t call_count = request["call_count"].get_integer();
  if (const Json* description = may_relocate ? reuse_retained_graph(binding, call_count) : nullptr) return *description;

  Batch& batch = capture_batch(binding, call_count, [&](int64_t call_index) { binding.enqueue_call(call_index); });
  batch.read_graph();
  const Json description = describe_graph(batch);
  const auto earlier = std::exchange(binding.last_arguments, read_graph_arguments(batch, 1));
  if (may_relocate && earlier && binding.last_arguments && depends_only_on_pointers(*earlier, *binding.last_arguments))
    retain_graph(batch, description, *earlier);
  return description;
}

COMMAND(create_direct_batch) {
  if (!is_true(request.find_member("keep_previous"))) destroy_live_batches();
  add_live_batch({&find_binding(request["binding"].get_string()), request["call_count"].get_integer()});
  return Json();
}

COMMAND(select_batch) {
  get_batch(request["batch_index"].get_integer());
  selected_index = request["batch_index"].get_integer();
  return Json();
}

COMMAND(count_external_bytes) {
  const Batch& batch = get_live_batch();
  std::map<CUdeviceptr, size_t> allocations;
  for (uint64_t word : batch.foreign_words) {
    CUdeviceptr base;
    size_t bytes;
    if (is_in_arena(reinterpret_cast<void*>(word))) continue;
    if (DRIVER(cuMemGetAddressRange, 3020)(&base, &bytes, word) == CUDA_SUCCESS) allocations[base] = bytes;
  }
  size_t total_bytes = 0;
  for (auto [base, bytes] : allocations) total_bytes += is_framework_temporary(base) ? 0 : bytes;
  return Json().set("bytes", total_bytes);
}

COMMAND(reset_tensors) {
  Case& benchmark_case = find_case(request["case"].get_string());
  const Batch* batch = find_live_batch();
  benchmark_case.input_set = request["input_set"].get_integer();
  synchronize_device();  // work that escaped a capture must not overwrite the poison
  for (Role role : {Role::in, Role::inout}) benchmark_case.reset_tensors(role);
  if (request["reset_state"].get_boolean()) benchmark_case.reset_tensors(Role::state);
  if (request["poison_outputs"].get_boolean()) {
    for (Role role : {Role::out, Role::scratch}) benchmark_case.reset_tensors(role);
    const ArmBinding* output_owner = batch && batch->graph ? batch->binding : last_direct_binding;
    if (output_owner && output_owner->benchmark_case == &benchmark_case)
      for (auto& [key, view] : output_owner->returned_outputs) poison_view(view);
  }
  // A graph runs on the stream of these fills. Direct calls may use others.
  if (!batch || !batch->graph) synchronize_device();
  return Json();
}

static void run_live_batch() {
  cudaGetLastError();
  get_live_batch().enqueue_calls();
  synchronize_device();
}

COMMAND(run_batch) {
  run_live_batch();
  return Json();
}

// The batch is the only work that a profiler sees.
COMMAND(profile_batch) {
  ABA_CHECK(cudaProfilerStart());
  run_live_batch();
  ABA_CHECK(cudaProfilerStop());
  return Json();
}

}  // namespace aba_harness
