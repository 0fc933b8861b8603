// Replaces each x[i] with its square root, by Newton's method.
extern "C" __global__ void square_root(long long n, int steps, float* x) {
  const long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const float square = x[i];
  float root = square;
  for (int step = 0; step < steps; ++step) root = 0.5f * (root + square / root);
  x[i] = root;
}
