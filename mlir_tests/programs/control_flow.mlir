// RUN: bef_executor %s | FileCheck %s
// RUN: bef_executor %s -work_queue_type=mstd:2 | FileCheck %s

func.func @twice(%x: i32) -> i32 {
  %y = "tfrt_test.async_add.i32"(%x, %x) : (i32, i32) -> i32
  tfrt.return %y : i32
}

func.func @squared(%x: i32) -> i32 {
  %y = tfrt.mul.i32 %x, %x
  tfrt.return %y : i32
}

// CHECK: 'branches' returned 10,25,10,25,25
func.func @branches() -> (i32, i32, i32, i32, i32) {
  %five = tfrt.constant.i32 5
  %yes = tfrt.constant.i1 1
  %no = tfrt.constant.i1 0
  %first = tfrt.constant.i32 0
  %negative = tfrt.constant.i32 -1
  %a = tfrt.cond %yes @twice @squared (%five) : (i32) -> (i32)
  %b = tfrt.cond %no @twice @squared (%five) : (i32) -> (i32)
  %c = tfrt.case %first [@twice, @squared] (%five) : (i32) -> (i32)
  %d = tfrt.case %negative [@twice, @squared] (%five) : (i32) -> (i32)
  %e = tfrt.case %five [@twice, @squared] (%five) : (i32) -> (i32)
  tfrt.return %a, %b, %c, %d, %e : i32, i32, i32, i32, i32
}

func.func @double_up_to_100(%x: i32) -> (i32, i1) {
  %limit = tfrt.constant.i32 100
  %next = tfrt.call @twice(%x) : (i32) -> i32
  %again = "tfrt.lessequal.i32"(%next, %limit) : (i32, i32) -> i1
  tfrt.return %next, %again : i32, i1
}

// CHECK: 'loops' returned 192,192,3,24
func.func @loops() -> (i32, i32, i32, i32) {
  %three = tfrt.constant.i32 3
  %yes = tfrt.constant.i1 true
  %no = tfrt.constant.i1 false
  %a = tfrt.while %yes @double_up_to_100(%three) parallel_iterations(1) : (i32) -> (i32)
  %b = tfrt.while %yes @double_up_to_100(%three) parallel_iterations(4) : (i32) -> (i32)
  %c = tfrt.while %no @double_up_to_100(%three) parallel_iterations(1) : (i32) -> (i32)
  %value = tfrt.constant.i32 3
  %d = tfrt.repeat.i32 %three, %value : i32 {
    %next = tfrt.call @twice(%value) : (i32) -> i32
    tfrt.return %next : i32
  }
  tfrt.return %a, %b, %c, %d : i32, i32, i32, i32
}

// The second use has another operand, but shares the first's result.
// CHECK: 'once' returned 9,9
func.func @once() -> (i32, i32) {
  %three = tfrt.constant.i32 3
  %first = tfrt.once @squared(%three) : (i32) -> (i32)
  %second = tfrt.once @squared(%first) : (i32) -> (i32)
  tfrt.return %first, %second : i32, i32
}

// The blocks are [2, 6), [6, 10) and [10, 11).
// CHECK: 'parallel_blocks' returned 27
func.func @parallel_blocks() -> i32 {
  %begin = tfrt.constant.i32 2
  %end = tfrt.constant.i32 11
  %step = tfrt.constant.i32 4
  %sum = "tfrt_test.atomic.create.i32"() : () -> !my.counter
  %done = tfrt.parallel_for.i32 %begin to %end fixed %step, %sum : !my.counter {
    %start = tfrt.new.chain
    %added = "tfrt_test.atomic.add.i32"(%sum, %end, %start) : (!my.counter, i32, !tfrt.chain) -> !tfrt.chain
    tfrt.return %added : !tfrt.chain
  }
  %total, %read = "tfrt_test.atomic.get.i32"(%sum, %done) : (!my.counter, !tfrt.chain) -> (i32, !tfrt.chain)
  tfrt.return %total : i32
}

func.func private @native_async_add(%a: i32, %b: i32) -> i32 attributes {tfrt.native}

// CHECK: 'native_call' returned 14
func.func @native_call() -> i32 {
  %seven = tfrt.constant.i32 7
  %sum = tfrt.call @native_async_add(%seven, %seven) : (i32, i32) -> i32
  tfrt.return %sum : i32
}
