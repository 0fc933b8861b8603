// Each is launched as one block, with a thread for each element.
extern "C" __global__ void add(int amount, unsigned* x) { x[threadIdx.x] += amount; }

extern "C" __global__ void add_into(int amount, const unsigned* x, unsigned* sum) {
  sum[threadIdx.x] = x[threadIdx.x] + amount;
}
