#include "graph_description.h"

#include <algorithm>
#include <unordered_map>

#include "driver.h"
#include "hex.h"
#include "kernel_node.h"

namespace aba_harness {
namespace {

bool seen_access_policy_window = false;

struct FunctionInfo {
  Json description;
  ParameterLayout parameters;
};

FunctionInfo read_function_info(CUfunction handle) {
  FunctionInfo function;
  const char* name = nullptr;
  function.description.set("name", DRIVER(cuFuncGetName, 12030)(&name, handle) == CUDA_SUCCESS ? name : "unknown");
  for (auto [key, attribute] : {std::pair{"registers", CU_FUNC_ATTRIBUTE_NUM_REGS},
                                {"shared_bytes", CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES},
                                {"local_bytes", CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES},
                                {"max_threads", CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK}}) {
    int value;
    function.description.set(key, DRIVER(cuFuncGetAttribute, 2020)(&value, attribute, handle) == CUDA_SUCCESS
                                      ? Json(value)
                                      : Json("unknown"));
  }
  function.parameters = read_parameter_layout(handle);
  return function;
}

Json make_triple(unsigned x, unsigned y, unsigned z) { return std::vector<unsigned>{x, y, z}; }

class NodeDescriber {
 public:
  explicit NodeDescriber(Batch& batch) : binding_(*batch.binding), foreign_words_(batch.foreign_words) {}
  std::vector<Json> functions;

  Json describe_node(CUgraphNode handle, int64_t call_index) {
    call_index_ = call_index;
    CUgraphNodeType type;
    check_driver_status(DRIVER(cuGraphNodeGetType, 10000)(handle, &type), "reading a node");
    static const std::vector<std::string> type_names{
        "kernel",       "memcpy",           "memset",         "host",      "graph",    "empty",        "wait_event",
        "event_record", "semaphore_signal", "semaphore_wait", "mem_alloc", "mem_free", "batch_mem_op", "conditional"};
    Json json = Json().set("type", size_t(type) < type_names.size() ? type_names[type] : "type" + std::to_string(type));
    if (type == CU_GRAPH_NODE_TYPE_KERNEL) return describe_kernel_node(handle, json);
    if (CUDA_MEMCPY3D copy;
        type == CU_GRAPH_NODE_TYPE_MEMCPY && DRIVER(cuGraphMemcpyNodeGetParams, 10000)(handle, &copy) == CUDA_SUCCESS) {
      auto describe_operand = [&](CUmemorytype kind, CUdeviceptr address) {
        return kind == CU_MEMORYTYPE_HOST ? "host" : describe_pointer(address, "external");
      };
      return json.set("bytes", copy.WidthInBytes * std::max<size_t>(copy.Height, 1) * std::max<size_t>(copy.Depth, 1))
          .set("args", std::vector{describe_operand(copy.dstMemoryType, copy.dstDevice + copy.dstXInBytes),
                                   describe_operand(copy.srcMemoryType, copy.srcDevice + copy.srcXInBytes)});
    }
    if (CUDA_MEMSET_NODE_PARAMS fill;
        type == CU_GRAPH_NODE_TYPE_MEMSET && DRIVER(cuGraphMemsetNodeGetParams, 10000)(handle, &fill) == CUDA_SUCCESS)
      return json.set("bytes", fill.width * fill.elementSize * std::max<size_t>(fill.height, 1))
          .set("args",
               std::vector{describe_pointer(fill.dst, "external"), "=0x" + format_hex(fill.value, fill.elementSize)});
    if (CUDA_MEM_ALLOC_NODE_PARAMS allocation;
        type == CU_GRAPH_NODE_TYPE_MEM_ALLOC &&
        DRIVER(cuGraphMemAllocNodeGetParams, 11040)(handle, &allocation) == CUDA_SUCCESS)
      json.set("bytes", graph_allocation_bytes_[allocation.dptr] = allocation.bytesize);
    if (CUdeviceptr address; type == CU_GRAPH_NODE_TYPE_MEM_FREE &&
                             DRIVER(cuGraphMemFreeNodeGetParams, 11040)(handle, &address) == CUDA_SUCCESS &&
                             graph_allocation_bytes_.count(address))
      json.set("bytes", graph_allocation_bytes_[address]);
    return json.set("args", "unknown");
  }

 private:
  const ArmBinding& binding_;
  std::set<uint64_t>& foreign_words_;
  int64_t call_index_ = 0;
  std::map<CUfunction, std::pair<size_t, FunctionInfo>> known_functions_;
  std::map<uint64_t, size_t> graph_allocation_bytes_;  // by address, of the mem_alloc nodes described so far

  bool is_graph_allocation(uint64_t address) const {
    for (auto [start, bytes] : graph_allocation_bytes_)
      if (address - start < bytes) return true;
    return false;
  }

  std::string describe_pointer(uint64_t address, const std::string& fallback) const {
    for (const Tensor& tensor : binding_.benchmark_case->tensors) {
      const TensorCopies& copies = tensor.copies;
      const uint64_t distance = address - uint64_t(copies.first);
      const uint64_t copy = copies.count > 1 ? distance / copies.stride : 0, offset = distance - copy * copies.stride;
      if (copy >= uint64_t(copies.count) || offset > uint64_t(copies.bytes)) continue;
      const int64_t copy_distance = (copy + copies.count - call_index_ % copies.count) % copies.count;
      return tensor.name + "+" + std::to_string(offset) + (copy_distance ? "~" + std::to_string(copy_distance) : "");
    }
    if (address >> 32 && !is_graph_allocation(address)) foreign_words_.insert(address);
    return fallback;
  }

