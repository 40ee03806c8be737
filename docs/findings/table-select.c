extern const unsigned char bucket[384];
int bucket_of(unsigned n) { return n < 128 ? bucket[n] : bucket[128 + (n >> 6)]; }
