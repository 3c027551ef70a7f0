// The three programs as clang builds them. main.rs builds the same through seldag.
#include <stdint.h>

// A sum over a static loop.
int64_t reduction(int64_t n) {
  int64_t sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int64_t i = 0; i < n; i++) {
    uint64_t x = i * 0x9e3779b97f4a7c15u;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9u;
    x = (x ^ x >> 27) * 0x94d049bb133111ebu;
    sum += x >> 40;
  }
  return sum;
}

// The lengths of Collatz sequences, which differ widely.
int64_t dynamic(int64_t n) {
  int64_t steps = 0;
#pragma omp parallel for schedule(dynamic, 16) reduction(+ : steps)
  for (int64_t i = 1; i < n; i++)
    for (uint64_t x = i; x != 1; steps++) x = x & 1 ? 3 * x + 1 : x >> 1;
  return steps;
}

static int64_t fibonacci(int64_t n) {
  if (n < 2) return n;
  int64_t a, b;
#pragma omp task shared(a)
  a = fibonacci(n - 1);
#pragma omp task shared(b)
  b = fibonacci(n - 2);
#pragma omp taskwait
  return a + b;
}

int64_t tasks(int64_t n) {
  int64_t result;
#pragma omp parallel
#pragma omp single
  result = fibonacci(n);
  return result;
}
