// A program can be inspected without its kernels, and its names stay text in every form.
// RUN: weft inspect %s | FileCheck %s
// CHECK: a."b\N&lt;?{{.*}}: 1 use, not registered

// RUN: weft inspect %s --json | python -c 'import json, sys; \
// RUN:   (kernel,) = json.load(sys.stdin)["kernels"]; \
// RUN:   assert kernel["name"] == "a.\"b\\N&lt;\x1b\ufffd" and not kernel["registered"], kernel'

// RUN: weft inspect %s --dot | FileCheck %s --check-prefix=DOT
// DOT: label="a.\"b\\N&amp;lt;?�\n
func.func @main() {
  "a.\22b\\N&lt;\1B\FF"() : () -> ()
  tfrt.return
}
