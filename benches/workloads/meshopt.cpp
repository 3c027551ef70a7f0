// Reorders, simplifies, clusters and encodes a rippled grid of 180,000 triangles.
#include "meshoptimizer.h"

#include <cmath>
#include <cstdio>
#include <vector>

template <class T> static void report(const char *what, const std::vector<T> &items) {
  unsigned sum = 0;
  for (T item : items) sum = sum * 33 + item;
  std::printf("%s: %zu, checksum %08x\n", what, items.size(), sum);
}

int main() {
  const unsigned side = 301, count = side * side, stride = 3 * sizeof(float);
  std::vector<float> points;
  std::vector<unsigned> corners;
  for (unsigned at = 0; at < count; at++) {
    float x = at % side, y = at / side;
    points.insert(points.end(), {x, y, 9 * std::sin(x / 17) * std::cos(y / 23)});
    if (x + 1 < side && y + 1 < side) corners.insert(corners.end(), {at, at + 1, at + side, at + 1, at + side + 1, at + side});
  }
  meshopt_optimizeVertexCache(corners.data(), corners.data(), corners.size(), count);
  meshopt_optimizeOverdraw(corners.data(), corners.data(), corners.size(), points.data(), count, stride, 1.05f);
  report("ordered", corners);

  std::vector<unsigned> simple(corners.size());
  simple.resize(meshopt_simplify(simple.data(), corners.data(), corners.size(), points.data(), count, stride, 9000, 0.05f));
  report("simplified", simple);

  std::vector<meshopt_Meshlet> clusters(meshopt_buildMeshletsBound(corners.size(), 64, 124));
  std::vector<unsigned> members(corners.size());
  std::vector<unsigned char> triangles(corners.size() + 4 * clusters.size());
  meshopt_buildMeshlets(clusters.data(), members.data(), triangles.data(), corners.data(), corners.size(), points.data(), count, stride, 64, 124, 0.5f);
  report("clustered", members);

  std::vector<unsigned char> packed(meshopt_encodeVertexBufferBound(count, stride));
  packed.resize(meshopt_encodeVertexBuffer(packed.data(), packed.size(), points.data(), count, stride));
  std::vector<float> back(points.size());
  for (int round = 0; round < 50; round++)
    if (meshopt_decodeVertexBuffer(back.data(), count, stride, packed.data(), packed.size()) || back != points) return 1;
  report("encoded", packed);
}
