// Fourier transforms and mel filters.
#include "weft/compiler/onnx/lowerings/families.h"
#include "weft/compiler/onnx/lowerings/idioms.h"

namespace weft::onnx {
namespace {

Values Dft(Node& n) {
  const Value axis = n.opset() >= 20 ? AsScalar(n, n.input(2)) : n.Constant(kI64, n.Int("axis"));
  return {n.Emit(kDft, {n.input(0)},
                 {{"axis", axis},
                  {"length", AsScalar(n, n.input(1))},
                  {"inverse", n.Int("inverse")},
                  {"onesided", n.Int("onesided")}})};
}

Values Stft(Node& n) {
  // PyTorch leaves out the last axis of a real signal.
  const Value signal = n.input(0).rank() == 2 ? Unsqueeze(n, n.input(0), {2}) : n.input(0);
  CheckRank(signal, 3, "signal");
  const Value window = n.input(2);
  const Value samples = signal.Extent(1);
  Value length = window ? window.Extent(0) : samples;
  if (n.input(3)) length = AsScalar(n, n.input(3)).Cast(kI64);
  length = Check(n, length, (length > 0) & (length <= samples), "a frame must fit in the signal");
  Value step = AsScalar(n, n.input(1)).Cast(kI64);
  step = Check(n, step, step > 0, "'frame_step' must be positive");

  const Value starts = Along(n, Iota(n, (samples - length) / step + 1) * step, 0, 2);
  Value frames = Gather(n, signal, starts + Iota(n, length), 1);
  if (window) frames = frames * Along(n, CheckShape(n, window, {length}, "window"), 0, 2);
  return {n.Emit(kDft, {frames}, {{"axis", 2}, {"onesided", n.Int("onesided")}})};
}

// Each band is a triangle over whole bins, from the peak before it to the peak after it.
Values MelWeightMatrix(Node& n) {
  const auto number = [&](size_t index, DType dtype) {
    return AsScalar(n, n.input(index)).Cast(dtype);
  };
  // The mel scale without its constant factor, which cancels out.
  constexpr double kBreakHertz = 700;
  const auto mel = [&](Value hertz) { return n.Emit(kLog, {hertz / kBreakHertz + 1}); };
  const Value bands = number(0, kI64);
  const Value low = mel(number(3, kF64));
  const Value step = (mel(number(4, kF64)) - low) / (bands + 2).Cast(kF64);
  const Value hertz =
      (n.Emit(kExp, {Iota(n, bands + 2).Cast(kF64) * step + low}) - 1) * kBreakHertz;
  const Value peaks = n.Emit(kFloor, {hertz * (number(1, kF64) + 1) / number(2, kF64)});

  const Value before = Slice(n, peaks, 0, 0, bands);
  const Value peak = Slice(n, peaks, 0, 1, bands + 1);
  const Value after = Slice(n, peaks, 0, 2, bands + 2);
  const Value bin = Along(n, Iota(n, number(1, kI64) / 2 + 1).Cast(kF64), 0, 2);
  const Value slope =
      Where(bin < peak, (bin - before) / (peak - before), (after - bin) / (after - peak));
  return {Where(Equal(bin, peak), 1, Max(slope, 0)).Cast(ElementType(n.Int("output_datatype")))};
}

}  // namespace

void AddSignal(Lowerings& lowerings) {
  lowerings.Add("DFT", Dft);
  lowerings.Add("MelWeightMatrix", MelWeightMatrix);
  lowerings.Add("STFT", Stft);
}

}  // namespace weft::onnx
