// Memory access. The Sail bodies are the definition. The C bindings beside them do the same without
// arbitrary-precision integers, which would take nine tenths of a step's time.

$option --c-include hack_memory.h

val index = pure { c: "hack_index" } : address -> range(0, 32767)
function index(at) = unsigned(at)

function read_ram(at : address) -> word = RAM[index(at)]

// A change to this body reaches the generated C only if `hack_memory.h` changes too, or the binding is removed.
val write_ram = impure { c: "hack_write_ram" } : (address, word) -> unit
function write_ram(at, value) = RAM[unsigned(at)] = value
