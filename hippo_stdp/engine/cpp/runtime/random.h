// Counter-based random numbers: the C++ side of streams.py, which it must match bit for bit.
#pragma once
#include <cmath>
#include <cstdint>

namespace hs {

inline uint64_t mix(uint64_t value) {
    value = (value ^ (value >> 30)) * 0xBF58476D1CE4E5B9ull;
    value = (value ^ (value >> 27)) * 0x94D049BB133111EBull;
    return value ^ (value >> 31);
}

inline uint64_t bits(uint64_t key, uint64_t step, uint64_t index) {
    const uint64_t golden = 0x9E3779B97F4A7C15ull;
    return mix(mix(key + step * golden) + index * golden);
}

}  // namespace hs

inline double hs_uniform(int64_t key, int64_t step, int64_t index) {
    return (static_cast<int32_t>(hs::bits(key, step, index) >> 33) + 0.5) * 0x1p-31;
}

inline double hs_normal(int64_t key, int64_t step, int64_t index) {
    return std::sqrt(-2 * std::log(hs_uniform(key, step, index))) *
           std::cos(2 * M_PI * hs_uniform(key + (int64_t(1) << 53), step, index));
}

inline double hs_poisson_count(double draw, double mean) {
    double term = std::exp(-mean), total = term, count = 0;
    while (draw > total) {
        count += 1;
        term = term * (mean / count);
        total = total + term;
    }
    return count;
}
