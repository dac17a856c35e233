// Support code of every generated kernel: Go's types, with Go's semantics, and the warp primitives.
// On the host, emulator/fibers.h precedes it and defines the CUDA built-ins that it uses.

#ifdef __CUDACC__
#ifdef SIMT_RESIDENT_TASKS
#define SIMT_LAUNCH_BOUNDS __launch_bounds__(32, SIMT_RESIDENT_TASKS)
#else
#define SIMT_LAUNCH_BOUNDS __launch_bounds__(32)
#endif
#define SIMT_FUNCTION __device__ __forceinline__
#define SIMT_SHARED __shared__
#define SIMT_CHECK_BOUNDS(condition)
#define SIMT_KERNEL(name, Params)                                                       \
  extern "C" __global__ void SIMT_LAUNCH_BOUNDS name##_entry(kernel::Params params) {    \
    extern __shared__ __align__(16) char shared_bytes[];                                \
    simt::SharedMemory shared{shared_bytes};                                            \
    kernel::name(int(blockIdx.x), params, shared);                                      \
  }
#endif

namespace kernel {

// An Integer has no implicit promotion, wraps on overflow, and can be shifted by any count.
// Arithmetic is done in Unsigned, which is at least as wide as int.
template <class T, class Unsigned>
struct Integer {
  static constexpr unsigned bit_count = 8 * sizeof(T);
  static constexpr bool is_signed = T(-1) < T(1);
  T value;

  Integer() = default;
  SIMT_FUNCTION Integer(T initial) : value(initial) {}
  template <class... Other>
  SIMT_FUNCTION explicit Integer(Integer<Other...> other) : value(T(other.value)) {}
  SIMT_FUNCTION explicit operator float() const { return float(value); }
  SIMT_FUNCTION explicit operator double() const { return double(value); }

#define SIMT_WRAPPING(op) \
  SIMT_FUNCTION friend Integer operator op(Integer a, Integer b) { return T(Unsigned(a.value) op Unsigned(b.value)); }
  SIMT_WRAPPING(+) SIMT_WRAPPING(-) SIMT_WRAPPING(*) SIMT_WRAPPING(&) SIMT_WRAPPING(|) SIMT_WRAPPING(^)
#define SIMT_COMPARISON(op) \
  SIMT_FUNCTION friend bool operator op(Integer a, Integer b) { return a.value op b.value; }
  SIMT_COMPARISON(==) SIMT_COMPARISON(!=) SIMT_COMPARISON(<) SIMT_COMPARISON(<=) SIMT_COMPARISON(>) SIMT_COMPARISON(>=)

  SIMT_FUNCTION Integer operator-() const { return T(Unsigned(0) - Unsigned(value)); }
  SIMT_FUNCTION Integer operator~() const { return T(~value); }
  // The minimum value divided by -1 overflows.
  SIMT_FUNCTION friend Integer operator/(Integer a, Integer b) {
    return is_signed && b.value == T(-1) ? -a : Integer(T(a.value / b.value));
  }
  SIMT_FUNCTION friend Integer operator%(Integer a, Integer b) {
    return is_signed && b.value == T(-1) ? T(0) : T(a.value % b.value);
  }
  template <class C, class U>
  SIMT_FUNCTION Integer operator<<(Integer<C, U> count) const {
    return U(count.value) < bit_count ? T(Unsigned(value) << count.value) : T(0);
  }
  template <class C, class U>
  SIMT_FUNCTION Integer operator>>(Integer<C, U> count) const {
    return U(count.value) < bit_count ? T(value >> count.value) : T(is_signed ? value >> (bit_count - 1) : 0);
  }
};

using int8 = Integer<signed char, unsigned>;
using int16 = Integer<short, unsigned>;
using int32 = Integer<int, unsigned>;
using int64 = Integer<long long, unsigned long long>;
using uint8 = Integer<unsigned char, unsigned>;
using uint16 = Integer<unsigned short, unsigned>;
using uint32 = Integer<unsigned, unsigned>;
using uint64 = Integer<unsigned long long, unsigned long long>;
using float32 = float;
using float64 = double;

// As in Go, a NaN propagates and -0 is less than +0.
#define SIMT_MIN_MAX(Float)                                                                                       \
  SIMT_FUNCTION Float min(Float a, Float b) { return (a < b) | (a != a) | ((a == b) & bool(signbit(a))) ? a : b; } \
  SIMT_FUNCTION Float max(Float a, Float b) { return (a > b) | (a != a) | ((a == b) & bool(signbit(b))) ? a : b; }
SIMT_MIN_MAX(float32) SIMT_MIN_MAX(float64)
template <class... T>
SIMT_FUNCTION Integer<T...> min(Integer<T...> a, Integer<T...> b) { return a.value < b.value ? a.value : b.value; }
template <class... T>
SIMT_FUNCTION Integer<T...> max(Integer<T...> a, Integer<T...> b) { return a.value > b.value ? a.value : b.value; }

// An Index is any integer, widened.
struct Index {
  long long value;
  SIMT_FUNCTION Index(long long index) : value(index) {}
  template <class... T>
  SIMT_FUNCTION Index(Integer<T...> index) : value(index.value) {}
};

template <class T, int length>
struct Array {
  T items[length];
  SIMT_FUNCTION T& operator[](Index i) {
    SIMT_CHECK_BOUNDS(0 <= i.value && i.value < length);
    return items[i.value];
  }
};

// A Slice has the layout of Go's slice header, so that the host passes its parameters by copying them.
template <class T>
struct Slice {
  T* data;
  long long length, capacity;
  SIMT_FUNCTION T& operator[](Index i) const {
    SIMT_CHECK_BOUNDS(0 <= i.value && i.value < length);
    return data[i.value];
  }
  SIMT_FUNCTION Slice slice(Index low, Index high) const {
    SIMT_CHECK_BOUNDS(0 <= low.value && low.value <= high.value && high.value <= capacity);
    return {data + low.value, high.value - low.value, capacity - low.value};
  }
  SIMT_FUNCTION Slice slice(Index low) const { return slice(low, length); }
};

template <class T>
SIMT_FUNCTION int64 len(Slice<T> slice) { return slice.length; }

}  // namespace kernel

