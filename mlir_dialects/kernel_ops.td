// The ops that have one fixed signature. Each becomes a row of a table that one parser, printer and
// verifier read (kernel_ops.cc), so that they cost no class each and nothing at start-up.

include "llvm/TableGen/SearchableTable.td"

// How an op's attribute is written: see AttributeForm in kernel_ops.h.
class Form<string name, string attribute = "", string type = ""> {
  string Enumerator = "AttributeForm::" # name;
  string Attribute = attribute;
  string Type = type;
}
class Literal<string type> : Form<"kLiteral", "value", type>;
class ComplexLiteral<string part> : Form<"kComplexLiteral", "", part>;
class Extents<string attribute> : Form<"kExtents", attribute>;
class Unchecked<string attribute> : Form<"kUnchecked", attribute>;
class NamedString<string attribute> : Form<"kNamedString", attribute>;

class KernelOp<string name, list<string> operands, list<string> results,
               Form form = Form<"kNone">> {
  string Name = name;
  string Type = "(" # !interleave(operands, ", ") # ") -> (" # !interleave(results, ", ") # ")";
  string AttributeForm = form.Enumerator;
  string Attribute = form.Attribute;
  string AttributeType = form.Type;
  // Whether the quoted form must have this signature too. If not, it may have surplus operands and
  // made-up type names, and only the binder checks it.
  bit IsExact = true;
}

def kKernelOps : GenericTable {
  let FilterClass = "KernelOp";
  let CppTypeName = "KernelOpDef";
  let Fields = ["Name", "Type", "AttributeForm", "Attribute", "AttributeType", "IsExact"];
  string TypeOf_AttributeForm = "code";
}

defvar chain = "!tfrt.chain";
defvar shape = "!ts.shape";
defvar partial_shape = "!ts.partial_shape";
defvar tensor = "!tfrt_tensor.tensor";

// These are suffixes of op names.
defvar integers = ["i8", "i16", "i32", "i64", "ui8", "ui16", "ui32", "ui64"];
defvar floats = ["f16", "bf16", "f32", "f64"];
defvar complexes = ["complex64", "complex128"];
defvar bit_vectors = ["i1"] # integers;
defvar reals = integers # floats;
defvar numbers = reals # complexes;
defvar scalars = ["i1"] # numbers;

class TypeOf<string suffix> {
  string name = !cond(!eq(suffix, "complex64") : "complex<f32>",
                      !eq(suffix, "complex128") : "complex<f64>",
                      true : suffix);
}

// Defines `name`.T for each suffix T. In the signature, "T" stands for that type.
multiclass Family<string name, list<string> suffixes, list<string> operands, list<string> results> {
  foreach suffix = suffixes in {
    defvar type = TypeOf<suffix>.name;
    def : KernelOp<name # "." # suffix, !foreach(each, operands, !subst("T", type, each)),
                   !foreach(each, results, !subst("T", type, each))>;
  }
}
multiclass Unary<string name, list<string> suffixes> : Family<name, suffixes, ["T"], ["T"]>;
multiclass Binary<string name, list<string> suffixes> : Family<name, suffixes, ["T", "T"], ["T"]>;
multiclass Comparison<string name, list<string> suffixes>
    : Family<name, suffixes, ["T", "T"], ["i1"]>;

// Defines `name`.A_to_B for every two different types.
multiclass Conversion<string name, list<string> types> {
  foreach from = types in
    foreach to = !filter(each, types, !ne(each, from)) in
      def : KernelOp<name # "." # from # "_to_" # to, [from], [to]>;
}

// tfrt

def : KernelOp<"tfrt.new.chain", [], [chain]>;
def : KernelOp<"tfrt.get_device", [chain], ["!tfrt.device"], NamedString<"device_name">>;

foreach type = ["i1"] # reals in
  def : KernelOp<"tfrt.constant." # type, [], [type], Literal<type>>;
def : KernelOp<"tfrt.constant.complex64", [], ["complex<f32>"], ComplexLiteral<"f32">>;
def : KernelOp<"tfrt.constant.complex128", [], ["complex<f64>"], ComplexLiteral<"f64">>;

defm : Binary<"tfrt.add", numbers>;
defm : Binary<"tfrt.mul", numbers>;
defm : Binary<"tfrt.and", bit_vectors>;
defm : Comparison<"tfrt.equal", scalars>;
defm : Family<"tfrt.div", integers, ["T", "T"], ["T", "T"]>;

