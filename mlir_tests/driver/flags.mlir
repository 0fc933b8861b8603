// DEFINE: %{ran} = | sed -n "s/^--- Running '\(.*\)':/\1/p" | xargs | grep -x
// RUN: bef_executor %s %{ran} 'a b setup'
// RUN: bef_executor -functions=b,a %s %{ran} 'b a'
// RUN: bef_executor --functions b %s -functions a,b %{ran} 'b a b'
// RUN: bef_executor %s --test_init_function=setup %{ran} 'setup a b'
// RUN: bef_executor -test_init_function setup -functions a,setup %s %{ran} 'setup a'
// RUN: bef_executor -test_init_function=absent %s %{ran} 'a b setup'
// RUN: bef_executor -enable_tracing %s --tracing_level=debug %{ran} 'a b setup'

// RUN: bef_executor -work_queue_type=mstd:3,5 -host_allocator_type=malloc %s | FileCheck %s
// CHECK: Choosing malloc.
// CHECK-NEXT: Choosing Multi-threaded C++ work queue (3 threads, 5 blocking threads) work queue.

// RUN: bef_executor -work_queue_type mstd -host_allocator_type profiled_allocator %s \
// RUN:   | FileCheck %s --check-prefix=PROFILED
// PROFILED: Choosing profiled allocator based on malloc.
// PROFILED-NEXT: ({{[1-9][0-9]*}} threads, 256 blocking threads)
// PROFILED: HostAllocator profile:

// RUN: exits 1 bef_executor %s -functions=a,c 2>&1 \
// RUN:   | FileCheck %s --check-prefix=FUNCTION --implicit-check-not=Running
// FUNCTION: bef_executor: couldn't find function c

// RUN: exits 1 bef_executor %s -shared_libs=%t.absent.so 2>&1 | FileCheck %s --check-prefix=LIBRARY
// LIBRARY: bef_executor: couldn't load library {{.*}}absent.so

// RUN: exits 1 bef_executor %t.absent 2>&1 | FileCheck %s --check-prefix=INPUT
// INPUT: cannot read '{{.*}}absent': No such file or directory

// RUN: exits 1 bef_executor %s -host_allocator_type=none 2>&1 | FileCheck %s --check-prefix=CHOICE
// CHOICE: host_allocator_type: none not in

func.func @a() { tfrt.return }
func.func @b() { tfrt.return }
func.func @setup() { tfrt.return }
