// Runs the kernel that the first argument names on the second, and prints its result.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int64_t reduction(int64_t), dynamic(int64_t), tasks(int64_t);

int main(int count, char **words) {
  if (count != 3) return 2;
  int64_t (*kernel)(int64_t) = *words[1] == 'r' ? reduction : *words[1] == 'd' ? dynamic : tasks;
  printf("%ld\n", kernel(atol(words[2])));
}
