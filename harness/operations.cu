#include "elements.cuh"

namespace aba_harness {

__global__ void fill_kernel(TensorCopies copies, const char* source, uint8_t byte) {
  unsigned word = byte * 0x01010101u;
  FOR_EACH_COPY(base, copies) {
    FOR_EACH_INDEX(i, copies.bytes / 16)
    reinterpret_cast<uint4*>(base)[i] =
        source ? reinterpret_cast<const uint4*>(source)[i] : uint4{word, word, word, word};
    FOR_EACH_INDEX(i, copies.bytes % 16) base[copies.bytes - 1 - i] = source ? source[copies.bytes - 1 - i] : byte;
  }
}

__global__ void poison_kernel(TensorView view) {
  FOR_EACH_INDEX(i, view.count_elements())
  memset(view.data + get_element_offset(view, i) * view.element_bytes, get_poison_byte(view.dtype), view.element_bytes);
}

__global__ void guard_kernel(TensorCopies copies, char guard_value, int guard_bytes, Counter* change_count) {
  FOR_EACH_COPY(base, copies) FOR_EACH_INDEX(i, 2 * guard_bytes) {
    char& byte = i < guard_bytes ? base[-1 - i] : base[copies.bytes + i - guard_bytes];
    if (!change_count)
      byte = guard_value;
    else if (byte != guard_value)
      atomicAdd(change_count, 1);
  }
}

__device__ uint64_t hash_word(uint64_t value, uint64_t position) {
  value = (value ^ value >> 32) + (position + 1) * 0x9e3779b97f4a7c15;
  value = (value ^ value >> 29) * 0xbf58476d1ce4e5b9;
  return (value ^ value >> 32) * 0x94d049bb133111eb;
}

__global__ void checksum_kernel(TensorCopies copies, Counter* sums) {
  FOR_EACH_COPY(base, copies) {
    uint64_t sum = 0;
    FOR_EACH_INDEX(i, copies.bytes / 8) sum += hash_word(load_bits(base, i, 8), i);
    FOR_EACH_INDEX(i, copies.bytes % 8) sum += hash_word(load_bits(base, copies.bytes - 1 - i, 1), copies.bytes + i);
    add_warp_total(sums + (copy > 0), sum);
  }
}

__global__ void contiguous_kernel(TensorView view, char* destination) {
  const int size = view.element_bytes;
  FOR_EACH_INDEX(i, view.count_elements())
  memcpy(destination + i * size, view.data + get_element_offset(view, i) * size, size);
}

__global__ void write_values_kernel(HostValues values, char* destination) {
  FOR_EACH_INDEX(i, values.byte_count) destination[i] = values.bytes[i];
}

__global__ void evict_kernel(const char* buffer, int64_t bytes) {
  unsigned bits = 0;
  FOR_EACH_INDEX(i, bytes / 16) {
    uint4 words = reinterpret_cast<const uint4*>(buffer)[i];
    bits |= words.x | words.y | words.z | words.w;
  }
  if (bits) __nanosleep(1);  // never, as the buffer is zero, but the compiler has to keep the loads
}

__device__ int64_t read_global_timer_ns() {
  int64_t time_ns;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time_ns));
  return time_ns;
}

__global__ void delay_kernel(int64_t duration_ns) {
  for (int64_t start_ns = read_global_timer_ns(); read_global_timer_ns() - start_ns < duration_ns;) continue;
}

// Each SM has its own cycle counter, so both markers of a sample must read the same one.
__global__ void marker_kernel(ClockMarker* marker) {
  unsigned sm_index;
  asm volatile("mov.u32 %0, %%smid;" : "=r"(sm_index));
  if (sm_index != 0) return;
  const longlong2 reading{read_global_timer_ns(), clock64()};
  *reinterpret_cast<longlong2*>(marker) = reading;  // one store, as several blocks may run on the SM
}

__global__ void spin_kernel(int64_t cycles) {
  for (int64_t start = clock64(); clock64() - start < cycles;) continue;
}

void fill_copies(const TensorCopies& copies, const char* source, uint8_t byte) {
  launch_kernel(fill_kernel, copies.bytes / 16, copies.count, copies, source, byte);
}

void poison_view(const TensorView& view) { launch_kernel(poison_kernel, view.count_elements(), 1, view); }

void write_guards(const TensorCopies& copies, int tensor_index, int guard_bytes) {
  count_guard_changes(copies, tensor_index, guard_bytes, nullptr);
}

void count_guard_changes(const TensorCopies& copies, int tensor_index, int guard_bytes, Counter* change_count) {
  launch_kernel(guard_kernel, 2 * guard_bytes, copies.count, copies, char(0x41 + tensor_index % 48), guard_bytes,
                change_count);
}

void add_checksums(const TensorCopies& copies, Counter* sums) {
  launch_kernel(checksum_kernel, copies.bytes / 32, copies.count, copies, sums);
}

void copy_contiguous(const TensorView& view, char* destination) {
  launch_kernel(contiguous_kernel, view.count_elements(), 1, view, destination);
}

void write_values(const HostValues& values, char* destination) {
  launch_kernel(write_values_kernel, values.byte_count, 1, values, destination);
}

void evict_l2(const char* buffer, int64_t bytes) { launch_kernel(evict_kernel, bytes / 16, 1, buffer, bytes); }

void enqueue_delay(int64_t duration_ns) { delay_kernel<<<1, 1, 0, get_stream()>>>(duration_ns); }
void enqueue_marker(ClockMarker* marker) {
  static const int sm_count = get_device_attribute(cudaDevAttrMultiProcessorCount);
  marker_kernel<<<sm_count, 1, 0, get_stream()>>>(marker);
}
void enqueue_spin(int64_t cycles) { launch_kernel(spin_kernel, 1, 1, cycles); }

}  // namespace aba_harness
