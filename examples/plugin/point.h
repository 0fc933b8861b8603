// The type that the geo.* kernels exchange, shared with their tests.
#ifndef WEFT_EXAMPLES_PLUGIN_POINT_H_
#define WEFT_EXAMPLES_PLUGIN_POINT_H_

#include "weft/kernel.h"

namespace geo {

struct Point {
  double x = 0;
  double y = 0;
  bool operator==(const Point&) const = default;
};

}  // namespace geo

WEFT_DECLARE_TYPE(geo::Point, "!geo.point");

#endif  // WEFT_EXAMPLES_PLUGIN_POINT_H_
