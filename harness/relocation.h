// Moves a captured graph to another layout of its tensors. A framework takes tens of microseconds to capture each
// launch, so capturing every block again would take longer than timing it.
#pragma once

#include <memory>

#include "batch.h"

namespace aba_harness {

// The arguments of a graph's nodes, and the layout in which they were captured.
struct GraphArguments;

// Of the first `call_count` calls. Null if a node may hold a tensor's address where it cannot be read or replaced.
std::shared_ptr<GraphArguments> read_graph_arguments(const Batch& batch, int64_t call_count);

// Whether two captures on different layouts show that the arguments depend on the layout only through whole pointers
// into the tensors. A difference of two addresses, or a part of one, could not be relocated.
bool depends_only_on_pointers(const GraphArguments& earlier, const GraphArguments& later);
// A narrow field beside padding that holds the rest of a stale pointer looks like a pointer, and moving it would change
// the field. This keeps only the kernel parameters that moved between two captures that pass the test above.
void remove_false_pointers(GraphArguments& arguments, const GraphArguments& earlier, const GraphArguments& later);

// Points the graph's nodes at the case's current layout. False if that has other copy counts, or the driver refuses.
bool relocate_graph(GraphArguments& arguments, const Case& benchmark_case);

}  // namespace aba_harness
