extern unsigned long trail;
struct Mark {
  ~Mark() { trail = trail * 10 + 3; }
};
void through_peer(void (*callback)(int), int kind) {
  Mark mark;
  callback(kind);
}
void thrown_by_peer(int number) { throw number; }
