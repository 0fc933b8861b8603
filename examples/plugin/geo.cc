// A plugin with one kernel of each kind. docs/writing-kernels.md walks through it.
#include <atomic>
#include <cmath>
#include <cstdint>
#include <fstream>
#include <string>
#include <vector>

#include "point.h"
#include "weft/coroutine.h"
#include "weft/plugin.h"

namespace geo {
namespace {

Point MakePoint(double x, double y) { return {x, y}; }

double Distance(const Point& a, const Point& b) { return std::hypot(a.x - b.x, a.y - b.y); }

Point Scale(const Point& point, weft::Attribute<double> factor) {
  return {point.x * *factor, point.y * *factor};
}

weft::Result<Point> Normalize(const Point& point) {
  const double length = Distance(point, {});
  if (length == 0) {
    return weft::Status(weft::StatusCode::kInvalidArgument, "the origin has no direction");
  }
  return Point{point.x / length, point.y / length};
}

weft::AsyncValueRef<double> PathLength(weft::Variadic<Point> stops,
                                       weft::ExecutionContext context) {
  return context.Async([stops = stops.ToVector()] {
    double length = 0;
    for (size_t i = 1; i < stops.size(); ++i) length += Distance(stops[i - 1], stops[i]);
    return length;
  });
}

weft::Result<Point> ReadPoint(const std::string& path) {
  Point point;
  if (std::ifstream(path) >> point.x >> point.y) return point;
  return weft::Status(weft::StatusCode::kNotFound, "cannot read two numbers from " + path);
}

weft::Task<double> DistanceBetweenFiles(std::string from, std::string to,
                                        weft::ExecutionContext context) {
  const auto start = context.AsyncBlocking([from] { return ReadPoint(from); });
  const auto end = context.AsyncBlocking([to] { return ReadPoint(to); });
  co_return Distance(co_await start, co_await end);
}

int64_t NextId(weft::ExecutionContext context) {
  return context.GetOrCreateResource<std::atomic<int64_t>>("geo.ids", weft::Scope::kProgram)++;
}

weft::Task<Point> Iterate(weft::AsyncValueRef<Point> point, weft::Attribute<int32_t> times,
                          weft::FunctionAttribute step, weft::ExecutionContext context) {
  for (int32_t i = 0; i < *times; ++i) {
    const std::vector<weft::AsyncValue> arguments = {point};
    point = weft::AsyncValueRef<Point>(step.Call(context, arguments).at(0));
    co_await point;
  }
  co_return *point;
}

weft::Status Register(weft::KernelRegistry registry) {
  using weft::kKernel;
  WEFT_RETURN_IF_ERROR(registry.Add<&Scale>("geo.scale", {.attribute_names = {"factor"}}));
  return registry.Add({
      {"geo.point", kKernel<&MakePoint>, WEFT_TRAIT_PURE},
      {"geo.distance", kKernel<&Distance>, WEFT_TRAIT_PURE},
      {"geo.normalize", kKernel<&Normalize>, WEFT_TRAIT_PURE},
      {"geo.path_length", kKernel<&PathLength>},
      {"geo.read_point", kKernel<&ReadPoint>, WEFT_TRAIT_BLOCKING},
      {"geo.distance_between_files", kKernel<&DistanceBetweenFiles>},
      {"geo.next_id", kKernel<&NextId>},
      {"geo.iterate", kKernel<&Iterate>},
  });
}

}  // namespace
}  // namespace geo

WEFT_PLUGIN(geo::Register);