namespace simt {
using namespace kernel;

constexpr unsigned all_lanes = ~0u;

SIMT_FUNCTION int32 lane() { return int(threadIdx.x); }
SIMT_FUNCTION uint32 lane_bit() { return 1u << threadIdx.x; }
SIMT_FUNCTION void barrier() { __syncwarp(); }

// Outside a lane loop every lane stores the same value. The barrier lets slower lanes finish reading the old one.
template <class T, class Value>
SIMT_FUNCTION void store(T& target, Value value) {
  __syncwarp();
  target = value;
}

template <class T>
SIMT_FUNCTION T shuffle(T x, int mask) { return __shfl_xor_sync(all_lanes, x, mask); }
template <class T, class U>
SIMT_FUNCTION Integer<T, U> shuffle(Integer<T, U> x, int mask) { return T(shuffle(U(x.value), mask)); }

// A butterfly gives every lane the same bits, since each operation is commutative.
#define SIMT_REDUCTION(name, combined)               \
  template <class T>                                 \
  SIMT_FUNCTION T name(T a) {                        \
    for (int mask = 16; mask > 0; mask /= 2) {       \
      const T b = shuffle(a, mask);                  \
      a = combined;                                  \
    }                                                \
    return a;                                        \
  }
SIMT_REDUCTION(reduce_min, kernel::min(a, b))
SIMT_REDUCTION(reduce_max, kernel::max(a, b))
SIMT_REDUCTION(reduce_sum, a + b)

#if __CUDA_ARCH__ >= 800 || !defined(__CUDACC__)
#define SIMT_NATIVE_REDUCTIONS(T)                                                     \
  SIMT_FUNCTION T reduce_min(T x) { return __reduce_min_sync(all_lanes, x.value); } \
  SIMT_FUNCTION T reduce_max(T x) { return __reduce_max_sync(all_lanes, x.value); } \
  SIMT_FUNCTION T reduce_sum(T x) { return __reduce_add_sync(all_lanes, x.value); }
SIMT_NATIVE_REDUCTIONS(int32) SIMT_NATIVE_REDUCTIONS(uint32)
#endif

struct KeyIndex {
  int64 r0;
  int32 r1;
};

SIMT_FUNCTION KeyIndex ArgMin(int64 key, int32 index, int64 other_key, int32 other_index) {
  const bool is_less = (other_key < key) | ((other_key == key) & (other_index < index));
  return {is_less ? other_key : key, is_less ? other_index : index};
}

// Three 32-bit reductions take fewer instructions than shuffling 96 bits.
SIMT_FUNCTION void reduce_argmin(int64& key, int32& index) {
  const int32 high(key >> int32(32)), least_high = reduce_min(high);
  const uint32 least_low = reduce_min(high == least_high ? uint32(key) : uint32(~0u));
  const int64 least = int64(least_high) << int32(32) | int64(least_low);
  index = reduce_min(key == least ? index : int32(0x7fffffff));
  key = least;
}

struct SharedMemory {
  char* next;
};

template <class T>
SIMT_FUNCTION Slice<T> Allocate(SharedMemory& shared, int32 length) {
  const Slice<T> allocated{reinterpret_cast<T*>(shared.next), length.value, length.value};
  shared.next += (length.value * unsigned(sizeof(T)) + 15) & ~15u;
  SIMT_CHECK_BOUNDS(shared.next <= shared_end);
  return allocated;
}

SIMT_FUNCTION float32 Exp(float32 x) { return expf(x); }
SIMT_FUNCTION float32 Log(float32 x) { return logf(x); }
SIMT_FUNCTION float32 Tanh(float32 x) { return tanhf(x); }
SIMT_FUNCTION int64 Sqrt(int64 x) { return (long long)(__dsqrt_rn(double(x))); }
SIMT_FUNCTION int64 OnesCount32(uint32 x) { return __popc(x.value); }
SIMT_FUNCTION int64 LeadingZeros32(uint32 x) { return __clz(x.value); }
SIMT_FUNCTION int32 First(uint32 mask) { return __ffs(mask.value) - 1; }
SIMT_FUNCTION bool IsCancelled(Slice<int32>) { return false; }

#ifdef SIMT_CONSTANT
SIMT_FUNCTION uint32 Specialize(uint32) { return SIMT_CONSTANT; }
#define SIMT_FEATURE(bits, test) ((SIMT_CONSTANT & (bits)) != 0)
#else
#define SIMT_FEATURE(bits, test) (test)
SIMT_FUNCTION uint32 Specialize(uint32 value) { return value; }
#endif

}  // namespace simt