  static bool may_be_address(uint64_t word) { return word >> 40 && !(word >> 57); }

  std::string describe_argument(const char* bytes, size_t size) const {
    uint64_t word = 0;
    if (size > 8) {
      std::string text = "{" + std::to_string(size);
      for (size_t offset = 0; offset + 8 <= size; offset += 8) {
        std::memcpy(&word, bytes + offset, 8);
        if (std::string pointer = describe_pointer(word, ""); !pointer.empty())
          text += "|" + std::to_string(offset) + ":" + pointer;
      }
      return text + "}";
    }
    std::memcpy(&word, bytes, size);
    if (std::string pointer = size == 8 ? describe_pointer(word, "") : ""; !pointer.empty()) return pointer;
    unsigned type;
    if (size == 8 && word >> 32 &&
        DRIVER(cuPointerGetAttribute, 4000)(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, word) == CUDA_SUCCESS)
      return "external";
    return may_be_address(word) && !binding_.has_plain_arguments ? "host" : "=0x" + format_hex(word, size);
  }

  Json describe_arguments(const CUDA_KERNEL_NODE_PARAMS& launch, const FunctionInfo& function) const {
    const auto parameters = locate_parameters(launch, function.parameters);
    if (!parameters) return "unknown";
    std::vector<std::string> arguments;
    for (std::string_view parameter : *parameters)
      arguments.push_back(describe_argument(parameter.data(), parameter.size()));
    return arguments;
  }

  Json describe_kernel_node(CUgraphNode handle, Json& json) {
    const CUDA_KERNEL_NODE_PARAMS launch = read_kernel_launch(handle);
    auto [entry, inserted] = known_functions_.try_emplace(launch.func);
    auto& [index, function] = entry->second;
    if (inserted) {
      index = functions.size();
      function = read_function_info(launch.func);
      functions.push_back(function.description);
    }
    json.set("function", index)
        .set("grid", make_triple(launch.gridDimX, launch.gridDimY, launch.gridDimZ))
        .set("block", make_triple(launch.blockDimX, launch.blockDimY, launch.blockDimZ))
        .set("shared_bytes", launch.sharedMemBytes);

    CUlaunchAttributeValue value;
    auto read_attribute = [&](CUlaunchAttributeID id) {
      value = {};
      return DRIVER(cuGraphKernelNodeGetAttribute, 11000)(handle, id, &value) == CUDA_SUCCESS;
    };
    auto& cluster = value.clusterDim;
    if (!read_attribute(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION))
      json.set("cluster", "unknown");
    else
      json.set("cluster", make_triple(std::max(cluster.x, 1u), std::max(cluster.y, 1u), std::max(cluster.z, 1u)));
    Json attributes;
    // Each of these is the union's first int.
    for (auto [key, id] : {std::pair{"cooperative", CU_LAUNCH_ATTRIBUTE_COOPERATIVE},
                           {"priority", CU_LAUNCH_ATTRIBUTE_PRIORITY},
                           {"cluster_scheduling_policy", CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE},
                           {"mem_sync_domain", CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN}}) {
      if (!read_attribute(id))
        attributes.set(key, "unknown");
      else if (value.cooperative)
        attributes.set(key, value.cooperative);
    }
    if (!read_attribute(CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW))
      attributes.set("access_policy_bytes", "unknown");
    else if (value.accessPolicyWindow.num_bytes)
      attributes.set("access_policy_bytes", value.accessPolicyWindow.num_bytes);
    seen_access_policy_window |= value.accessPolicyWindow.num_bytes > 0;
    return json.set("attributes", attributes).set("args", describe_arguments(launch, function));
  }
};

}  // namespace

bool has_seen_access_policy_window() { return seen_access_policy_window; }

// Calls with equal descriptions share one call graph. An edge belongs to the call that it points into, and its ends
// count from that call's first node, so one from an earlier call starts below zero.
Json describe_graph(Batch& batch) {
  std::vector<std::vector<std::pair<int64_t, bool>>> incoming_edges(batch.nodes.size());
  for (const Edge& edge : batch.edges) incoming_edges[edge.to].push_back({edge.from, edge.is_full});

  NodeDescriber describer(batch);
  std::unordered_map<std::string, size_t> indices_by_text;
  std::vector<Json> call_graphs;
  std::vector<size_t> call_graph_indices;
  for (int64_t call_index = 0; call_index < batch.call_count; call_index++) {
    const int64_t first = call_index ? batch.call_end_indices[call_index - 1] : 0;
    std::vector<Json> nodes, edges;
    for (int64_t index = first; index < int64_t(batch.call_end_indices[call_index]); index++) {
      nodes.push_back(describer.describe_node(batch.nodes[index], call_index));
      std::sort(incoming_edges[index].begin(), incoming_edges[index].end());
      for (auto [source, is_full] : incoming_edges[index])
        edges.push_back(
            Json().set("from", source - first).set("to", index - first).set("kind", is_full ? "full" : "programmatic"));
    }
    const Json call_graph = Json().set("nodes", nodes).set("edges", edges);
    auto [entry, inserted] = indices_by_text.try_emplace(call_graph.text, call_graphs.size());
    if (inserted) call_graphs.push_back(call_graph);
    call_graph_indices.push_back(entry->second);
  }
  return Json()
      .set("functions", describer.functions)
      .set("call_graphs", call_graphs)
      .set("call_graph_indices", call_graph_indices)
      .set("node_count", batch.nodes.size())
      .set("edge_count", batch.edges.size());
}

}  // namespace aba_harness
