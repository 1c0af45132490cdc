#include "relocation.h"

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "driver.h"
#include "graph_description.h"
#include "kernel_node.h"

namespace aba_harness {
namespace {

using Layout = std::vector<TensorCopies>;

// A pointer that the subject rounds up to an alignment moves within its tensor by less than this.
constexpr int64_t max_alignment_bytes = 4096;

struct NodeArguments {
  CUgraphNode handle;
  CUgraphNodeType type;
  // A kernel's parameters, each starting on a word, or the addresses of a memcpy or memset.
  std::vector<uint64_t> words;
  std::vector<size_t> parameter_word_offsets;
  // The index of each word that points into a tensor, and of that tensor.
  std::vector<std::pair<size_t, size_t>> pointers;
  CUDA_KERNEL_NODE_PARAMS launch;
  CUDA_MEMCPY3D copy;
  CUDA_MEMSET_NODE_PARAMS fill;
};

Layout get_layout(const Case& benchmark_case) {
  Layout layout;
  for (const Tensor& tensor : benchmark_case.tensors) layout.push_back(tensor.copies);
  return layout;
}

std::optional<size_t> find_tensor_at(const Layout& layout, uint64_t address) {
  for (size_t index = 0; index < layout.size(); index++) {
    const TensorCopies& copies = layout[index];
    if (address - uint64_t(copies.first) <= uint64_t((copies.count - 1) * copies.stride + copies.bytes)) return index;
  }
  return std::nullopt;
}

bool is_device_memory(CUdeviceptr address) {
  unsigned type = 0;
  return DRIVER(cuPointerGetAttribute, 4000)(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address) == CUDA_SUCCESS &&
         type == CU_MEMORYTYPE_DEVICE;
}

bool read_kernel_arguments(NodeArguments& node) {
  node.launch = read_kernel_launch(node.handle);
  const auto parameters = locate_parameters(node.launch, read_parameter_layout(node.launch.func));
  if (!parameters) return false;
  for (const std::string_view parameter : *parameters) {
    const size_t word_offset = node.words.size();
    node.parameter_word_offsets.push_back(word_offset);
    node.words.resize(word_offset + (parameter.size() + 7) / 8);
    std::memcpy(node.words.data() + word_offset, parameter.data(), parameter.size());
  }
  return true;
}

bool read_node_arguments(NodeArguments& node) {
  check_driver_status(DRIVER(cuGraphNodeGetType, 10000)(node.handle, &node.type), "reading a node");
  switch (node.type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
      return read_kernel_arguments(node);
    case CU_GRAPH_NODE_TYPE_MEMSET:
      if (DRIVER(cuGraphMemsetNodeGetParams, 10000)(node.handle, &node.fill) != CUDA_SUCCESS) return false;
      node.words = {node.fill.dst};
      return true;
    case CU_GRAPH_NODE_TYPE_MEMCPY:
      if (DRIVER(cuGraphMemcpyNodeGetParams, 10000)(node.handle, &node.copy) != CUDA_SUCCESS) return false;
      node.words = {node.copy.dstDevice, node.copy.srcDevice};
      // Host memory may hold a table of pointers.
      return node.copy.srcMemoryType != CU_MEMORYTYPE_HOST && is_device_memory(node.copy.srcDevice);
    default:
      return node.type == CU_GRAPH_NODE_TYPE_EMPTY;
  }
}

CUresult write_node_arguments(NodeArguments& node) {
  if (node.type == CU_GRAPH_NODE_TYPE_MEMSET) {
    node.fill.dst = node.words[0];
    return DRIVER(cuGraphMemsetNodeSetParams, 10000)(node.handle, &node.fill);
  }
  if (node.type == CU_GRAPH_NODE_TYPE_MEMCPY) {
    node.copy.dstDevice = node.words[0];
    node.copy.srcDevice = node.words[1];
    return DRIVER(cuGraphMemcpyNodeSetParams, 10000)(node.handle, &node.copy);
  }
  std::vector<void*> parameters;
  for (size_t word_offset : node.parameter_word_offsets) parameters.push_back(node.words.data() + word_offset);
  node.launch.kernelParams = parameters.data();
  node.launch.extra = nullptr;
  return DRIVER(cuGraphKernelNodeSetParams, 12000)(node.handle, &node.launch);
}

// The amounts by which an address, or the difference of two, changes between the layouts, in units of 1 to 256 bytes.
// Empty if two tensors moved alike, or one did not move.
std::set<uint32_t> list_address_changes(const Layout& earlier, const Layout& later) {
  std::set<int64_t> shifts{0};
  for (size_t index = 0; index < later.size(); index++)
    if (!shifts.insert(later[index].first - earlier[index].first).second) return {};
  std::set<uint32_t> changes;
  for (int64_t a : shifts)
    for (int64_t b : shifts)
      for (int unit_bits = 0; a != b && unit_bits <= 8; unit_bits++) changes.insert((a - b) >> unit_bits);
  changes.erase(0);
  return changes;
}

}  // namespace

struct GraphArguments {
  Layout layout;
  std::vector<NodeArguments> nodes;
};

// How far a word moved within the tensor that it points into in the later capture. 0 for a pointer that moved with it.
static std::optional<int64_t> compute_offset_change(const GraphArguments& earlier, const GraphArguments& later,
                                                    uint64_t before, uint64_t after) {
  const auto tensor = find_tensor_at(later.layout, after);
  if (!tensor) return std::nullopt;
  return int64_t(after - before) - (later.layout[*tensor].first - earlier.layout[*tensor].first);
}

std::shared_ptr<GraphArguments> read_graph_arguments(const Batch& batch, int64_t call_count) {
  if (has_seen_access_policy_window()) return nullptr;
  auto arguments = std::make_shared<GraphArguments>(GraphArguments{get_layout(*batch.binding->benchmark_case)});
  for (size_t index = 0; index < batch.call_end_indices[call_count - 1]; index++) {
    NodeArguments& node = arguments->nodes.emplace_back(NodeArguments{batch.nodes[index]});
    if (!read_node_arguments(node)) return nullptr;
    for (size_t word_index = 0; word_index < node.words.size(); word_index++)
      if (const auto tensor_index = find_tensor_at(arguments->layout, node.words[word_index]))
        node.pointers.push_back({word_index, *tensor_index});
  }
  return arguments;
}

// Other words may differ in any other way: they are counters, temporaries and uninitialised padding.
bool depends_only_on_pointers(const GraphArguments& earlier, const GraphArguments& later) {
  const std::set<uint32_t> address_changes = list_address_changes(earlier.layout, later.layout);
  if (address_changes.empty() || earlier.nodes.size() != later.nodes.size()) return false;
  for (size_t index = 0; index < later.nodes.size(); index++) {
    const std::vector<uint64_t>&before = earlier.nodes[index].words, &after = later.nodes[index].words;
    if (before.size() != after.size() || earlier.nodes[index].launch.func != later.nodes[index].launch.func)
      return false;
    for (size_t i = 0; i < after.size(); i++) {
      const auto offset_change = compute_offset_change(earlier, later, before[i], after[i]);
      if (offset_change == 0) continue;
      if (offset_change && std::abs(*offset_change) < max_alignment_bytes) return false;
      for (int shift : {0, 32})
        if (address_changes.count(uint32_t(after[i] >> shift) - uint32_t(before[i] >> shift))) return false;
    }
  }
  return true;
}

void remove_false_pointers(GraphArguments& arguments, const GraphArguments& earlier, const GraphArguments& later) {
  std::set<std::pair<CUfunction, size_t>> pointer_words;
  for (size_t index = 0; index < later.nodes.size(); index++) {
    const NodeArguments &before = earlier.nodes[index], &after = later.nodes[index];
    for (size_t i = 0; i < after.words.size(); i++)
      if (compute_offset_change(earlier, later, before.words[i], after.words[i]) == 0)
        pointer_words.insert({after.launch.func, i});
  }
  for (NodeArguments& node : arguments.nodes) {
    if (node.type != CU_GRAPH_NODE_TYPE_KERNEL) continue;
    auto is_false = [&](auto& pointer) { return !pointer_words.count({node.launch.func, pointer.first}); };
    node.pointers.erase(std::remove_if(node.pointers.begin(), node.pointers.end(), is_false), node.pointers.end());
  }
}

bool relocate_graph(GraphArguments& arguments, const Case& benchmark_case) {
  const Layout layout = get_layout(benchmark_case);
  auto has_same_copies = [](auto& a, auto& b) { return a.count == b.count && a.stride == b.stride; };
  auto has_same_address = [](auto& a, auto& b) { return a.first == b.first; };
  if (!std::equal(layout.begin(), layout.end(), arguments.layout.begin(), has_same_copies)) return false;
  if (std::equal(layout.begin(), layout.end(), arguments.layout.begin(), has_same_address)) return true;
  for (NodeArguments& node : arguments.nodes) {
    for (auto [word_index, tensor_index] : node.pointers)
      node.words[word_index] += layout[tensor_index].first - arguments.layout[tensor_index].first;
    if (!node.pointers.empty() && write_node_arguments(node) != CUDA_SUCCESS) return false;
  }
  arguments.layout = layout;
  return true;
}

}  // namespace aba_harness
