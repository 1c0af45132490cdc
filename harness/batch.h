// The live batches: some calls of one binding each, captured as a graph or made directly. Commands act on the selected
// one. Several exist only while the arms of an interleaved block are timed.
#pragma once

#include <set>

#include "bindings.h"
#include "order.h"

namespace aba_harness {

struct Batch {
  ArmBinding* binding = nullptr;
  int64_t call_count = 0;
  cudaGraph_t graph = nullptr;  // null for direct calls
  cudaGraphExec_t executable = nullptr;
  bool owns_graph = true;                // otherwise the graph is retained for relocation
  std::vector<size_t> call_end_indices;  // how many nodes the graph had after each call
  // Filled by read_graph. Call after call, so that `call_end_indices` splits them; edges hold indices into `nodes`.
  std::vector<cudaGraphNode_t> nodes;
  std::vector<Edge> edges;

  std::set<uint64_t> foreign_words;  // filled by describe_graph: arguments that may point outside the case's tensors

  void instantiate_graph();
  void enqueue_calls();
  void read_graph();
};

Batch& get_live_batch();         // the selected one
const Batch* find_live_batch();  // null if there is none
Batch& get_batch(int64_t batch_index);
// Also destroys the graphs that are retained for relocation.
void destroy_live_batches();

// Adds a live batch of `call_count` steps as a graph, and selects it. A step is one call, with whatever validation puts
// around it.
Batch& capture_batch(ArmBinding& binding, int64_t call_count, const std::function<void(int64_t)>& enqueue_step);

}  // namespace aba_harness
