// The custom forms of the ordering kernels take i1.
// RUN: weft run %s --arg false --arg true | grep -x true

func.func @main(%a: i1, %b: i1) -> i1 {
  %least = tfrt.minimum.i1 %a, %b
  %greatest = tfrt.maximum.i1 %a, %b
  %ordered = tfrt.less.i1 %least, %greatest
  tfrt.return %ordered : i1
}
