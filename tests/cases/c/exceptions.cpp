// Exceptions pass through our frames and gcc's, run destructors in order, and leave registers as they were.
#include <alloca.h>
#include <stdexcept>
#include <stdio.h>
#define CHECK(c) if (!(c)) return fprintf(stderr, "line %d\n", __LINE__), 1
#define APART __attribute__((noinline))

void through_peer(void (*)(int), int);
void thrown_by_peer(int);
unsigned long trail;
struct Step {
  int digit;
  ~Step() { trail = trail * 10 + digit; }
};
struct Base { virtual ~Base() {} int code = 0; };
struct Derived : Base {};

APART void raise(int kind) {
  Step step{1};
  if (kind == 0) throw 7;
  if (kind == 1) throw Derived();
  if (kind == 2) throw std::runtime_error("text");
  if (kind == 3) throw 1.5;
}

APART int sort_out(int kind) {
  try {
    Step step{2};
    through_peer(raise, kind);
  } catch (int number) {
    return number;
  } catch (Base &) {
    return 10;
  } catch (const std::exception &fault) {
    return fault.what()[0];
  } catch (...) {
    return -1;
  }
  return 0;
}

APART int rethrow(int kind) {
  try {
    try { thrown_by_peer(kind); } catch (int) { Step step{4}; throw; }
  } catch (int number) {
    return number;
  }
  return -1;
}

// More values than there are preserved registers stay live into the handler, and change in the loop.
APART double under_pressure(volatile long *in, volatile double *real, int size) {
  long a = in[0], b = in[1], c = in[2], d = in[3], e = in[4], f = in[5], g = in[6], h = in[7];
  long i = in[0] * 3, j = in[1] * 5, k = in[2] * 7, l = in[3] * 9, m = in[4] * 11, n = in[5] * 13;
  double x = real[0], y = real[1];
  volatile char *room = (char *)alloca(size);
  room[size - 1] = 3;
  for (int kind = 0; kind < 6; kind++) {
    try {
      a += b;
      raise(kind);
      c += d;
      raise(5 - kind);
    } catch (int) {
      e += a + i + j + k;
      x *= y;
    } catch (...) {
      f += c + l + m + n;
    }
  }
  return a + b + c + d + e + f + g + h + i + j + k + l + m + n + x + y + room[size - 1];
}

struct Large { long words[9]; };
APART void takes_stack_arguments(Large large, long, long, long, long, long, long, long, long, long last) { throw int(large.words[8] + last); }

int main() {
  CHECK(sort_out(0) == 7 && trail == 132);
  CHECK(sort_out(1) == 10 && sort_out(2) == 't' && sort_out(3) == -1 && sort_out(4) == 0);
  trail = 0;
  CHECK(rethrow(9) == 9 && trail == 4);
  volatile long in[8] = {1, 2, 3, 4, 5, 6, 7, 8};
  volatile double real[2] = {1.5, 2};
  trail = 0;
  CHECK(under_pressure(in, real, 100) == 1046);
  try {
    takes_stack_arguments(Large{{0, 0, 0, 0, 0, 0, 0, 0, in[2]}}, 1, 2, 3, 4, 5, 6, 7, 8, in[3]);
  } catch (int sum) {
    return sum - 7;
  }
  return 1;
}
