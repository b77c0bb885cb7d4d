// clang -cl-std=CL1.2 -target spir64 -O0 -emit-llvm -c fall.cl && llvm-spirv fall.bc -o fall.spv
typedef struct {
  char kind; // three bytes of padding follow
  float mass;
  float height;
} Body;

kernel void fall(global float *energies, global const Body *bodies) {
  size_t index = get_global_id(0);
  Body body = bodies[index];
  energies[index] = body.mass * body.height * 9.81f;
}