let IsExact = false in {
  defm : Family<"tfrt.print", scalars, ["T", chain], [chain]>;
  defm : Binary<"tfrt.minus", numbers>;
  defm : Binary<"tfrt.multiply", ["f32", "f64"]>;
  defm : Unary<"tfrt.negate", numbers>;
  defm : Binary<"tfrt.div", floats # complexes>;
  defm : Binary<"tfrt.ieee_div", floats>;
  defm : Binary<"tfrt.rem", reals>;
  foreach name = ["minimum", "maximum"] in defm : Binary<"tfrt." # name, ["i1"] # reals>;
  foreach name = ["minnum", "maxnum"] in defm : Binary<"tfrt." # name, floats>;

  defm : Comparison<"tfrt.notequal", scalars>;
  foreach name = ["less", "lessequal", "greater", "greaterequal"] in
    defm : Comparison<"tfrt." # name, ["i1"] # reals>;
  defm : Family<"tfrt.select", scalars, ["i1", "T", "T"], ["T"]>;

  foreach name = ["or", "xor"] in defm : Binary<"tfrt." # name, bit_vectors>;
  foreach name = ["shl", "shr"] in defm : Binary<"tfrt." # name, integers>;
  defm : Unary<"tfrt.not", bit_vectors>;

  defm : Conversion<"tfrt.cast", ["i1"] # reals>;
  foreach types = [["i16", "f16", "bf16"], ["i32", "f32"], ["i64", "f64"]] in
    defm : Conversion<"tfrt.bitcast", types>;
}

// TFRT defines these, but has no kernels for them.
foreach type = ["i64", "f16", "f32", "f64"] in
  def : KernelOp<"tfrt.constant_s." # type, [], [type], Literal<type>>;
defm : Binary<"tfrt.mul_s", ["i32", "i64"]>;

// tfrt_test

defm : Family<"tfrt_test.count3", ["i32", "i64"], ["T"], ["T", "T", "T"]>;
foreach name = ["get_string", "get_string_sync"] in
  def : KernelOp<"tfrt_test." # name, [], ["!tfrt.string"], NamedString<"value">>;

// ts

def : KernelOp<"ts.build_shape", [], [shape], Extents<"value">>;
def : KernelOp<"ts.build_partial_shape", [], [partial_shape], Extents<"value">>;
def : KernelOp<"ts.build_unranked_partial_shape", [], [partial_shape]>;
def : KernelOp<"ts.print_shape", [shape, chain], [chain]>;
def : KernelOp<"ts.print_partial_shape", [partial_shape, chain], [chain]>;
def : KernelOp<"ts.equal_shape", [shape, shape], ["i1"]>;
def : KernelOp<"ts.get_dimension", [shape, "i32"], ["i64"]>;
def : KernelOp<"ts.get_num_elements", [shape], ["i64"]>;
def : KernelOp<"ts.to_partial_shape", [shape], [partial_shape]>;
def : KernelOp<"ts.to_shape", [partial_shape], [shape]>;
foreach rank = 0...3 in {
  defvar fixed = "!ts.fixed_rank_shape." # rank;
  def : KernelOp<"ts.as_fixed_rank_shape." # rank, [shape], [fixed]>;
  def : KernelOp<"ts.print_fixed_rank_shape." # rank, [fixed, chain], [chain]>;
}

// tfrt_dht

def : KernelOp<"tfrt_dht.print_tensor", [tensor, chain], [chain]>;
def : KernelOp<"tfrt_dht.get_tensor_shape", [tensor], [shape]>;
foreach type = ["bool"] # numbers in {
  foreach rank = 0...4 in
    def : KernelOp<"tfrt_dht.create_uninitialized_tensor." # type # "." # rank, [], [tensor],
                   Extents<"shape">>;
  def : KernelOp<"tfrt_dht.fill_tensor_with_constant." # type, [tensor, chain], [chain],
                 Unchecked<"value">>;
  def : KernelOp<"tfrt_dht.set_tensor_with_constant_values." # type, [tensor, chain], [chain],
                 Unchecked<"values">>;
  def : KernelOp<"tfrt_dht.tensor_equal." # type, [tensor, tensor, chain], ["i1", chain]>;
}
