// Modelled on llvm/llvm-project#91054: a loop that only the late unroller unrolls.
// -O3 leaves the four copies of its body scalar, because slp-vectorizer has already run.
void scale_all(float *restrict out, const float *restrict in, float factor) {
#pragma clang loop vectorize(disable) interleave(disable) unroll_count(4)
  for (long i = 0; i < 1024; i++)
    out[i] = in[i] * factor;
}
