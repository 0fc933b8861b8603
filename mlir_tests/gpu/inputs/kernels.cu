extern "C" __global__ void count(int* x) {
  const int block = blockIdx.y * gridDim.x + blockIdx.x;
  const int i = (block * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  x[i] = i;
}

extern "C" __global__ void spin(long long cycles, int* x) {
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
  x[0] = 1;
}

extern "C" __global__ void crash(int* x) { __trap(); }
