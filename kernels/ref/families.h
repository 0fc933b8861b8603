// The makers of reference steps, among which MakeReferenceStep chooses.
#ifndef WEFT_KERNELS_REF_FAMILIES_H_
#define WEFT_KERNELS_REF_FAMILIES_H_

#include "weft/kernels/tensor/step.h"

namespace weft::tensor::ref {

using Maker = Step(const Problem& problem);

// In arithmetic.cc.
Maker MakeElementwise, MakeReduce;
// In lanes.cc.
Maker MakeSoftmax, MakeArgExtreme, MakeTopK;
// In products.cc.
Maker MakeMatmul, MakeConv, MakePool;
// In movement.cc and resize.cc. These copy an i1's byte as it is.
Maker MakeBroadcast, MakeTranspose, MakeSlice, MakeConcat, MakeGather, MakePad, MakeWhere,
    MakeResize;

}  // namespace weft::tensor::ref

#endif  // WEFT_KERNELS_REF_FAMILIES_H_
