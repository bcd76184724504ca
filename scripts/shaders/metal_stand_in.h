// Declares as much of Metal's library as the shaders use, so that a C++ compiler can check the
// types of their MSL. A shader that calls another of Metal's functions needs it added here.
#include <type_traits>
#define device
#define threadgroup
#define thread
#define constant const
#define kernel
template <class T, class U> requires(sizeof(T) == sizeof(U)) T as_type(U);
namespace metal {
using uint = unsigned;
template <class T, int N> struct vec;
template <class T> constexpr int lanes = 1;
template <class T, int N> constexpr int lanes<vec<T, N>> = N;
template <class T, int N> struct vec {
    T x, y, z, w;
    vec() = default;
    template <class S> requires std::is_arithmetic_v<S> vec(S);
    template <class S> explicit vec(vec<S, N>);
    template <class... S> requires(sizeof...(S) > 1 && (lanes<S> + ...) == N) vec(S...);
    T &operator[](uint) const;
    template <int M> vec<T, M> swizzled() const;
    vec operator-() const, operator~() const, operator!() const;
    friend vec operator+(vec, vec), operator-(vec, vec), operator*(vec, vec), operator/(vec, vec), operator%(vec, vec);
    friend vec operator&(vec, vec), operator|(vec, vec), operator^(vec, vec);
    friend vec operator<<(vec, vec<uint, N>), operator>>(vec, vec<uint, N>), operator-=(vec &, vec);
    friend vec<bool, N> operator==(vec, vec), operator!=(vec, vec), operator<(vec, vec), operator<=(vec, vec), operator>(vec, vec), operator>=(vec, vec);
};
#define VECTORS(T) using T##2 = vec<T, 2>; using T##3 = vec<T, 3>; using T##4 = vec<T, 4>;
VECTORS(bool) VECTORS(int) VECTORS(uint) VECTORS(float)
using packed_float3 = float3;
struct atomic_uint {};
enum { memory_order_relaxed };
enum class mem_flags { mem_threadgroup };
void threadgroup_barrier(mem_flags), atomic_store_explicit(atomic_uint *, uint, int);
uint atomic_load_explicit(const atomic_uint *, int), atomic_fetch_add_explicit(atomic_uint *, uint, int), atomic_fetch_max_explicit(atomic_uint *, uint, int);
uint extract_bits(uint, uint, uint);
float2 unpack_unorm2x16_to_float(uint);
float4 unpack_unorm4x8_to_float(uint);
template <class T> using same = std::type_identity_t<T>;
#define UNARY(name) template <class T> T name(T);
UNARY(abs) UNARY(ceil) UNARY(floor) UNARY(rint) UNARY(saturate) UNARY(sin) UNARY(cos) UNARY(exp) UNARY(log) UNARY(sqrt)
UNARY(fract) UNARY(sign)
template <class T> T pow(T, same<T>);
template <class T, class U> requires(std::is_same_v<T, U> || lanes<U> == 1) T mix(T, same<T>, U);
template <class T, class U> requires(std::is_same_v<T, U> || lanes<T> > 1 || std::is_integral_v<T> == std::is_integral_v<U>) T min(T, U);
template <class T> T max(T, same<T>);
template <class T> T clamp(T, same<T>, same<T>);
template <class T, class C> T select(T, same<T>, C);
template <int N> float dot(vec<float, N>, vec<float, N>);
template <int N> bool all(vec<bool, N>);
template <int N> bool any(vec<bool, N>);
}
using metal::uint2;
struct half2 { explicit half2(metal::float2); unsigned bits; };
