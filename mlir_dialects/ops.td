// The ops whose signature varies. Those with a fixed one are in kernel_ops.td. An op with no
// assemblyFormat has its custom form in control_syntax.cc.

include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"

class WeftDialect<string prefix> : Dialect {
  let name = prefix;
  let cppNamespace = "::weft::dialects";
}
def TfrtDialect : WeftDialect<"tfrt">;
def TestDialect : WeftDialect<"tfrt_test">;

def Chain : OpaqueType<"tfrt", "chain", "!tfrt.chain type">;

class WeftOp<Dialect dialect, string name, list<Trait> traits = []> : Op<dialect, name, traits> {
  // The compiler builds ops by name, and MLIR's builders are slow to compile.
  let skipDefaultBuilders = true;
  let builders = [OpBuilder<(ins), [{ (void)$_builder; (void)$_state; }]>];
}
class TfrtOp<string name, list<Trait> traits = []> : WeftOp<TfrtDialect, name, traits>;
class TestOp<string name, list<Trait> traits = []> : WeftOp<TestDialect, name, traits>;

def ReturnOp : TfrtOp<"return", [Terminator]> {
  let summary = "Ends a function or region, without waiting for its operands";
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "($values^ `:` type($values))? attr-dict";
  let hasVerifier = true;
}

def MergeChainsOp : TfrtOp<"merge.chains"> {
  let summary = "Gives a chain once all operands are ready";
  let arguments = (ins Variadic<AnyType>:$args);
  let results = (outs Chain);
  let assemblyFormat = "$args attr-dict (`:` type($args)^)?";
}

def CallOp : TfrtOp<"call", [DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Calls a function; with `tfrt.nonstrict`, before the operands are ready";
  let arguments = (ins FlatSymbolRefAttr:$callee, Variadic<AnyType>:$args);
  let results = (outs Variadic<AnyType>);
  let assemblyFormat = "$callee `(` $args `)` attr-dict `:` functional-type($args, results)";
}

def OnceOp : TfrtOp<"once"> {
  let summary = "Calls a function the first time in a run, and gives the same results after that";
  let arguments = (ins FlatSymbolRefAttr:$function, Variadic<AnyType>:$args);
  let results = (outs Variadic<AnyType>);
  let assemblyFormat = "$function `(` $args `)` attr-dict `:` functional-type($args, results)";
}

def CondOp : TfrtOp<"cond"> {
  let summary = "Calls one of two functions";
  let arguments = (ins I1:$condition, FlatSymbolRefAttr:$a_true_fn, FlatSymbolRefAttr:$b_false_fn,
                       Variadic<AnyType>:$args);
  let results = (outs Variadic<AnyType>);
  let assemblyFormat = [{
    $condition $a_true_fn $b_false_fn `(` $args `)` attr-dict `:` functional-type($args, results)
  }];
}

def ParallelCallOp : TfrtOp<"parallel_call.i32"> {
  let summary = "Calls a function for each block of a range, concurrently";
  let arguments = (ins I32:$start, I32:$end, I32:$block_size, FlatSymbolRefAttr:$callee,
                       Variadic<AnyType>:$args);
  let results = (outs Chain);
  let assemblyFormat = [{
    $start `to` $end `fixed` $block_size $callee `(` $args `)` attr-dict (`:` type($args)^)?
  }];
}

def TestCostOp : TestOp<"test_cost"> {
  let summary = "Prints its id";
  let arguments = (ins Variadic<AnyType>:$args, I64Attr:$id);
  let results = (outs I32);
  let assemblyFormat = "$args attr-dict (`:` type($args)^)?";
  let hasVerifier = true;
}

let hasVerifier = true in {

def IfOp : TfrtOp<"if", [IsolatedFromAbove]> {
  let summary = "Runs one of two regions";
  let arguments = (ins I1:$condition, Variadic<AnyType>:$args);
  let results = (outs Variadic<AnyType>);
  let regions = (region SizedRegion<1>:$then_region, MaxSizedRegion<1>:$else_region);
}

def CaseOp : TfrtOp<"case", [IsolatedFromAbove]> {
  let summary = "Runs the function, or else the region, at an index; out of range, the last";
  let arguments = (ins I32:$index, OptionalAttr<FlatSymbolRefArrayAttr>:$branches,
                       Variadic<AnyType>:$args);
  let results = (outs Variadic<AnyType>);
  let regions = (region VariadicRegion<SizedRegion<1>>:$bodies);
}

def WhileOp : TfrtOp<"while", [IsolatedFromAbove]> {
  let summary = "Repeats a function, or else a region, while its last result is true";
  let arguments = (ins I1:$condition, OptionalAttr<FlatSymbolRefAttr>:$body_fn,
                       I64Attr:$parallel_iterations, Variadic<AnyType>:$args);
  let results = (outs Variadic<AnyType>);
  let regions = (region VariadicRegion<SizedRegion<1>>:$bodies);
}

def RepeatOp : TfrtOp<"repeat.i32", [IsolatedFromAbove]> {
  let summary = "Runs a region a number of times, each on the results of the one before";
  let arguments = (ins I32:$count, Variadic<AnyType>:$args);
  let results = (outs Variadic<AnyType>);
  let regions = (region SizedRegion<1>:$body);
}

def ParallelForOp : TfrtOp<"parallel_for.i32", [IsolatedFromAbove]> {
  let summary = "Runs a region for each block of a range, concurrently";
  let arguments = (ins I32:$start, I32:$end, I32:$block_size, Variadic<AnyType>:$args);
  let results = (outs Chain);
  let regions = (region SizedRegion<1>:$body);
}

def DoAsyncOp : TestOp<"do.async", [IsolatedFromAbove]> {
  let summary = "Runs a region as a queued task";
  let arguments = (ins Variadic<AnyType>:$args);
  let results = (outs Variadic<AnyType>);
  let regions = (region SizedRegion<1>:$body);
}

def BenchmarkOp : TestOp<"benchmark", [IsolatedFromAbove]> {
  let summary = "Times a region";
  let arguments = (ins Variadic<AnyType>:$args, StrAttr:$name, I32Attr:$duration_secs,
                       I32Attr:$max_count, I32Attr:$num_warmup_runs);
  let results = (outs Chain);
  let regions = (region SizedRegion<1>:$body);
}

}
