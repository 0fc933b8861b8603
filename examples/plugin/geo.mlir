// Doubles the point (3, 4) three times, and prints its distance from where it began: 35.
func.func @double(%p: !geo.point) -> !geo.point {
  %q = "geo.scale"(%p) {factor = 2.0} : (!geo.point) -> !geo.point
  tfrt.return %q : !geo.point
}

func.func @main() -> f64 {
  %x = tfrt.constant.f64 3.0
  %y = tfrt.constant.f64 4.0
  %p = "geo.point"(%x, %y) : (f64, f64) -> !geo.point
  %q = "geo.iterate"(%p) {step = @double, times = 3 : i32} : (!geo.point) -> !geo.point
  %d = "geo.path_length"(%p, %q) : (!geo.point, !geo.point) -> f64
  tfrt.return %d : f64
}
